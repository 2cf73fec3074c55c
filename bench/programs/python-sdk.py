"""The fixture on the Python SDK. Usage: python-sdk.py <port>"""

import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

TOOL_COUNT = 20


# A coroutine, since the SDK would run a plain function in a thread.
async def echo(text: str, limit: float = 0, exact: bool = False) -> str:
    return text


server = MCPServer("bench", version="1.0.0", log_level="WARNING")
for index in range(TOOL_COUNT):
    server.add_tool(
        echo,
        name=f"tool_{index}",
        description=f"Gives back its text (tool {index})",
        structured_output=False,
    )

app = server.streamable_http_app(stateless_http=True, json_response=True)
uvicorn.run(app, port=int(sys.argv[1]), loop="uvloop", http="httptools", log_level="warning", access_log=False)
