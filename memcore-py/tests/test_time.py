"""Valid time, searches of the past, and following changes."""

import asyncio
from datetime import datetime, timedelta, timezone

import pytest

import memcore
from memcore import aio

MOVED = datetime(2022, 6, 1, tzinfo=timezone.utc)


def test_a_period_is_stored_and_filters_every_read(memory):
    paris = memory.remember("Ana lives in Paris.", valid_from="2019-03-01", valid_until=MOVED)
    berlin = memory.remember("Ana lives in Berlin.", valid_from=MOVED)
    assert (paris.valid_until, berlin.valid_from, berlin.valid_until) == (MOVED, MOVED, None)
    assert memory.list(valid_at="2020-01-01") == [paris]
    assert memory.count(valid_at=MOVED) == 1
    assert [hit.record for hit in memory.recall("Ana", valid_at=MOVED)] == [berlin]
    with pytest.raises(memcore.InvalidInputError, match="valid_until"):
        memory.remember("Backwards.", valid_from=MOVED, valid_until="2001-01-01")
    with pytest.raises(TypeError, match="valid_at"):
        memory.list(valid_at=2020)


def test_the_past_can_be_searched(memory):
    old = memory.remember("The okapi is in pen 4.")
    memory.forget(old)
    assert memory.recall("okapi") == []
    assert [hit.record for hit in memory.recall("okapi", as_of=old.committed)] == [old]


def test_changes_come_in_pages(store, memory):
    admin, ids = store.admin(), [memory.remember(f"Fact {n}.").id for n in range(3)]
    first = admin.changes(limit=2)
    second = admin.changes(after=first.cursor, wait=timedelta(seconds=60))
    assert [entry.record for entry in first.entries + second.entries] == ids
    assert admin.changes(after=second.cursor, wait=0.01).entries == ()
    with pytest.raises(memcore.InvalidInputError, match="not a cursor"):
        admin.changes(after="yesterday")


def test_changes_are_followed_asynchronously_until_cancelled(store):
    async def run():
        admin = aio.Admin(store.admin())
        memory = aio.Memory(store.memory(workspace="shop", agent="a"))
        await memory.remember("Before.")
        cursor, seen = (await admin.changes(after="now")).cursor, asyncio.Queue()

        async def follow():
            async for page in aio.follow(admin, after=cursor, limit=1):
                await seen.put([entry.record for entry in page.entries])

        following = asyncio.create_task(follow())
        for text in ("One.", "Two."):
            assert [(await memory.remember(text)).id] == await seen.get()
        following.cancel()
        with pytest.raises(asyncio.CancelledError):
            await following
        with pytest.raises(memcore.InvalidInputError, match="limit"):
            await anext(aio.follow(admin, limit=0))

    asyncio.run(run())
