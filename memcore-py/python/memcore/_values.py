"""Result classes, which are frozen, hashable and picklable. The native module finds these classes
by name.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias

from ._native import init_scope, is_narrower
from ._plain import Plain

ScopeKind: TypeAlias = Literal[
    "session", "agent", "agent-global", "dir", "branch", "workspace", "user", "fleet"
]
Status: TypeAlias = Literal[
    "live", "overlaid", "superseded", "forgotten", "expired", "withdrawn", "proposed", "erased"
]

_TEXT_SHOWN = 60


def _repr_without_none(value: "Scope | Evidence") -> str:
    given = ((each.name, getattr(value, each.name)) for each in fields(value))
    arguments = ", ".join(f"{name}={part!r}" for name, part in given if part is not None)
    return f"{type(value).__name__}({arguments})"


@dataclass(frozen=True, slots=True, init=False)
class Scope(Plain):
    """One scope: its kind, and the names that key it. The other names are `None`.

    `Scope("branch", workspace="shop", branch="spike")` makes one. `user` defaults to `me` where it
    is needed.
    """

    kind: ScopeKind
    user: str | None = None
    workspace: str | None = None
    branch: str | None = None
    dir: str | None = None
    agent: str | None = None
    session: str | None = None
    fleet: str | None = None

    def __init__(
        self,
        kind: ScopeKind,
        *,
        user: str | None = None,
        workspace: str | None = None,
        branch: str | None = None,
        dir: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        fleet: str | None = None,
    ) -> None:
        names = {
            "user": user,
            "workspace": workspace,
            "branch": branch,
            "dir": dir,
            "agent": agent,
            "session": session,
            "fleet": fleet,
        }
        init_scope(self, kind, names)

    def is_narrower_than(self, other: "Scope") -> bool:
        """Whether this is not `other`, and everyone who sees it sees `other`."""
        return is_narrower(self, other)

    def __repr__(self) -> str:
        return _repr_without_none(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class Author(Plain):
    """Who wrote a record."""

    user: str
    agent: str | None = None
    operator: bool = False
    """Whether it was the store's operator."""


@dataclass(frozen=True, slots=True)
class Trigger(Plain):
    """A literal or a file glob that surfaces its record."""

    pattern: str
    kind: Literal["literal", "glob"] | None = None
    """If left out, a pattern with a `*` and no space is a glob. A record's triggers always have it.
    """
    intercept: bool = False
    """Whether a host that can pause an action should show the record first."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence(Plain):
    """A way to tell whether a record still holds: `file` and perhaps `quote`, or `command` and
    `expect`.
    """

    file: str | None = None
    """A path from the handle's `root`."""
    quote: str | None = None
    """Words that must still occur in the file. Without them, any change to it counts."""
    hash: str | None = None
    """The file's BLAKE3 hash when the record was written."""
    command: str | None = None
    """A shell command. memcore shows it and never runs it."""
    expect: str | None = None
    """What the command's output should contain."""

    def __repr__(self) -> str:
        return _repr_without_none(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class Record(Plain):
    """One immutable version of a fact, with its status in the view when it was read."""

    id: str
    """The id of this version."""
    fact: str
    """The id that all versions of the fact share."""
    path: str | None
    """Where it is filed. `None` if the record forgets a fact, or was erased."""
    text: str | None
    """The text, verbatim. `None` if the record forgets a fact, or was erased."""
    summary: str | None
    headline: str
    """Its summary, else the start of its text, on one line of at most 120 characters."""
    kind: str | None
    """The writer's label for it."""
    scope: Scope
    author: Author
    status: Status
    divergent: bool
    """Whether its fact has competing versions in this view."""
    rivals: tuple[str, ...]
    """The ids of the competing versions. Supersede them together with this one to resolve it."""
    supersedes: tuple[str, ...]
    """The ids of the records it replaced."""
    origin: Literal["written", "imported", "promoted", "reverted", "minor"]
    promoted_from: ScopeKind | None
    untrusted: bool
    committed: datetime
    """The time of its commit, which `as_of` takes."""
    at: datetime
    """When it was learned: the time given, else that of its commit."""
    valid_from: datetime | None = None
    """When the fact became true, if the writer said."""
    valid_until: datetime | None = None
    """The first moment at which the fact was not true, if the writer said."""
    expires: datetime | None
    recheck_after: datetime | timedelta | None
    triggers: tuple[Trigger, ...]
    situations: tuple[str, ...]
    """What a user might say just before it matters."""
    pinned: bool
    evidence: tuple[Evidence, ...]
    metadata: Mapping[str, Any] = field(compare=False)
    """A copy of the writer's JSON. The id covers it, so comparisons need not."""

    def __repr__(self) -> str:
        text = (
            self.text
            if self.text is None or len(self.text) <= _TEXT_SHOWN
            else self.text[:_TEXT_SHOWN] + "..."
        )
        flags = "".join(f" {flag}" for flag in ("divergent", "untrusted") if getattr(self, flag))
        return (
            f"<Record {self.id[:12]} {self.status}{flags} scope={self.scope.kind} "
            f"path={self.path!r} text={text!r}>"
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Clash(Plain):
    """A record being moved to another scope (`ours`), and the one it conflicts with (`theirs`)."""

    id: str
    """Its key in `resolve=`."""
    reason: Literal["divergent", "path-taken"]
    ours: Record
    theirs: Record


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolResult(Plain):
    """What to send back as the `tool_result`."""

    text: str
    is_error: bool
    error_kind: str | None = None
    """Why it failed, as `Error.kind` names it."""
    records: tuple[Record, ...] = ()
    """The record that the model has just read or written, if any."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Skipped(Plain):
    """A file, or a field of one, that an import or an export skipped."""

    path: str
    kind: str
    """As `Error.kind` names it."""
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportReport(Plain):
    """What `Memory.import_dir` did with each file, by path."""

    added: tuple[str, ...]
    updated: tuple[str, ...]
    proposed: tuple[str, ...]
    """Waiting for a reviewer."""
    unchanged: tuple[str, ...]
    stale: tuple[str, ...]
    """Not imported, because the store has a later change to them."""
    skipped: tuple[Skipped, ...]
    unread_fields: tuple[Skipped, ...]
    """Imported, but without a field of their frontmatter, such as an expiry of `01/02/2027`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportReport(Plain):
    """What `Memory.export_dir` did with each file, by path."""

    written: tuple[str, ...]
    unchanged: tuple[str, ...]
    removed: tuple[str, ...]
    """Written by an earlier export, untouched since, and no longer live."""
    skipped: tuple[Skipped, ...]
    """Left as they were, such as those that someone has changed."""
