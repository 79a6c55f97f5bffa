"""Copying from LangGraph's own stores."""

import os
import secrets
from datetime import datetime, timezone

import pytest

import memcore

pytest.importorskip("langgraph", reason="LangGraph needs Python 3.11")

from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from memcore.integrations.langgraph import MemcoreStore

SERVER = os.environ.get("MEMCORE_TEST_POSTGRES")


@pytest.fixture(params=["memory", "postgres"])
def source(request):
    if request.param == "memory":
        yield InMemoryStore()
        return
    if SERVER is None:
        pytest.skip("run `scripts/test postgres`")
    from langgraph.store.postgres import PostgresStore

    with PostgresStore.from_conn_string(SERVER) as source:
        schema = f"langgraph_{secrets.token_hex(8)}"
        source.conn.execute(f"CREATE SCHEMA {schema}")
        source.conn.execute(f"SET search_path TO {schema}")
        source.setup()
        yield source


def everything(store, prefix=()):
    found = store.search(prefix, limit=1000)
    return {(it.namespace, it.key): (it.value, it.created_at, it.updated_at) for it in found}


def counts(report):
    return report.copied, report.unchanged, len(report.skipped)


def test_a_copy_keeps_every_item_with_its_times_and_can_be_repeated(source, memory, monkeypatch):
    monkeypatch.setattr("memcore.integrations._item_copy._FIRST_LIMIT", 2)
    names = [("a",), ("a", "b"), ("a", "b", "é"), ("ab",), ("a%",), ("c", "d"), ("c", "e")]
    # On PostgreSQL these all have one time.
    source.batch([PutOp(name, f"k{n}", {"text": f"one\n{n}"}) for name in names for n in range(5)])
    source.put(("a",), "k0", {"text": "updated"})
    items = MemcoreStore(memory)
    assert counts(items.copy_from(source, ("a",))) == (15, 0, 0)
    assert counts(items.copy_from(source)) == (20, 15, 0)
    assert everything(items) == everything(source)
    assert items.search(())[0].value == {"text": "updated"}

    source.put(("a",), "k1", {"text": "theirs"})
    source.put(("a",), "k2", {"text": "theirs"})
    source.put(("a",), "k3", {"text": "one\n3"})
    items.put(("a",), "k2", {"text": "ours"})
    assert counts(items.copy_from(source)) == (2, 33, 0)
    ours, theirs = everything(items), everything(source)
    assert {name: ours[name][0] for name in theirs if ours[name] != theirs[name]} == {
        (("a",), "k2"): {"text": "ours"}
    }


def test_a_copy_goes_to_each_users_scope_and_reports_what_is_refused(source, store):
    secret = "ghp_" + secrets.token_hex(18)
    for user in ("ada", "bob"):
        source.put(("memories", user), "home", {"text": f"{user} lives here"})
    source.put(("memories", "ada"), "token", {"text": secret})
    source.put(("other",), "k", {})
    items = MemcoreStore.by_namespace(
        store, {("memories", "{user}"): "user"}, ttl={"default_ttl": 5}
    )
    report = items.copy_from(source, index=False)
    assert [each.key for each in report.skipped] == ["token", "k"]
    assert "matches no pattern" in report.to_dict()["skipped"][1]["reason"]
    assert secret not in repr(report)
    for user in ("ada", "bob"):
        (record,) = store.memory(user=user).list()
        assert user in record.text
        assert record.expires > datetime.now(timezone.utc)
        assert store.memory(user=user).recall("lives") == []
    store.close()
    with pytest.raises(memcore.InvalidInputError, match="closed"):
        items.copy_from(source)


def test_a_time_without_a_zone_is_utc_and_one_second_may_hold_two_values(memory):
    source, items, time = InMemoryStore(), MemcoreStore(memory), datetime(2020, 1, 2, 3, 4, 5)
    for n in range(2):
        source.put(("a",), "k", {"n": n})
        item = source.get(("a",), "k")
        item.created_at = item.updated_at = time
        items.copy_from(source)
        assert everything(items) == {
            (("a",), "k"): ({"n": n}, *[time.replace(tzinfo=timezone.utc)] * 2)
        }
