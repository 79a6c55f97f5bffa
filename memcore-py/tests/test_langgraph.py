import asyncio
import base64
import gc
import json
import pickle
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import memcore

pytest.importorskip("langgraph", reason="LangGraph needs Python 3.11")

from langgraph.store.base import GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from memcore.integrations import Conversation
from memcore.integrations.langgraph import MemcoreStore

LABELS = ["a", "ab", "a/b", "a%", "a_", "A", "é", "e\u0301", "@workspace", "=a"]
KEYS = ["a", "", "..", "a/b", "%2e", "k\n\0\u202e", "\ud800", "\\", "x" * 5000]
WORDS = ["red", "two\nlines\t", "back\\n", '"', "---\nkind: x\n---", "\ud800", "日本", None, True]


@pytest.fixture
def items(memory):
    return MemcoreStore(memory)


def random_op(rng):
    def labels(least, choices=LABELS):
        return tuple(
            rng.choice(choices[: rng.choice([2, 3, None])]) for _ in range(rng.randint(least, 3))
        )

    order = {
        rng.choice(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]): rng.randint(0, 3)
        for _ in range(2)
    }
    value = {
        "n": rng.randint(0, 6) / 2,
        "word": rng.choice(WORDS),
        "in": {"list": [rng.randint(0, 1)]},
    }
    filters = [
        None,
        {"n": order},
        {"word": value["word"]},
        {"in": value["in"], "n": order},
        {"absent": {"$ne": 1}},
    ]
    conditions = [
        MatchCondition(kind, labels(1, ["*", *LABELS])[:2]) for kind in ("prefix", "suffix")
    ]
    page = {"limit": rng.choice([0, 2, 1000]), "offset": rng.choice([0, 0, 1, 3])}
    name = labels(1)[: rng.choice([1, 3])], rng.choice(KEYS[: rng.choice([2, None])])
    return rng.choice(
        [
            PutOp(*name, value),
            PutOp(*name, rng.choice([value, None])),
            GetOp(*name),
            SearchOp(labels(0)[:2], rng.choice(filters), **page),
            ListNamespacesOp(
                tuple(rng.sample(conditions, rng.randint(0, 2))), rng.choice([None, 1, 2]), **page
            ),
        ]
    )


def plain(item):
    return item and (item.namespace, item.key, item.value)


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_in_memory_store(items, seed):
    rng, oracle = random.Random(seed), InMemoryStore()
    for _ in range(120):
        ops = [random_op(rng) for _ in range(rng.randint(1, 4))]
        # InMemoryStore lists a namespace once it has been read or emptied, even within the batch.
        ops.sort(key=lambda op: not isinstance(op, ListNamespacesOp))
        for namespace in [namespace for namespace, held in oracle._data.items() if not held]:
            del oracle._data[namespace]
        # A search's order is each store's own, so a page is checked against the whole that both
        # agree on.
        wholes = [op._replace(limit=1000, offset=0) for op in ops if isinstance(op, SearchOp)]
        ours, theirs = items.batch(ops + wholes), oracle.batch(ops + wholes)
        whole = dict(zip(map(repr, wholes), ours[len(ops) :], strict=True))
        for op, our, their in zip(ops + wholes, ours, theirs, strict=True):
            if not isinstance(op, SearchOp):
                assert (plain(our) == plain(their)) if isinstance(op, GetOp) else (our == their), op
                continue
            assert len(our) == len(their), op
            assert our == whole[repr(op._replace(limit=1000, offset=0))][op.offset :][: op.limit], (
                op
            )
            if op in wholes:
                assert sorted(map(plain, our)) == sorted(map(plain, their)), op


def test_namespaces_of_any_size_stay_apart(items):
    deep = ("x" * 2000,) + ("y" * 64,) * 50
    for namespace in [deep, (*deep, "a"), (*deep, "ab")]:
        items.put(namespace, "a", {"text": "brokers"})
    for query in [None, "brokers"]:
        assert [item.namespace for item in items.search((*deep, "a"), query=query)] == [
            (*deep, "a")
        ]
    assert items.get(deep, "a").namespace == deep


def test_namespaces_stay_inside_the_identity(items, memory, colleague):
    items.put(("notes",), "k", {"text": "private brokers"})
    MemcoreStore(memory, scope="workspace").put(("notes",), "k", {"text": "shared brokers"})
    theirs = MemcoreStore(colleague)
    assert (theirs.search(()), theirs.search((), query="brokers"), theirs.list_namespaces()) == (
        [],
        [],
        [],
    )
    theirs.delete(("notes",), "k")
    assert MemcoreStore(colleague, scope="workspace").get(("notes",), "k").value == {
        "text": "shared brokers"
    }
    assert [item.value for item in items.search((), query="brokers")] == [
        {"text": "private brokers"}
    ]


