"""What a running server describes and answers. Each call's own fields are in json.txt."""

import re

from memcore._native import operations
from serving import Server

ROWS = {f"/v1/{row['handle']}/{row['name']}": row for row in operations()["operations"]}
HEADERS = ["Allow", "Idempotent-Replayed", "Memcore-Session", "Retry-After", "WWW-Authenticate"]


def lines(home):
    with Server(home) as server:
        yield from described(server.nobody.request("GET", "/v1/openapi.json").body)
        yield from answered(server)
        metrics = server.operator.request("GET", "/metrics").text
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", metrics, re.MULTILINE):
        yield f"metric {name}: {kind}"
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", metrics, re.MULTILINE):
        yield from (f"metric {name}: label {label}" for label in re.findall(r'(\w+)="', labels))


def schema_of(part):
    return part.get("content", {}).get("application/json", {}).get("schema", {})


def described(description):
    components = description["components"]
    yield from (f"header {each['name']}" for each in components["parameters"].values())
    for status, failure in components["responses"].items():
        kinds = re.findall(r"[A-Z]\w+", failure["description"].partition(":")[0])
        yield from (f"status {status}: for {kind}" for kind in kinds)
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield from (f"{route}: {fact}" for fact in facts(operation, ROWS.get(path)))


def facts(operation, row):
    yield f"operation {operation['operationId']}"
    if "x-authority" in operation:
        yield f"needs {operation['x-authority']}"
    for each in operation.get("parameters", []):
        yield f"{each['in']} {each['name']}" if "name" in each else "the headers of an identity"

    request, answer = schema_of(operation.get("requestBody", {})), operation["responses"]["200"]
    own = row["request"] if row else {}
    added = {
        keyword: set(request.get(keyword, ())) - set(own.get(keyword, ()))
        for keyword in ("properties", "required")
    }
    yield from (f"takes {name}" for name in added["properties"])
    # One line, so that requiring more is a change and not an addition.
    yield f"also requires {', '.join(sorted(added['required'])) or 'nothing'}"
    members = set(schema_of(answer).get("properties", ()))
    members -= set(row["result"].get("properties", ()) if row else ())
    yield from (f"answer has {name}" for name in members)
    yield from (f"answers with {kind}" for kind in answer["content"] if kind != "application/json")
    steps = request.get("properties", {}).get("steps", {}).get("items", {}).get("oneOf", [])
    for step in steps:
        name = step["properties"]["call"]["const"]
        yield f"step {name}"
        arguments = ROWS[f"/v1/transaction/{name}"]["request"]["properties"]
        yield from (f"a step takes {each}" for each in step["properties"].keys() - set(arguments))


def answered(server):
    agent = server.client()
    once = agent.once("key")
    once("memory/remember", text="First.", path="a.md")
    for case, response in {
        "GET /health": server.nobody.request("GET", "/health"),
        "GET /v1/openapi.json": server.nobody.request("GET", "/v1/openapi.json"),
        "GET /metrics": server.operator.request("GET", "/metrics"),
        "POST /mcp": agent.request(
            "POST",
            "/mcp",
            '{"jsonrpc": "2.0", "id": 1, "method": "ping"}',
            {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"},
        ),
        "a new session": agent.asking(session="new").post("memory/list"),
        "a retry": once.post("memory/remember", text="First.", path="a.md"),
        "a stray argument": agent.post("memory/list", stray=1),
        "a taken path": agent.post("memory/remember", text="Second.", path="a.md"),
        "a wrong method": agent.request("GET", "/v1/memory/list"),
        "an unknown path": agent.request("GET", "/stray"),
        "an unknown session": agent.asking(session="stray").post("memory/list"),
        "no token": server.nobody.post("memory/list"),
        "the operator's call": agent.post("admin/scopes"),
    }.items():
        status, kind = response.failure
        yield f"{case}: {status}" + (f" {kind}" if kind else "")
        yield from (f"{case}: sends {name}" for name in HEADERS if name in response.headers)
