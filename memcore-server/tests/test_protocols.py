"""Other people's clients: schemathesis, the official MCP client, and Anthropic's TypeScript SDK."""

import asyncio
import json
import os
import subprocess
import sys

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from scripted_api import ScriptedApi
from serving import ROOT, UNHURRIED, Server, unavailable

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "ignored_auth",
]
# By default it does not count 413, which is `TooLarge`, as a refusal.
SETTINGS = """
[checks.negative_data_rejection]
expected-statuses = [400, 401, 403, 404, 409, 410, 413, 422]
"""
SHORT = ["--phases=fuzzing", "--max-examples=4"]
LONG = ["--phases=coverage,fuzzing", "--max-examples=30"]


@pytest.mark.timeout(0)
@pytest.mark.parametrize("caller", ["agent", "operator"])
def test_schemathesis_finds_no_server_error_or_breach_of_the_description(caller, tmp_path):
    with Server(tmp_path, *UNHURRIED) as server:
        agent = server.client()
        agent("memory/remember", text="0 a b c", path="0", scope="workspace", triggers=["0"])
        secret = (agent if caller == "agent" else server.operator).secret
        # Random headers would have nearly every request refused before its body is read.
        description = server.nobody.request("GET", "/v1/openapi.json")
        (tmp_path / "openapi.json").write_text(without_identity_headers(description.body))
        (tmp_path / "schemathesis.toml").write_text(SETTINGS)
        ran = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", "openapi.json"),
                f"--url={server.url}",
                f"--header=Authorization: Bearer {secret}",
                f"--checks={','.join(CHECKS)}",
                f"--{'exclude' if caller == 'agent' else 'include'}-tag=admin",
                # The stream never ends, and schemathesis would find and revoke its own token.
                *("--exclude-path=/v1/changes", "--exclude-path=/v1/admin/revoke_token"),
                *(LONG if os.environ.get("MEMCORE_LONG") else SHORT),
                f"--seed={os.environ.get('MEMCORE_SEED', 1)}",
                *("--suppress-health-check=all", "--generation-database=none"),
            ],
            cwd=tmp_path,
            env=server.shell.environment,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        assert server.log.read_text().count("status=200") > 30
        assert server.operator("admin/verify")["problems"] == []


def without_identity_headers(description):
    for path, methods in description["paths"].items():
        if path != "/v1/memory/identity":
            for operation in methods.values():
                operation.pop("parameters", None)
    return json.dumps(description)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_mcp_client_works_over_http(server, mode):
    async def use(client, work):
        async with httpx2.AsyncClient(headers=client.all_headers(), trust_env=False) as http:
            transport = streamable_http_client(f"{server.url}/mcp", http_client=http)
            async with Client(transport, mode=mode) as session:
                return await work(session)

    async def write(session):
        assert "memory" in session.instructions
        tools = (await session.list_tools()).tools
        assert len(tools) == 7
        assert {it.name for it in tools if it.annotations.read_only_hint} == {"recall", "read"}
        assert not (await session.call_tool("remember", {"text": "Brokers survive."})).is_error
        assert (await session.call_tool("read", {"id": "0000"})).is_error
        return await recall(session)

    async def recall(session):
        return (await session.call_tool("recall", {"query": "brokers"})).content[0].text

    async def only_read(session):
        assert {tool.name for tool in (await session.list_tools()).tools} == {"recall", "read"}
        assert (await session.call_tool("remember", {"text": "No."})).is_error

    own = server.client()
    assert "Brokers survive." in asyncio.run(use(own, write))
    assert "No note matches" in asyncio.run(use(server.client("b"), recall))
    assert "Denied" in asyncio.run(use(server.client("b").asking(agent="a"), recall))
    asyncio.run(use(server.client(writes=[]), only_read))
    assert own.texts() == ["Brokers survive."]


def test_the_typescript_example_backs_the_sdks_memory_tool(server):
    example = ROOT / "examples/typescript"
    if not (example / "dist/memory.js").exists():
        unavailable("the example is not built; `scripts/test server` builds it with npm")
    client, path = server.client(), "/memories/@workspace/deploys.md"
    with ScriptedApi() as model:
        model.commands = [
            {"command": "create", "path": path, "file_text": "On Mondays.\n"},
            # Only a conversation that has seen a file may overwrite it, so this needs the state.
            {"command": "create", "path": path, "file_text": "On Tuesdays.\n"},
            {"command": "view", "path": "/memories/missing.md"},
        ]
        shell = server.shell.also(
            MEMCORE_STORE=server.url,
            MEMCORE_TOKEN=client.secret,
            ANTHROPIC_BASE_URL=model.url,
            ANTHROPIC_API_KEY="dummy",
        )
        command = ["node", example / "dist/memory.js", "We deploy on Tuesdays."]
        ran = subprocess.run(command, env=shell.environment, capture_output=True, text=True)
        assert ran.stdout == "Done.\n", ran.stderr
        assert [is_error for _, is_error in model.results()] == [False, False, True]
    assert server.client("b").texts() == ["On Tuesdays.\n"]
