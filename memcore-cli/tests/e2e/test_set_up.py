"""What `memcore init` sets up, as the real client reads it."""

import json
from pathlib import Path
from typing import Any

import pytest
from test_claude_code import bash, define, delegate, tool

NOTE = "The staging host is amber."


def edit_settings(project: Any, **values: Any) -> None:
    folder = Path(project.environment["HOME"]) / ".claude"
    folder.mkdir(exist_ok=True)
    (folder / "settings.json").write_text(json.dumps(values))


def commit(project: Any) -> None:
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    project.shell("git", *author, "commit", "--allow-empty", "--message", "first")


def test_doctor_reads_the_clients_version(project: Any) -> None:
    (project.dir.parent / "bin/claude").symlink_to(project.client)
    report = json.loads(project.shell("sh", "-c", "memcore --json doctor || true"))
    [finding] = [it for it in report["findings"] if it["check"] == "client"]
    assert finding["status"] == "ok"


@pytest.mark.parametrize("clone", ["--bare", "--separate-git-dir=../apart"])
def test_a_worktree_with_no_main_checkout_has_the_hooks_and_the_server(
    project: Any, clone: str
) -> None:
    commit(project)
    project.shell("git", "clone", clone, ".", "../clone")
    for name in ["one", "two"]:
        project.shell("git", "-C", "../clone", "worktree", "add", f"../{name}")
    project.dir = project.dir.parent / "one"
    project.memcore("init")
    project.memcore("remember", NOTE, "--scope", "workspace")
    project.dir = project.dir.parent / "two"
    run = project.run("GO:look", look=[tool("recall", query="staging host")])
    assert NOTE in run.sent("look")[0]
    assert NOTE in run.last_result("look")


def test_a_session_keeps_the_projects_memory_in_a_nested_clone(project: Any) -> None:
    project.shell("git", "init", "vendor/lib")
    project.memcore("remember", NOTE, "--intercept", "fleetup")
    save = tool("remember", text="Found inside.", scope="workspace")
    run = project.run("GO:act", act=[bash("cd vendor/lib"), save, bash("echo fleetup")])
    assert NOTE in run.last_result("act")
    assert "Found inside." in [note["text"] for note in project.memcore("list")]


@pytest.mark.parametrize("is_shared", [False, True])
def test_an_sdk_app_gets_the_developers_notes_only_if_they_are_shared(
    project: Any, is_shared: bool
) -> None:
    project.memcore("remember", NOTE)
    # These are what the SDK starts the client with.
    project.environment |= {"CLAUDE_CODE_ENTRYPOINT": "sdk-py", "CLAUDE_AGENT_SDK_VERSION": "0.2.0"}
    if is_shared:
        project.environment["MEMCORE_ALLOW_SDK"] = "1"
    run = project.run("GO:look", look=[tool("recall", query="staging host"), bash("memcore list")])
    assert any("host is amber" in body for body in run.sent("look")) == is_shared


@pytest.mark.parametrize("tools", ["Read", "Read, mcp__memcore"])
def test_a_subagent_can_save_once_it_has_the_tools_that_init_names(
    project: Any, tools: str
) -> None:
    define(project, "critic", f"memory: project\ntools: {tools}")
    warnings = [it for it in project.memcore("init")["findings"] if it["check"] == "subagents"]
    child = [tool("remember", text=NOTE)]
    project.run("GO:parent", parent=[delegate("child", "critic")], child=child)
    saved = project.memcore("--agent", "critic", "list")
    assert (len(warnings), len(saved)) == ((1, 0) if tools == "Read" else (0, 1))


def test_a_client_that_ignores_args_still_sends_the_prompt(project: Any) -> None:
    file = project.dir / ".claude/settings.local.json"
    settings = json.loads(file.read_text())
    for groups in settings["hooks"].values():
        del groups[0]["hooks"][0]["args"]
    file.write_text(json.dumps(settings))
    assert "went through" in project.run("GO:act", act=[bash("echo went through")]).last_result(
        "act"
    )


@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_hidden_store_is_denied_to_the_file_tools(project: Any, is_hidden: bool) -> None:
    store = Path(project.memcore("init", *["--hide-store"] * is_hidden)["store"])
    (store / "plain.txt").write_text(NOTE)
    edit_settings(project, permissions={"allow": ["Read"]})
    run = project.run("GO:read", read=[["Read", {"file_path": str(store / "plain.txt")}]])
    assert (NOTE in run.last_result("read")) != is_hidden


@pytest.mark.usefixtures("sandbox")
@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_hidden_store_is_empty_in_the_sandbox_and_the_tools_still_work(
    project: Any, is_hidden: bool
) -> None:
    project.memcore("init", *["--hide-store"] * is_hidden)
    project.memcore("--agent", "other", "remember", NOTE)
    edit_settings(project, sandbox={"enabled": True})
    search = bash("sh -c 'grep -raoh \"host is [a-z]*\" $HOME/.local'")
    assert (
        "host is amber" in project.run("GO:grep", grep=[search]).last_result("grep")
    ) != is_hidden

    saves = [tool("remember", text="Kept."), bash("memcore remember Lost.")]
    assert "Remembered" not in project.run("GO:save", agent="ann", save=saves).last_result("save")
    assert [note["text"] for note in project.memcore("--agent", "ann", "list")] == ["Kept."]
