"""One exception for each kind of error. The native module finds them by name."""

from typing import ClassVar

from ._values import Clash, Record


class Error(Exception):
    """A failure, whose message names the cause and the next step."""

    kind: ClassVar[str]
    """The name that every language uses for it, such as `NotFound`."""
    hint: str | None
    """The part of the message that says what to do next."""
    current: Record | None
    """For `ExistsError` and `ConflictError`, the conflicting record."""
    clashes: tuple[Clash, ...]
    """For a `ConflictError` from a promotion or a merge, each clash that needs a resolution."""
    fingerprint: str | None
    """For `SecretDetectedError`, what `Admin.allow_secret` takes. It does not reveal the secret."""

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        current: Record | None = None,
        clashes: tuple[Clash, ...] = (),
        fingerprint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.hint = hint
        self.current = current
        self.clashes = clashes
        self.fingerprint = fingerprint


class NotFoundError(Error):
    """Nothing in this view has that id or path."""

    kind = "NotFound"


class ExistsError(Error):
    """The path holds other text. `current` is the record there."""

    kind = "Exists"


class ConflictError(Error):
    """Something the call relied on has changed. Nothing was written; read again and retry."""

    kind = "Conflict"


class DeniedError(Error):
    """This identity may not do that."""

    kind = "Denied"


class InvalidInputError(Error, ValueError):
    """An argument is malformed, or the store or transaction is no longer open."""

    kind = "InvalidInput"


class TooLargeError(Error):
    """An argument is over a limit."""

    kind = "TooLarge"


class SecretDetectedError(Error):
    """The write holds what looks like a credential."""

    kind = "SecretDetected"


class BusyError(Error):
    """The deadline passed while waiting. Nothing was written."""

    kind = "Busy"


class OutcomeUnknownError(Error):
    """The commit failed at a point where it may have been stored. Check before you retry."""

    kind = "OutcomeUnknown"


class CorruptError(Error):
    """The store is damaged."""

    kind = "Corrupt"


class UnsupportedFormatError(Error):
    """The store was written by a newer version of memcore."""

    kind = "UnsupportedFormat"


class StorageError(Error):
    """The file system or database failed. Nothing was written."""

    kind = "Storage"


# Tracebacks and pickles should use the public names.
for _class in (Error, *Error.__subclasses__()):
    _class.__module__ = "memcore"
