"""Transactions, idempotency keys, sessions, conversations and the stream of changes."""

import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

from serving import ROOT, Server

WEB = {"kind": "after_tool", "call": {"class": "web"}}


def test_an_error_keeps_its_kind_and_its_details(server):
    client = server.client()
    first = client("memory/remember", text="One.", path="a.md")
    exists = client.post("memory/remember", text="Two.", path="a.md")
    assert (exists.failure, exists.body["error"]["current"]) == ((409, "Exists"), first)
    client("memory/supersede", ids=first["id"], text="Three.")
    for call, arguments, failure in [
        ("supersede", {"ids": first["id"], "text": "Four."}, (409, "Conflict")),
        ("remember", {"text": f"Use {client.secret}"}, (422, "SecretDetected")),
        ("remember", {"text": "x", "kind": "x" * 1000}, (413, "TooLarge")),
        ("remember", {"text": "x", "call": "forget"}, (400, "InvalidInput")),
        ("remember", {"text": "x", "as_of": "2026-01-01"}, (400, "InvalidInput")),
        ("remember", {"text": "x", "evidence": [{"file": "store/lock"}]}, (400, "InvalidInput")),
        ("recollect", {}, (400, "InvalidInput")),
    ]:
        assert client.post(f"memory/{call}", **arguments).failure == failure, arguments
    for body in ["{", "[]", b"\xff"]:
        assert client.request("POST", "/v1/memory/list", body).failure == (400, "InvalidInput")


def test_a_transaction_is_stored_whole_if_its_expectations_hold(server):
    client = server.client()
    steps = [
        {"call": "read", "path": "a.md", "expect_error": "NotFound"},
        {"call": "remember", "text": "A", "path": "a.md"},
        {"call": "remember", "text": "B", "path": "b.md"},
    ]
    assert [record["text"] for record in client("transaction", steps=steps)] == ["A", "B"]
    for last in [
        steps[0],
        {"call": "read", "path": "a.md", "expect": {"text": "Z"}},
        {"call": "read", "path": "z.md", "expect": {}},
        {"call": "list", "expect": [{}]},
    ]:
        refused = client.post("transaction", steps=[{"call": "remember", "text": "C"}, last])
        assert refused.failure == (409, "Conflict")
        assert refused.body["error"]["message"].startswith("step 2: ")
    assert client.post("transaction", steps=[{"call": "count"}] * 257).failure == (413, "TooLarge")
    assert client.texts() == ["A", "B"]


def test_transactions_that_race_lose_no_update(server):
    client = server.client()
    client("memory/remember", text="0", path="count")

    def add_one(_):
        while True:
            old = client("memory/read", path="count")
            steps = [
                {"call": "read", "path": "count", "expect": {"id": old["id"]}},
                {"call": "supersede", "ids": old["id"], "text": str(int(old["text"]) + 1)},
            ]
            if (failure := client.post("transaction", steps=steps).failure) == (200, None):
                return
            assert failure == (409, "Conflict")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(20)))
    assert client.texts() == ["20"]


def test_a_retry_gets_its_answer_and_repeats_nothing(server):
    client = server.client()
    old, doomed = (client("memory/remember", text=text)["id"] for text in ["Old.", "Doomed."])
    again = {"text": "Again.", "repeat": True}
    writes = [
        ("memory/remember", again),
        ("memory/supersede", {"ids": old, "text": "New."}),
        ("memory/confirm", {"id": doomed}),
        ("memory/forget", {"ids": doomed}),
        ("transaction", {"steps": [{"call": "remember", **again}] * 2}),
    ]
    for number, (call, arguments) in enumerate(writes):
        first = client.once(str(number)).post(call, **arguments)
        log = server.operator("admin/log")
        second = client.once(str(number)).post(call, **dict(reversed(arguments.items())))
        assert (first.status, second.text) == (200, first.text)
        assert [each.headers["Idempotent-Replayed"] for each in (first, second)] == [None, "true"]
        assert server.operator("admin/log") == log

    assert client.once("0").post("memory/remember", text="Other.").failure == (400, "InvalidInput")
    assert server.client("b").once("0")("memory/remember", **again)["author"]["agent"] == "b"
    client.once("grant")("memory/grant", agent="b")
    assert client.once("grant").post("memory/grant", agent="b").failure == (409, "Exists")
    assert len(client("memory/grants")) == 1


