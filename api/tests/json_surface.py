"""The JSON calls, from the table of operations, and the shapes of real answers from the C library
and from the command.
"""

import json
import shlex
import sys

from jsonschema import Draft202012Validator

from command_surface import sections, verbs
from drivers import C, has_own_function
from memcore._native import operations
from player import SCENARIOS, Player
from shapes import Shapes
from shell import Shell
from toolchain import ROOT

TABLE = operations()
ROWS = {(row["handle"], row["name"]): row for row in TABLE["operations"]}


def lines(c_driver, folder):
    shapes = Shapes()
    yield from requests()
    for number, steps in enumerate([*SCENARIOS.values(), MORE_STEPS]):
        with Watched(c_driver, shapes) as c:
            Player([c], folder / str(number)).play(steps)
    print_everything(Shell(folder / "home"), shapes)
    yield from shapes.lines


def requests():
    for row in TABLE["operations"]:
        call, request = f"{row['handle']}.{row['name']}", row["request"]
        # One line, so that requiring more is a change and not an addition.
        yield f"{call}: requires {', '.join(sorted(request['required'])) or 'nothing'}"
        yield from (f"{call}: takes {name}" for name in request["properties"])
        yield f"{call}: needs {row['authority']}{' and local files' * row['local_files']}"


def validate(value, schema):
    Draft202012Validator({**schema, "$defs": TABLE["$defs"]}).validate(value)


class Watched(C):
    """Notes the shape of each answer, and checks it and its request against the table."""

    def __init__(self, program, shapes):
        super().__init__(program)
        self.shapes, self.kinds = shapes, {}

    def send(self, on, call, arguments, makes=None):
        if makes:
            self.kinds[makes] = "memory" if call == "as_untrusted" else call
        if makes or has_own_function(call, arguments):
            status, answer = super().send(on, call, arguments, makes)
        else:
            status, answer = self.call(on, {"call": call, **arguments})
            if status == "Ok":
                row = ROWS[self.kinds[on], call]
                given = {name: value for name, value in arguments.items() if value is not None}
                validate(given, row["request"])
                validate(answer, row["result"])
        if status != "Ok":
            validate(answer, TABLE["error"])
            self.shapes.add("Error", answer)
        elif not makes:
            self.shapes.add(f"{self.kinds[on]}.{call} ->", answer)
        return status, answer


# What the scenarios leave unanswered.
MORE_STEPS = [
    {
        "do": "store.memory",
        "with": {"workspace": "shop", "agent": "a", "session": "s"},
        "as": "run",
    },
    {"do": "run.identity"},
    {"do": "run.remember", "with": {"text": "Scratch.", "scope": "session"}, "as": "first"},
    {"do": "run.render_record", "with": {"id": "$first.id"}},
    {"do": "admin.scopes"},
    {"do": "admin.changes"},
    {"do": "a.remember", "with": {"text": "Old."}, "as": "old"},
    {"do": "a.supersede", "with": {"ids": "$old.id", "text": "New."}},
    {"do": "admin.gc", "with": {"idle": "0s", "old_text": "0s", "dry_run": True}},
    {"do": "admin.policy", "with": {"scope": "$shop", "on_secret": "redact", "reviewers": ["b"]}},
]


