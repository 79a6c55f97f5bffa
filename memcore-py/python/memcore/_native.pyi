import builtins
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import (
    Any,
    Literal,
    Protocol,
    TypeAlias,
    TypedDict,
    TypeVar,
    final,
    overload,
    type_check_only,
)

from typing_extensions import Self, Unpack

from ._admin import (
    Changes,
    Duplicates,
    EraseReport,
    GcReport,
    LogEntry,
    Mode,
    Policy,
    RemovalReport,
    RevertReport,
    Reviewer,
    ScopeInfo,
    UpgradeReport,
    Verification,
)
from ._concerns import Concern
from ._embedder import AnyEmbedder, EmbedReport
from ._recall import Advice, Correction, Delivery, Freshness, Hit
from ._sharing import Grant, MergeReport, Proposal
from ._sync import SyncReport
from ._tokens import NewToken, Token
from ._values import (
    Clash,
    Evidence,
    ExportReport,
    ImportReport,
    Record,
    Scope,
    ScopeKind,
    ToolResult,
    Trigger,
)

__all__ = [
    "CLAUDE_CODE_REPLY_BYTES",
    "DEBUG_BUILD",
    "MOST_HITS",
    "VERSION",
    "Admin",
    "Feed",
    "Memory",
    "NativeEmbedder",
    "Store",
    "Tool",
    "Transaction",
    "Visit",
    "call_checking",
    "check_eagerness",
    "claude_code_event",
    "claude_code_output",
    "git_identity",
    "init_scope",
    "is_narrower",
    "operations",
    "printable",
    "spelled",
]

VERSION: str
DEBUG_BUILD: bool
MOST_HITS: int

# For the integrations, which share these with the command.
CLAUDE_CODE_REPLY_BYTES: int

def check_eagerness(eagerness: str) -> None: ...
def claude_code_event(input: str, tasks: str | None) -> tuple[str | None, bool, str | None]: ...
def claude_code_output(name: str, kind: str, text: str) -> str: ...
def git_identity(path: str | PathLike[str]) -> tuple[list[str | None], Path | None]: ...

_R = TypeVar("_R")
_Folder: TypeAlias = str | PathLike[str]
_Id: TypeAlias = str | Record | Proposal | Clash
_Scope: TypeAlias = Scope | ScopeInfo
_Eagerness: TypeAlias = Literal["triggers", "quiet", "normal", "eager"]
_Side: TypeAlias = Literal["ours", "theirs"]
_Resolve: TypeAlias = Mapping[str, _Side] | Mapping[Clash, _Side]
_Progress: TypeAlias = Callable[[int, int], object]
_Time: TypeAlias = datetime | str

@type_check_only
class _Draft(TypedDict, total=False):
    """The fields of a write.

    Those not given are read from the text's frontmatter, if it has any.
    """

    path: str | None
    """Where it is filed, such as `infra/brokers.md`. A new fact without one gets a unique path."""
    scope: ScopeKind | None
    summary: str | None
    """The fact in one line."""
    kind: str | None
    """A label of your own, such as `decision`."""
    triggers: Iterable[str | Trigger | Mapping[str, Any]] | None
    """The literals and file globs that surface the record."""
    situations: Iterable[str] | None
    """Up to five things that a user might say just before it matters: a task, a symptom, a
    question. They are searched, and not shown to a model.
    """
    pinned: bool | None
    """Whether it leads every briefing."""
    evidence: Iterable[str | Evidence | Mapping[str, Any]] | None
    """How to tell whether it still holds. A string names a file."""
    expires: _Time | timedelta | None
    """When it stops being live: a time, or a span from the commit such as `30d`."""
    recheck_after: _Time | timedelta | None
    """When it is due for a check: a time, or a span from when it was learned."""
    at: _Time | None
    """When it was learned, if not now."""
    valid_from: _Time | None
    """When the fact became true."""
    valid_until: _Time | None
    """The first moment at which the fact is not true. The record stays live after that."""
    metadata: Mapping[str, Any] | None
    """JSON of your own."""
    untrusted: bool | None
    """Marks this write as untrusted, whatever the handle is."""
    minor: bool | None
    """For `supersede`: the edit only rewords, so repeating the old text is no relapse."""
    repeat: bool | None
    """For `remember`: it is a new fact even if the scope already has its text."""

@type_check_only
class _Filter(TypedDict, total=False):
    kind: str | None
    """Only records of this kind."""
    valid_at: _Time | None
    """Only what was true at this time. A record with no period always was."""
    since: _Time | None
    """Only what was learned at this time or later."""
    until: _Time | None
    """Only what was learned at this time or earlier."""
    where: Mapping[str, Any] | None
    """Only records whose metadata has, for each key, that value or one that meets `$eq`, `$ne`,
    `$in`, `$gt`, `$gte`, `$lt` and `$lte`. A dot in a key leads into a nested object.
    """

