"""A LangGraph store whose items are records, and whose search is recall."""

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        IndexConfig,
        ListNamespacesOp,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
    )
except ImportError as cause:
    raise ImportError(
        "memcore.integrations.langgraph needs LangGraph; install memcore-py's `langgraph` extra"
    ) from cause

from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, Literal

from .. import Error, InvalidInputError, Memory, ScopeKind, Store, Transaction, aio
from .._threads import in_thread
from ._conversation import checked_memory
from ._gatherer import Gatherer
from ._item_copy import CopyReport, SkippedItem, copy
from ._item_index import index_of
from ._item_routes import OneScope, Patterns, Route
from ._item_scope import REFUSALS, ItemScope, Stored, fixed_prefix
from ._sweeper import Sweeper

__all__ = ["CopyReport", "MemcoreStore", "SkippedItem"]

# Refreshing an item is a write, so a read refreshes it only after this fraction of the item's time
# to live has passed.
_REFRESH_AFTER = 0.01


class MemcoreStore(BaseStore):
    """A `BaseStore` in one scope of `memory`: its home, unless `scope` names another.

    Every namespace lies inside that scope, so none can reach another identity's items. To serve
    many users from one graph, see `by_namespace`.

    With `index`, which is LangGraph's index configuration, a query finds items by their meaning.
    Its `embed` may also be a `memcore.Embedder`.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory | aio.Memory,
        *,
        scope: ScopeKind | None = None,
        ttl: TTLConfig | None = None,
        index: IndexConfig | Mapping[str, Any] | None = None,
    ) -> None:
        memory = checked_memory(memory)
        chosen = memory.home if scope is None else memory.scope(scope)
        if chosen is None:
            raise InvalidInputError(
                "this identity has no home scope; bind an agent, or name a scope"
            )
        self.index_config = index or None
        self._start(OneScope(ItemScope(memory, chosen, index_of(index))), ttl)

    @classmethod
    def by_namespace(
        cls,
        store: Store | aio.Store,
        patterns: Mapping[tuple[str, ...], ScopeKind],
        *,
        ttl: TTLConfig | None = None,
        index: IndexConfig | Mapping[str, Any] | None = None,
        **identity: Any,
    ) -> "MemcoreStore":
        """Returns a store that keeps each item in the scope that its namespace names.

        A namespace that matches no pattern is refused, and so is a search of several scopes.

        Args:
            patterns: How namespaces start, each with the kind of scope for its items, as in
                `{("memories", "{user}"): "agent"}`. The labels `{user}`, `{workspace}`, `{agent}`
                and `{session}` match any label, which becomes that part of the identity.
            identity: What a pattern does not give of the identity, as `Store.memory` takes it.
        """
        sync = store.sync if isinstance(store, aio.Store) else store
        if not isinstance(sync, Store):
            raise TypeError(f"store must be a memcore.Store, not {type(store).__name__}")
        self = cls.__new__(cls)
        self.index_config = index or None
        self._start(Patterns(sync, patterns, identity, index_of(index)), ttl)
        return self

    def _start(self, routes: OneScope | Patterns, ttl: TTLConfig | None) -> None:
        self._routes = routes
        self._gatherer: Gatherer[list[Op], list[Result]] = Gatherer()
        self.ttl_config = ttl
        minutes = ttl.get("sweep_interval_minutes") if ttl else None
        # The sweeper must not refer to this object, or neither would ever be collected.
        self._sweeper = Sweeper(partial(_sweep, routes), minutes) if minutes else None

    def __repr__(self) -> str:
        return f"MemcoreStore{self._routes}"

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """For each identity, answers the reads from one snapshot, and then stores all of the writes
        or none.
        """
        ops = list(ops)
        positions: dict[Route, list[int]] = {}
        for position, op in enumerate(ops):
            positions.setdefault(self._route(op), []).append(position)
        scopes = [(self._routes.open(route), own) for route, own in positions.items()]
        results: list[Result] = [None] * len(ops)
        for items, own in scopes:
            (answers,) = self._run(items, [[ops[position] for position in own]])
            for position, answer in zip(own, answers, strict=True):
                results[position] = answer
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As `batch`, in a worker thread. Concurrent calls of one identity share a snapshot or a
        commit, and each still succeeds or fails by itself.
        """
        ops = list(ops)
        routes = set(map(self._route, ops))
        # Queries are slow enough to gain from threads, and a subclass's `batch` must see each call.
        has_query = any(isinstance(op, SearchOp) and op.query for op in ops)
        if len(routes) != 1 or has_query or type(self).batch is not MemcoreStore.batch:
            return await in_thread(self.batch, ops)
        route, writes = routes.pop(), any(isinstance(op, PutOp) for op in ops)
        return await self._gatherer.call(route, writes, ops, partial(self._run_each, route))

    def sweep_ttl(self) -> int:
        """Erases every version of the items whose time to live has passed, and counts the items."""
        return _sweep(self._routes)

    def copy_from(
        self,
        source: BaseStore,
        prefix: tuple[str, ...] = (),
        *,
        index: Literal[False] | list[str] | None = None,
    ) -> CopyReport:
        """Copies the items of another store, or those under a prefix, with their times.

        It can be repeated, and never replaces a later version. An item that is refused is reported,
        and the rest are still copied. Each gets the default time to live, and `index` as in `put`.
        """
        if not isinstance(source, BaseStore):
            raise TypeError(f"source must be a LangGraph store, not {type(source).__name__}")
        if isinstance(prefix, str):
            raise TypeError(f"prefix must be a tuple of labels, such as {(prefix,)!r}")
        routes = self._routes
        # A closed store would otherwise be reported as a refusal of every item.
        routes.check_open()
        return copy(
            source,
            tuple(prefix),
            lambda namespace: routes.open(routes.route(namespace, is_prefix=False)),
            index,
            self.ttl_config.get("default_ttl") if self.ttl_config else None,
        )

    def _route(self, op: Op) -> Route:
        if isinstance(op, GetOp | PutOp):
            return self._routes.route(tuple(op.namespace), is_prefix=False)
        if not isinstance(op, SearchOp | ListNamespacesOp):
            raise TypeError(f"an operation must be one of LangGraph's, not {type(op).__name__}")
        if min(op.offset, op.limit) < 0:
            raise InvalidInputError("limit and offset must not be negative")
        prefix = tuple(op.namespace_prefix) if isinstance(op, SearchOp) else fixed_prefix(op)
        return self._routes.route(prefix, is_prefix=True)

    def _run_each(self, route: Route, calls: list[list[Op]]) -> list[list[Result] | Exception]:
        """Runs calls together. If one is refused, halves are tried until it stands alone."""
        try:
            return [*self._run(self._routes.open(route), calls)]
        except Exception as error:
            is_the_stores = isinstance(error, Error | CancelledError)
            if len(calls) == 1 or (is_the_stores and not isinstance(error, REFUSALS)):
                return [error] * len(calls)
        half = len(calls) // 2
        return self._run_each(route, calls[:half]) + self._run_each(route, calls[half:])

    def _run(self, items: ItemScope, calls: list[list[Op]]) -> list[list[Result]]:
        if self._sweeper:
            self._sweeper.keep_running()
        results: list[list[Result]] = [[None] * len(ops) for ops in calls]
        if not all(isinstance(op, PutOp) for ops in calls for op in ops):
            read: list[Stored] = []
            with items.snapshot() as tx:
                results = [[_answer(items, tx, op, read) for op in ops] for ops in calls]
            items.refresh(read, _REFRESH_AFTER)
        if puts := [put for ops in calls for put in _last_puts(ops)]:
            items.write(partial(_put_all, items, puts))
        return results


def _last_puts(ops: list[Op]) -> Iterable[PutOp]:
    return {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}.values()


def _put_all(items: ItemScope, puts: list[PutOp], tx: Transaction) -> None:
    for put in puts:
        items.put(tx, put)


def _answer(items: ItemScope, tx: Transaction, op: Op, to_refresh: list[Stored]) -> Result:
    if isinstance(op, PutOp):
        return None
    if isinstance(op, ListNamespacesOp):
        return items.namespaces(tx, op)
    if isinstance(op, GetOp):
        stored = items.get(tx, op)
        if stored and op.refresh_ttl:
            to_refresh.append(stored)
        return stored.item if stored else None
    found = items.search(tx, op)
    if op.refresh_ttl:
        to_refresh += found
    return [
        SearchItem(item.namespace, item.key, item.value, item.created_at, item.updated_at, score)
        for item, score in ((each.item, each.score) for each in found)
    ]


def _sweep(routes: OneScope | Patterns) -> int:
    return sum(items.memory._sweep_items(items.scope.kind) for items in routes.scopes())
