"""How LangGraph's filters match an item's value, and its conditions a namespace."""

import operator
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from langgraph.store.base import MatchCondition

from .. import InvalidInputError
from ._items import Namespace

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
# These keep what is sent to the core within the limits of `where`.
_MOST_KEYS, _MOST_CHARACTERS = 8, 256
# Filters order numbers as floats, which hold every integer below this.
_EXACT = 2**53


def where_of(filter: Mapping[str, Any]) -> dict[str, Any] | None:
    """Returns conditions with which the core passes over items that cannot match. They reject none
    that `passes` accepts, which has the last word.
    """
    return dict(islice(list(_conditions(filter, ())), _MOST_KEYS)) or None


def _conditions(wanted: Any, names: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    if not names or (isinstance(wanted, dict) and not _has_operators(wanted)):
        for name, inner in wanted.items():
            yield from _conditions(inner, (*names, name))
        return
    terms = {}
    for name, operand in (wanted if isinstance(wanted, dict) else {"$eq": wanted}).items():
        _check_operator(name)
        if not _is_plain(operand):
            continue
        if name == "$eq" and operand in (0, 1):
            terms["$in"] = [int(operand), bool(operand)]
        elif name in _EQUALITIES or _orders_alike(operand):
            terms[name] = operand
    are_plain = all(type(name) is str and name and "." not in name for name in names)
    if terms and are_plain and _is_plain(key := ".".join(names)) and not key.startswith("$"):
        yield key, terms


def _is_plain(operand: Any) -> bool:
    if type(operand) is str:
        return len(operand) <= _MOST_CHARACTERS and operand.isprintable()
    return operand is None or (type(operand) in (bool, int, float) and abs(operand) < _EXACT)


def _orders_alike(operand: Any) -> bool:
    """Returns false for what a filter would convert to a number, as the core does not."""
    if not isinstance(operand, str):
        return type(operand) in (int, float)
    try:
        float(operand)
    except ValueError:
        return True
    return False


def _has_operators(wanted: Mapping[str, Any]) -> bool:
    return any(name.startswith("$") for name in wanted)


def _check_operator(name: str) -> None:
    if name not in _EQUALITIES and name not in _ORDERS:
        raise InvalidInputError(
            f"a filter has no operator {name!r}; use one of {', '.join(_EQUALITIES | _ORDERS)}"
        )


def passes(value: Mapping[str, Any], filter: Mapping[str, Any]) -> bool:
    return all(_matches(value.get(field), wanted) for field, wanted in filter.items())


def _matches(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        if _has_operators(wanted):
            return all(_holds(found, name, operand) for name, operand in wanted.items())
        return isinstance(found, dict) and passes(found, wanted)
    if isinstance(wanted, list | tuple):
        return (
            isinstance(found, list)
            and len(found) == len(wanted)
            and all(map(_matches, found, wanted))
        )
    return bool(found == wanted)


def _holds(found: Any, name: str, operand: Any) -> bool:
    if name in _EQUALITIES:
        return bool(_EQUALITIES[name](found, operand))
    _check_operator(name)
    try:
        return bool(_ORDERS[name](float(found), float(operand)))
    except (TypeError, ValueError, OverflowError):
        return isinstance(found, str) and isinstance(operand, str) and _ORDERS[name](found, operand)


def matches_condition(namespace: Namespace, condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidInputError(
            f"a match type is 'prefix' or 'suffix', not {condition.match_type!r}"
        )
    spare = len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    return spare >= 0 and all(
        wanted in ("*", label) for label, wanted in zip(labels, condition.path, strict=False)
    )
