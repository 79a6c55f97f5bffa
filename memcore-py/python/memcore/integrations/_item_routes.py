"""Which identity and scope keep the items of a LangGraph namespace."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

from .. import InvalidInputError, Scope, ScopeKind, Store
from ._item_index import Index
from ._item_scope import ItemScope
from ._items import Namespace

_PARTS = {f"{{{name}}}": name for name in ("user", "workspace", "agent", "session")}
# These name a record's author, so they mean something even in a scope that they do not key.
_AUTHOR = ("user", "agent")
# Stands for a name on which nothing depends.
_ANY = "memcore"


class Route(NamedTuple):
    """A kind of scope, and the parts of an identity that a namespace gave."""

    kind: ScopeKind
    names: tuple[tuple[str, str], ...] = ()


class OneScope:
    """Keeps every namespace in the same scope."""

    def __init__(self, items: ItemScope) -> None:
        self._items = items

    def __str__(self) -> str:
        return f"({self._items.memory!r}, scope={self._items.scope.kind!r})"

    def check_open(self) -> None:
        self._items.memory.transaction().rollback()

    def route(self, labels: Namespace, is_prefix: bool) -> Route:
        return Route(self._items.scope.kind)

    def open(self, route: Route) -> ItemScope:
        return self._items

    def scopes(self) -> Iterator[ItemScope]:
        yield self._items


class Patterns:
    """Takes an identity from the first labels of each namespace."""

    def __init__(
        self,
        store: Store,
        patterns: Mapping[Namespace, ScopeKind],
        identity: Mapping[str, Any],
        index: Index | None,
    ) -> None:
        if not isinstance(patterns, Mapping) or not patterns:
            raise InvalidInputError(
                'give at least one pattern with its scope, as in {("memories", "{user}"): "agent"}'
            )
        self._store, self._identity, self._index = store, dict(identity), index
        self._kinds = {each: self._checked(each, kind) for each, kind in patterns.items()}
        for one, other in combinations(patterns, 2):
            if all(a == b or a in _PARTS or b in _PARTS for a, b in zip(one, other, strict=False)):
                raise InvalidInputError(
                    f"a namespace could match both {one!r} and {other!r}; "
                    "give them different fixed labels in the same position"
                )

    def __str__(self) -> str:
        return f".by_namespace({self._store!r}, {self._kinds!r})"

    def check_open(self) -> None:
        self._store.admin().scopes(limit=1)

    def _checked(self, pattern: Namespace, kind: ScopeKind) -> ScopeKind:
        """Returns the kind of the pattern's scopes: without a workspace, `agent` is global."""
        if not isinstance(pattern, tuple) or not all(isinstance(each, str) for each in pattern):
            raise TypeError(f"a pattern must be a tuple of labels, not {pattern!r}")
        for label in pattern:
            if label not in _PARTS and (not label or label == "*" or set(label) & set("{}.")):
                raise InvalidInputError(
                    f"the label {label!r} of {pattern!r} is neither a fixed label nor one of "
                    + ", ".join(_PARTS)
                )
        parts = _parts_of(pattern)
        for part in parts:
            if parts.count(part) > 1:
                raise InvalidInputError(f"the {part} of {pattern!r} is given twice")
        sample: dict[str, Any] = self._identity | dict.fromkeys(parts, _ANY)
        scope = self._store.memory(**sample).scope(kind)
        for part in parts:
            if part not in _AUTHOR and getattr(scope, part) is None:
                raise InvalidInputError(
                    f"every {part} of {pattern!r} would share one {scope.kind} scope; "
                    f"choose a scope that is keyed by the {part}"
                )
        return scope.kind

    def route(self, labels: Namespace, is_prefix: bool) -> Route:
        """Returns the one route of a namespace, or of all those that start with a prefix."""
        routes = set()
        for pattern, kind in self._kinds.items():
            pairs = list(zip(pattern, labels, strict=False))
            is_long_enough = is_prefix or len(labels) >= len(pattern)
            if not is_long_enough or any(a != b and a not in _PARTS for a, b in pairs):
                continue
            if missing := _parts_of(pattern[len(labels) :]):
                raise InvalidInputError(
                    f"the prefix {labels!r} names no {missing[0]}, and one call never reads the "
                    f"items of several; give the labels of {pattern!r}"
                )
            routes.add(Route(kind, tuple(sorted((_PARTS[a], b) for a, b in pairs if a in _PARTS))))
        if len(routes) == 1:
            return routes.pop()
        cause = "spans several scopes" if routes else "matches no pattern"
        raise InvalidInputError(
            f"the namespace {labels!r} {cause}; start it with one of "
            + ", ".join(map(repr, self._kinds))
        )

    def open(self, route: Route) -> ItemScope:
        # With only its own scope in view, nothing that tenants share can affect even a score.
        identity: dict[str, Any] = {"sees": [route.kind], **self._identity, **dict(route.names)}
        memory = self._store.memory(**identity)
        return ItemScope(memory, memory.scope(route.kind), self._index)

    def scopes(self) -> Iterator[ItemScope]:
        """Yields each scope that has been written to, and that some namespace leads to."""
        seen: set[Scope] = set()
        for pattern, kind in self._kinds.items():
            for info in self._store.admin().scopes(kind=kind):
                names = ((part, getattr(info.scope, part) or _ANY) for part in _parts_of(pattern))
                items = self.open(Route(kind, tuple(names)))
                if items.scope == info.scope and info.scope not in seen:
                    seen.add(info.scope)
                    yield items


def _parts_of(pattern: Namespace) -> list[str]:
    return [_PARTS[label] for label in pattern if label in _PARTS]
