"""The verbs and flags as the command's help gives them, its variables, and the codes that it exits
with.
"""

import json
import re

from player import MADE_UP_KEY
from shell import Shell
from toolchain import BUILT, ROOT

FAILURES = [
    "show missing.md",
    "remember other --path=a.md",
    "remember text --path=../a.md",
    f"remember text --kind={'k' * 100_000}",
    f"remember {MADE_UP_KEY}",
    "supersede {first} late",
    "--agent=a grant b --scope=workspace",
    "dump first.txt/below",
    "--store=damaged list",
]
# Only the files that `init` writes set these, for the command's own use.
OWN_VARIABLES = {
    "MEMCORE_CLIENT_PID",
    "MEMCORE_HOOK_EVENT",
    "MEMCORE_OPENCODE_PARENT",
    "MEMCORE_OPENCODE_SESSION",
}


def lines(home):
    shell = Shell(home)
    yield from verb_lines(shell, "", inherited=set())
    yield from variables()
    yield from exit_codes(shell)


def sections(shell, verb):
    """Each heading of the short help, with its entries unwrapped: what is named, and what is said
    of it.
    """
    shown = shell.memcore(f"{verb} -h")
    assert shown.returncode == 0, shown.stderr
    found = {}
    for heading, body in re.findall(r"^([A-Z][\w ]+):\n((?: .*\n)+)", shown.stdout, re.MULTILINE):
        entries = re.split(r"\n(?=  \S|      --)", "\n" + body)[1:]
        found[heading] = [re.split(r"\s{2,}|$", entry.strip(), maxsplit=1) for entry in entries]
    return re.search(r"^Usage: (.*)", shown.stdout, re.MULTILINE)[1], found


def groups(found):
    """The verbs under each heading that has any."""
    return {
        heading: [name for name, _ in entries if name != "help"]
        for heading, entries in found.items()
        if heading != "Arguments" and not heading.lower().endswith("options")
    }


def verbs(found):
    return [name for names in groups(found).values() for name in names]


def verb_lines(shell, verb, inherited):
    usage, found = sections(shell, verb)
    name = f"memcore {verb}".strip()
    # One line, so that requiring more is a change and not an addition.
    required = re.findall(r"(?:--\S+ )?<[^>]+>", re.sub(r"\[.*?\]", "", usage))
    yield f"{name}: requires {' '.join(required) or 'nothing'}"
    for position, (argument, help) in enumerate(found.get("Arguments", []), 1):
        yield from (f"{name} argument {position}: {fact}" for fact in [argument, *facts(help)])
    options = set()
    for spelling, help in (
        entry
        for heading in found
        if heading.lower().endswith("options")
        for entry in found[heading]
    ):
        short, long, values = re.fullmatch(r"(?:(-\w), )?(--[\w-]+) ?(.*)", spelling).groups()
        known = [
            f"takes {values or 'no value'}",
            *([f"short {short}"] if short else []),
            *facts(help),
        ]
        options |= {f"{long}: {fact}" for fact in known}
    yield from (f"{name} {option}" for option in options - inherited)
    # Flags that every verb has are listed once.
    yield from (
        f"{name}: lacks {option}"
        for option in inherited - options
        if not option.startswith("--version")
    )
    for each in verbs(found):
        yield from verb_lines(shell, f"{verb} {each}".strip(), inherited or options)


def facts(help):
    help = " ".join(help.split())
    yield from (f"variable {name}" for name in re.findall(r"\[env: (\w+)", help))
    # A default of several words is a description.
    yield from (f"default {value}" for value in re.findall(r"\[default: (\S+)\]", help))
    for values in re.findall(r"\[possible values: (.*?)\]", help):
        yield from (f"may be {value}" for value in values.split(", "))
    if "(repeatable)" in help:
        yield "repeatable"


def variables():
    """Strings have no ends in the program, so the sources say what to look for in it."""
    program = (BUILT / "memcore").read_bytes()
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("memcore*/src/**/*.rs"))
    names = set(re.findall(r'"(MEMCORE_[A-Z_]+)"', source)) - OWN_VARIABLES
    return [f"variable {name}" for name in names if name.encode() in program]


def exit_codes(shell):
    listed = shell.memcore("--help").stdout.partition("Exit codes:")[2]
    yield from (
        f"exit code {code}: {meaning}" for code, meaning in re.findall(r"(\d+) +(.*)", listed)
    )

    first = json.loads(shell.memcore("--json remember first --path=a.md").stdout)["id"]
    shell.memcore(f"supersede {first} second")
    shell.write("first.txt", b"")
    shell.memcore("--store=damaged remember lost")
    max((shell.repository / "damaged").iterdir(), key=lambda file: file.stat().st_size).write_bytes(
        b"rubbish" * 1000
    )
    for line in FAILURES:
        ended = shell.memcore(f"--json {line.format(first=first)}")
        yield f"exit code {ended.returncode}: for {json.loads(ended.stderr)['error']['kind']}"
    for line in ["--stray", "recall nothing", "hook --stray"]:
        yield f"exit code {shell.memcore(line).returncode}: for `memcore {line}`"
