"""The tokens with which callers reach a server."""

from dataclasses import dataclass, field
from datetime import datetime

from ._plain import Plain
from ._values import ScopeKind


@dataclass(frozen=True, slots=True, kw_only=True)
class Token(Plain):
    """What the bearer of a secret may do through a server. It does not hold the secret."""

    id: str
    """The id to revoke it by."""
    operator: str | None
    """The operator's name, if it is an operator's. It then has no identity."""
    user: str | None
    workspace: str | None
    fleet: str | None
    agents: tuple[str, ...]
    any_agent: bool
    sees: tuple[ScopeKind, ...]
    writes: tuple[ScopeKind, ...]
    frontmatter: bool
    untrusted: bool
    created: datetime
    by: str | None
    """The operator who made it, if that one had a name."""
    expires: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class NewToken(Plain):
    """A token that has just been made. This is the only copy of its secret."""

    secret: str = field(repr=False)
    token: Token
