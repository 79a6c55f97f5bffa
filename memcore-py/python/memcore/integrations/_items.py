"""How a LangGraph item is kept as a record."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

Namespace = tuple[str, ...]

# The core reserves this folder, and keeps models from changing what is in it.
_FOLDER = "_lg/"
# These keep any namespace and key within the limits of a path.
FOLDER_DEPTH = 8
_PLAIN = re.compile(r"[A-Za-z0-9_-]{1,64}")
_WHITE_SPACE = {r"\n": "\n", r"\r": "\r", r"\t": "\t"}


def _segment(*names: str) -> str:
    if len(names) == 1 and _PLAIN.fullmatch(names[0]):
        return names[0]
    return "~" + sha256(json.dumps(names).encode()).hexdigest()[:32]


def folder_of(namespace: Namespace) -> str:
    """Returns the folder that holds this namespace and those below it. A very deep namespace shares
    its folder with its siblings.
    """
    return _FOLDER + "".join(f"{_segment(label)}/" for label in namespace[:FOLDER_DEPTH])


def path_of(namespace: Namespace, key: str) -> str:
    """Returns an item's path, which never collides with a folder's. The original names are kept in
    the record's metadata.
    """
    return f"{folder_of(namespace)}={_segment(*namespace[FOLDER_DEPTH:], key)}"


def text_of(value: Mapping[str, Any]) -> str:
    """Returns JSON with literal line breaks and tabs in its strings. An escape would merge with the
    next word and hide it from search.
    """
    escaped = json.dumps(dict(value), ensure_ascii=False).encode(errors="backslashreplace").decode()
    return re.sub(r"\\.", lambda escape: _WHITE_SPACE.get(escape[0], escape[0]), escaped)


def value_of(text: str) -> dict[str, Any]:
    value = json.loads(text, strict=False)
    if not isinstance(value, dict):
        raise ValueError("its text is not a JSON object")
    return value


def has_same_shape(one: Any, other: Any) -> bool:
    """Returns whether two JSON values differ at most in what their strings say."""
    if isinstance(one, dict) and isinstance(other, dict):
        return has_same_shape(list(one.values()), list(other.values()))
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(has_same_shape, one, other))
    return type(one) is type(other)
