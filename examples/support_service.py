"""The memory of a support assistant with many tenants, as an HTTP service. It calls no model.

Needs Starlette and Uvicorn. Each tenant's back end sends its own key as a bearer token:

TENANT_KEYS='{"acme": "..."}' python examples/support_service.py ./memory 8000
"""

import asyncio
import io
import json
import os
import socket
import sys
from datetime import datetime, timezone
from hmac import compare_digest

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import memcore
from memcore import aio

KEYS: dict[str, str] = json.loads(os.environ["TENANT_KEYS"])
RECORDS_A_USER = int(os.environ.get("RECORDS_A_USER", "10000"))
PURGE_SECONDS = float(os.environ.get("PURGE_SECONDS", "86400"))
PAGE = 20
STATUSES = {
    "InvalidInput": 400,
    "Denied": 403,
    "NotFound": 404,
    "Exists": 409,
    "Conflict": 409,
    "TooLarge": 413,
    "SecretDetected": 422,
}


def store_of(request: Request) -> aio.Store:
    store: aio.Store = request.app.state.store
    return store


def tenant_of(request: Request) -> str:
    given = request.headers.get("Authorization", "").encode()
    for tenant, key in KEYS.items():
        if compare_digest(given, f"Bearer {key}".encode()):
            return tenant
    raise HTTPException(401)


def customer(request: Request, agent: str = "support") -> aio.Memory:
    """A customer reads the tenant's handbook, and writes only their own notes."""
    return store_of(request).memory(
        workspace=tenant_of(request),
        user=request.path_params["user"],
        agent=agent,
        sees=["agent", "workspace"],
        writes=["agent"],
        frontmatter=False,
    )


def transcript(request: Request) -> aio.Memory:
    """Turns have a scope of their own, so they crowd out no fact and are labelled as theirs."""
    return customer(request, "customer")


async def fields(request: Request) -> dict[str, str]:
    try:
        body = await request.json()
    except ValueError:
        body = None
    if not isinstance(body, dict) or "text" not in body:
        raise HTTPException(400, "send a JSON object with a text")
    if not all(isinstance(value, str) for value in body.values()):
        raise HTTPException(400, "every field must be a string")
    return body


async def add_to_handbook(request: Request) -> Response:
    # No customer can have this name, since theirs comes from one segment of a path.
    staff = store_of(request).memory(
        workspace=tenant_of(request), user="/staff", sees=["workspace"]
    )
    record = await staff.remember((await fields(request))["text"], scope="workspace")
    return JSONResponse(record.to_dict())


async def add_message(request: Request) -> Response:
    """Stores a turn, and returns what to put before the model that answers it."""
    memory, turns, body = customer(request), transcript(request), await fields(request)
    known = memory.render(await memory.recall(body["text"], 5))
    said = turns.render(await turns.recall(body["text"], 2, scope="agent"))
    await turns.remember(
        body["text"], kind="message", metadata={"topic": body.get("topic")}, repeat=True
    )
    return JSONResponse({"context": known + said})


async def list_messages(request: Request) -> Response:
    memory, query = transcript(request), request.query_params
    where = {"topic": query["topic"]} if "topic" in query else None
    page = await memory.list(
        "agent", kind="message", where=where, order="newest", limit=PAGE, after=query.get("after")
    )
    total = await memory.count("agent", kind="message", where=where)
    return JSONResponse({"messages": [record.to_dict() for record in page], "total": total})


async def add_fact(request: Request) -> Response:
    """Stores what is true of a customer for a period, perhaps in place of a fact or after it."""
    memory, body = customer(request), await fields(request)
    text, start, end = body["text"], body.get("from"), body.get("until")
    if old := body.get("replaces"):
        record = await memory.supersede(old, text, valid_from=start, valid_until=end)
    elif old := body.get("follows"):
        if not start:
            raise HTTPException(400, "a fact that follows another needs a from")
        async with memory.transaction() as change:
            await change.supersede(old, (await change.get(old)).text or "", valid_until=start)
            record = await change.remember(text, kind="fact", valid_from=start, valid_until=end)
    else:
        record = await memory.remember(text, kind="fact", valid_from=start, valid_until=end)
    return JSONResponse(record.to_dict())


async def list_facts(request: Request) -> Response:
    at = request.query_params.get("at") or datetime.now(timezone.utc)
    facts = await customer(request).list("agent", kind="fact", valid_at=at)
    return JSONResponse([record.to_dict() for record in facts])


async def export_user(request: Request) -> Response:
    user, tenant, file = request.path_params["user"], tenant_of(request), io.BytesIO()
    await store_of(request).admin().export_user(user, file, workspace=tenant)
    return Response(file.getvalue(), media_type="application/jsonl")


async def remove_user(request: Request) -> Response:
    """The bytes leave the store's file at the next purge."""
    user, tenant = request.path_params["user"], tenant_of(request)
    report = await store_of(request).admin().remove_user(user, workspace=tenant)
    return JSONResponse({"remaining": [record.to_dict() for record in report.records]})


async def refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, memcore.Error) and error.kind in STATUSES:
        return JSONResponse({"kind": error.kind, "message": str(error)}, STATUSES[error.kind])
    raise error


routes = [
    Route("/handbook", add_to_handbook, methods=["POST"]),
    Route("/users/{user}", remove_user, methods=["DELETE"]),
    Route("/users/{user}/export", export_user),
    Route("/users/{user}/messages", add_message, methods=["POST"]),
    Route("/users/{user}/messages", list_messages),
    Route("/users/{user}/facts", add_fact, methods=["POST"]),
    Route("/users/{user}/facts", list_facts),
]
app = Starlette(routes=routes, exception_handlers={memcore.Error: refuse})


async def keep_purging(admin: aio.Admin) -> None:
    while True:
        await asyncio.sleep(PURGE_SECONDS)
        try:
            await admin.purge()
        except memcore.Error as error:
            print(f"The purge is put off: {error}", file=sys.stderr)


async def main(location: str, port: int) -> None:
    async with aio.Store(location) as store:
        app.state.store = store
        for tenant in KEYS:
            scope = memcore.Scope("workspace", workspace=tenant)
            await store.admin().policy(scope, max_records=RECORDS_A_USER)
        purging = asyncio.create_task(keep_purging(store.admin()))
        with socket.create_server(("127.0.0.1", port)) as listener:
            print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
            await uvicorn.Server(uvicorn.Config(app, log_level="warning")).serve([listener])
        purging.cancel()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
