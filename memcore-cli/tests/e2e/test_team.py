"""A colleague who has only the git remote."""

from pathlib import Path
from typing import Any

NOTE = "The staging host is amber."


def test_one_command_in_a_clone_gets_the_client_a_team_note(project: Any, tmp_path: Path) -> None:
    project.memcore("remember", NOTE)
    project.memcore("init", "--team")
    project.shell("git", "add", ".memcore")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    project.shell("git", *author, "commit", "--message", "Share the notes")

    (tmp_path / "empty").mkdir()
    project.environment["HOME"] = str(tmp_path / "empty")
    project.shell("git", "clone", ".", "../clone")
    project.dir = tmp_path / "clone"
    assert NOTE not in project.run("GO:before", before=[]).sent("before")[0]
    project.shell("memcore", "init")
    assert NOTE in project.run("GO:after", after=[]).sent("after")[0]
    assert project.shell("git", "status", "--porcelain") == ""
