"""Every example in the README and docs/, apart from those of test_manual_postgres.py."""

import os
import shutil
import socket
import sys

import pytest

import memcore
from manual import PAGES, ROOT, Page
from manual_reader import NOT_RUN, Reader, begins_with, needs_postgres

IN_CI = os.environ.get("CI") == "true"
CAN_RUN = {
    "integrations.md": (sys.version_info >= (3, 11), "Python 3.11"),
    "langgraph.md": (sys.version_info >= (3, 11), "Python 3.11"),
    "c.md": (
        sys.platform == "linux" and (IN_CI or shutil.which("pkg-config")),
        "Linux and pkg-config",
    ),
}
SAVE = (
    "memory",
    {"command": "create", "path": "/memories/deploys.md", "file_text": "On Tuesdays."},
)


@pytest.fixture
def reader(model, bundled_client, tmp_path):
    yield Reader(tmp_path, bundled_client)
    # The C library's debug build is large, and pytest keeps its last few folders.
    shutil.rmtree(tmp_path / "home/.local/lib", ignore_errors=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.examples() and not needs_postgres(page)], ids=str
)
def test_the_examples_run_and_print_what_is_shown(page, reader, model):
    can_run, needed = CAN_RUN.get(str(page), (True, ""))
    if not can_run:
        pytest.skip(f"the page needs {needed}")
    model.scripts = {"Please run fleetup": [], "We deploy on Tuesdays": [SAVE], "port 9090": []}
    if str(page) == "server.md":
        # A server of the developer's own may have the usual port.
        with socket.create_server(("127.0.0.1", 0)) as free:
            reader.substitutes[":7411"] = f":{free.getsockname()[1]}"
    if str(page) == "upgrading.md":
        store = reader.folder / "first-release"
        store.mkdir(mode=0o700)
        shutil.copyfile(ROOT / "memcore/tests/frozen/1/store.redb", store / "store.redb")
        reader.environment["MEMCORE_STORE"] = str(store)
    reader.follow(page)

    # What these pages promise of a model is not in their output.
    if str(page) in ("README.md", "claude-code.md"):
        assert "drain them first" in model.seen("Please run fleetup")
    if str(page) == "fleet.md":
        assert "port 8080" in model.seen("port 9090")
    if str(page) == "memory-tool.md":
        with memcore.Store(reader.repository / "memory") as store:
            assert (
                store.memory(workspace="shop", agent="reviewer").read("deploys.md").text
                == "On Tuesdays."
            )


def test_each_command_that_is_not_run_is_still_in_the_manual():
    lines = [
        line for page in PAGES for example in page.examples() for line in example.code.splitlines()
    ]
    unused = [
        each
        for group in NOT_RUN
        for each in group
        if not any(begins_with(line, each) for line in lines)
    ]
    assert unused == []


SAVED = "$ memcore remember One --path a.md\nRemembered 0123456789ab workspace a.md\n"
BROKEN = {
    "a Python exception": (
        "python",
        "import memcore\nmemcore.Store('memory').remember('x')",
        "raised an exception",
    ),
    "other output": ("python", "print(1)\n```\nIt prints:\n```text\n2", "the page shows"),
    "a bad flag, not on the last line": (
        "sh",
        "memcore remember One --tigger one\ntrue",
        "exited with 2",
    ),
    "a bad command beside one that is not run": (
        "sh",
        "pip install .\nmemcore recollect",
        "exited with 2",
    ),
    "a command's other output": ("console", SAVED.replace("workspace", "user"), "the page shows"),
    "one id for two records": ("console", SAVED + SAVED.replace("a.md", "b.md"), "the page shows"),
    "an error that does not happen": (
        "console",
        "$ memcore remember One\nerror: ...",
        "exited with 0",
    ),
    "Rust that does not compile": ("rust", "use memcore::Shop;\nfn main() {}", "unresolved import"),
    "C that fails": ("c", "int main(void) { return 3; }", "exited with 3"),
    "bad JSON": ("json", "{'call': 1}", "double quotes"),
    "an unknown JSON call": ("json", '{"call": "recollect"}', "has no call"),
    "an MCP server with no caller": (
        "json",
        '{"mcpServers": {"m": {"command": "memcore", "args": ["mcp"]}}}',
        "isError",
    ),
    "an unknown language": ("ruby", "puts 1", "no way to run"),
    "no language": ("", "memcore list", "no way to run"),
}


@pytest.mark.parametrize(("language", "code", "complaint"), BROKEN.values(), ids=BROKEN)
def test_a_broken_example_fails(language, code, complaint, reader, tmp_path):
    (tmp_path / "broken.md").write_text(f"# Broken\n\n```{language}\n{code}\n```\n")
    with pytest.raises(AssertionError, match=rf"(?s)^broken\.md:3: .*{complaint}"):
        reader.follow(Page(tmp_path / "broken.md"))
