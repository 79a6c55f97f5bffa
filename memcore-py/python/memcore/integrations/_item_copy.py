"""Copies the items of another LangGraph store."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from typing import Literal, TypeVar

from langgraph.store.base import BaseStore, Item, PutOp, SearchItem

from .. import Transaction
from .._plain import Plain
from ._item_scope import REFUSALS, ItemScope
from ._items import Namespace, text_of

_T = TypeVar("_T")

_FIRST_LIMIT = 1000
_ITEMS_A_COMMIT = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class SkippedItem(Plain):
    """An item that was not copied."""

    namespace: tuple[str, ...]
    key: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class CopyReport(Plain):
    """What `MemcoreStore.copy_from` did."""

    copied: int
    unchanged: int
    """The items that were here already, as they are there or in a later version."""
    skipped: tuple[SkippedItem, ...]


def copy(
    source: BaseStore,
    prefix: Namespace,
    scope_of: Callable[[Namespace], ItemScope],
    index: Literal[False] | list[str] | None,
    ttl: float | None,
) -> CopyReport:
    copied, unchanged, skipped = 0, 0, []

    def put_all(scope: ItemScope, items: list[Item], tx: Transaction) -> int:
        count = 0
        for item in items:
            op = PutOp(item.namespace, item.key, item.value, index, ttl)
            created, updated = _aware(item.created_at), _aware(item.updated_at)
            old = scope.record_at(tx, op)
            # Some stores keep whole seconds, so the same time does not prove the same value.
            if (
                not old
                or old.at < updated
                or (old.at == updated and old.text != text_of(item.value))
            ):
                scope.put(tx, op, (created, updated))
                count += 1
        return count

    for items in _batches(source, prefix):
        waiting = [items]
        while waiting:
            batch = waiting.pop()
            try:
                scope = scope_of(batch[0].namespace)
                count = scope.write(partial(put_all, scope, batch))
            except REFUSALS as error:
                if len(batch) > 1:
                    waiting += ([item] for item in reversed(batch))
                    continue
                (item,) = batch
                skipped.append(
                    SkippedItem(namespace=item.namespace, key=item.key, reason=str(error))
                )
            else:
                copied, unchanged = copied + count, unchanged + len(batch) - count
    return CopyReport(copied=copied, unchanged=unchanged, skipped=tuple(skipped))


def _batches(source: BaseStore, prefix: Namespace) -> Iterator[list[Item]]:
    """Yields every item under the prefix once, in batches that each have one namespace."""
    names = _whole(lambda limit: source.list_namespaces(prefix=prefix or None, limit=limit))
    top = None
    for name in sorted(names):
        # A search gives the namespaces below too, and some stores match a prefix too widely.
        if name[: len(prefix)] != prefix or (top is not None and name[: len(top)] == top):
            continue
        top = name
        found: dict[Namespace, list[Item]] = {}
        search = partial(_search, source, name)
        for item in _whole(search):
            if item.namespace[: len(name)] == name:
                found.setdefault(item.namespace, []).append(item)
        for items in found.values():
            for first in range(0, len(items), _ITEMS_A_COMMIT):
                yield items[first : first + _ITEMS_A_COMMIT]


def _search(source: BaseStore, prefix: Namespace, limit: int) -> list[SearchItem]:
    return source.search(prefix, limit=limit, refresh_ttl=False)


def _whole(read: Callable[[int], list[_T]]) -> list[_T]:
    """Raises the limit until one answer has everything. Paging by offset would lose items, since
    stores order them by a time that many can share.
    """
    limit = _FIRST_LIMIT
    while len(found := read(limit)) >= limit:
        limit *= 8
    return found


def _aware(time: datetime) -> datetime:
    """LangGraph's SQLite store gives UTC without a zone."""
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)
