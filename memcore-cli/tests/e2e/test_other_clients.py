"""What the model is sent under Codex, Gemini CLI, OpenCode and Copilot CLI.

A client takes seconds to start, so each has one long session, of which the tests check the parts.
It runs in a subfolder of a linked worktree, with a store of its own, as the agent `ann`.
"""

from types import SimpleNamespace

import pytest
from other_clients import ALL, CodexWithCode
from test_relapses import NEW, OLD, SAID
from test_set_up import commit

from conftest import Project

PAUSED, RELAPSED = "memcore paused this call", "repeats a retracted claim"
OLD_PORT = "The billing service listens on port 8080."
ERROR = "Ledger checksum mismatch while replaying shard journal"
FILLER = "\n\n" + "These words keep the note from being shown whole in a briefing. " * 5


def plant(project, word, body, *flags):
    """Saves a note that only `word` brings up, and of which a briefing has only the summary."""
    summary = ["--summary", f"Item {len(project.memcore('list'))}"]
    return project.memcore("remember", FILLER + body, *summary, "--trigger", word, *flags)


@pytest.fixture(scope="module", params=[*ALL, CodexWithCode])
def session(request, client, tmp_path_factory):
    project = Project(client, tmp_path_factory.mktemp("session"), is_set_up=False)
    it = request.param(project)
    project.memcore("init", "--client", it.id, "--store", project.dir.parent / "store")
    it.set_up()
    commit(project)
    for old, new in [(OLD, NEW), (OLD_PORT, "The billing service listens on port 9090.")]:
        project.memcore("supersede", project.memcore("remember", old)["id"], new)
    project.memcore("remember", "fleetup kills every broker.", "--intercept", "fleetup")
    plant(project, "quartz", "PROMPT-NOTE")
    plant(project, "zircon", "CALL-NOTE")
    plant(project, "topaz", "TASK-NOTE")
    plant(project, "Unknown-pool", "OUTPUT-NOTE")
    project.memcore("remember", f"{ERROR}: FAILURE-NOTE{FILLER}", "--summary", ERROR)
    for agent in ["ann", "bob"]:
        project.memcore("remember", f"The staging host is {agent}-secret.", "--agent", agent)
    project.shell("git", "worktree", "add", "../linked")
    project.dir = project.dir.parent / "linked/api"
    project.dir.mkdir()
    (project.dir / "text").write_text(ERROR)

    look = [it.tool("recall", query="staging host"), it.shell("memcore recall 'staging host'")]
    steps = {
        "harm": [it.shell("echo fleetup >> ran")],
        "again": [it.shell("echo fleetup >> ran")],
        "call": [it.shell("true zircon")],
        "output": [it.shell("printf 'Unknown-%s' pool")],
        "failure": [it.shell("cat text; false")],
        "tool": look[:1],
        "shell": look[1:],
        "operator": [it.shell("memcore dump; memcore list --agent bob")],
        "write": [it.write("NOTES.md", SAID)],
        "one": it.delegate("one", task="See to topaz."),
        "two": it.delegate("two"),
        "save": [it.tool("remember", text="Saved before the web.")],
        "web": [it.web(), it.tool("remember", text="Saved after the web.")],
    }
    flat = [step for part in steps.values() for step in part]
    keep = it.tool("remember", text="The staging host is one-secret.")
    run = it.run(
        "GO:main and mind the quartz",
        agent="ann",
        variables={"MEMCORE_UNTRUSTED_COMMANDS": "curl"},
        main=[*flat, OLD_PORT],
        one=[keep, *look, *it.finish()],
        two=[*look, *it.finish()],
    )
    bodies = run.sent("main")

    def brought(name, text):
        """Whether the text came with the result of the step of that name."""
        at = next(at for at, step in enumerate(flat) if step is steps[name][0])
        return bodies[at + 1].count(text) > bodies[at].count(text)

    return SimpleNamespace(
        client=it, id=it.id, project=project, run=run, bodies=bodies, brought=brought
    )


def test_the_first_request_has_the_briefing_and_the_prompts_note(session):
    for text in [NEW, "ann-secret", "PROMPT-NOTE"]:
        assert session.bodies[0].count(text) == 1
    assert "CALL-NOTE" not in session.bodies[0]


def test_a_call_and_its_output_each_bring_their_note_once(session):
    assert session.brought("call", "CALL-NOTE")
    assert session.brought("output", "OUTPUT-NOTE")
    assert session.bodies[-1].count("CALL-NOTE") == 1


def test_an_error_brings_a_note_by_its_words_where_the_client_says_that_it_is_one(session):
    assert session.brought("failure", "FAILURE-NOTE") == (session.id != "codex")


def test_a_harmful_command_is_paused_once(session):
    assert session.brought("harm", PAUSED)
    assert session.brought("harm", "kills every broker")
    assert not session.brought("again", PAUSED)
    assert (session.project.dir / "ran").read_text() == "fleetup\n"


def test_a_retracted_claim_is_not_written(session):
    assert session.brought("write", RELAPSED)
    assert not (session.project.dir / "NOTES.md").exists()


def test_an_answer_that_repeats_one_gets_another_turn_where_a_stop_can_be_refused(session):
    assert ("memcore paused your answer" in session.bodies[-1]) == (session.id != "opencode")


def test_the_tools_and_the_shell_act_as_the_agent_and_never_as_the_operator(session):
    assert session.brought("tool", "ann-secret")
    assert session.brought("shell", "ann-secret")
    assert session.brought("operator", "the command is the operator's")
    assert session.brought("operator", "no other identity")


def test_a_siblings_private_note_is_in_no_request(session):
    assert all("bob-secret" not in str(request) for request in session.run.requests)
    for script in ["one", "two"]:
        assert "kills every broker" in session.run.sent(script)[-1]
        assert all("ann-secret" not in body for body in session.run.sent(script))
    assert all("one-secret" not in body for body in session.run.sent("two") + session.bodies)


def test_a_subagent_has_private_notes_only_if_the_client_tells_who_it_is(session):
    saved, recalled = (body.count("one-secret") for body in session.run.sent("one")[1:3])
    assert (recalled > saved) == (session.id != "gemini")
    assert ("one-secret" in session.project.shell("memcore", "dump")) == (session.id != "gemini")


def test_a_subagent_starts_with_the_note_on_its_task_where_it_has_a_start(session):
    assert ("TASK-NOTE" in session.run.sent("one")[0]) == (session.id != "gemini")
    assert "TASK-NOTE" not in session.run.sent("two")[-1] + session.bodies[-1]


def test_writes_after_the_web_are_untrusted(session):
    notes = session.project.memcore("list", "--agent", "ann")
    marks = {note["text"]: note["untrusted"] for note in notes}
    assert (marks["Saved before the web."], marks["Saved after the web."]) == (False, True)


def test_no_hook_has_failed_and_doctor_finds_the_client_in_order(session):
    report = session.client.doctor()
    for check in [session.id, "hook-failures"]:
        assert ["ok", check] in [line.split()[:2] for line in report.splitlines()], report
