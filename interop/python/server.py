"""The fixture of test/matrix/contract.js on the Python SDK. Usage: server.py <path to mount at>"""

import socket
import sys
import warnings
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Elicit, ListRoots, MCPServer, Resolve, Sample
from mcp.types import CreateMessageResult, ListRootsResult, SamplingMessage, TextContent
from pydantic import BaseModel, Field

NOTE = "fixture://note"

warnings.simplefilter("ignore")  # Logging, sampling and roots are deprecated in 2026-07-28.
server = MCPServer("python", version="1.0.0", log_level="WARNING")
cancelled: set[str] = set()


class Answer(BaseModel):
    answer: str


@server.resource(NOTE)
def note() -> str:
    return "A note"


@server.tool()
def echo(tag: str) -> str:
    return tag


@server.tool()
def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region


@server.tool()
async def count(total: int, ctx: Context) -> str:
    for step in (1, 2, 3):
        await ctx.report_progress(step, total)
    return "counted"


@server.tool()
async def speak(tag: str, ctx: Context) -> str:
    await ctx.info(tag)
    return "spoken"


@server.tool()
async def hang(tag: str, ctx: Context) -> str:
    try:
        await ctx.report_progress(1)
        await anyio.sleep_forever()
    except anyio.get_cancelled_exc_class():
        cancelled.add(tag)
        raise


@server.tool()
def was_cancelled(tag: str) -> str:
    return str(tag in cancelled).lower()


def ask_first(tag: str) -> Elicit[Answer]:
    return Elicit(tag, Answer)


def ask_second(first: Annotated[Answer, Resolve(ask_first)]) -> Elicit[Answer]:
    return Elicit(f"and {first.answer}", Answer)


@server.tool()
def interview(
    tag: str, first: Annotated[Answer, Resolve(ask_first)], second: Annotated[Answer, Resolve(ask_second)]
) -> str:
    return f"{first.answer}; {second.answer}"


def ask_model(tag: str) -> Sample:
    return Sample([SamplingMessage(role="user", content=TextContent(type="text", text=tag))], max_tokens=20)


@server.tool()
def sample(tag: str, written: Annotated[CreateMessageResult, Resolve(ask_model)]) -> str:
    return written.content.text


def ask_roots() -> ListRoots:
    return ListRoots()


@server.tool()
def roots(tag: str, listed: Annotated[ListRootsResult, Resolve(ask_roots)]) -> str:
    return str(listed.roots[0].uri)


@server.tool()
async def touch(tag: str, ctx: Context) -> str:
    await ctx.notify_resource_updated(NOTE)
    return "touched"


@server.tool()
async def grow(tag: str, ctx: Context) -> str:
    server.add_tool(echo, name=tag)
    await ctx.notify_tools_changed()
    return "grown"


path = sys.argv[1]
listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}{path}", flush=True)
app = server.streamable_http_app(streamable_http_path=path)
uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run(sockets=[listener])
