"""The thread pool for blocking calls, so that an event loop never waits for the store."""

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
_pool: ThreadPoolExecutor


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="memcore")


_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)


def in_thread(call: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> "asyncio.Future[R]":
    """Starts `call` in a worker. Cancelling the result stops it if it has not begun, or is waiting
    for the store.
    """
    cancelled = Event()

    def check() -> None:
        if cancelled.is_set():
            raise CancelledError

    work = _pool.submit(copy_context().run, call_checking, partial(call, *args, **kwargs), check)
    result = asyncio.wrap_future(work)
    result.add_done_callback(lambda _: cancelled.set())
    return result