@type_check_only
class _Listing(_Filter, total=False):
    order: Literal["path", "newest", "oldest"] | None
    """By path, which is the default, or by when each was learned."""
    limit: int | None
    """The most records. A shorter list is the last page."""
    after: Record | str | None
    """The last record of the page before, or its id."""

@type_check_only
class _Terms(TypedDict, total=False):
    expires: _Time | timedelta | None
    """When the grant ends: a time, or a span such as `2h`. The default is a day."""
    reason: str | None
    """Why it is given, for the log."""
    user: str | None
    """The grantee's user, if it is another."""

@type_check_only
class _Period(TypedDict, total=False):
    scope: _Scope | None
    """Only in this scope."""
    workspace: str | None
    """Only in the scopes of this workspace."""
    user: str | None
    """Only what this user and its agents did."""
    since: _Time | None
    until: _Time | None

@type_check_only
class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...

@type_check_only
class _Writable(Protocol):
    def write(self, data: bytes, /) -> int | None: ...

def printable(text: str) -> str:
    """Returns the text made safe to print. Hidden characters, and controls other than tab and line
    feed, are escaped.
    """

def spelled(when: datetime | timedelta) -> str:
    """Returns a time or a span as the JSON calls write it."""

def call_checking(call: Callable[[], _R], check: Callable[[], object]) -> _R:
    """Runs `call`.

    While it waits for the store, `check` is called, and ends the wait by raising.
    """

def operations() -> dict[str, Any]:
    """Returns the table of operations, against which this stub is checked."""

def is_narrower(scope: _Scope, other: _Scope) -> bool:
    """Implements `Scope.is_narrower_than`."""

def init_scope(instance: Scope, kind: ScopeKind, names: dict[str, str | None]) -> None:
    """Implements `Scope.__init__`."""

@final
class NativeEmbedder:
    @staticmethod
    def functions(
        name: str, passages: object, queries: object, timeout: object
    ) -> NativeEmbedder: ...
    @staticmethod
    def program(command: list[str], timeout: object) -> NativeEmbedder: ...
    def name(self) -> str: ...

@final
class Store:
    """A folder of memory that any number of threads and processes may have open at once.

    A forked child may go on using it. It pickles as its location and options.
    """

    def __new__(
        cls,
        location: _Folder | None = None,
        *,
        timeout: float | timedelta | None = None,
        cache_bytes: int | None = None,
        max_text_bytes: int | None = None,
        create: bool = True,
        embedder: AnyEmbedder | None = None,
    ) -> Self:
        """Opens the store.

        Args:
            location: A folder or a `postgres://` URL. The default is `$MEMCORE_STORE`, else
                `memcore` in the user's data directory.
            timeout: How long a call waits for other writers before `BusyError`. The default is 30
                seconds.
            cache_bytes: The most memory that the page cache takes. The default is 64 MiB.
            max_text_bytes: The longest text that may be written. The default is 1 MiB.
            create: Whether to create a store that does not exist, or raise `NotFoundError`.
            embedder: The model by which records are also found by their meaning: an `Embedder`, or
                what one wraps.
        """

    @staticmethod
    def in_memory(
        *,
        timeout: float | timedelta | None = None,
        max_text_bytes: int | None = None,
        embedder: AnyEmbedder | None = None,
    ) -> Store:
        """Makes an empty store that lives in this process's memory, until it is closed.

        It keeps every rule that a folder does, so it suits tests. It cannot be pickled, and a
        forked child gets a copy of its own. The options are as for `Store`.
        """

    @property
    def location(self) -> str:
        """The store's location: an absolute path, or a URL without its password."""

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""

    def memory(
        self,
        *,
        user: str | None = None,
        workspace: str | None = None,
        branch: str | None = None,
        dir: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        fleet: str | None = None,
        home: ScopeKind | None = None,
        root: _Folder | None = None,
        untrusted: bool = False,
        sees: Iterable[ScopeKind] | None = None,
        writes: Iterable[ScopeKind] | None = None,
        frontmatter: bool = True,
    ) -> Memory:
        """Returns a handle that acts as this identity and sees its scopes.

        Args:
            user: The person or tenant the agent works for. The default is `me`.
            workspace: The project that agents share.
            branch: A branch of the workspace. Leave it out on the trunk.
            dir: A directory of the workspace, from its top, with `/` between segments.
            agent: The agent, which keeps its name from run to run.
            session: This run.
            fleet: A name under which notes are shared across workspaces and users.
            home: Where a write that names no scope goes. The default is `agent`, else `session`.
            root: The only folder in which file evidence is read.
            untrusted: Marks every write as untrusted, as after reading a web page.
            sees: Narrows the view to these kinds of scope.
            writes: The only kinds of scope that it may change. With none, it only reads.
            frontmatter: Whether fields are read from a text's frontmatter. Turn it off for text
                that an end user controls.
        """

    def admin(self) -> Admin:
        """Returns the operator's handle, which sees every scope."""

    def close(self) -> None:
        """Closes the store and every handle made from it. Calls under way in other threads still
        finish.
        """

    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