def test_a_query_is_recall_with_filters_and_pages(items, memory):
    items.batch(
        [
            PutOp(("a",), f"k{n}", {"n": n, "text": "first\nrestarting " + "pad " * n})
            for n in range(30)
        ]
    )
    items.put(("ab",), "k", {"text": "restart"})
    items.put(("a",), "hidden", {"text": "restart"}, index=False)
    found = items.search(("a",), query="restarts", limit=100)
    hits = [
        (json.loads(hit.record.metadata["name"]), hit.score)
        for hit in memory.recall("restarts", 100)
    ]
    expected = [(key, score) for (label, key), score in hits if label == "a" and key != "hidden"]
    assert len(expected) == 30
    assert [(item.key, item.score) for item in found] == expected
    page = items.search(("a",), query="restarts", filter={"n": {"$gte": 25}}, offset=1, limit=2)
    assert [item.key for item in page] == [item.key for item in found if item.value["n"] >= 25][1:3]


def test_an_update_is_a_version_and_comes_first(items, memory):
    for key, n in [("a", 1), ("b", 1), ("a", 2)]:
        asyncio.run(items.aput(("n",), key, {"n": n}))
    a, b = items.search(("n",))
    assert a.created_at < b.created_at < a.updated_at
    assert [record.text for record in memory.history(memory.list()[0])] == ['{"n": 1}', '{"n": 2}']


def test_time_to_live(memory):
    items = MemcoreStore(memory, ttl={"default_ttl": 0.05})
    items.put(("t",), "kept", {})
    items.put(("t",), "kept", {}, ttl=None)
    items.put(("t",), "refreshed", {}, ttl=0.5)
    items.put(("t",), "short", {})
    time.sleep(3.1)
    assert {item.key for item in items.search(("t",), refresh_ttl=False)} == {"kept", "refreshed"}
    before = memory.list()[1]
    assert len(memory.history(before)) == 1
    updated = items.get(("t",), "refreshed").updated_at
    assert (memory.list()[1].expires - before.expires).total_seconds() > 3
    assert items.get(("t",), "refreshed").updated_at == updated
    items.put(("t",), "short", {"again": True})
    assert items.get(("t",), "short").value == {"again": True}


def test_contending_puts_all_succeed(items, memory):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: items.put(("n",), "k", {"n": n}), range(40)))
    assert len(memory.history(memory.list()[0])) == 40


def test_a_bad_batch_writes_nothing_and_a_spoilt_item_breaks_nothing(items, memory, caplog):
    with pytest.raises(memcore.TooLargeError):
        items.batch([PutOp(("n",), "a", {}), PutOp(("n",), "b", {"text": "x" * 2_000_000})])
    assert memory.list() == []
    items.batch([PutOp(("n",), "a", {}), PutOp(("n",), "b", {}), PutOp(("n",), "c", {"n": 1})])
    memory.supersede(memory.list()[0], "Not JSON.")
    assert [item.key for item in items.search((), filter={"n": {"$gt": 0}})] == ["c"]
    assert "passed over" in caplog.text
    with pytest.raises(memcore.InvalidInputError, match="no operator"):
        items.search((), filter={"n": {"$in": [1]}})


def test_under_review_a_put_is_a_proposal_and_a_read_is_not(store, memory, monkeypatch):
    monkeypatch.setattr("memcore.integrations.langgraph._REFRESH_AFTER", 0)
    items = MemcoreStore(memory, scope="workspace")
    items.put(("n",), "k", {"n": 1}, ttl=60)
    store.admin().policy(memory.scope("workspace"), "review")
    assert items.get(("n",), "k").value == {"n": 1}
    assert memory.proposals() == []
    items.put(("n",), "k", {"n": 2})
    assert items.get(("n",), "k").value == {"n": 1}
    store.admin().approve(*memory.proposals())
    assert items.get(("n",), "k").value == {"n": 2}


def test_a_search_finds_only_present_values(items, memory):
    items.put(("customers",), "ada", {"wish": "peanuts", "more": [{"colour": "teal"}]})
    items.put(("customers",), "ada", {"wish": "seats", "more": [{"colour": 417}]})
    items.put(("customers",), "bob", {"note": 'a "wish": none'})
    for query in ["peanuts", "teal", "colour", "note", "customers"]:
        assert items.search((), query=query) == [], query
        assert memory.recall(query) == [], query
    for query, key in [("seat", "ada"), ("417", "ada"), ("wish", "bob")]:
        assert [item.key for item in items.search((), query=query, limit=1)] == [key]


