"""Forks, spawns, threads and signals."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import memcore

FORK = multiprocessing.get_context("fork")


def in_forked_children(work, count=1):
    children = [FORK.Process(target=work, args=(number,)) for number in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * count


def test_thirty_forked_children_lose_no_insert(store, memory):
    memory.remember("", path="log.md", scope="workspace")

    def insert_fifty(child):
        # Half of them use the parent's very handle.
        tool = (
            memory if child % 2 else store.memory(workspace="shop", agent=f"worker-{child}")
        ).tool()
        for line in range(50):
            command = {"command": "insert", "path": "/memories/@workspace/log.md", "insert_line": 0}
            result = tool.run(command | {"insert_text": f"{child}.{line}"})
            assert not result.is_error, result.text

    in_forked_children(insert_fifty, 30)
    lines = memory.read("log.md").text.splitlines()
    assert sorted(lines) == sorted(f"{child}.{line}" for child in range(30) for line in range(50))
    assert memory.remember("The parent still writes.").status == "live"


def test_a_forked_child_does_not_keep_its_killed_parents_locks(memory, writer):
    writer.suspend_holding_the_lock()
    writer.process.kill()
    writer.process.wait()

    assert memory.remember("Written over the dead parent's lock.").status == "live"
    assert writer.child_is_alive()


def test_a_transaction_belongs_to_the_process_that_began_it(store, memory):
    transaction = memory.transaction()
    transaction.remember("The parent's.")

    def use_it(_):
        for call in (lambda: transaction.remember("Lost."), transaction.list, transaction.commit):
            with pytest.raises(memcore.InvalidInputError, match="before a fork"):
                call()
        with memory.transaction() as own:
            own.remember("The child's.")
        store.close()

    in_forked_children(use_it)
    transaction.commit()
    assert sorted(record.text for record in memory.list()) == ["The child's.", "The parent's."]


@pytest.mark.parametrize("method", ["spawn", "fork", "forkserver"])
def test_handles_records_and_errors_cross_to_a_pool(method, store, memory):
    first = memory.remember("First.", path="a.md")
    with multiprocessing.get_context(method).Pool(2) as pool:
        written = pool.starmap(
            memcore.Memory.remember, [(memory, f"Note {number}") for number in range(6)]
        )
        made_there = pool.apply(
            memcore.Store.memory, (store,), {"workspace": "shop", "agent": "reviewer"}
        )
        with pytest.raises(memcore.ExistsError) as raised:
            pool.apply(memcore.Memory.remember, (memory, "Other."), {"path": "a.md"})

    assert raised.value.current == first
    assert set(made_there.list()) == {first, *written}


def test_a_pickle_keeps_the_location_options_and_identity(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with memcore.Store("relative", max_text_bytes=8) as store:
        memory = store.memory(
            user="u", agent="a", session="s", home="session", root=tmp_path, untrusted=True
        )
        monkeypatch.chdir("/")
        copy = pickle.loads(pickle.dumps(memory))

        assert repr(copy) == repr(memory)
        record = copy.remember("Short.")
        assert (record.scope.session, record.untrusted, memory.list()) == ("s", True, [record])
        with pytest.raises(memcore.TooLargeError):
            copy.remember("Over eight bytes.")


def test_threads_share_a_handle(memory):
    with ThreadPoolExecutor(8) as threads:
        written = set(threads.map(memory.remember, map(str, range(200))))
    assert len(written) == 200
    assert set(memory.list()) == written


def test_other_threads_run_while_a_write_waits(memory, writer):
    writer.suspend_holding_the_lock()
    threading.Timer(0.2, writer.resume).start()
    assert memory.remember("Only another thread could end this wait.").status == "live"


@pytest.mark.parametrize(
    "let_go", [lambda held: held[0].close(), list.clear], ids=["close", "drop"]
)
def test_other_threads_run_while_a_store_closes(let_go, tmp_path):
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.0001):
            ticks.append(None)

    def ticks_while_closing(attempt):
        held = [memcore.Store(tmp_path / "store")]
        held.append(held[0].memory(agent="a"))
        held[1].remember(f"The last writer syncs as it closes. {attempt}")
        before = len(ticks)
        let_go(held)
        return len(ticks) > before

    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # Threads now switch only where the GIL is given up.
    ticker = threading.Thread(target=tick)
    try:
        ticker.start()
        assert any(map(ticks_while_closing, range(500)))
    finally:
        sys.setswitchinterval(interval)
        done.set()
        ticker.join()


@pytest.mark.parametrize("through_the_tool", [False, True])
def test_ctrl_c_interrupts_a_wait(through_the_tool, store, writer):
    # Were the signal not heard, this wait would outlast the test's own time limit.
    with memcore.Store(store.location, timeout=3600) as patient:
        memory = patient.memory(agent="a")
        create = {"command": "create", "path": "/memories/a.md", "file_text": "Never written."}
        write, argument = (
            (memory.tool().run, create) if through_the_tool else (memory.remember, "Never written.")
        )
        writer.suspend_holding_the_lock()
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            write(argument)
        signal.signal(signal.SIGINT, previous)

        writer.resume()
        memory.remember("Written.")
        assert [record.text for record in memory.list()] == ["Written."]


def test_the_interpreter_exits_quietly_with_everything_open(store, memory):
    program = """
import sys, threading, memcore
memory = memcore.Store(sys.argv[1]).memory(workspace="shop", agent="reviewer")
memory.remember("Kept.", path="kept.md")
transaction = memory.transaction()
transaction.remember("Never committed.")
threading.Thread(target=lambda: [memory.list() for _ in iter(int, 1)], daemon=True).start()
"""
    ended = subprocess.run(
        [sys.executable, "-Wignore", "-c", program, store.location], capture_output=True, text=True
    )
    assert (ended.returncode, ended.stderr) == (0, "")
    assert [record.text for record in memory.list()] == ["Kept."]


@pytest.mark.parametrize(
    "work",
    [
        "memory.list()",
        "memory.recall('note')",
        "memory.read('missing.md')",
        "store.admin().dump(SlowFile())",
        "store.admin().verify(progress=lambda *_: time.sleep(0.001))",
    ],
)
def test_a_daemon_thread_in_python_code_that_memcore_called_does_not_spoil_the_exit(work):
    program = f"""
import contextlib, sys, threading, time, memcore
store = memcore.Store.in_memory()
memory = store.memory(agent="reader")
for number in range(50):
    memory.remember(f"Note {{number}}.")
class SlowFile:
    def write(self, data):
        time.sleep(0.001)
        return len(data)
def work():
    while True:
        with contextlib.suppress(memcore.NotFoundError):
            {work}
sys.setswitchinterval(1e-6)
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
    for _ in range(3):
        command = [sys.executable, "-Wignore", "-c", program]
        ended = subprocess.run(command, capture_output=True, text=True)
        assert (ended.returncode, ended.stderr) == (0, "")