@type_check_only
class _Verbs:
    """The methods that `Memory` and `Transaction` share. An id is a `Record`, its id, or the id's
    first four digits or more.
    """

    def remember(self, text: str, **fields: Unpack[_Draft]) -> Record:
        """Writes a new fact. If that text is already live there, returns its record, which gains
        the triggers and the fields that it lacks, and keeps those that it has.

        Raises:
            ExistsError: The path holds other text.
        """

    def supersede(self, ids: _Id | Iterable[_Id], text: str, **fields: Unpack[_Draft]) -> Record:
        """Replaces one record or several with a new version of the first one's fact.

        It is written where the old record lives. With a narrower `scope` it is an overlay, which
        hides the fact only from those who see that scope. New text inherits the path, kind,
        triggers, situations, pin and metadata.

        Raises:
            ConflictError: One of them is no longer live.
        """

    def forget(
        self, ids: _Id | Iterable[_Id], scope: ScopeKind | None = None, *, minor: bool | None = None
    ) -> Record:
        """Forgets a fact, in its own scope or in a narrower `scope`, and returns the record that
        marks it as forgotten. With `minor`, as for a duplicate, what it said is not retracted.

        Raises:
            ConflictError: One of them is no longer live.
        """

    def withdraw(self, id: _Id) -> Record:
        """Removes an overlay, so that what it hid is seen again."""

    def promote(
        self,
        id: _Id,
        to: ScopeKind,
        *,
        path: str | None = None,
        resolve: _Resolve | None = None,
    ) -> Record:
        """Moves a record to a wider scope, or from a private scope to a shared one, at its own path
        or `path`.

        Raises:
            ConflictError: The fact is divergent, or its path is taken there. Call again with the id
                of each of the error's `clashes` in `resolve`.
        """

    def confirm(self, id: _Id) -> Record:
        """Confirms that a record was checked and still holds, with its cited files as they are now.

        Raises:
            ConflictError: It is no longer live.
        """

    def dispute(self, id: _Id, reason: str) -> Record:
        """Flags a record as probably wrong. It is shown as stale, with the reason, until it is
        confirmed or corrected.

        Raises:
            ConflictError: It is no longer live.
        """

    def history(
        self,
        id: _Id,
        *,
        order: Literal["newest", "oldest"] | None = None,
        limit: int | None = None,
        after: _Id | None = None,
    ) -> list[Record]:
        """Returns the versions in the view of this record's fact, oldest first by default.

        To page, give a `limit`, and as `after` the last version of the page before.
        """

@type_check_only
class _Deciding:
    """The review and grant methods that `Memory` and `Admin` share."""

    def proposals(self) -> list[Proposal]:
        """Returns the pending proposals that this handle has made or may review, oldest first.
        `Admin` sees them all.
        """

    def approve(self, id: _Id) -> list[Record]:
        """Approves a proposal, and returns the records written. `Admin` can also lift a live
        record's untrusted mark.

        Raises:
            DeniedError: This identity made the proposal.
            ConflictError: What the proposal would replace has changed.
        """

    def reject(self, id: _Id, reason: str | None = None) -> None:
        """Rejects a proposal. Its content is discarded, and the reason is logged.

        Raises:
            DeniedError: This identity made the proposal. Use `withdraw` instead.
        """

    def grants(self) -> list[Grant]:
        """Returns the active grants that this handle has made or been given.

        `Admin` sees them all.
        """

    def revoke(self, id: str | Grant) -> None:
        """Ends a grant at once, for visits under way too. A `Memory` ends only those of its private
        scopes.
        """

