"""The thread pools for blocking calls, so that an event loop never waits for the store."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from threading import Event
from typing import ParamSpec, TypeVar

from ._native import call_checking

P = ParamSpec("P")
R = TypeVar("R")

# The event loop's default pool is small and also resolves host names, so a few waiting writers
# would stall the whole program.
_THREADS = 64
# Every one of those threads may be waiting for a connection that an open transaction holds, so the
# calls that lead to its release have threads of their own. Of these only commits wait, in turn, so
# no more wait than there are connections and threads above.
_HOLDER_THREADS = 256
_pool: ThreadPoolExecutor
_holder_pool: ThreadPoolExecutor


def _new_pools() -> None:
    global _pool, _holder_pool
    _pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="memcore")
    _holder_pool = ThreadPoolExecutor(_HOLDER_THREADS, thread_name_prefix="memcore-holder")


_new_pools()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pools)


def _start(pool: ThreadPoolExecutor, call: Callable[[], R], stop: Event) -> "asyncio.Future[R]":
    def check() -> None:
        if stop.is_set():
            raise CancelledError

    result = asyncio.wrap_future(pool.submit(copy_context().run, call_checking, call, check))
    result.add_done_callback(lambda _: stop.set())
    return result


def in_thread(call: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> "asyncio.Future[R]":
    """Starts `call` in a worker. Cancelling the result stops it if it has not begun, or is waiting
    for the store.
    """
    return _start(_pool, partial(call, *args, **kwargs), Event())


def in_thread_until(stop: Event, call: Callable[[], R]) -> "asyncio.Future[R]":
    """As `in_thread`, for a result that is needed even so: `stop` only ends a wait."""
    return _start(_pool, call, stop)


def in_holder_thread(call: Callable[[], R]) -> "asyncio.Future[R]":
    """As `in_thread`, for a call on a handle that holds what other calls may be waiting for."""
    return _start(_holder_pool, call, Event())
