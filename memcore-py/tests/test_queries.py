"""Filters, counts and pages, and results as plain dicts."""

import asyncio
import dataclasses
import json
import os
import uuid
from datetime import timedelta

import pytest

import memcore
from memcore import aio

SERVER = os.environ.get("MEMCORE_TEST_POSTGRES")


@pytest.fixture
def store(tmp_path):
    location = f"{SERVER}&schema=py_{uuid.uuid4().hex}" if SERVER else tmp_path / "store"
    with memcore.Store(location) as store:
        yield store


@pytest.fixture
def memory(store):
    return store.memory(user="ann", workspace="shop", agent="reviewer")


@pytest.fixture
def turns(memory):
    return [memory.remember("Yes, okapi.", repeat=True, metadata={"n": n}) for n in range(5)]


def test_every_handle_filters_counts_and_pages(store, memory, turns) -> None:
    visitor = store.memory(user="ann", workspace="shop", agent="builder")
    visit = visitor.visit(memory.grant("builder"))
    where = {"n": {"$ne": 2}}
    with memory.transaction() as tx:
        for handle, scope in [(memory, []), (tx, []), (visit, []), (store.admin(), [memory.home])]:
            assert handle.count(*scope, where=where) == 4
            for after in (turns[3], turns[3].id):
                page = handle.list(*scope, where=where, order="newest", limit=1, after=after)
                assert page == [turns[1]]
            hits = handle.recall("okapi", where=where)
            assert (len(hits), handle.recall("okapi", 2, where=where, offset=1)) == (4, hits[1:3])
    assert memory.count(as_of=turns[1].committed) == 2
    assert asyncio.run(aio.Memory(memory).count(where=where)) == 4


def test_a_page_goes_on_after_a_record_that_has_been_erased(store, memory, turns) -> None:
    store.admin().erase(turns[2])
    assert memory.list(order="oldest", after=turns[2]) == turns[3:]
    with pytest.raises(memcore.InvalidInputError, match="whole record"):
        memory.list(order="oldest", after=turns[2].id)


def test_the_log_and_the_scopes_page(store, memory, turns) -> None:
    memory.remember("Shared.", scope="workspace")
    admin = store.admin()
    log, scopes = admin.log(), admin.scopes()
    assert admin.log(order="newest", after=log[3], limit=2) == [log[2], log[1]]
    assert admin.scopes(limit=1) == admin.scopes(user="ann") == scopes[:1]
    assert admin.scopes(after=scopes[0]) == admin.scopes(kind="workspace") == scopes[1:]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"order": "size"}, memcore.InvalidInputError, "not an order"),
        ({"limit": -1}, memcore.InvalidInputError, "limit"),
        ({"after": 3}, TypeError, "after"),
        ({"where": "n"}, memcore.InvalidInputError, "where"),
        ({"where": {"n": {1, 2}}}, TypeError, "where"),
        ({"offset": 1}, TypeError, ", where, order"),
    ],
)
def test_a_bad_argument_is_named(memory, arguments, error, words) -> None:
    with pytest.raises(error, match=words):
        memory.list(**arguments)


def test_to_dict_gives_json_that_can_be_written_back(memory) -> None:
    record = memory.remember(
        "An okapi.",
        at="2026-03-01T12:00:00.5Z",
        recheck_after=timedelta(days=3),
        triggers=["deploy"],
        metadata={"tags": ["a"]},
    )
    [hit] = memory.recall("okapi")
    plain = hit.to_dict()
    assert json.loads(json.dumps(plain)) == plain
    assert plain["freshness"] == {"state": hit.freshness.state, "reason": hit.freshness.reason}
    fields = plain["record"]
    assert (fields["id"], fields["recheck_after"]) == (record.id, "3d")
    assert memcore.Scope(**fields["scope"]) == record.scope
    names = ("at", "recheck_after", "triggers", "metadata")
    copy = memory.remember("A copy.", **{name: fields[name] for name in names})
    assert all(getattr(copy, name) == getattr(record, name) for name in names)
    fields["metadata"]["tags"].clear()
    assert hit.record.metadata == {"tags": ["a"]}


def test_every_result_has_to_dict() -> None:
    results = [each for each in vars(memcore).values() if dataclasses.is_dataclass(each)]
    assert memcore.Record in results
    assert [each for each in results if not hasattr(each, "to_dict")] == []


def test_a_history_comes_in_pages(store, memory):
    versions = [memory.remember("Version 0.")]
    for number in range(1, 5):
        versions.append(memory.supersede(versions[-1], f"Version {number}."))
    ids = [version.id for version in versions]
    with memory.transaction() as transaction:
        for handle in [memory, transaction, store.admin()]:
            assert [it.id for it in handle.history(ids[0])] == ids
            assert [it.id for it in handle.history(ids[0], limit=2, after=versions[1])] == ids[2:4]
            assert [it.id for it in handle.history(ids[0], order="newest", after=ids[1])] == ids[:1]
    [latest] = asyncio.run(aio.Memory(memory).history(ids[0], order="newest", limit=1))
    assert latest.id == ids[-1]
    with pytest.raises(memcore.InvalidInputError, match="no order by path"):
        memory.history(ids[0], order="path")