@final
class Memory(_Verbs, _Deciding):
    """One identity's view of a store. Each call is one transaction, and a write is synced when it
    returns.

    Threads may share it. It pickles as its store and identity.
    """

    @property
    def identity(self) -> dict[str, Any]:
        """The identity that this handle acts as, as keyword arguments for `Store.memory`. It is a
        copy.
        """

    @property
    def scopes(self) -> tuple[Scope, ...]:
        """The scopes that this handle sees. A narrower scope comes before a wider one."""

    @property
    def home(self) -> Scope | None:
        """The default scope for writes, or `None` if there is none."""

    def scope(self, kind: ScopeKind) -> Scope:
        """Returns this handle's scope of the given kind, in the form that `Admin` takes."""

    def _with_embedder(self, embedder: AnyEmbedder) -> Memory: ...
    def as_untrusted(self) -> Memory:
        """Returns a handle for the same identity whose every write is untrusted, as after reading a
        web page.
        """

    def get(self, id: _Id, *, as_of: _Time | None = None) -> Record:
        """Returns the record with this id, whatever its status. For a fact id, returns the fact's
        latest version.

        Raises:
            NotFoundError: It does not exist, or is outside the view.
        """

    def read(
        self, path: str, scope: ScopeKind | None = None, *, as_of: _Time | None = None
    ) -> Record:
        """Returns the live record at a path: in `scope`, or else in the narrowest scope that shows
        one.

        Raises:
            NotFoundError: There is none.
        """

    def recall(
        self,
        query: str,
        limit: int | None = None,
        *,
        scope: ScopeKind | None = None,
        prefix: str | None = None,
        offset: int | None = None,
        as_of: _Time | None = None,
        **filter: Unpack[_Filter],
    ) -> builtins.list[Hit]:
        """Returns the live records that best match some plain text, best first: ten, unless `limit`
        says otherwise. `offset` is the number of hits on the pages before.

        Wording that only an earlier version had leads to the current one. With `as_of` it searches
        the records as they stood then, which takes time in proportion to the logs.
        """

    def list(
        self,
        scope: ScopeKind | None = None,
        prefix: str | None = None,
        as_of: _Time | None = None,
        **filter: Unpack[_Listing],
    ) -> builtins.list[Record]:
        """Returns the live records, by path or in another `order`: of the whole view, or one
        scope's own, with hidden ones marked `overlaid`.
        """

    def count(
        self,
        scope: ScopeKind | None = None,
        prefix: str | None = None,
        as_of: _Time | None = None,
        **filter: Unpack[_Filter],
    ) -> int:
        """Returns how many records `list` would return."""

    def render(self, hits: Iterable[Hit]) -> str:
        """Renders hits as text for a model, fenced and labelled as in a feed. The text is empty if
        there are no hits.

        Raises:
            InvalidInputError: A hit is a copy or was unpickled. Pass the objects that `recall`
                returned.
        """

    def render_list(self, ids: Iterable[_Id]) -> str:
        """Renders records as text for a model, one on each line, fenced as by `render`."""

    def render_record(self, id: _Id, page: int | None = None) -> str:
        """Renders a whole record as text for a model, fenced as by `render`. A long one comes in
        pages, counted from 1.

        The text of one that is neither live nor proposed is withheld. The model is told so, and is
        given the current version if there is one.

        Raises:
            InvalidInputError: There is no such page. Each page says how many there are.
        """

    def _conversation(self, state: str | None, distrust: bool) -> str: ...
    def _sweep_items(self, scope: ScopeKind) -> int: ...
    def _tools(self, toolbox: str) -> str: ...
    def _run_tool(
        self, state: str | None, toolbox: str, name: str, input: object
    ) -> tuple[ToolResult, str]: ...
    def _on(
        self,
        state: str | None,
        event: str,
        capture: bool,
        max_bytes: int | None,
        eagerness: str,
        keep: Callable[[str], None],
    ) -> str: ...
    def freshness(self, id: _Id) -> Freshness:
        """Checks whether a record still holds. Cited files are read now, and no command is run."""

    def needing_attention(self) -> builtins.list[tuple[Record, Freshness]]:
        """Returns the live records that are stale, due for a recheck or divergent, newest first."""

    def concerns(self) -> builtins.list[Concern]:
        """Returns what needs a decision in this view, most urgent first. It reads every note."""

    def dismiss(self, concern: str | Concern) -> Scope:
        """Says that a concern needs no action. It stays closed until one of its records changes,
        for all who see the scope that is returned.

        Raises:
            NotFoundError: The view has no such concern.
            DeniedError: The handle is untrusted.
        """

    def merge(self, *, dry_run: bool | None = None, resolve: _Resolve | None = None) -> MergeReport:
        """Promotes all of this handle's branch into its workspace, including what it has forgotten.
        The merge is atomic.

        Raises:
            ConflictError: Something clashes. Call again with each of the error's `clashes` in
                `resolve`. A dry run reports them instead.
        """

    def grant(self, agent: str, scope: ScopeKind | None = None, **rest: Unpack[_Terms]) -> Grant:
        """Lets another agent of the workspace read one of this handle's private scopes, or home, by
        visiting it.

        Raises:
            DeniedError: The scope is shared, or the handle is untrusted.
        """

    def visit(self, id: str | Grant) -> Visit:
        """Opens the scope of a grant made to this identity. The visit is logged in that scope.

        Raises:
            DeniedError: The grant has expired or been revoked.
        """

    def corrections_to(self, text: str) -> builtins.list[Correction]:
        """Returns the corrections and forgettings in this view whose retracted claims the text
        asserts, the latest first. A question, a denial and a refutation assert nothing.
        """

    def remember_with_advice(
        self, text: str, **fields: Unpack[_Draft]
    ) -> tuple[Record, builtins.list[Advice]]:
        """As `remember`, with the advice that still applies once it is written."""

    def supersede_with_advice(
        self, ids: _Id | Iterable[_Id], text: str, **fields: Unpack[_Draft]
    ) -> tuple[Record, builtins.list[Advice]]:
        """As `supersede`, with advice. That of the kind `live-copy` names each note in this view
        that still says what the correction took back.
        """

    def advise(self, text: str, **fields: Unpack[_Draft]) -> builtins.list[Advice]:
        """Returns advice on a draft, such as the live records that it probably repeats or corrects.
        It writes nothing.
        """

    def feed(self, state: str | None = None) -> Feed:
        """Creates a feed for a new context, or resumes the feed whose `state()` is given.

        Raises:
            InvalidInputError: The state is damaged, or is that of another user, workspace, agent or
                session.
        """

    def transaction(self) -> Transaction:
        """Begins a transaction, for changes that must happen together or that depend on a read."""

    def tool(self) -> Tool:
        """Creates a handler for the Claude API's memory tool. Make one for each conversation."""

    def import_dir(
        self,
        folder: _Folder,
        scope: ScopeKind | None = None,
        *,
        progress: _Progress | None = None,
        verbatim: bool | None = None,
    ) -> ImportReport:
        """Imports a Claude Code memory folder into `scope`, or home. With `verbatim` it is a memory
        tool's folder, and every file is taken as it is.

        It can be repeated: a changed file becomes a new version, and a stale one never undoes a
        later change in the store. A file that cannot be imported is reported, and the rest are
        still imported. `progress` is called with the files done and their total.
        """

    def export_dir(self, folder: _Folder, scope: ScopeKind | None = None) -> ExportReport:
        """Writes the live records of `scope`, or home, as files, with a generated `MEMORY.md`.

        A file that someone has changed is left alone and reported.
        """

    def sync_dir(
        self,
        folder: _Folder,
        scope: ScopeKind | None = None,
        *,
        dry_run: bool | None = None,
        prune: bool | None = None,
        take_in: bool | None = None,
    ) -> SyncReport:
        """Keeps a scope and a folder of Markdown in step, both ways, so that git can carry it.

        The scope is home if that is shared, and otherwise the workspace. A missing file is written
        again, unless `prune` says to forget its note. With `take_in=False`, notes only go out.
        """

