"""The thread that erases a LangGraph store's expired items."""

import math
import weakref
from collections.abc import Callable
from threading import TIMEOUT_MAX, Event, Lock, Thread

from .. import Error, InvalidInputError
from ._conversation import log


class Sweeper:
    """Calls `sweep` at once and at each interval, until this is collected or the store closes."""

    def __init__(self, sweep: Callable[[], object], minutes: float) -> None:
        if not isinstance(minutes, int | float) or not 0 < minutes < math.inf:
            raise InvalidInputError("sweep_interval_minutes must be a number above 0, or None")
        self._sweep, self._minutes = sweep, minutes
        self._thread: Thread | None = None
        self._starting = Lock()
        self._stop = Event()
        weakref.finalize(self, self._stop.set)
        self.keep_running()

    def __reduce__(self) -> tuple[object, ...]:
        return Sweeper, (self._sweep, self._minutes)

    def keep_running(self) -> None:
        """Starts the thread unless it runs. A forked child has none of its parent's threads."""
        if (self._thread and self._thread.is_alive()) or not self._starting.acquire(blocking=False):
            return
        try:
            work = (self._sweep, min(self._minutes * 60, TIMEOUT_MAX), self._stop)
            self._thread = Thread(target=_run, args=work, name="memcore-sweeper", daemon=True)
            self._thread.start()
        finally:
            self._starting.release()


def _run(sweep: Callable[[], object], seconds: float, stop: Event) -> None:
    while True:
        try:
            sweep()
        except InvalidInputError:  # The store has been closed.
            return
        except Error as error:
            log.warning("expired items were not swept, and will be tried again: %s", error)
        if stop.wait(seconds):
            return
