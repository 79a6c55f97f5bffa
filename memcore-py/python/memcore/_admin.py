"""What `Admin` returns. The native module finds these classes by name."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from ._plain import Plain
from ._values import Author, Record, Scope

Mode: TypeAlias = Literal["open", "review", "read-only"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Reviewer(Plain):
    """An agent that may approve and reject proposals."""

    user: str
    agent: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy(Plain):
    """The operator's settings for one scope. All but `mode` reach narrower scopes too."""

    mode: Mode
    reviewers: tuple[Reviewer, ...]
    on_secret: Literal["refuse", "redact"] | None
    """`None` follows the next wider scope, and the default is to refuse."""
    allowed_secrets: tuple[str, ...]
    """The fingerprints of the findings that may be stored."""
    max_records: int | None = None
    """The most live records in each scope that follows this policy. `None` follows the next wider
    scope.
    """
    max_bytes: int | None = None
    """The most bytes of text in those records."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ScopeInfo(Plain):
    """A summary of one scope."""

    scope: Scope
    records: int
    """Its live records."""
    bytes: int
    """The bytes of their text."""
    log_entries: int
    proposals: int
    updated: datetime
    """The time of its last commit."""
    policy: Policy


@dataclass(frozen=True, slots=True, kw_only=True)
class LogEntry(Plain):
    """One thing that happened in one scope."""

    scope: Scope
    seq: int
    """Its position in that scope's log, from 1."""
    time: datetime
    actor: Author
    action: str
    """Such as `remember`, `propose` or `visit`."""
    record: str | None
    """The id of the record or proposal that it was about."""
    fact: str | None
    path: str | None
    """That fact's path, unless it has been erased."""
    detail: str | None
    """The reason given, or other details of the action."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Changes(Plain):
    """A page of changes."""

    entries: tuple[LogEntry, ...]
    """Each scope's are in order, and none has a path or a detail. A scope that was dropped has one
    entry, with the action `drop`, in place of those that had not been read.
    """
    cursor: str
    """Where the next call should go on from. It can be stored, and used by any process."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RevertReport(Plain):
    """What a revert did."""

    reverted: tuple[Record, ...]
    written: tuple[Record, ...]
    """The records written in their place, which restore earlier text or forget the fact."""
    kept: tuple[Record, ...]
    """The records left for manual review, because someone else has built on them or the earlier
    path has been taken.
    """
    others: int
    """How many proposals, checks and grants were taken back."""


@dataclass(frozen=True, slots=True, kw_only=True)
class EraseReport(Plain):
    """What an erasure removed."""

    records: tuple[str, ...]
    """The ids of the versions and proposals that lost their content."""
    scopes: tuple[Scope, ...]
    same_text: tuple[str, ...]
    """The ids of other facts' records that have the very same text. Erase them too if the text must
    go.
    """


@dataclass(frozen=True, slots=True, kw_only=True)
class RemovalReport(Plain):
    """What the removal of a user deleted, and what remains."""

    dropped: tuple[Scope, ...]
    proposals: tuple[str, ...]
    """The ids of the proposals that waited in other scopes, and were rejected."""
    records: tuple[Record, ...]
    """The versions that the user wrote in shared scopes, live or not. They remain until erased."""
    reasons: tuple[LogEntry, ...]
    """The user's disputes and rejections in shared scopes, whose reasons remain."""
    kept: tuple[Scope, ...]
    """After a removal from one workspace: the scopes outside every workspace that belong to a user
    of this name, or in which one wrote.
    """


@dataclass(frozen=True, slots=True, kw_only=True)
class GcReport(Plain):
    """What was collected, or would be."""

    sessions: tuple[Scope, ...]
    versions: tuple[str, ...]
    """The ids of the old versions that lost their content."""


@dataclass(frozen=True, slots=True, kw_only=True)
class UpgradeReport(Plain):
    """What an upgrade did. The two formats are equal if the store was up to date."""

    previous_format: int
    format: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem(Plain):
    """One thing that is wrong with a store."""

    scope: Scope | None
    record: str | None
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Verification(Plain):
    """How much `Admin.verify` checked, and what it found. It is false when there are problems."""

    scopes: int
    log_entries: int
    records: int
    problems: tuple[Problem, ...]

    @property
    def ok(self) -> bool:
        """Whether nothing is wrong."""
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True, slots=True, kw_only=True)
class Duplicates(Plain):
    """Near-identical records in different agents' private scopes. If they agree, one is a candidate
    to promote.
    """

    records: tuple[Record, ...]
    disagreement: str | None
    """What they differ in, if that is "a number" or "a negation". They may still both hold."""
