"""`lineage mcp`, as the official Python client sees it."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import TextContent

from checks.product import ask, binary, demo_store, run_in_scratch

MOST_BYTES = 40_000
# These names are public: add to them, but never remove one.
ARGUMENTS = {
    "search": "q limit offset",
    "show": "model column days as_of ignore_user limit offset",
    "trace": "model column exclude follow limit offset",
    "impact": "model column drop rename retype redefine rows days as_of ignore_user limit offset",
    "usage": "model column exclude days as_of ignore_user limit offset",
    "stale": "model column exclude why keep since days as_of ignore_user limit offset",
}
SAME_AS_COMMANDS: list[tuple[str, dict[str, Any], str]] = [
    ("search", {"q": "email_hash"}, "search email_hash"),
    ("show", {"model": "loans", "column": "principal"}, "show -m loans -c principal"),
    ("trace", {"model": "users+", "column": ["email"]}, "-m users+ -c email"),
    (
        "impact",
        {"model": "users", "column": "email", "rename": "m"},
        "impact -m users -c email --rename m",
    ),
    ("usage", {"model": "accounts", "as_of": "2025-06-01"}, "usage -m accounts --as-of 2025-06-01"),
    ("stale", {"model": "loans", "why": True}, "stale -m loans --why"),
]


async def call(session: ClientSession, tool: str, **arguments: Any) -> tuple[str, bool]:
    result = await session.call_tool(tool, arguments)
    return "".join(it.text for it in result.content if isinstance(it, TextContent)), result.is_error


async def offers(session: ClientSession) -> list[str]:
    tools = (await session.list_tools()).tools
    offered = {(it.name, name) for it in tools for name in it.input_schema["properties"]}
    promised = {(tool, name) for tool, names in ARGUMENTS.items() for name in names.split()}
    writing = [it.name for it in tools if not (it.annotations and it.annotations.read_only_hint)]
    return [f"{it} is not offered, or not as read-only" for it in [*(promised - offered), *writing]]


async def answers(session: ClientSession, store: Path) -> list[str]:
    found = []
    for tool, arguments, command in SAME_AS_COMMANDS:
        text, is_error = await call(session, tool, **arguments)
        if is_error or json.loads(text) != ask(*command.split(), "--store", store):
            found.append(f"{tool} is not `lineage {command}`: {text[:300]}")
    text, is_error = await call(session, "trace", model="acounts")
    return found + (
        [] if is_error and "`accounts`" in text else ["a wrong name gets no suggestion"]
    )


async def pages(session: ClientSession, store: Path) -> list[str]:
    columns, offset = [], 0
    while offset is not None:
        text, _ = await call(session, "usage", limit=100_000, offset=offset)
        if len(text.encode()) > MOST_BYTES:
            return [f"an answer has {len(text.encode())} bytes"]
        columns += json.loads(text)["columns"]
        offset = json.loads(text)["page"]["next_offset"]
    return [] if columns == ask("usage", "--store", store)["columns"] else ["pages lose columns"]


async def converse(folder: Path) -> list[str]:
    store = folder / "store"
    server = StdioServerParameters(command=str(binary()), args=["mcp", "--store", str(store)])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        text, is_error = await call(session, "search", q="a")
        found = [] if is_error and "lineage ingest" in text else ["an empty store is not explained"]
        demo_store(folder)
        found += await offers(session) + await answers(session, store) + await pages(session, store)
        (folder / "later.sql").write_text("create view later as select 1 as a")
        ask("ingest", folder / "later.sql", "--store", store)
        _, is_error = await call(session, "trace", model="later")
        return found + (["a new snapshot is not picked up"] if is_error else [])


if __name__ == "__main__":
    passed = "each tool gives the command's answer, in bounded pages"
    sys.exit(run_in_scratch("mcp", lambda it: asyncio.run(converse(it)), passed))
