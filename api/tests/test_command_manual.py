"""The manual's lists of verbs and exit codes are the command's own."""

import re

from command_surface import sections, verbs
from shell import Shell
from toolchain import ROOT

MANUAL = (ROOT / "docs/command.md").read_text(encoding="utf-8")


def table(heading):
    rows = MANUAL.partition(f"{heading}\n|---|---|\n")[2].partition("\n\n")[0]
    return [row.strip("| ").split(" | ") for row in rows.splitlines()]


def test_each_verb_is_listed_once(tmp_path):
    listed = [
        verb for _, names in table("| For | Verbs |") for verb in re.findall(r"`([\w-]+)`", names)
    ]
    assert sorted(listed) == sorted(verbs(sections(Shell(tmp_path), "")[1]))


def test_the_exit_codes_are_those_of_the_help(tmp_path):
    own = Shell(tmp_path).memcore("--help").stdout.partition("Exit codes:")[2]
    listed = [
        (code, meaning.partition(". ")[0]) for code, meaning in table("| Exit code | Meaning |")
    ]
    assert listed == re.findall(r"(\d+) +(.*)", own) != []