@final
class Transaction(_Verbs):
    """A transaction. It reads one snapshot, sees its own writes, and holds no lock. For one thread
    at a time.

    A `with` block commits it, or rolls it back on an exception. Its writes return records with
    provisional ids, which resolve to the final records after the commit.
    """

    def get(self, id: _Id) -> Record:
        """Returns the record with this id, as `Memory.get` does. The commit fails if the answer has
        changed.
        """

    def read(self, path: str, scope: ScopeKind | None = None) -> Record:
        """Returns the live record at a path, as `Memory.read` does. The commit fails if the answer
        has changed, even from `NotFoundError`.
        """

    def recall(
        self,
        query: str,
        limit: int | None = None,
        *,
        scope: ScopeKind | None = None,
        prefix: str | None = None,
        offset: int | None = None,
        **filter: Unpack[_Filter],
    ) -> builtins.list[Hit]:
        """As `Memory.recall`. The commit fails if any scope that it read has changed."""

    def list(
        self, scope: ScopeKind | None = None, prefix: str | None = None, **filter: Unpack[_Listing]
    ) -> builtins.list[Record]:
        """Lists the live records, as `Memory.list` does. The commit fails if any scope that it read
        has changed.
        """

    def count(
        self, scope: ScopeKind | None = None, prefix: str | None = None, **filter: Unpack[_Filter]
    ) -> int:
        """Counts the live records, as `Memory.count` does. The commit fails if any scope that it
        read has changed.
        """

    def _first_items(
        self, scope: ScopeKind, prefix: str, depth: int | None
    ) -> builtins.list[Record]: ...
    def _newest_items(
        self,
        scope: ScopeKind,
        prefix: str,
        conditions: Mapping[str, Any] | None,
        limit: int,
        after: Record | None,
    ) -> builtins.list[Record]: ...
    def _search_items(
        self,
        scope: ScopeKind,
        prefix: str,
        conditions: Mapping[str, Any] | None,
        kind: str,
        query: str,
        limit: int,
        by_meaning: bool,
    ) -> builtins.list[tuple[Record, float | None]]: ...
    def commit(self) -> builtins.list[Record]:
        """Stores all of the writes or none, and returns the final record of each.

        Raises:
            ConflictError: Something that it read has changed. Run the transaction again.
        """

    def rollback(self) -> None:
        """Discards the writes. It does nothing once the transaction has ended."""

    def __enter__(self) -> Self: ...
    def __exit__(self, kind: object, value: object, traceback: object, /) -> None: ...

