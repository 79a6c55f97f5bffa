"""The manual's lists of verbs and exit codes are the command's own."""

import re

from command_surface import groups, sections, verbs
from shell import Shell
from toolchain import ROOT

MANUAL = (ROOT / "docs/command.md").read_text(encoding="utf-8")


def table(heading):
    rows = MANUAL.partition(f"{heading}\n|---|---|\n")[2].partition("\n\n")[0]
    return [row.strip("| ").split(" | ") for row in rows.splitlines()]


def test_the_help_lists_each_verb_once(tmp_path):
    shell = Shell(tmp_path)
    # Completions are made from the parser itself, which knows nothing of the groups.
    script = shell.memcore("completions fish").stdout
    known = set(re.findall(r'needs_command" -f -a "([\w-]+)"', script)) - {"help"}
    assert {"remember", "hook"} < known
    assert sorted(verbs(sections(shell, "")[1])) == sorted(known)


def test_each_way_to_ask_for_help_gives_the_groups(tmp_path):
    shell = Shell(tmp_path)
    for line in ["-h", "--help", "help", "--json --help", ""]:
        shown = shell.memcore(line)
        assert "\n\nEveryday:\n  remember " in shown.stdout + shown.stderr, line


def test_the_manual_groups_the_verbs_as_the_help_does(tmp_path):
    listed = [
        (re.sub(r"\[(.*)\].*", r"\1", heading), re.findall(r"`([\w-]+)`", names))
        for heading, names in table("| For | Verbs |")
    ]
    assert listed == list(groups(sections(Shell(tmp_path), "")[1]).items())


def test_the_exit_codes_are_those_of_the_help(tmp_path):
    own = Shell(tmp_path).memcore("--help").stdout.partition("Exit codes:")[2]
    listed = [
        (code, meaning.partition(". ")[0]) for code, meaning in table("| Exit code | Meaning |")
    ]
    assert listed == re.findall(r"(\d+) +(.*)", own) != []
