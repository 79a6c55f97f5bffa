"""The tools that the server lists. Their descriptions are for a model, and may be reworded."""

import json
import subprocess

from toolchain import BUILT


def lines(home):
    command, pipes = (
        [BUILT / "memcore", "mcp", "--agent=a"],
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
    )
    with subprocess.Popen(command, cwd=home, env={"HOME": str(home)}, text=True, **pipes) as server:

        def send(method, **members):
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, **members}),
                file=server.stdin,
                flush=True,
            )
            return json.loads(server.stdout.readline())["result"] if "id" in members else None

        client = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        }
        yield f"(server): named {send('initialize', id=1, params=client)['serverInfo']['name']}"
        send("notifications/initialized")
        tools = send("tools/list", id=2)["tools"]
    for tool in tools:
        yield from (
            f"{tool['name']}: {hint} {json.dumps(value)}"
            for hint, value in tool["annotations"].items()
        )
        yield from schema_lines(tool["name"], tool["inputSchema"])


def schema_lines(path, schema):
    if schema["type"] == "object":
        # One line, so that requiring more is a change and not an addition.
        yield f"{path}: requires {', '.join(sorted(schema.get('required', []))) or 'nothing'}"
    for keyword, value in schema.items():
        if keyword == "properties":
            for name, member in value.items():
                yield from schema_lines(f"{path}.{name}", member)
        elif keyword == "items":
            yield from schema_lines(f"{path}[]", value)
        elif keyword == "enum":
            yield from (f"{path}: may be {json.dumps(each)}" for each in value)
        elif keyword not in ("description", "required"):
            yield f"{path}: {keyword} {value if isinstance(value, str) else json.dumps(value)}"
