"""Random commands, run through our tool and through the SDK's file-system tool.

Each allowance here is a row of "Differences from the SDK's tool" in docs/memory-tool.md.
"""

import random
import re
from collections import Counter

import pytest
from anthropic.tools import BetaLocalFilesystemMemoryTool, ToolError

from memcore.integrations.anthropic import MemoryTool

COMMANDS = ["view", "create", "str_replace", "insert", "delete", "rename"]
FOLDERS = ["notes", "notes/old", "notes/old/deep", "é 日本", ".hidden"]
FILES = [
    "a.md",
    "B.md",
    "notes.md",
    ".secret",
    *(f"{folder}/{name}" for folder in FOLDERS for name in ("a.md", "z")),
]
PIECES = [
    "red",
    "green",
    "blue",
    "$&",
    "\\1",
    "日本",
    "🚢",
    " ",
    "\t",
    "\r\n",
    "\f",
    "\u2028",
    "\n",
    "\n",
    "\n",
]


def random_text(rng, most):
    return "".join(rng.choices(PIECES, k=rng.randint(0, most)))


def random_command(rng, files):
    def any_path():
        return rng.choice(FILES if rng.random() < 0.75 else FOLDERS)

    name = rng.choices(COMMANDS, weights=[4, 3, 4, 3, 1, 2])[0]
    path = (
        rng.choice(sorted(files))
        if files and name != "create" and rng.random() < 0.7
        else any_path()
    )
    text = files.get(path, "")
    rows, start = text.count("\n") + 1, rng.randint(0, len(text))
    command = {"command": name, "path": f"/memories/{path}"}
    match name:
        case "view" if rng.random() < 0.25:
            command["path"] = "/memories"
        case "view" if rng.random() < 0.5:
            command["view_range"] = [
                rng.randint(0, rows + 1),
                rng.choice([-1, rng.randint(1, rows + 2)]),
            ]
        case "create":
            command["file_text"] = random_text(rng, rng.choice([20, 20, 600]))
        case "str_replace":
            command |= {
                "old_str": text[start : start + rng.randint(1, 9)] or "absent",
                "new_str": random_text(rng, 3),
            }
        case "insert":
            command |= {
                "insert_line": rng.randint(-1, rows + 1),
                "insert_text": random_text(rng, 4),
            }
        case "rename":
            command = {
                "command": name,
                "old_path": command["path"],
                "new_path": f"/memories/{any_path()}",
            }
    return command


def outcome(tool, command):
    try:
        return tool.call(command), False
    except ToolError as error:
        return str(error), True


def files_on_disk(root):
    # Our folders are implied by their files.
    for folder in sorted(root.rglob("*"), reverse=True):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    return {
        file.relative_to(root).as_posix(): file.read_bytes().decode()
        for file in root.rglob("*")
        if file.is_file()
    }


def comparable(text, is_error):
    if text.startswith("Here're the files"):
        heading, _itself, *entries = text.replace(" and node_modules:", ":").split("\n")
        return heading, [re.sub(r"^\S+(?=\t.*/$)", "", entry) for entry in entries]
    if is_error and "Multiple occurrences" in text:
        # The SDK repeats a line for each match, and lists overlapping matches too.
        return re.sub(r"(in lines: \d+)[\d, ]*(and \d+ more)?", r"\1", text)
    if is_error and not text.startswith("No replacement"):
        return "an error"
    return text


def align_insert(command, text):
    """The reference's command for the same insert, and whether its file then has a newline that
    ours lacks.
    """
    aligned = dict(command)
    lacks_newline = bool(text) and not text.endswith("\n")
    if not lacks_newline and command["insert_line"] == text.count("\n") + 1:
        aligned["insert_line"] -= 1
    return aligned, lacks_newline


def is_comparable(command, files):
    """The SDK drops the blank lines that end an insert, and sometimes those that end the file."""
    text = files.get(command.get("path", "").removeprefix("/memories/"), "")
    if command["command"] == "insert":
        return (
            not text.endswith("\n\n")
            and text != "\n"
            and bool(re.search(r"[^\n]\n?\Z", command["insert_text"]))
        )
    return True


@pytest.mark.parametrize("seed", range(8))
def test_results_and_stored_bytes_agree(seed, memory, tmp_path):
    rng, files, compared = random.Random(seed), {}, Counter()
    reference = BetaLocalFilesystemMemoryTool(base_path=str(tmp_path / "reference"))
    root = reference.memory_root
    for step in range(400):
        command = random_command(rng, files)
        if not is_comparable(command, files):
            continue
        name, path = command["command"], command.get("path", "").removeprefix("/memories/")
        aligned, extra_newline = (
            align_insert(command, files.get(path, "")) if name == "insert" else (command, False)
        )

        # A new tool has seen nothing, so its `create` never overwrites.
        ours, theirs = outcome(MemoryTool(memory), command), outcome(reference, aligned)
        if extra_newline and not theirs[1]:
            (root / path).write_bytes((root / path).read_bytes().removesuffix(b"\n"))
        if theirs == (f"Here's the content of /memories/{path} with line numbers:\n", False):
            theirs = ("An empty range", True)

        context = f"step {step}: {command}"
        assert (ours[1], comparable(*ours)) == (theirs[1], comparable(*theirs)), context
        files = {record.path: record.text for record in memory.list()}
        assert files == files_on_disk(root), context
        compared[name, ours[1]] += 1

    assert set(compared) == {(name, is_error) for name in COMMANDS for is_error in (False, True)}


def test_a_verbatim_import_puts_every_file_of_the_sdks_tool_back_at_its_path(memory, tmp_path):
    reference = BetaLocalFilesystemMemoryTool(base_path=str(tmp_path / "reference"))
    files = {
        "MEMORY.md": "# Index\n\nA fact of its own.\n- [Plan](plan.xml) — the plan\n",
        "plan.xml": "<plan>\n  ship\n</plan>",
        "sub/memory.md": "Not an index.\n",
        ".state/cursor": "17",
        ".hidden": "Kept.\n",
        "empty.md": "",
        "offer.md": "---\nexpires: 2001-01-01\n---\nStill a file.\n",
        "a.md": "The same text.\n",
        "b.md": "The same text.\n",
    }
    for path, text in files.items():
        reference.call({"command": "create", "path": f"/memories/{path}", "file_text": text})
    (reference.memory_root / ".git").mkdir()

    report = memory.import_dir(reference.memory_root, verbatim=True)
    assert [skipped.path for skipped in report.skipped] == [".git"]
    assert {record.path: record.text for record in memory.list()} == files
    for path in files:
        view = {"command": "view", "path": f"/memories/{path}"}
        assert outcome(MemoryTool(memory), view) == outcome(reference, view), path
    assert sorted(memory.import_dir(reference.memory_root, verbatim=True).unchanged) == sorted(
        files
    )
