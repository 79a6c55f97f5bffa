"""Turns results into the values that `json.dumps` takes."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime, timedelta
from typing import Any

from ._native import spelled


class Plain:
    """The base of every result."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Returns a copy of its fields that `json.dumps` takes. Results inside it are dicts too,
        and times and spans are text, which every call accepts.
        """
        assert is_dataclass(self)
        return {each.name: _plain(getattr(self, each.name)) for each in fields(self)}


def _plain(value: object) -> Any:
    if isinstance(value, Plain):
        return value.to_dict()
    if isinstance(value, datetime | timedelta):
        return spelled(value)
    if isinstance(value, Mapping):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
