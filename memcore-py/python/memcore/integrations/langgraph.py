"""A LangGraph store whose items are records, and whose search is recall."""

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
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

import json
import random
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import partial
from itertools import takewhile

from .. import (
    ConflictError,
    DeniedError,
    InvalidInputError,
    Memory,
    NotFoundError,
    Record,
    ScopeKind,
    SecretDetectedError,
    Transaction,
    aio,
)
from .._native import MOST_HITS
from .._threads import in_thread
from ._conversation import checked_memory, log
from ._items import Namespace, folder_of, has_same_shape, passes, path_of, text_of, value_of
from ._sweeper import Sweeper

__all__ = ["MemcoreStore"]

_INDEXED, _UNINDEXED = "item", "unindexed-item"
_RETRIES = 200
# Refreshing an item is a write, so a read refreshes it only after this fraction of the item's time
# to live has passed.
_REFRESH_AFTER = 0.01


@dataclass(frozen=True)
class _Stored:
    record: Record
    item: Item
    score: float | None = None


class MemcoreStore(BaseStore):
    """A `BaseStore` in one scope of `memory`: its home, unless `scope` names another.

    Every namespace lies inside that scope, so none can reach another identity's items.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory | aio.Memory,
        *,
        scope: ScopeKind | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self._memory = checked_memory(memory)
        chosen = self._memory.home if scope is None else self._memory.scope(scope)
        if chosen is None:
            raise InvalidInputError(
                "this identity has no home scope; bind an agent, or name a scope"
            )
        self._scope = chosen
        self.ttl_config = ttl
        minutes = ttl.get("sweep_interval_minutes") if ttl else None
        # The sweeper must not refer to this object, or neither would ever be collected.
        sweep = partial(_sweep, self._memory, chosen.kind)
        self._sweeper = Sweeper(sweep, minutes) if minutes else None

    def __repr__(self) -> str:
        return f"MemcoreStore({self._memory!r}, scope={self._scope.kind!r})"

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Answers the reads from one snapshot, and then stores all of the writes or none."""
        ops = list(ops)
        if self._sweeper:
            self._sweeper.keep_running()
        read: list[_Stored] = []
        snapshot = self._memory.transaction()
        try:
            results = [self._answer(snapshot, op, read) for op in ops]
        finally:
            snapshot.rollback()
        self._refresh(read)
        self._write(
            {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}.values()
        )
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Runs `batch` in a worker thread."""
        return await in_thread(self.batch, list(ops))

    def sweep_ttl(self) -> int:
        """Erases every version of the items whose time to live has passed, and counts the items."""
        return _sweep(self._memory, self._scope.kind)

    def _answer(self, tx: Transaction, op: Op, to_refresh: list[_Stored]) -> Result:
        if isinstance(op, PutOp):
            return None
        if isinstance(op, GetOp):
            record = self._record_at(tx, op)
            stored = self._decoded(record) if record else None
            if stored and op.refresh_ttl:
                to_refresh.append(stored)
            return stored.item if stored else None
        if not isinstance(op, SearchOp | ListNamespacesOp):
            raise TypeError(f"an operation must be one of LangGraph's, not {type(op).__name__}")
        if min(op.offset, op.limit) < 0:
            raise InvalidInputError("limit and offset must not be negative")
        page = slice(op.offset, op.offset + op.limit)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(tx, op)[page]
        found = self._search(tx, op)[page]
        if op.refresh_ttl:
            to_refresh += found
        return [
            SearchItem(
                item.namespace, item.key, item.value, item.created_at, item.updated_at, score
            )
            for item, score in ((each.item, each.score) for each in found)
        ]

    def _record_at(self, tx: Transaction, op: GetOp | PutOp) -> Record | None:
        try:
            return tx.read(path_of(op.namespace, op.key), self._scope.kind)
        except NotFoundError:
            return None

    def _decoded(self, record: Record, score: float | None = None) -> _Stored | None:
        if record.scope != self._scope:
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
        return _Stored(record, item, score)

    def _under(self, tx: Transaction, prefix: Namespace) -> list[_Stored]:
        return list(filter(None, map(self._decoded, tx.list(self._scope.kind, folder_of(prefix)))))

    def _search(self, tx: Transaction, op: SearchOp) -> list[_Stored]:
        prefix = tuple(op.namespace_prefix)

        def wanted(found: Iterable[_Stored | None]) -> list[_Stored]:
            inside = (
                each for each in found if each and each.item.namespace[: len(prefix)] == prefix
            )
            return [each for each in inside if passes(each.item.value, op.filter or {})]

        if not op.query:
            return sorted(
                wanted(self._under(tx, prefix)), key=lambda each: each.item.updated_at, reverse=True
            )
        needed = op.offset + op.limit
        limit = min(max(needed, 1), MOST_HITS)
        while True:
            hits = tx.recall(
                op.query, limit, scope=self._scope.kind, prefix=folder_of(prefix), kind=_INDEXED
            )
            found = wanted(self._decoded(hit.record, hit.score) for hit in hits)
            if len(found) >= needed or len(hits) < limit or limit == MOST_HITS:
                return found
            limit = min(limit * 8, MOST_HITS)

    def _namespaces(self, tx: Transaction, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((each.path for each in conditions if each.match_type == "prefix"), ())
        names = {
            each.item.namespace for each in self._under(tx, tuple(takewhile("*".__ne__, prefix)))
        }
        return sorted(
            {
                name[: op.max_depth]
                for name in names
                if all(_matches_condition(name, each) for each in conditions)
            }
        )

    def _refresh(self, read: Iterable[_Stored]) -> None:
        for record in {each.record for each in read}:
            if record.expires is None or record.text is None or not record.metadata.get("ttl"):
                continue
            life = timedelta(minutes=record.metadata["ttl"])
            if record.expires - datetime.now(timezone.utc) < life * (1 - _REFRESH_AFTER):
                # Skip the refresh if a later write set its own expiry, or this identity cannot
                # write.
                with (
                    suppress(ConflictError, DeniedError, SecretDetectedError),
                    self._memory.transaction() as tx,
                ):
                    renewed = tx.supersede(
                        record, record.text, scope=self._scope.kind, expires=life, at=record.at
                    )
                    # A read must not create a proposal that someone has to review, or redact.
                    if renewed.status == "proposed" or renewed.text != record.text:
                        tx.rollback()

    def _write(self, puts: Iterable[PutOp]) -> None:
        puts = list(puts)
        for retries_left in reversed(range(_RETRIES if puts else 0)):
            try:
                with self._memory.transaction() as tx:
                    for put in puts:
                        self._put(tx, put)
                return
            except ConflictError:
                if not retries_left:
                    raise
                time.sleep(random.uniform(0, 0.02))

    def _put(self, tx: Transaction, op: PutOp) -> None:
        old = self._record_at(tx, op)
        scope = self._scope.kind
        if op.value is None:
            if old:
                tx.forget(old, scope)
            return
        text = text_of(op.value)
        now = datetime.now(timezone.utc)
        created = old.metadata.get("created") if old else None
        metadata = {
            "name": json.dumps([*op.namespace, op.key]),
            "created": created or now.isoformat(),
            "ttl": op.ttl,
        }
        kind = _UNINDEXED if op.index is False else _INDEXED
        expires = None if op.ttl is None else timedelta(minutes=op.ttl)
        if old and old.text == text and old.expires and expires is None:
            # A version with the same text would inherit the expiry.
            tx.forget(old, scope)
            old = None
        if old:
            new = tx.supersede(
                old, text, scope=scope, kind=kind, metadata=metadata, expires=expires, at=now
            )
        else:
            path = path_of(op.namespace, op.key)
            new = tx.remember(
                text, path=path, scope=scope, kind=kind, metadata=metadata, expires=expires, at=now
            )
        if new.text != text:
            _check_redaction(text, new.text or "")


def _sweep(memory: Memory, scope: ScopeKind) -> int:
    return memory._sweep_items(scope)


def _check_redaction(given: str, stored: str) -> None:
    """Refuses a redaction that ran past the end of a string, and so took other values with it."""
    with suppress(ValueError):
        if has_same_shape(value_of(given), value_of(stored)):
            return
    hint = "leave the secret out, and say where it is kept instead"
    cause = "the value has a secret that cannot be redacted on its own, and nothing was stored"
    raise SecretDetectedError(f"{cause}; {hint}", hint=hint)


def _matches_condition(namespace: Namespace, condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidInputError(
            f"a match type is 'prefix' or 'suffix', not {condition.match_type!r}"
        )
    spare = len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    return spare >= 0 and all(
        wanted in ("*", label) for label, wanted in zip(labels, condition.path, strict=False)
    )
