"""The checks of test/matrix/features.js on the Python SDK. Usage: client.py <url> <revision> <feature>..."""

import json
import sys
import traceback
import uuid
import warnings
from contextlib import asynccontextmanager

import anyio
from mcp import Client, types
from mcp.shared.subscriptions import ResourceUpdated, ToolsListChanged

MODERN = "2026-07-28"
NOTE = "fixture://note"
ROOT = "file:///workspace/project"

warnings.simplefilter("ignore")  # Logging, sampling and roots are deprecated in 2026-07-28.
questions, logs, changes = [], [], []


async def on_elicit(_context, params):
    questions.append(params.message)
    return types.ElicitResult(action="accept", content={"answer": f"re {params.message}"})


async def on_sample(_context, params):
    content = types.TextContent(type="text", text=f"re {params.messages[0].content.text}")
    return types.CreateMessageResult(role="assistant", model="parrot", content=content)


async def on_roots(_context):
    return types.ListRootsResult(roots=[types.Root(uri=ROOT)])


async def on_log(params):
    logs.append((params.level, params.data))


async def on_message(message):
    if isinstance(message, types.ResourceUpdatedNotification):
        changes.append(ResourceUpdated(uri=str(message.params.uri)))
    if isinstance(message, types.ToolListChangedNotification):
        changes.append(ToolsListChanged())


def expect(actual, expected):
    assert actual == expected, f"got {actual!r}, expected {expected!r}"


async def until(condition):
    while not condition():
        await anyio.sleep(0.01)


async def call(client, name, on_progress=None, **arguments):
    result = await client.call_tool(name, arguments, progress_callback=on_progress)
    assert not result.is_error, result.content
    return result.content[0].text


async def tool_names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


@asynccontextmanager
async def expecting(client, change, **wanted):
    """Subscribes in the way of the revision, runs the body, then waits for the change."""
    if client.protocol_version == MODERN:
        async with client.listen(**wanted) as subscription:
            yield
            expect(await anext(subscription), change)
    else:
        for uri in wanted.get("resource_subscriptions", []):
            await client.subscribe_resource(uri)
        yield
        await until(lambda: change in changes)


async def check_call(client, tag):
    text = f"{tag} naïve € 🌊\nsecond line"
    expect(await call(client, "echo", tag=text), text)


async def check_mirrored_header(client, _tag):
    assert "locate" in await tool_names(client)
    for region in ("eu-west", "São Paulo"):
        expect(await call(client, "locate", region=region), region)


async def check_progress(client, _tag):
    steps = []

    async def on_progress(progress, total, _message):
        steps.append((progress, total))

    expect(await call(client, "count", on_progress, total=7), "counted")
    await until(lambda: len(steps) >= 3)
    expect(steps, [(1, 7), (2, 7), (3, 7)])


async def check_log(client, tag):
    if client.protocol_version != MODERN:
        await client.set_logging_level("info")
    expect(await call(client, "speak", tag=tag), "spoken")
    await until(lambda: logs)
    expect(logs, [("info", tag)])


async def check_two_questions(client, tag):
    expect(await call(client, "interview", tag=tag), f"re {tag}; re and re {tag}")
    expect(questions, [tag, f"and re {tag}"])


async def check_sampling(client, tag):
    expect(await call(client, "sample", tag=tag), f"re {tag}")


async def check_roots(client, tag):
    expect(await call(client, "roots", tag=tag), ROOT)


async def check_resource_update(client, tag):
    async with expecting(client, ResourceUpdated(uri=NOTE), resource_subscriptions=[NOTE]):
        expect(await call(client, "touch", tag=tag), "touched")


async def check_list_change(client, tag):
    async with expecting(client, ToolsListChanged(), tools_list_changed=True):
        expect(await call(client, "grow", tag=tag), "grown")
    assert tag in await tool_names(client)


async def check_cancel(client, tag):
    with anyio.CancelScope() as scope:

        async def on_progress(*_report):
            scope.cancel()

        await call(client, "hang", on_progress, tag=tag)
    assert scope.cancelled_caught
    while await call(client, "was_cancelled", tag=tag) != "true":
        await anyio.sleep(0.05)


async def main(url, revision, *features):
    outcomes = {}
    async with Client(
        url,
        mode="auto" if revision == MODERN else "legacy",
        log_level="info",
        elicitation_callback=on_elicit,
        sampling_callback=on_sample,
        list_roots_callback=on_roots,
        logging_callback=on_log,
        message_handler=on_message,
    ) as client:
        for feature in features:
            try:
                with anyio.fail_after(15):
                    await globals()[f"check_{feature.replace(' ', '_')}"](client, f"t{uuid.uuid4().hex[:8]}")
                outcomes[feature] = "ok"
            except Exception:
                outcomes[feature] = traceback.format_exc(limit=-3)
        print(json.dumps({"revision": client.protocol_version, "outcomes": outcomes}))


anyio.run(main, *sys.argv[1:])