@final
class Visit:
    """Read-only access to another agent's scope. Each call raises `DeniedError` once the grant has
    expired or been revoked.
    """

    @property
    def grant(self) -> Grant:
        """The grant that permits this visit."""

    def get(self, id: _Id) -> Record:
        """Returns the record with this id, as `Memory.get` does."""

    def read(self, path: str) -> Record:
        """Returns the live record at a path, as `Memory.read` does."""

    def list(
        self, *, prefix: str | None = None, **filter: Unpack[_Listing]
    ) -> builtins.list[Record]:
        """Lists the live records, as `Memory.list` does."""

    def count(self, *, prefix: str | None = None, **filter: Unpack[_Filter]) -> int:
        """Counts the live records, as `Memory.count` does."""

    def history(
        self,
        id: _Id,
        *,
        order: Literal["newest", "oldest"] | None = None,
        limit: int | None = None,
        after: _Id | None = None,
    ) -> builtins.list[Record]:
        """Returns the versions of a fact, as `Memory.history` does."""

    def recall(
        self,
        query: str,
        limit: int | None = None,
        *,
        prefix: str | None = None,
        offset: int | None = None,
        **filter: Unpack[_Filter],
    ) -> builtins.list[Hit]:
        """Searches the live records, as `Memory.recall` does."""

