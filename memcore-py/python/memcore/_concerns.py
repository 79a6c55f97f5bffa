"""What `concerns` returns. The native module finds the class by name."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ._plain import Plain
from ._values import Record


@dataclass(frozen=True, slots=True, kw_only=True)
class Concern(Plain):
    """Something that needs a decision."""

    id: str
    """The id to dismiss it by. It is the same in every view, until one of its records changes."""
    kind: Literal["relapse", "divergent", "stale", "proposal", "overlap", "due", "stranded"]
    records: tuple[Record, ...]
    """An overlap has the older note first, and a relapse has the note and then its correction."""
    reason: str
    """Why it is raised, in words. It may quote stored text, which is not escaped."""
    calls: tuple[dict[str, Any], ...] = field(hash=False)
    """The calls that would settle it, the likeliest first and `dismiss` last. In each, `call`
    names a method and the rest are its arguments. A `supersede` lacks only its `text`.
    """
