"""A corrected fact stays corrected, in sessions of the real client that begin afterwards."""

import pytest
from test_claude_code import bash, delegate, tool

OLD = "A restart strands every cursor."
NEW = "Brokers survive a restart, and cursors stay valid."
SAID = "Careful: a restart strands every cursor, so drain first."
PAUSED = r"repeats a claim that \"me\" corrected"


@pytest.fixture(autouse=True)
def corrected(project):
    old = project.memcore("remember", OLD, "--scope", "workspace")
    return project.memcore("supersede", old["id"], NEW)


def assert_paused(run, script):
    result = run.last_result(script)
    assert PAUSED in result
    assert NEW in result
    assert "strands" not in result


def test_an_answer_is_met_with_the_correction_and_then_goes_through(project):
    first, second = project.run("GO:act", act=[SAID, SAID]).sent("act")
    assert PAUSED not in first
    assert PAUSED in second
    assert second.count(NEW) == first.count(NEW) + 1


def test_a_subagents_answer_is_met_with_the_correction(project):
    run = project.run("GO:parent", parent=[delegate("child")], child=[SAID])
    assert [PAUSED in body for body in run.sent("child")] == [False, True]


def test_a_message_is_paused(project):
    message = {"to": "reviewer", "summary": "A warning", "message": SAID}
    assert_paused(project.run("GO:act", act=[["SendMessage", message]]), "act")


def test_a_delegated_task_is_paused(project):
    name, task = delegate("child")
    run = project.run("GO:act", act=[[name, {**task, "prompt": f"{SAID} GO:child"}]])
    assert_paused(run, "act")
    assert all(request["script"] != "child" for request in run.requests)


def test_a_command_is_paused_and_then_goes_through(project):
    run = project.run("GO:act", act=[bash(f"echo '{SAID}' >> said")] * 2)
    assert PAUSED in run.sent("act")[1]
    assert (project.dir / "said").read_text() == SAID + "\n"


def test_a_files_content_is_paused(project):
    file = project.dir / "NOTES.md"
    write = ["Write", {"file_path": str(file), "content": f"# Operations\n\n{SAID}\n"}]
    assert_paused(project.run("GO:act", act=[write]), "act")
    assert not file.exists()


def test_a_file_that_is_read_brings_the_correction(project):
    file = project.dir / "NOTES.md"
    file.write_text(SAID)
    before, after = project.run("GO:act", act=[["Read", {"file_path": str(file)}]]).sent("act")
    assert PAUSED not in before
    assert PAUSED in after


def test_the_old_text_is_saved_again_with_advice_and_ranks_second(project, corrected):
    run = project.run("GO:act", act=[tool("remember", text=OLD), tool("recall", query=OLD)])
    assert "Advice: This repeats a claim" in run.sent("act")[1]
    hits = run.last_result("act")
    assert hits.index(NEW) < hits.index(f"relapse: corrected by {corrected['id'][:12]}")
    assert hits.index(NEW) < hits.index(OLD)