def test_a_retry_of_the_memory_tool_succeeds_and_shows_no_erased_text(server):
    client = server.client()
    note = client.once("note")("memory/remember", text="Private.\n", path="a.md")
    insert = {"command": "insert", "path": "/memories/a.md", "insert_line": 0, "insert_text": "x\n"}
    for _ in range(2):
        result = client.once("k")("conversation/run", name="memory", input=insert)["result"]
        assert not result["is_error"]
    assert client.texts() == ["x\nPrivate.\n"]
    server.operator("admin/erase", id=note["id"])
    replayed = client.once("note")("memory/remember", text="Private.\n", path="a.md")
    assert (replayed["status"], replayed["text"], client.texts()) == ("erased", None, [])


def test_only_a_sessions_key_reaches_it(server):
    client = server.client()
    key = client("sessions")["key"]
    note = client.asking(session=key)("memory/remember", text="Scratch.", scope="session")
    assert server.client().asking(session=key).texts() == ["Scratch."], "a later token"
    opened = client.asking(session="new").post("memory/list")
    assert opened.body == client.asking(session=opened.headers["Memcore-Session"]).texts() == []
    assert client.asking(session="new").once("k").post("memory/list").failure == (
        400,
        "InvalidInput",
    )
    assert client.asking(session=f"{key}/helper", agent="a").texts() == []
    assert client.asking(session=f"{key}/helper").post("memory/list").failure == (403, "Denied")
    for outsider in [
        client.asking(session=note["scope"]["session"]),
        server.client(user="bob").asking(session=key),
        server.client(workspace="blog").asking(session=key),
    ]:
        assert outsider.post("memory/list").failure == (410, "NotFound")


def test_a_session_stays_untrusted_whatever_its_caller_then_sends(server):
    client = server.client()
    for mark in [
        lambda it: it("conversation/on", event=WEB),
        lambda it: it.post("conversation/on", event=WEB, state="{damaged"),
        lambda it: it("conversation/distrust"),
        lambda it: it.asking(untrusted="true")("memory/count"),
    ]:
        key = client("sessions")["key"]
        own = client.asking(session=key, untrusted="false")
        assert not own("memory/remember", text="Before.", repeat=True)["untrusted"]
        mark(client.asking(session=f"{key}/helper", agent="a"))
        assert own("memory/remember", text="After.", repeat=True)["untrusted"]


def test_a_conversation_goes_on_from_the_state_that_its_caller_carries(server):
    client = server.client()
    trigger = {"pattern": "fleetup", "intercept": True}
    client("memory/remember", text="It strands every cursor.", triggers=[trigger])
    answer = client("conversation/on", event={"kind": "started"})
    assert "strands" in answer["result"]["text"]
    run = {"kind": "before_tool", "call": {"class": "shell", "text": "fleetup --all"}}
    for kind in ["pause", "nothing"]:
        answer = client("conversation/on", event=run, state=answer["state"])
        assert answer["result"]["kind"] == kind

    reader = server.client(writes=[])
    found = reader("conversation/run", name="recall", input={"query": "cursor"})["result"]
    refused = reader("conversation/run", name="remember", input={"text": "No."})["result"]
    assert (len(found["records"]), refused["error_kind"]) == (1, "Denied")


def events(response):
    fields = {}
    while line := response.readline().decode():
        if line.strip():
            name, _, value = line.strip().partition(": ")
            fields[name] = value
        elif "data" in fields:
            yield fields | {"data": json.loads(fields["data"])}
            fields = {}


def test_changes_stream_resume_and_end_with_their_token(server):
    client = server.client()

    def follow(headers):
        connection = server.operator.connect()
        connection.request("GET", "/v1/changes", None, server.operator.all_headers() | headers)
        response = connection.getresponse()
        assert response.headers["Content-Type"] == "text/event-stream"
        return connection, events(response)

    connection, stream = follow({})
    assert next(stream)["data"]["entries"] == []
    first = client("memory/remember", text="One.")
    page = next(stream)
    assert [entry["record"] for entry in page["data"]["entries"]] == [first["id"]]
    connection.close()

    second = client("memory/remember", text="Two.")
    connection, stream = follow({"Last-Event-ID": page["id"]})
    assert [entry["record"] for entry in next(stream)["data"]["entries"]] == [second["id"]]
    server.operator("admin/revoke_token", id=server.operator.request("GET", "/v1/token").body["id"])
    client("memory/remember", text="Three.")
    assert [(it["event"], it["data"]["error"]["kind"]) for it in stream] == [("error", "Denied")]
    connection.close()


def test_the_server_recalls_by_meaning_with_an_embedder(tmp_path):
    program = shlex.join([sys.executable, str(ROOT / "memcore-py/tests/two_subjects.py")])
    with Server(tmp_path, f"--embedder={program}") as server:
        server.client()("memory/remember", text="The broker restarts nightly.")
        report = server.operator("admin/embed")
        assert (report["embedded"], report["remaining"]) == (0, 0), "the write was embedded"
        assert report["model"]
