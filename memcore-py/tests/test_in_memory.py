"""`Store.in_memory`."""

import asyncio
import pickle

import pytest

import memcore
import memcore.aio


def test_stores_share_nothing_and_write_no_file(tmp_path, monkeypatch) -> None:
    monkeypatch.chdir(tmp_path)
    with memcore.Store.in_memory() as store, memcore.Store.in_memory() as other:
        record = store.memory(agent="a").remember("Brokers survive a restart.")
        assert [hit.record for hit in store.memory(agent="a").recall("brokers")] == [record]
        assert other.memory(agent="a").list() == []
        assert store.admin().verify().ok
    assert store.closed
    assert list(tmp_path.iterdir()) == []


def test_it_takes_only_the_options_that_apply() -> None:
    with pytest.raises(memcore.TooLargeError):
        memcore.Store.in_memory(max_text_bytes=8).memory(agent="a").remember("More than eight.")
    with pytest.raises(TypeError, match="create"):
        memcore.Store.in_memory(create=False)


def test_neither_it_nor_its_handles_can_be_pickled() -> None:
    store = memcore.Store.in_memory()
    assert repr(store) == "Store.in_memory()"
    for handle in [store, store.memory(agent="a"), store.admin()]:
        with pytest.raises(TypeError, match="in memory cannot be pickled"):
            pickle.dumps(handle)


def test_aio() -> None:
    async def use() -> None:
        async with memcore.aio.Store.in_memory() as store:
            memory = store.memory(agent="a")
            record = await memory.remember("Brokers survive a restart.")
            assert await memory.list() == [record]
            assert repr(store.sync) == "Store.in_memory()"

    asyncio.run(use())