@final
class Admin(_Deciding):
    """The operator's handle, and the only way across scopes.

    Never give one to model-facing code.
    """

    def scopes(
        self,
        *,
        kind: ScopeKind | None = None,
        user: str | None = None,
        workspace: str | None = None,
        agent: str | None = None,
        limit: int | None = None,
        after: _Scope | None = None,
    ) -> builtins.list[ScopeInfo]:
        """Returns the scopes that have been written to, with counts and sizes: all of them, or
        those of a kind and with these names. `after` is the last of the page before.
        """

    def memory(
        self,
        *,
        user: str | None = None,
        workspace: str | None = None,
        branch: str | None = None,
        dir: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        fleet: str | None = None,
        home: ScopeKind | None = None,
        root: _Folder | None = None,
        untrusted: bool = False,
        sees: Iterable[ScopeKind] | None = None,
        writes: Iterable[ScopeKind] | None = None,
        frontmatter: bool = True,
    ) -> Memory:
        """Returns a handle as `Store.memory` does, but one that writes as the operator, even in a
        read-only scope. Secrets are still refused.
        """

    def list(
        self, scope: _Scope, prefix: str | None = None, **filter: Unpack[_Listing]
    ) -> builtins.list[Record]:
        """Returns one scope's live records, as `Memory.list` does."""

    def count(self, scope: _Scope, prefix: str | None = None, **filter: Unpack[_Filter]) -> int:
        """Counts one scope's live records, as `Memory.count` does."""

    def recall(
        self,
        query: str,
        limit: int | None = None,
        *,
        scope: ScopeKind | None = None,
        prefix: str | None = None,
        offset: int | None = None,
        **filter: Unpack[_Filter],
    ) -> builtins.list[Hit]:
        """Searches every scope, or every scope of one kind, and ranks the hits together.

        Each is live in its own scope, so an overlay and the record that it hides are both found.
        """

    def get(self, id: _Id) -> Record:
        """Returns the record or proposal with this id, in whichever scope."""

    def history(
        self,
        id: _Id,
        *,
        order: Literal["newest", "oldest"] | None = None,
        limit: int | None = None,
        after: _Id | None = None,
    ) -> builtins.list[Record]:
        """Returns the versions of this record's fact in every scope, as `Memory.history` does."""

    def log(
        self,
        *,
        agent: str | None = None,
        limit: int | None = None,
        order: Literal["newest", "oldest"] | None = None,
        after: LogEntry | None = None,
        **filter: Unpack[_Period],
    ) -> builtins.list[LogEntry]:
        """Returns the log entries (who did what, and when), oldest first.

        `limit` keeps the latest. To page, give an `order`, and as `after` the last entry of the
        page before.
        """

    def changes(
        self,
        *,
        after: str | None = None,
        limit: int | None = None,
        wait: float | timedelta | None = None,
    ) -> Changes:
        """Returns the log entries after a cursor, and the cursor to go on from.

        Following it gives every committed change once, each scope's in order. With no cursor it
        starts from the first entry, and with `"now"` from the present. It returns at most `limit`
        entries, or 1,000, and if there is none yet it waits up to `wait` seconds.

        Raises:
            InvalidInputError: The cursor is of another store, or missed a drop that `gc` removed.
        """

    def duplicates(self) -> builtins.list[Duplicates]:
        """Returns near-identical facts in the private scopes of several agents of one workspace."""

    def concerns(self, workspace: str | None = None) -> builtins.list[Concern]:
        """Returns what needs a decision in one workspace or in all, most urgent first."""

    def dismiss(self, concern: str | Concern) -> Scope:
        """Dismisses any concern, whatever the policy. `revert(concern.id)` opens it again."""

    def policy(
        self,
        scope: _Scope,
        mode: Mode | None = None,
        *,
        reviewers: Iterable[str | Reviewer | Mapping[str, str]] | None = None,
        on_secret: Literal["refuse", "redact", "inherit"] | None = None,
        allowed_secrets: Iterable[str] | None = None,
        max_records: int | Literal["inherit"] | None = None,
        max_bytes: int | Literal["inherit"] | None = None,
    ) -> Policy:
        """Changes the settings that are given, and returns the scope's policy.

        Args:
            mode: Who may change a shared scope.
            reviewers: Replaces the reviewers. A name alone is an agent of the user `me`.
            on_secret: What becomes of a write that holds a secret. `inherit` follows the next wider
                scope.
            allowed_secrets: Replaces the allowed fingerprints.
            max_records: The most live records in this scope, and in each narrower one.
            max_bytes: The most bytes of text in those records.
        """

    def allow_secret(self, scope: _Scope, fingerprint: str) -> Policy:
        """Allows one detected secret in `scope` and narrower scopes. `fingerprint` comes from the
        `SecretDetectedError`.
        """

    def grant(self, agent: str, scope: _Scope, **rest: Unpack[_Terms]) -> Grant:
        """Lets an agent read any scope, by visiting it. The agent is of the scope's workspace, if
        it has one.
        """

    def merge(
        self, branch: _Scope, *, dry_run: bool | None = None, resolve: _Resolve | None = None
    ) -> MergeReport:
        """Merges any branch as `Memory.merge` does, whatever the workspace's policy."""

    @overload
    def revert(self, id: _Id) -> RevertReport:
        """Undoes the change that wrote or withdrew this record, by restoring the previous version.

        Raises:
            ConflictError: It has been replaced since, or the earlier path has been taken.
        """

    @overload
    def revert(self, id: None = None, *, agent: str, **filter: Unpack[_Period]) -> RevertReport:
        """Undoes, in one commit, all that an agent did. What others have built on is reported and
        kept.
        """

    def erase(self, id: _Id) -> EraseReport:
        """Removes the content of every version and copy of a fact. Its bytes stay in the file until
        a `purge`.
        """

    def purge(self) -> None:
        """Rewrites the store's file, so that nothing erased, dropped or rejected is left in it.

        Raises:
            BusyError: Another process keeps the store open.
        """

    def drop_scope(self, scope: _Scope) -> None:
        """Deletes a scope with its history and log, such as a branch that was abandoned."""

    def drop_user(self, user: str) -> builtins.list[Scope]:
        """Deletes a user's scope and those of all its agents and sessions, and their waiting
        proposals. What they wrote in workspaces stays.
        """

    def drop_agent(self, *, user: str, agent: str) -> builtins.list[Scope]:
        """Deletes the private scopes of one agent of one user, in every workspace."""

    def export_user(
        self, user: str, file: str | PathLike[str] | _Writable, *, workspace: str | None = None
    ) -> builtins.list[Scope]:
        """Writes a dump of the user's own scopes, with a line for each record, proposal and reason
        of theirs in a shared scope, and returns the former. `workspace` keeps it to one workspace.

        Raises:
            ExistsError: There is a file at the path already.
        """

    def create_token(
        self,
        *,
        operator: str | None = None,
        user: str | None = None,
        workspace: str | None = None,
        fleet: str | None = None,
        agents: Iterable[str] | None = None,
        any_agent: bool | None = None,
        sees: Iterable[ScopeKind] | None = None,
        writes: Iterable[ScopeKind] | None = None,
        frontmatter: bool | None = None,
        untrusted: bool | None = None,
        expires: _Time | timedelta | None = None,
    ) -> NewToken:
        """Makes a token for `memcore serve`: an operator's, or one for a user in a workspace.

        Args:
            agents: The agents that it may act as. With none, it acts as the user alone.
            sees: By default, all kinds of scope but `user` and `agent-global`.
            writes: By default, all that it sees.
            expires: By default, in 30 days.
        """

    def tokens(self) -> builtins.list[Token]:
        """Returns the tokens in force, oldest first."""

    def revoke_token(self, id: str) -> None:
        """Ends a token at once, on every server."""

    def remove_user(self, user: str, *, workspace: str | None = None) -> RemovalReport:
        """Deletes a user's own scopes, proposals, tokens and the grants made to them, in one
        workspace or in all. The report names what they wrote in shared scopes, which stays.
        """

    def drop_workspace(self, workspace: str) -> builtins.list[Scope]:
        """Deletes every scope of a workspace, private ones included, and returns them."""

    def gc(
        self,
        *,
        dry_run: bool | None = None,
        idle: _Time | timedelta | None = None,
        old_text: _Time | timedelta | None = None,
    ) -> GcReport:
        """Drops idle sessions and, on request, the text of old versions.

        Args:
            dry_run: Only reports what would be removed.
            idle: Drops the sessions with no write for this long, or since this time. The default is
                `30d`.
            old_text: Erases the content of versions that were replaced or expired this long ago, or
                before this time.
        """

    def verify(self, *, progress: _Progress | None = None) -> Verification:
        """Checks every id, every log's chain and every derived table, on one snapshot. `progress`
        counts scopes.
        """

    def upgrade(self) -> UpgradeReport:
        """Brings the store up to this version's format. Only PostgreSQL needs it.

        A memcore that knows only the earlier format refuses the store from then on.
        """

    def embed(
        self,
        *,
        dry_run: bool | None = None,
        prune: bool | None = None,
        progress: _Progress | None = None,
    ) -> EmbedReport:
        """Embeds the live records that lack vectors of the store's embedder. It commits as it goes,
        so it may be stopped and run again.

        Args:
            dry_run: Only count those records.
            prune: First delete the vectors of every other model, and those of another size.
            progress: Is called with the records done and their total.
        """

    def reindex(self, *, progress: _Progress | None = None) -> None:
        """Rebuilds the search index and every other derived table from the logs. `progress` counts
        scopes.
        """

    def backup(self, location: _Folder) -> None:
        """Copies one snapshot into a new store, in a folder or at a `postgres://` URL. Writers are
        not blocked.

        Raises:
            ExistsError: There is a store there already.
        """

    def copy(self, location: _Folder, *, progress: _Progress | None = None) -> Verification:
        """Copies the store as `backup` does, and then verifies the copy. `progress` counts the
        scopes checked.
        """

    def dump(self, file: str | PathLike[str] | _Writable) -> None:
        """Writes one snapshot as JSON Lines, history and logs included, to a new path or a binary
        file.

        Raises:
            ExistsError: There is a file at the path already.
        """

    def restore(self, file: str | PathLike[str] | _Readable) -> builtins.list[Scope]:
        """Restores a dump with all its ids, whole or not at all, and returns its scopes.

        Raises:
            InvalidInputError: It is cut short or altered.
            ExistsError: The store has one of its scopes.
        """

