"""What the core traces reaches the logger `memcore`."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest

import memcore


@contextmanager
def handling(handle: Callable[[logging.LogRecord], object]) -> Iterator[None]:
    handler, logger = logging.Handler(), logging.getLogger("memcore")
    handler.emit = handle
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@pytest.fixture
def debug(caplog: pytest.LogCaptureFixture) -> pytest.LogCaptureFixture:
    caplog.set_level(logging.DEBUG, "memcore")
    return caplog


def test_commits_and_recalls_arrive_without_any_text(memory, debug) -> None:
    record = memory.remember("Zebras guard the broker.", summary="Quokkas", path="okapi.md")
    memory.dispute(record, "Narwhals say otherwise.")
    assert memory.recall("zebras and wombats")
    memory.feed().surface("zebras and wombats")
    with pytest.raises(memcore.ExistsError):
        memory.remember("Axolotls guard it.", path="okapi.md")

    assert {(each.name, each.levelname) for each in debug.records} == {("memcore", "DEBUG")}
    for span in ["commit", "recall"]:
        assert any(line.startswith(span) and "took=" in line for line in debug.messages), span
    for word in ["zebra", "quokka", "okapi", "narwhal", "wombat", "axolotl"]:
        assert word not in debug.text.lower()


def test_a_change_of_level_counts_from_the_next_call(memory, caplog) -> None:
    memory.remember("One.")
    assert caplog.records == []
    with caplog.at_level(logging.DEBUG, "memcore"):
        memory.remember("Two.")
    logged = len(caplog.records)
    memory.remember("Three.")
    assert len(caplog.records) == logged > 0


def test_a_handler_may_write_to_the_store(tmp_path, debug) -> None:
    # With no time to wait, the handler's write would fail if the first still held its lock.
    with memcore.Store(tmp_path / "store", timeout=0) as store:
        memory, written = store.memory(agent="a"), []
        debug.clear()
        with handling(lambda _: written.append(memory.remember(f"Line {len(written)}."))):
            memory.remember("First.")
        assert len(written) == len(debug.records) > 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_forked_child_logs_its_own_calls(memory, debug) -> None:
    memory.remember("Before.")
    if (child := os.fork()) == 0:
        status = 1
        try:
            debug.clear()
            memory.remember("In the child.")
            status = 0 if any(line.startswith("commit") for line in debug.messages) else 2
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
