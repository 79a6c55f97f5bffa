"""The LangGraph items of one scope: finding, refreshing and writing them."""

import json
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import islice, takewhile
from typing import Any, TypeVar

from langgraph.store.base import GetOp, Item, ListNamespacesOp, PutOp, SearchOp

from .. import (
    ConflictError,
    DeniedError,
    Memory,
    NotFoundError,
    Record,
    Scope,
    SecretDetectedError,
    TooLargeError,
    Transaction,
)
from .._native import MOST_HITS
from ._conversation import log
from ._item_filters import matches_condition, passes, where_of
from ._item_index import Index, checked_fields, pointers_to
from ._items import FOLDER_DEPTH, Namespace, folder_of, has_same_shape, path_of, text_of, value_of

_R = TypeVar("_R")

# What one operation can cause, as against a failure of the store. Nothing has been written.
REFUSALS = (DeniedError, SecretDetectedError, TooLargeError, TypeError, ValueError)

_INDEXED, _UNINDEXED = "item", "unindexed-item"
_RETRIES = 200
_LONGEST_PAGE = 2048


@dataclass(frozen=True)
class Stored:
    record: Record
    item: Item
    score: float | None = None


class ItemScope:
    """One scope, and the handle through which its items are reached."""

    def __init__(self, memory: Memory, scope: Scope, index: Index | None) -> None:
        self.memory = memory._with_embedder(index.embedder) if index else memory
        self.scope, self._index = scope, index

    def __reduce__(self) -> tuple[object, ...]:
        """A handle is pickled without the embedder that it was given."""
        return ItemScope, (self.memory, self.scope, self._index)

    @contextmanager
    def snapshot(self) -> Iterator[Transaction]:
        tx = self.memory.transaction()
        try:
            yield tx
        finally:
            tx.rollback()

    def get(self, tx: Transaction, op: GetOp) -> Stored | None:
        record = self.record_at(tx, op)
        return self._decoded(record) if record else None

    def record_at(self, tx: Transaction, op: GetOp | PutOp) -> Record | None:
        try:
            return tx.read(path_of(op.namespace, op.key), self.scope.kind)
        except NotFoundError:
            return None

    def _decoded(self, record: Record, score: float | None = None) -> Stored | None:
        if record.scope != self.scope:
            return None
        try:
            *labels, key = json.loads(record.metadata["name"])
            if record.path != path_of(tuple(labels), key):
                raise ValueError("it has been moved")
            created = datetime.fromisoformat(record.metadata["created"])
            value = value_of(record.text or "")
        except (KeyError, TypeError, ValueError) as error:
            # One record that was edited by other means must not break every search.
            log.warning(
                "record %s is passed over, since it is not a LangGraph item: %r", record.id, error
            )
            return None
        item = Item(
            value=value, key=key, namespace=tuple(labels), created_at=created, updated_at=record.at
        )
        return Stored(record, item, score)

    def search(self, tx: Transaction, op: SearchOp) -> list[Stored]:
        prefix, needed = tuple(op.namespace_prefix), op.offset + op.limit
        where = where_of(op.filter or {})

        def wanted(found: Iterable[Stored | None]) -> Iterator[Stored]:
            inside = (
                each for each in found if each and each.item.namespace[: len(prefix)] == prefix
            )
            return (each for each in inside if passes(each.item.value, op.filter or {}))

        if not op.query:
            newest = self._newest(tx, folder_of(prefix), where, needed)
            rest = wanted(map(self._decoded, newest))
            return list(islice(rest, min(needed, sys.maxsize)))[op.offset :]
        folder, by_meaning = folder_of(prefix), self._index is not None
        limit = min(max(needed, 1), MOST_HITS)
        while True:
            hits = tx._search_items(
                self.scope.kind, folder, where, _INDEXED, op.query, limit, by_meaning
            )
            found = list(wanted(self._decoded(record, score) for record, score in hits))
            if len(found) >= needed or len(hits) < limit or limit == MOST_HITS:
                return found[op.offset : needed]
            limit = min(limit * 8, MOST_HITS)

    def _newest(
        self, tx: Transaction, folder: str, where: dict[str, Any] | None, likely: int
    ) -> Iterator[Record]:
        """Yields a folder's records, the latest first. It fetches more only when they are taken."""
        limit, last = min(likely, _LONGEST_PAGE), None
        while True:
            page = tx._newest_items(self.scope.kind, folder, where, limit, last)
            yield from page
            if len(page) < limit:
                return
            limit, last = min(limit * 4, _LONGEST_PAGE), page[-1]

    def namespaces(self, tx: Transaction, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        # Paths do not sort as namespaces do, so every namespace is found before a page is cut.
        names = {
            name[: op.max_depth]
            for name in self._names(tx, fixed_prefix(op), _deciding_depth(op))
            if all(matches_condition(name, each) for each in conditions)
        }
        return sorted(names)[op.offset : op.offset + op.limit]

    def _names(self, tx: Transaction, prefix: Namespace, depth: int | None) -> Iterator[Namespace]:
        """Yields the namespaces under a prefix, or at least one of those that agree to `depth`."""
        for record in tx._first_items(self.scope.kind, folder_of(prefix), depth):
            first = self._decoded(record)
            if first and (depth or len(first.item.namespace) < FOLDER_DEPTH):
                yield first.item.namespace
                continue
            # The record is spoilt, or so deep that other namespaces share its folder.
            folders = (record.path or "").split("/")[:-1][: depth and depth + 1]
            others = map(self._decoded, tx.list(self.scope.kind, "/".join(folders) + "/"))
            yield from (each.item.namespace for each in others if each)

    def refresh(self, read: Iterable[Stored], after: float) -> None:
        """Renews each item of whose time to live the fraction `after` has passed."""
        for record in {each.record for each in read}:
            if record.expires is None or record.text is None or not record.metadata.get("ttl"):
                continue
            life = timedelta(minutes=record.metadata["ttl"])
            if record.expires - datetime.now(timezone.utc) < life * (1 - after):
                # Skip the refresh if a later write set its own expiry, or this identity cannot
                # write.
                with (
                    suppress(ConflictError, DeniedError, SecretDetectedError),
                    self.memory.transaction() as tx,
                ):
                    renewed = tx.supersede(
                        record, record.text, scope=self.scope.kind, expires=life, at=record.at
                    )
                    # A read must not create a proposal that someone has to review, or redact.
                    if renewed.status == "proposed" or renewed.text != record.text:
                        tx.rollback()

    def write(self, writes: Callable[[Transaction], _R]) -> _R:
        """Runs `writes` in one transaction, and again if another writer came between."""
        retries_left = _RETRIES
        while True:
            try:
                with self.memory.transaction() as tx:
                    return writes(tx)
            except ConflictError:
                retries_left -= 1
                if not retries_left:
                    raise
                time.sleep(random.uniform(0, 0.02))

    def put(
        self, tx: Transaction, op: PutOp, times: tuple[datetime, datetime] | None = None
    ) -> None:
        """Writes or deletes an item. `times` is when it was created and updated, if not now."""
        old = self.record_at(tx, op)
        scope = self.scope.kind
        if op.value is None:
            if old:
                tx.forget(old, scope)
            return
        text = text_of(op.value)
        created, at = times or (datetime.now(timezone.utc),) * 2
        inherited = old.metadata.get("created") if old and not times else None
        metadata: dict[str, Any] = {
            "name": json.dumps([*op.namespace, op.key]),
            "created": inherited or created.isoformat(),
            "ttl": op.ttl,
        }
        if self._index and op.index is not False:
            fields = self._index.fields if op.index is None else checked_fields(op.index)
            metadata["embed"] = pointers_to(value_of(text), fields)
        kind = _UNINDEXED if op.index is False else _INDEXED
        expires = None if op.ttl is None else timedelta(minutes=op.ttl)
        if old and old.text == text and old.expires and expires is None:
            # A version with the same text would inherit the expiry.
            tx.forget(old, scope)
            old = None
        if old:
            new = tx.supersede(
                old, text, scope=scope, kind=kind, metadata=metadata, expires=expires, at=at
            )
        else:
            path = path_of(op.namespace, op.key)
            new = tx.remember(
                text, path=path, scope=scope, kind=kind, metadata=metadata, expires=expires, at=at
            )
        if new.text != text:
            _check_redaction(text, new.text or "")


def fixed_prefix(op: ListNamespacesOp) -> Namespace:
    """Returns the labels with which every namespace that the operation lists must start."""
    paths = (each.path for each in op.match_conditions or () if each.match_type == "prefix")
    return max((tuple(takewhile("*".__ne__, path)) for path in paths), key=len, default=())


def _deciding_depth(op: ListNamespacesOp) -> int | None:
    """Returns how many labels decide whether and how a namespace is listed, or `None` if more do
    than folders tell apart.
    """
    conditions = op.match_conditions or ()
    if op.max_depth is None or any(each.match_type != "prefix" for each in conditions):
        return None
    depth = max([op.max_depth, *(len(each.path) for each in conditions)])
    return depth if op.max_depth > 0 and depth <= FOLDER_DEPTH else None


def _check_redaction(given: str, stored: str) -> None:
    """Refuses a redaction that ran past the end of a string, and so took other values with it."""
    with suppress(ValueError):
        if has_same_shape(value_of(given), value_of(stored)):
            return
    hint = "leave the secret out, and say where it is kept instead"
    cause = "the value has a secret that cannot be redacted on its own, and nothing was stored"
    raise SecretDetectedError(f"{cause}; {hint}", hint=hint)
