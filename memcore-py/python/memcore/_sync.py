"""What a sync with a folder reports."""

from dataclasses import dataclass
from typing import Literal

from ._plain import Plain
from ._values import Skipped


@dataclass(frozen=True, slots=True, kw_only=True)
class Directive(Plain):
    """Something by which a note steers agents unasked."""

    path: str
    kind: Literal["pin", "intercept", "command"]
    text: str
    """The pinned note's headline, the pattern that pauses a call, or the command."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncReport(Plain):
    """What `Memory.sync_dir` did, or would do, by path."""

    added: tuple[str, ...]
    updated: tuple[str, ...]
    forgotten: tuple[str, ...]
    proposed: tuple[str, ...]
    """Waiting for a reviewer."""
    written: tuple[str, ...]
    """Files created or updated, tombstones included."""
    removed: tuple[str, ...]
    unchanged: int
    """How many files were in step already."""
    divergent: tuple[str, ...]
    """Changed on both sides. Each side is kept."""
    left: tuple[str, ...]
    """Files with changes that did not come in, because `take_in` was false."""
    erased: tuple[str, ...]
    """The ids of records that were erased elsewhere, and are only forgotten here."""
    directives: tuple[Directive, ...]
    """The pins, intercepts and commands of the notes that came in."""
    skipped: tuple[Skipped, ...]
    unread_fields: tuple[Skipped, ...]
