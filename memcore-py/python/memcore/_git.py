"""Identity from git, as the command and the hooks find it."""

from os import PathLike
from typing import Any

from ._native import git_identity


def identity_from_git(path: str | PathLike[str] = ".") -> dict[str, Any]:
    """The `workspace`, `branch`, `dir` and `root` that the `memcore` command would use in `path`.

    Pass them on, as in `store.memory(**identity_from_git(), agent="reviewer")`. It names the
    repository's workspace if nothing has yet, and adds `fleet` if the repository has joined one.
    Raises `InvalidInputError` outside a repository.
    """
    (workspace, branch, dir, fleet), root = git_identity(path)
    identity = {"workspace": workspace, "branch": branch, "dir": dir, "root": root}
    return identity if fleet is None else {**identity, "fleet": fleet}
