"""Memory for fleets of AI agents: private where it should be, shared in one copy, never lost to a
concurrent write.

store = memcore.Store("memory")
reviewer = store.memory(workspace="shop", agent="reviewer")
reviewer.remember("Brokers survive a fleet restart.", scope="workspace")
"""

import warnings as _warnings

from . import _native
from ._admin import (
    Changes,
    Duplicates,
    EraseReport,
    GcReport,
    LogEntry,
    Mode,
    Policy,
    Problem,
    RemovalReport,
    RevertReport,
    Reviewer,
    ScopeInfo,
    UpgradeReport,
    Verification,
)
from ._concerns import Concern
from ._embedder import Embedder, EmbedReport
from ._errors import (
    BusyError,
    ConflictError,
    CorruptError,
    DeniedError,
    Error,
    ExistsError,
    InvalidInputError,
    NotFoundError,
    OutcomeUnknownError,
    SecretDetectedError,
    StorageError,
    TooLargeError,
    UnsupportedFormatError,
)
from ._git import identity_from_git
from ._native import Admin, Feed, Memory, Store, Tool, Transaction, Visit, printable
from ._recall import Advice, Correction, Delivery, Freshness, FreshnessState, Hit, Notice
from ._sharing import Change, Grant, MergeReport, Proposal
from ._sync import Directive, SyncReport
from ._tokens import NewToken, Token
from ._values import (
    Author,
    Clash,
    Evidence,
    ExportReport,
    ImportReport,
    Record,
    Scope,
    ScopeKind,
    Skipped,
    Status,
    ToolResult,
    Trigger,
)

__version__: str = _native.VERSION

__all__ = [
    "Admin",
    "Advice",
    "Author",
    "BusyError",
    "Change",
    "Changes",
    "Clash",
    "Concern",
    "ConflictError",
    "Correction",
    "CorruptError",
    "Delivery",
    "DeniedError",
    "Directive",
    "Duplicates",
    "EmbedReport",
    "Embedder",
    "EraseReport",
    "Error",
    "Evidence",
    "ExistsError",
    "ExportReport",
    "Feed",
    "Freshness",
    "FreshnessState",
    "GcReport",
    "Grant",
    "Hit",
    "ImportReport",
    "InvalidInputError",
    "LogEntry",
    "Memory",
    "MergeReport",
    "Mode",
    "NewToken",
    "NotFoundError",
    "Notice",
    "OutcomeUnknownError",
    "Policy",
    "Problem",
    "Proposal",
    "Record",
    "RemovalReport",
    "RevertReport",
    "Reviewer",
    "Scope",
    "ScopeInfo",
    "ScopeKind",
    "SecretDetectedError",
    "Skipped",
    "Status",
    "StorageError",
    "Store",
    "SyncReport",
    "Token",
    "TooLargeError",
    "Tool",
    "ToolResult",
    "Transaction",
    "Trigger",
    "UnsupportedFormatError",
    "UpgradeReport",
    "Verification",
    "Visit",
    "identity_from_git",
    "printable",
]

if _native.DEBUG_BUILD:
    _warnings.warn(
        "memcore is a debug build, and slow; `pip install .` makes a fast one",
        RuntimeWarning,
        stacklevel=2,
    )