@final
class Feed:
    """A feed, which tracks the records that one model context has been shown. It offers what is
    worth reading, never twice, and reports corrections.

    It never writes to the store. Threads may share it. It pickles as its `Memory` and state.
    """

    def briefing(self, *, lines: int | None = None, bytes: int | None = None) -> Delivery:
        """Returns an index of the view, with one line for each record: pinned, corrected, learned,
        needing attention, then the rest.

        Args:
            lines: The most lines, at least 5. The default is 200.
            bytes: The most bytes of UTF-8, at least 400. The default is 25,000.
        """

    def surface(
        self,
        text: str,
        *,
        files: Iterable[str | PathLike[str]] | None = None,
        can_pause: bool | None = None,
        eagerness: _Eagerness | None = None,
        lines: int | None = None,
        bytes: int | None = None,
    ) -> Delivery:
        """Returns corrections to what was shown earlier, then the few records worth reading now.
        Usually there is nothing.

        Args:
            text: What is happening: a prompt, a command or an error.
            files: The files being read or changed: from the handle's `root`, or absolute.
            can_pause: Says that this action has not run yet, and that the host can pause it. An
                intercepting trigger then fires once in a feed, even if its record was shown before.
            eagerness: How readily notes come for their words. The default is `normal`.
            lines: The most lines, at least 5. The default is 120.
            bytes: The most bytes of UTF-8, at least 400. The default is 8,000.
        """

    def mark_shown(self, ids: _Id | Hit | Iterable[_Id | Hit]) -> None:
        """Marks records as shown, after the context has read or written them by other means. They
        are not offered again, but corrections to them are.

        Raises:
            NotFoundError: A record is not in the view. None of them is marked.
        """

    def explain(
        self,
        text: str,
        id: _Id,
        *,
        files: Iterable[str | PathLike[str]] | None = None,
        eagerness: _Eagerness | None = None,
    ) -> str:
        """Says in words why `text` would or would not surface a record. It changes nothing."""

    def state(self) -> str:
        """Returns a short string from which `Memory.feed` resumes the feed. It holds no record
        content.
        """

@final
class Tool:
    """The Claude API's memory tool (`memory_20250818`), with each file a record."""

    def run(self, input: object) -> ToolResult:
        """Runs one command: the `input` of a `tool_use` block. Bad input gives `is_error` and
        raises nothing.
        """

    def _answer(self, input: object) -> tuple[str, bool]: ...
    def _clear(self) -> ToolResult: ...
