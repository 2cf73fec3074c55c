"""The fixture on the Python SDK. Usage: python-sdk.py <port> <json|stream>"""

import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

TOOL_COUNT = 20
PROGRESS_STEPS = 10


# Both are coroutines, since the SDK would run a plain function in a thread.
async def echo(text: str, limit: float = 0, exact: bool = False) -> str:
    return text


async def echo_with_progress(text: str, ctx: Context, limit: float = 0, exact: bool = False) -> str:
    for step in range(1, PROGRESS_STEPS + 1):
        await ctx.report_progress(step, PROGRESS_STEPS)
    return text


server = MCPServer("bench", version="1.0.0", log_level="WARNING")
for index in range(TOOL_COUNT):
    server.add_tool(
        echo_with_progress if index == 0 else echo,
        name=f"tool_{index}",
        description=f"Gives back its text (tool {index})",
        structured_output=False,
    )

port, replies = sys.argv[1:]
app = server.streamable_http_app(stateless_http=True, json_response=replies == "json")
uvicorn.run(app, port=int(port), loop="uvloop", http="httptools", log_level="warning", access_log=False)
