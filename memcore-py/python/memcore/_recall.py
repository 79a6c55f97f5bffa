"""What recall, the feed and advice return. The native module finds these classes by name."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias, cast

from ._plain import Plain
from ._values import Author, Record

FreshnessState: TypeAlias = Literal["fresh", "unchecked", "due", "stale"]


class Freshness(str, Plain):
    """Whether a record still holds.

    As a string it is its `state`, so `freshness == "stale"` works.
    """

    _reason: str

    def __new__(cls, state: FreshnessState, reason: str) -> "Freshness":
        freshness = super().__new__(cls, state)
        freshness._reason = reason
        return freshness

    @property
    def state(self) -> FreshnessState:
        """The verdict, as a plain string."""
        return cast(FreshnessState, str(self))

    @property
    def reason(self) -> str:
        """Why, in words."""
        return self._reason

    def to_dict(self) -> dict[str, Any]:
        """Returns its `state` and `reason`."""
        return {"state": self.state, "reason": self.reason}

    def __reduce__(self) -> tuple[type["Freshness"], tuple[str, str]]:
        return type(self), (self.state, self.reason)

    def __repr__(self) -> str:
        return f"Freshness({self.state!r}, {self.reason!r})"


class _Renderable(Plain):
    # This slot holds the core's own hit, for `Memory.render`. It is not a dataclass field, so
    # comparisons and pickling ignore it.
    __slots__ = ("_original",)


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit(_Renderable):
    """A live record that matched."""

    record: Record
    score: float
    """Higher is better. Scores compare within one recall only."""
    why: str
    """Which words or triggers matched."""
    passage: str
    """The part of the text that matched best."""
    freshness: Freshness
    divergent: bool
    """Whether its fact has competing versions in this view. They follow it in the results."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Correction(Plain):
    """A correction or a forgetting that a text runs against."""

    old: Record
    """The version that made the claim. Do not show its text to a model."""
    current: Record | None
    """What the fact says now, unless it has been forgotten or has expired."""
    by: Author
    """Who took the claim back."""
    at: datetime
    """When they did."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice(Plain):
    """A change to a record that a feed had shown."""

    kind: Literal["corrected", "forgotten", "expired", "contested"]
    shown: str
    """The short id of the record that was shown."""
    current: Record | None
    """The current version, if there is one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery(Plain):
    """Text for a model's context, and what is in it. It is false when there is no text."""

    text: str
    """Fenced as data. Empty when there is nothing to say, which is usual."""
    records: tuple[Record, ...]
    """The records shown, in order."""
    mentions: tuple[Record, ...] = ()
    """The records that were only mentioned, on one line each. They can still be shown later."""
    notices: tuple[Notice, ...]
    """The changes reported to records that were shown earlier."""
    omitted: int
    """How many records and notices did not fit."""
    intercept: bool
    """Whether an intercepting trigger fired, so that a host that can should pause the action."""

    def __bool__(self) -> bool:
        return bool(self.text)


@dataclass(frozen=True, slots=True, kw_only=True)
class Advice(Plain):
    """A remark on a draft."""

    kind: Literal[
        "repeats",
        "contradicts",
        "overlaps",
        "topic-summary",
        "relative-date",
        "retracted-heading",
        "unread-field",
        "missing-quote",
        "relapse",
        "live-copy",
        "near",
        "left-out",
        "ends-with-session",
        "no-situations",
    ]
    message: str
    """The remark and what to do, fit to show a model."""
    record: Record | None
    """The record to consider superseding."""
    triggers: tuple[str, ...]
    """Triggers to consider adding."""