def print_everything(shell, shapes):
    """Runs every verb that prints JSON, on a store that fills each list in its output."""
    printed = {"hook", "mcp", "completions", "serve", "ui"}

    def memcore(line, flags="", form=""):
        ended = shell.memcore(f"--json {flags} {line}")
        verb = line.split()[0]
        printed.add(verb)
        if not ended.stdout:
            assert form == "fails", ended.stderr
            return shapes.add("memcore (standard error) ->", json.loads(ended.stderr))
        shapes.add(
            " ".join(filter(None, ["memcore", verb, form, "->"])), value := json.loads(ended.stdout)
        )
        return value

    shell.write(".claude/agent-memory/a/good.md", b"---\nexpires: 01/02/2027\n---\nKept.\n")
    shell.write(".claude/agent-memory/a/binary.md", b"\0\1\0\0")
    # Between them these give each status, whatever the machine has installed.
    memcore("doctor")
    shapes.add(
        "memcore doctor ->", json.loads(shell.memcore("--json doctor", cwd=shell.home).stdout)
    )
    memcore("init")
    memcore("init --undo", form="--undo")
    memcore("import .claude/agent-memory/a")
    shell.write("exported/good.md", b"Changed by hand.\n")
    memcore("export exported")
    shell.write("synced/pin.md", b"---\npinned: true\nexpires: 01/02/2027\n---\nPinned.\n")
    shell.write("synced/binary.md", b"\0\1\0\0")
    memcore("sync synced --dry-run")

    old = memcore("remember 'The database listens on port 5432.' --path=port.md --check true ''")[
        "id"
    ]
    memcore(
        "remember 'The database listens on port 6543.' --path=other.md "
        "--quote exported/good.md Changed"
    )
    memcore("remember other --path=port.md", form="fails")
    for line in [
        "check",
        "recall port",
        "show port.md",
        "list",
        "count",
        "briefing",
        "why port",
        "confirm port.md",
    ]:
        memcore(line)
    event = {"hook_event_name": "SessionStart", "session_id": "first", "source": "startup"}
    shell.memcore("hook", given=json.dumps({**event, "cwd": str(shell.repository)}))
    memcore("concerns")
    memcore("sessions")
    memcore("sessions first", form="SESSION")
    memcore("shown")
    memcore("recall port --all", form="--all")
    memcore("tidy")
    memcore("forget --glob '*.md' --dry-run", form="--dry-run")
    memcore("edit port.md")
    new = memcore(f"supersede {old} 'The database is on 5433.'")["id"]
    memcore("history port.md")
    memcore(f"shown {old}", form="RECORD")
    memcore("corrections-to 'The database listens on port 5432.'")
    memcore(f"revert {new}")
    memcore("dispute other.md refused")

    for agent in "ab":
        memcore("remember 'Always run the linter first.' --path=lint.md", f"--agent={agent}")
    grant = memcore("grant b --reason=handover", "--agent=a")["id"]
    memcore("grant", form="(no grantee)")
    memcore(f"visit {grant}", "--agent=b")
    memcore(f"visit {grant} lint.md", "--agent=b", form="PATH")
    memcore(f"visit {grant} --recall=linter", "--agent=b", form="--recall")
    memcore(f"revoke {grant}")

    memcore("remember 'Jobs are queued.' --path=jobs.md", "--branch=gone")
    memcore("forget port.md --scope=branch", "--branch=gone")
    memcore(
        f"withdraw {memcore('forget other.md --scope=branch', '--branch=gone')['id']}",
        "--branch=gone",
    )
    memcore("remember 'Jobs run inline.' --path=jobs.md")
    memcore("merge gone --dry-run")
    memcore("policy review --reviewer=lead --on-secret=redact")
    good, bad = (
        memcore(f"remember {text} --scope=workspace", "--agent=a")["id"]
        for text in ("Good.", "Bad.")
    )
    memcore(f"dismiss {memcore('status')['concerns'][-1]['id']}")
    memcore("review")
    memcore(f"review approve {good}", form="approve")
    memcore(f"review reject {bad}", form="reject")
    memcore("promote lint.md", "--agent=a")

    memcore("remember Scratch.", "--session=s")
    store = memcore("status")["store"]
    for line in [
        "scopes",
        "log",
        "gc --idle=0s --old-text=0s",
        "erase jobs.md --yes",
        "purge",
        "verify",
        "reindex",
        "upgrade",
    ]:
        memcore(line)
    for line in [
        "backup backup",
        f"copy '{store}' copy",
        "dump dump.jsonl",
        "drop branch --branch=gone --yes",
        "export-user me me.jsonl",
        "remove-user nobody --yes",
        "drop-workspace nowhere --yes",
    ]:
        memcore(line)
    program = shlex.join([sys.executable, str(ROOT / "memcore-py/tests/two_subjects.py")])
    memcore("embed", f"--embedder={shlex.quote(program)}")
    made = memcore("token create --user=ann --workspace=shop --agents=a", form="create")
    memcore("token list", form="list")
    memcore(f"token revoke {made['token']['id']}", form="revoke")
    memcore("restore dump.jsonl", "--store=restored")
    assert printed == set(verbs(sections(shell, "")[1])), "run each verb here"
