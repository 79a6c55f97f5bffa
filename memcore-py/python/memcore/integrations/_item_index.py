"""LangGraph's index configuration: which model embeds which parts of an item."""

import json
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langgraph.store.base import ensure_embeddings, get_text_at_path
from langgraph.store.base.embed import EmbeddingsLambda

from .. import Embedder, InvalidInputError

# The core embeds no more values of one item, and the pointers must fit in its metadata.
_MOST_POINTERS, _MOST_BYTES = 256, 32 * 1024


@dataclass(frozen=True)
class Index:
    embedder: Embedder
    fields: list[str]


def index_of(config: Mapping[str, Any] | None) -> Index | None:
    if not config:
        return None
    if not isinstance(config, Mapping):
        raise TypeError(
            f'index must be a dict, as in {{"embed": ...}}, not {type(config).__name__}'
        )
    embed = config.get("embed")
    if embed is None:
        raise InvalidInputError(
            'the index has no "embed"; give it an Embeddings, a function or a memcore.Embedder'
        )
    if isinstance(embed, str):
        embed = ensure_embeddings(embed)
    if isinstance(embed, EmbeddingsLambda):
        # The wrapper would give every function one name, and cannot run an async one for us.
        embed = getattr(embed, "afunc", None) or embed.func
    embedder = embed if isinstance(embed, Embedder) else Embedder(embed)
    return Index(embedder, checked_fields(config.get("fields") or ["$"]))


def checked_fields(fields: object) -> list[str]:
    if not isinstance(fields, list | tuple) or not all(isinstance(each, str) for each in fields):
        raise TypeError(f'the fields to index must be a list such as ["text"], not {fields!r}')
    return list(fields)


def pointers_to(value: dict[str, Any], fields: list[str]) -> list[str]:
    """Returns a JSON pointer to each text that LangGraph would embed for these fields.

    LangGraph gives only the texts. Any value with the same text has the same vector, so the first
    one found stands for it.
    """
    wanted = {text for field in fields for text in get_text_at_path(value, field)}
    wants_containers = any(text.startswith(("{", "[")) for text in wanted)
    pointers: list[str] = []
    waiting: deque[tuple[str, Any]] = deque([("", value)])
    room = _MOST_BYTES
    while waiting and wanted and len(pointers) < _MOST_POINTERS:
        pointer, part = waiting.popleft()
        text = str(part) if isinstance(part, str | int | float) else None
        if isinstance(part, dict | list):
            if wants_containers:
                text = json.dumps(part, sort_keys=True, ensure_ascii=False)
            for name, inner in part.items() if isinstance(part, dict) else enumerate(part):
                waiting.append((f"{pointer}/{_escaped(str(name))}", inner))
        if text in wanted and (size := len(json.dumps(pointer))) <= room:
            wanted.remove(text)
            pointers.append(pointer)
            room -= size
    return pointers


def _escaped(name: str) -> str:
    """Half a surrogate pair cannot be stored in metadata."""
    return name.encode(errors="replace").decode().replace("~", "~0").replace("/", "~1")
