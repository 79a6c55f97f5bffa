"""What grants, review and merges return. The native module finds these classes by name."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ._plain import Plain
from ._values import Author, Clash, Record, Scope


@dataclass(frozen=True, slots=True, kw_only=True)
class Grant(Plain):
    """Time-limited permission for one agent to read one whole scope, by visiting it."""

    id: str
    scope: Scope
    """The scope that it opens."""
    to: Scope
    """The grantee, as its agent scope."""
    by: Author
    expires: datetime
    reason: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal(Plain):
    """A change that waits for a reviewer."""

    id: str
    """The id of its first record. After approval, it resolves to the record that was written."""
    scope: Scope
    author: Author
    proposed: datetime
    records: tuple[Record, ...]
    """The records that approval would write atomically. A record with no text forgets or withdraws
    what it supersedes.
    """


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(Plain):
    """One difference between a branch (`ours`) and its workspace (`theirs`)."""

    kind: Literal["added", "changed", "forgotten"]
    path: str
    ours: Record
    theirs: Record | None
    diff: str
    """From their text to ours, as a unified diff."""


@dataclass(frozen=True, slots=True, kw_only=True)
class MergeReport(Plain):
    """What a merge did, or would do."""

    changes: tuple[Change, ...]
    clashes: tuple[Clash, ...]
    """The clashes that block the merge. Only a dry run returns any."""
    records: tuple[Record, ...]
    """The records written in the workspace, or proposed."""
    proposal: str | None
    """The id of the proposal that it became, if it needs a review."""
