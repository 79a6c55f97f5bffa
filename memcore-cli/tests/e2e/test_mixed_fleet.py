"""Several clients on one memory, and what a hook that is installed per user must leave alone."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from other_clients import ALL, Codex, Copilot, Gemini, OpenCode
from test_claude_code import tool
from test_relapses import NEW, OLD

CORRECTION = "shown earlier, has been corrected"


def test_a_fact_from_claude_code_is_corrected_under_codex_and_the_other_three_are_told(project):
    codex, *readers = (kind(project).set_up() for kind in [Codex, Gemini, OpenCode, Copilot])
    project.run("GO:save", save=[tool("remember", text=OLD, scope="workspace")])
    [fact] = project.memcore("list")

    def work(it):
        wait = f"touch {it.id}.waits; until [ -e corrected ]; do sleep 0.1; done"
        return it.run("GO:work", work=[it.shell(wait)]).sent("work")

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(work, it) for it in readers]
        try:
            while len(list(project.dir.glob("*.waits"))) < len(readers):
                assert not [it.result() for it in running if it.done()]
                time.sleep(0.1)
            fix = codex.tool("supersede", id=fact["id"], text=NEW)
            codex.run("GO:fix", agent="fixer", fix=[fix])
        finally:
            (project.dir / "corrected").touch()
    [current] = project.memcore("list")
    assert (current["text"], current["author"]["agent"]) == (NEW, "fixer")
    for before, after in (it.result() for it in running):
        assert OLD in before
        assert NEW not in before
        assert after.count(CORRECTION) == after.count(NEW) == 1


@pytest.mark.parametrize("kind", ALL)
def test_a_missing_memcore_blocks_no_tool(project, kind):
    it = kind(project).set_up()
    if kind is Copilot:
        # It then runs the hooks in Claude Code's settings too.
        trusted = {"trustedFolders": [str(project.dir)]}
        (it.home / ".copilot/config.json").write_text(json.dumps(trusted))
    (project.dir.parent / "bin/memcore").unlink()
    it.run("GO:act", act=[it.shell("touch ran")])
    assert (project.dir / "ran").exists()


@pytest.mark.parametrize("kind", ALL)
def test_a_repository_that_was_not_set_up_gets_no_note_and_no_tool(fresh, kind):
    it = kind(fresh).set_up()
    fresh.memcore("remember", "fleetup kills brokers.", "--scope=user", "--intercept=fleetup")
    fresh.shell("git", "init", "../other")
    fresh.dir = fresh.dir.parent / "other"
    for body in it.run("GO:act", act=[it.shell("touch fleetup")]).sent("act"):
        assert "kills brokers" not in body
        assert "supersede" not in body
    assert (fresh.dir / "fleetup").exists()
    assert not list((fresh.dir / ".git").glob("memcore*"))
    assert not list(it.home.glob(".local/share/memcore/claude/*"))


def test_until_its_hooks_are_trusted_codex_gets_nothing_and_doctor_says_why(fresh):
    codex = Codex(fresh)
    fresh.memcore("init", "--client", "codex")
    fresh.memcore("remember", "The staging host is amber.", "--agent", "ann")
    run = codex.run("GO:look", agent="ann", look=[codex.tool("recall", query="staging host")])
    assert "hook did not say who is calling" in run.sent("look")[-1]
    assert "amber" not in run.sent("look")[-1]
    assert "you have not trusted" in codex.doctor()
