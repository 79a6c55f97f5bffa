"""memcore for `asyncio`: the same names, with each call that touches the store run in a worker
thread.

    async with memcore.aio.Store("memory") as store:
        reviewer = store.memory(workspace="shop", agent="reviewer")
        await reviewer.remember("Brokers survive a fleet restart.")

Cancelling a call also ends its wait for another writer. A write that has begun is still stored
whole or not at all, perhaps after the cancellation, so treat it as an `OutcomeUnknownError`. A
transaction cancelled before its commit writes nothing.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Generator
from functools import partial, wraps
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from . import _native
from ._errors import InvalidInputError
from ._threads import in_holder_thread, in_thread, in_thread_until

if TYPE_CHECKING:
    from datetime import timedelta

    from typing_extensions import Self, Unpack

    from . import Changes, Grant, RevertReport, Scope
    from ._embedder import AnyEmbedder
    from ._native import _Folder, _Id, _Period

__all__ = ["Admin", "Feed", "Memory", "Store", "Tool", "Transaction", "Visit"]

_P = ParamSpec("_P")
_R = TypeVar("_R")
_S = TypeVar("_S")
_S_co = TypeVar("_S_co", covariant=True)
_T = TypeVar("_T")


class _Wrapper(Generic[_S_co]):
    def __init__(self, sync: _S_co) -> None:
        self._sync: _S_co | None = sync

    @property
    def sync(self) -> _S_co:
        """The blocking handle behind this one."""
        if self._sync is None:
            hint = "use `async with` or `await` on it"
            message = f"this {type(self).__name__} is not open yet; {hint}"
            raise InvalidInputError(message, hint=hint)
        return self._sync

    async def _run(self, call: Callable[[], _R]) -> _R:
        return await in_thread(call)

    def __repr__(self) -> str:
        state = "not yet open" if self._sync is None else repr(self._sync)
        return f"<aio.{type(self).__name__} {state}>"


class _Opened(_Wrapper[_S]):
    """An async wrapper for a handle that may block when it is acquired or released."""

    def __init__(self, acquire: Callable[[], _S], release: Callable[[_S], None]) -> None:
        self._sync = None
        self._acquire, self._release = acquire, release

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        if self._sync is None:
            stop = Event()
            opening = in_thread_until(stop, self._acquire)
            try:
                await asyncio.shield(opening)
            except asyncio.CancelledError:
                stop.set()
                opening.add_done_callback(self._discard)
                raise
            if self._sync is None:
                self._sync = opening.result()
            else:  # Another task opened it meanwhile.
                self._discard(opening)
        return self

    def _discard(self, opening: asyncio.Future[_S]) -> None:
        if not opening.cancelled() and opening.exception() is None:
            in_holder_thread(partial(self._release, opening.result()))

    async def _release_handle(self) -> None:
        if self._sync is not None:
            await asyncio.shield(in_holder_thread(partial(self._release, self._sync)))


# These take each signature from the blocking method, for type checkers and for `help`, so that it
# is written once.
def _threaded(
    method: Callable[Concatenate[_S, _P], _R],
) -> Callable[Concatenate[_Wrapper[_S], _P], Coroutine[Any, Any, _R]]:
    async def call(self: _Wrapper[_S], /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return await self._run(partial(method, self.sync, *args, **kwargs))

    wraps(method)(call)
    return call


def _immediate(
    method: Callable[Concatenate[_S, _P], _R],
) -> Callable[Concatenate[_Wrapper[_S], _P], _R]:
    return _wrapping(lambda result: result, method)


def _wrapping(
    wrapper: Callable[[_R], _T], method: Callable[Concatenate[_S, _P], _R]
) -> Callable[Concatenate[_Wrapper[_S], _P], _T]:
    def call(self: _Wrapper[_S], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return wrapper(method(self.sync, *args, **kwargs))

    wraps(method)(call)
    return call


class Tool(_Wrapper[_native.Tool]):
    """As `memcore.Tool`."""

    run = _threaded(_native.Tool.run)


class Feed(_Wrapper[_native.Feed]):
    """As `memcore.Feed`. What a cancelled call would have delivered may count as shown."""

    briefing = _threaded(_native.Feed.briefing)
    surface = _threaded(_native.Feed.surface)
    mark_shown = _threaded(_native.Feed.mark_shown)
    explain = _threaded(_native.Feed.explain)
    state = _immediate(_native.Feed.state)


class Visit(_Wrapper[_native.Visit]):
    """As `memcore.Visit`."""

    get = _threaded(_native.Visit.get)
    read = _threaded(_native.Visit.read)
    list = _threaded(_native.Visit.list)
    count = _threaded(_native.Visit.count)
    history = _threaded(_native.Visit.history)
    recall = _threaded(_native.Visit.recall)

    @property
    def grant(self) -> Grant:
        """The grant that permits this visit."""
        return self.sync.grant


class Transaction(_Opened[_native.Transaction]):
    """As `memcore.Transaction`. It begins with `async with` or `await`. Concurrent calls run one at
    a time.
    """

    def __init__(self, memory: _native.Memory) -> None:
        super().__init__(memory.transaction, _native.Transaction.rollback)
        self._lock = Lock()

    async def _run(self, call: Callable[[], _R]) -> _R:
        # The worker holds the lock, since a cancelled call goes on using the transaction.
        def locked_call() -> _R:
            with self._lock:
                return call()

        return await in_holder_thread(locked_call)

    remember = _threaded(_native.Transaction.remember)
    supersede = _threaded(_native.Transaction.supersede)
    forget = _threaded(_native.Transaction.forget)
    withdraw = _threaded(_native.Transaction.withdraw)
    promote = _threaded(_native.Transaction.promote)
    confirm = _threaded(_native.Transaction.confirm)
    dispute = _threaded(_native.Transaction.dispute)
    get = _threaded(_native.Transaction.get)
    read = _threaded(_native.Transaction.read)
    list = _threaded(_native.Transaction.list)
    count = _threaded(_native.Transaction.count)
    history = _threaded(_native.Transaction.history)
    recall = _threaded(_native.Transaction.recall)
    commit = _threaded(_native.Transaction.commit)

    async def rollback(self) -> None:
        """Discards the writes. It does nothing once the transaction has ended."""
        await self._release_handle()

    async def __aexit__(self, kind: object, value: object, traceback: object, /) -> None:
        if kind is not None:
            return await self.rollback()
        try:
            await self._run(partial(self.sync.__exit__, None, None, None))
        except asyncio.CancelledError:
            await self.rollback()
            raise


class Memory(_Wrapper[_native.Memory]):
    """As `memcore.Memory`. `aio.Memory(memory)` wraps a blocking one."""

    remember = _threaded(_native.Memory.remember)
    supersede = _threaded(_native.Memory.supersede)
    forget = _threaded(_native.Memory.forget)
    withdraw = _threaded(_native.Memory.withdraw)
    promote = _threaded(_native.Memory.promote)
    confirm = _threaded(_native.Memory.confirm)
    dispute = _threaded(_native.Memory.dispute)
    get = _threaded(_native.Memory.get)
    read = _threaded(_native.Memory.read)
    list = _threaded(_native.Memory.list)
    count = _threaded(_native.Memory.count)
    history = _threaded(_native.Memory.history)
    recall = _threaded(_native.Memory.recall)
    render_list = _threaded(_native.Memory.render_list)
    render_record = _threaded(_native.Memory.render_record)
    freshness = _threaded(_native.Memory.freshness)
    needing_attention = _threaded(_native.Memory.needing_attention)
    concerns = _threaded(_native.Memory.concerns)
    dismiss = _threaded(_native.Memory.dismiss)
    corrections_to = _threaded(_native.Memory.corrections_to)
    advise = _threaded(_native.Memory.advise)
    remember_with_advice = _threaded(_native.Memory.remember_with_advice)
    supersede_with_advice = _threaded(_native.Memory.supersede_with_advice)
    merge = _threaded(_native.Memory.merge)
    grant = _threaded(_native.Memory.grant)
    proposals = _threaded(_native.Memory.proposals)
    approve = _threaded(_native.Memory.approve)
    reject = _threaded(_native.Memory.reject)
    grants = _threaded(_native.Memory.grants)
    revoke = _threaded(_native.Memory.revoke)
    import_dir = _threaded(_native.Memory.import_dir)
    export_dir = _threaded(_native.Memory.export_dir)
    sync_dir = _threaded(_native.Memory.sync_dir)
    scope = _immediate(_native.Memory.scope)
    render = _immediate(_native.Memory.render)
    feed = _wrapping(Feed, _native.Memory.feed)
    tool = _wrapping(Tool, _native.Memory.tool)

    @property
    def identity(self) -> dict[str, Any]:
        """The identity that this handle acts as, as keyword arguments for `Store.memory`."""
        return self.sync.identity

    @property
    def scopes(self) -> tuple[Scope, ...]:
        """The scopes that this handle sees. A narrower scope comes before a wider one."""
        return self.sync.scopes

    @property
    def home(self) -> Scope | None:
        """The default scope for writes, or `None` if there is none."""
        return self.sync.home

    def as_untrusted(self) -> Memory:
        """Returns a handle for the same identity whose every write is untrusted, as after reading a
        web page.
        """
        return Memory(self.sync.as_untrusted())

    def transaction(self) -> Transaction:
        """Returns a transaction, to begin with `async with` or `await`."""
        return Transaction(self.sync)

    async def visit(self, id: str | Grant) -> Visit:
        """Opens the scope of a grant made to this identity. The visit is logged in that scope."""
        return Visit(await in_thread(self.sync.visit, id))


class Admin(_Wrapper[_native.Admin]):
    """As `memcore.Admin`. Never give one to model-facing code."""

    scopes = _threaded(_native.Admin.scopes)
    list = _threaded(_native.Admin.list)
    count = _threaded(_native.Admin.count)
    get = _threaded(_native.Admin.get)
    history = _threaded(_native.Admin.history)
    recall = _threaded(_native.Admin.recall)
    log = _threaded(_native.Admin.log)
    changes = _threaded(_native.Admin.changes)
    duplicates = _threaded(_native.Admin.duplicates)
    concerns = _threaded(_native.Admin.concerns)
    dismiss = _threaded(_native.Admin.dismiss)
    policy = _threaded(_native.Admin.policy)
    allow_secret = _threaded(_native.Admin.allow_secret)
    grant = _threaded(_native.Admin.grant)
    merge = _threaded(_native.Admin.merge)
    proposals = _threaded(_native.Admin.proposals)
    approve = _threaded(_native.Admin.approve)
    reject = _threaded(_native.Admin.reject)
    grants = _threaded(_native.Admin.grants)
    revoke = _threaded(_native.Admin.revoke)
    erase = _threaded(_native.Admin.erase)
    purge = _threaded(_native.Admin.purge)
    drop_scope = _threaded(_native.Admin.drop_scope)
    drop_user = _threaded(_native.Admin.drop_user)
    drop_agent = _threaded(_native.Admin.drop_agent)
    export_user = _threaded(_native.Admin.export_user)
    create_token = _threaded(_native.Admin.create_token)
    tokens = _threaded(_native.Admin.tokens)
    revoke_token = _threaded(_native.Admin.revoke_token)
    remove_user = _threaded(_native.Admin.remove_user)
    drop_workspace = _threaded(_native.Admin.drop_workspace)
    gc = _threaded(_native.Admin.gc)
    verify = _threaded(_native.Admin.verify)
    upgrade = _threaded(_native.Admin.upgrade)
    embed = _threaded(_native.Admin.embed)
    reindex = _threaded(_native.Admin.reindex)
    backup = _threaded(_native.Admin.backup)
    copy = _threaded(_native.Admin.copy)
    dump = _threaded(_native.Admin.dump)
    restore = _threaded(_native.Admin.restore)
    memory = _wrapping(Memory, _native.Admin.memory)

    @overload
    async def revert(self, id: _Id) -> RevertReport: ...
    @overload
    async def revert(
        self, id: None = None, *, agent: str, **filter: Unpack[_Period]
    ) -> RevertReport: ...
    async def revert(self, id: Any = None, **filter: Any) -> RevertReport:
        """Undoes the change that wrote one record, or all that `agent` did within the filter."""
        return await self._run(lambda: self.sync.revert(id, **filter))


async def follow(
    admin: Admin, *, after: str | None = None, limit: int | None = None
) -> AsyncIterator[Changes]:
    """Yields each page of `admin.changes` that has entries, for as long as it is asked to.

    Store a page's `cursor` once its entries are dealt with, and pass that as `after` to resume.
    `after="now"` is when the first page is asked for.
    """
    if limit == 0:
        hint = "give one or more"
        raise InvalidInputError(f"a limit of 0 would never yield a page; {hint}", hint=hint)
    while True:
        # The wait is short, because closing the store waits for a call that is under way.
        page = await admin.changes(after=after, limit=limit, wait=1)
        after = page.cursor
        if page.entries:
            yield page


class Store(_Opened[_native.Store]):
    """As `memcore.Store`. It opens with `async with` or `await`."""

    def __init__(
        self,
        location: _Folder | None = None,
        *,
        timeout: float | timedelta | None = None,
        cache_bytes: int | None = None,
        max_text_bytes: int | None = None,
        create: bool = True,
        embedder: AnyEmbedder | None = None,
    ) -> None:
        opener = partial(
            _native.Store,
            location,
            timeout=timeout,
            cache_bytes=cache_bytes,
            max_text_bytes=max_text_bytes,
            create=create,
            embedder=embedder,
        )
        super().__init__(opener, _native.Store.close)

    @classmethod
    def in_memory(
        cls,
        *,
        timeout: float | timedelta | None = None,
        max_text_bytes: int | None = None,
        embedder: AnyEmbedder | None = None,
    ) -> Self:
        """As `memcore.Store.in_memory`. It opens with `async with` or `await`."""
        store = cls()
        store._acquire = partial(
            _native.Store.in_memory,
            timeout=timeout,
            max_text_bytes=max_text_bytes,
            embedder=embedder,
        )
        return store

    memory = _wrapping(Memory, _native.Store.memory)
    admin = _wrapping(Admin, _native.Store.admin)

    @property
    def location(self) -> str:
        """The store's location: an absolute path, or a URL without its password."""
        return self.sync.location

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._sync is not None and self._sync.closed

    async def close(self) -> None:
        """Closes the store and every handle made from it, even if this call is then cancelled."""
        await self._release_handle()

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