def test_a_model_is_never_shown_an_unindexed_item(items, memory):
    memory.remember("Brokers survive a restart.")
    items.put(("vault",), "later", {"text": "an open walrus"})
    earlier = Conversation(memory)
    assert "open walrus" in earlier.next_turn("Tell me of the walrus.")
    items.put(("vault",), "later", {"text": "the quokka ledger"}, index=False)
    # They are more than a briefing reads, and newer than the note.
    items.batch([PutOp(("vault",), f"k{n}", {"n": f"quokka {n}"}, index=False) for n in range(450)])
    record = memory.read("_lg/vault/=later")

    conversation = Conversation(memory)
    briefing = conversation.next_turn("Hello.")
    assert "Brokers survive" in briefing
    assert "quokka" not in earlier.next_turn("The quokka ledger?")
    said = [briefing, conversation.next_turn("The quokka ledger?")]
    for tool, arguments in [
        ("recall", {"query": "quokka ledger walrus"}),
        ("read", {"id": record.id}),
        ("read", {"id": memory.history(record)[0].id}),
        ("read", {"path": record.path}),
        ("remember", {"text": "Mine.", "path": record.path}),
        ("memory", {"command": "view", "path": "/memories"}),
        ("memory", {"command": "view", "path": f"/memories/{record.path}"}),
    ]:
        said.append(conversation.run(tool, arguments).text)
    assert [text for text in said if "quokka" in text or "vault" in text] == []
    assert items.get(("vault",), "later").value == {"text": "the quokka ledger"}


@pytest.mark.parametrize("index", [False, None])
def test_a_model_cannot_change_an_item(items, memory, index):
    items.put(("vault",), "k", {"text": "brokers"}, index=index)
    (record,) = memory.list()
    note = memory.remember("A note.", path="note.md")
    file = f"/memories/{record.path}"
    conversation = Conversation(memory, toolbox="full")
    for tool, arguments in [
        ("supersede", {"id": record.id[:12], "text": "Mine."}),
        ("supersede", {"id": note.id, "also": [record.id], "text": "Mine."}),
        ("forget", {"id": record.id}),
        ("promote", {"id": record.id, "to": "workspace"}),
        ("remember", {"text": "{}", "path": "_lg/vault/=other"}),
        ("memory", {"command": "str_replace", "path": file, "old_str": "brokers", "new_str": "x"}),
        ("memory", {"command": "delete", "path": "/memories/_lg"}),
        ("memory", {"command": "rename", "old_path": file, "new_path": "/memories/mine.md"}),
    ]:
        assert conversation.run(tool, arguments).error_kind == "Denied", arguments
    assert memory.list() == [record, note]
    assert not memory.tool()._clear().is_error
    assert memory.list() == [record]


def test_a_redaction_never_takes_other_values_with_it(store, memory, items):
    store.admin().policy(memory.home, on_secret="redact")
    line = base64.b64encode(random.Random(1).randbytes(48)).decode()
    begin, end = (f"-----{word} {'PRIVATE'} KEY-----" for word in ("BEGIN", "END"))
    cut = f"{begin}\n{line}\n{line}"
    items.put(("n",), "k", {"key": f"{cut}\n{end}", "port": 22})
    redacted = {"key": "[redacted: private-key]", "port": 22}
    assert items.get(("n",), "k").value == redacted
    for value, whole in [
        ({"key": cut, "port": 22}, redacted),
        ({"keys": [cut, "spare"]}, {"keys": [redacted["key"], "spare"]}),
    ]:
        before = items.get(("n",), "k").value
        try:
            items.put(("n",), "k", value)
        except memcore.SecretDetectedError:
            whole = before
        assert items.get(("n",), "k").value == whole


def eventually(holds):
    return any(holds() or time.sleep(0.05) for _ in range(1200))


def test_a_sweep_erases_every_version_of_an_expired_item_and_nothing_else(store, memory, items):
    note = memory.remember("An expired note.", expires="1s")
    items.put(("t",), "kept", {"text": "an old koala"}, ttl=0.01)
    items.put(("t",), "kept", {"text": "a new koala"}, ttl=60)
    items.put(("t",), "short", {"text": "an old wombat"})
    items.put(("t",), "short", {"text": "a new wombat"}, ttl=0.02)
    assert eventually(lambda: items.get(("t",), "short", refresh_ttl=False) is None)
    assert (items.sweep_ttl(), items.sweep_ttl()) == (1, 0)
    assert memory.get(note).text == "An expired note."
    assert len([each for each in memory.history(memory.list()[0]) if each.text]) == 2
    assert store.admin().verify().problems == ()
    store.admin().purge()
    stored = Path(store.location, "store.redb").read_bytes()
    assert b"koala" in stored
    assert b"wombat" not in stored
    items.put(("t",), "short", {"again": True})
    assert items.get(("t",), "short").value == {"again": True}


def test_the_sweep_interval_is_honoured_for_as_long_as_the_store_is_kept(memory):
    items = MemcoreStore(memory, ttl={"sweep_interval_minutes": 0.002})
    items.put(("t",), "k", {"text": "wombat"}, ttl=0.02)
    (record,) = memory.list()
    assert eventually(lambda: memory.get(record).status == "erased")
    assert pickle.loads(pickle.dumps(items)).search(()) == []
    del items
    gc.collect()
    assert eventually(lambda: all(each.name != "memcore-sweeper" for each in threading.enumerate()))
    with pytest.raises(memcore.InvalidInputError, match="sweep_interval_minutes"):
        MemcoreStore(memory, ttl={"sweep_interval_minutes": -1})
