import asyncio
import inspect
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import pytest

import memcore
from memcore import aio

# These touch no file. A transaction begins when it is awaited.
IMMEDIATE = {
    "in_memory",
    "memory",
    "admin",
    "as_untrusted",
    "scope",
    "render",
    "feed",
    "tool",
    "state",
    "transaction",
}


def public(cls):
    return {name for name in dir(cls) if not name.startswith("_")}


def parameters(call):
    return [
        (p.name, p.kind, p.default)
        for p in inspect.signature(call).parameters.values()
        if p.name != "self"
    ]


def test_every_handle_has_a_twin():
    classes = {name for name, each in vars(memcore._native).items() if isinstance(each, type)}
    assert set(aio.__all__) == classes - {"NativeEmbedder"}
    assert parameters(aio.Store) == parameters(memcore.Store)


@pytest.mark.parametrize("name", aio.__all__)
def test_the_twin_has_not_drifted(name):
    blocking, twin = getattr(memcore, name), getattr(aio, name)
    assert public(twin) == public(blocking) | {"sync"}
    assert hasattr(twin, "__aexit__") == hasattr(blocking, "__exit__")
    for member in public(blocking):
        original, copy = getattr(blocking, member), getattr(twin, member)
        assert original.__doc__, member
        assert copy.__doc__, member
        assert callable(copy) == callable(original), member
        if callable(original):
            assert parameters(copy) == parameters(original), member
            assert getattr(copy, "__wrapped__", original) is original, member
            assert inspect.iscoroutinefunction(copy) == (member not in IMMEDIATE), member


def test_a_tour_of_the_handles(tmp_path):
    async def tour():
        async with aio.Store(tmp_path / "store") as store:
            memory, other = (store.memory(workspace="shop", agent=name) for name in ("a", "b"))
            await asyncio.gather(*(memory.remember(f"Fact {n}.") for n in range(20)))
            note = await memory.remember("fleetup needs the VPN.", triggers=["fleetup"])
            assert "VPN" in memory.render(await memory.recall("vpn"))
            assert (await memory.feed().surface("run fleetup")).records == (note,)
            assert not (await memory.tool().run({"command": "view", "path": "/memories"})).is_error
            visit = await other.visit(await memory.grant("b"))
            assert len(await visit.list()) == 21
            assert repr(visit) == f"<aio.Visit <Visit to {memory.home!r}>>"
            await store.admin().revert(note)
            with pytest.raises(memcore.NotFoundError):
                await store.admin().memory(workspace="shop", agent="a").read(note.path)
        assert store.closed

    asyncio.run(tour())


def test_a_store_must_be_opened(tmp_path):
    async def use():
        store = aio.Store(tmp_path / "store", create=False)
        with pytest.raises(memcore.InvalidInputError, match="async with"):
            store.memory(agent="a")
        with pytest.raises(memcore.NotFoundError):
            await store

    asyncio.run(use())


def test_a_transaction_commits_unless_it_is_cancelled(memory):
    async def write(word, written, go_on):
        async with aio.Memory(memory).transaction() as tx:
            await asyncio.gather(*(tx.remember(word, path=f"{word}{n}") for n in range(8)))
            written.set()
            await go_on.wait()

    async def both():
        written, go_on = asyncio.Event(), asyncio.Event()
        cancelled = asyncio.create_task(write("lost", written, go_on))
        await written.wait()
        cancelled.cancel()
        with pytest.raises(asyncio.CancelledError):
            await cancelled
        go_on.set()
        await write("kept", written, go_on)

    asyncio.run(both())
    assert [record.text for record in memory.list()] == ["kept"] * 8


def test_the_loop_goes_on_while_writes_wait_and_a_cancelled_write_is_whole(memory, writer):
    async def wait():
        twin = aio.Memory(memory)
        writes = [asyncio.create_task(twin.remember("Waited.", path=f"w{n}")) for n in range(40)]
        await asyncio.sleep(0.2)
        assert await twin.list() == []
        assert not any(write.done() for write in writes)
        writes[0].cancel()
        with pytest.raises(asyncio.CancelledError):
            await writes[0]
        writer.resume()
        await asyncio.gather(*writes[1:])
        # Repeating it is safe, whether or not it was stored.
        await twin.remember("Waited.", path="w0")

    writer.suspend_holding_the_lock()
    asyncio.run(wait())
    assert len(memory.list()) == 40
    assert len(memory.history(memory.read("w0"))) == 1


def test_ctrl_c_ends_a_program_whose_write_is_waiting(store, memory, writer):
    # Were the worker not told, the interpreter would wait an hour for it.
    program = """
import asyncio, signal, sys
from memcore import aio
async def main():
    async with aio.Store(sys.argv[1], timeout=3600) as store:
        asyncio.get_running_loop().call_later(0.2, signal.raise_signal, signal.SIGINT)
        await store.memory(workspace="shop", agent="reviewer").remember("Never written.")
signal.signal(signal.SIGINT, signal.default_int_handler)
asyncio.run(main())
"""
    writer.suspend_holding_the_lock()
    ended = subprocess.run(
        [sys.executable, "-c", program, store.location], capture_output=True, text=True
    )
    assert ended.stderr.endswith("KeyboardInterrupt\n")
    writer.resume()
    assert memory.list() == []


def test_opening_and_closing_are_off_the_loop_and_a_cancelled_opening_is_closed(
    tmp_path, monkeypatch
):
    threads, closed = [], threading.Event()

    class Watched:
        def __new__(cls, *arguments, **options):
            threads.append(threading.current_thread())
            return memcore.Store(*arguments, **options)

        def close(store):
            threads.append(threading.current_thread())
            store.close()
            closed.set()

    async def use():
        opening = asyncio.ensure_future(aio.Store(tmp_path / "store"))
        await asyncio.sleep(0)
        opening.cancel()
        assert await asyncio.to_thread(closed.wait, 30)
        async with aio.Store(tmp_path / "store"):
            pass

    monkeypatch.setattr(memcore._native, "Store", Watched)
    asyncio.run(use())
    assert len(threads) == 4
    assert threading.current_thread() not in threads


def remember_with(twin, text):
    return asyncio.run(twin.remember(text))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_twin_works_in_another_process(memory, method):
    twin = aio.Memory(memory)
    remember_with(twin, "The parent's workers are running.")
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        record = pool.submit(remember_with, twin, "From a child.").result(60)
    assert pickle.loads(pickle.dumps(twin)).sync.get(record) == record
