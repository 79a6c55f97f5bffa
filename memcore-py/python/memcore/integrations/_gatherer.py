"""Runs the async calls that are made in one turn of an event loop together."""

import asyncio
from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

from .._threads import in_thread

_Call = TypeVar("_Call")
_Answer = TypeVar("_Answer")

# A group's calls run one by one, so reads are spread over threads in small groups. Groups of writes
# take turns, which keeps their order and spares them conflicts with each other.
_MOST_READS, _MOST_WRITES = 16, 256


class Gatherer(Generic[_Call, _Answer]):
    """Belongs to no event loop and keeps no task, so any thread's loop may use it."""

    def __init__(self) -> None:
        self._groups: dict[Hashable, list[tuple[_Call, asyncio.Future[_Answer]]]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return Gatherer, ()

    async def call(
        self,
        key: Hashable,
        writes: bool,
        call: _Call,
        run: Callable[[list[_Call]], list[_Answer | Exception]],
    ) -> _Answer:
        """Joins the calls with the same key, which a worker thread answers with `run`. Reads are
        kept apart from writes, which may have to wait for the lock.
        """
        loop = asyncio.get_running_loop()
        key = (loop, key, writes)
        if key not in self._groups:
            self._groups[key] = []
            loop.call_soon(self._close, key, writes, run)
        answer: asyncio.Future[_Answer] = loop.create_future()
        self._groups[key].append((call, answer))
        return await answer

    def _close(
        self, key: Hashable, writes: bool, run: Callable[[list[_Call]], list[_Answer | Exception]]
    ) -> None:
        waiting = self._groups.pop(key)
        size = len(waiting) if writes else _MOST_READS
        for first in range(0, len(waiting), size):
            _start(waiting[first : first + size], run)


def _start(
    waiting: "list[tuple[_Call, asyncio.Future[_Answer]]]",
    run: Callable[[list[_Call]], list[_Answer | Exception]],
) -> None:
    """Starts as many calls as fit in one group, and the rest once those have ended."""
    waiting = [each for each in waiting if not each[1].cancelled()]
    if not waiting:
        return
    group, rest = waiting[:_MOST_WRITES], waiting[_MOST_WRITES:]
    answers = [answer for _, answer in group]
    work: asyncio.Future[list[_Answer | Exception]]
    try:
        work = in_thread(run, [call for call, _ in group])
    except RuntimeError as error:  # No thread could be started.
        work = asyncio.get_running_loop().create_future()
        work.set_exception(error)
    work.add_done_callback(partial(_hand_out, answers))
    work.add_done_callback(lambda _: _start(rest, run))
    for answer in answers:
        answer.add_done_callback(partial(_stop_if_unwanted, work, answers))


def _hand_out(
    answers: "list[asyncio.Future[_Answer]]", work: "asyncio.Future[list[_Answer | Exception]]"
) -> None:
    if work.cancelled():
        for answer in answers:
            answer.cancel()
        return
    failure = work.exception()
    for index, answer in enumerate(answers):
        if answer.cancelled():
            continue
        outcome = work.result()[index] if failure is None else failure
        if isinstance(outcome, BaseException):
            answer.set_exception(outcome)
        else:
            answer.set_result(outcome)


def _stop_if_unwanted(
    work: "asyncio.Future[list[_Answer | Exception]]",
    answers: "list[asyncio.Future[_Answer]]",
    answer: "asyncio.Future[_Answer]",
) -> None:
    if answer.cancelled() and all(each.cancelled() for each in answers):
        work.cancel()
