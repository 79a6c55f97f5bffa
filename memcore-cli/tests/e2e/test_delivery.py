"""Notes reach whoever needs them, in the real client."""

from test_claude_code import bash, delegate, tool

ADVICE = {"fleetup": "Drain the brokers first.", "dbreset": "Take a snapshot first."}


def advise(project):
    for name, text in ADVICE.items():
        project.memcore("remember", text, "--summary", "A rule", "--trigger", name)


def assign(script, words, kind="general-purpose", **options):
    name, task = delegate(script, kind)
    return [name, {**task, "prompt": f"{words} GO:{script}", **options}]


def test_a_subagents_first_request_holds_the_note_on_its_task(project):
    advise(project)
    project.memcore("--agent", "lead", "remember", "The host is amber.", "--trigger", "fleetup")
    parent = [assign("child", "Run fleetup."), assign("next", "Run dbreset.")]
    run = project.run("GO:parent", agent="lead", parent=parent)
    for script, own in [("child", "fleetup"), ("next", "dbreset")]:
        first = run.sent(script)[0]
        assert [name for name, text in ADVICE.items() if text in first] == [own]
        assert "host is amber" not in first
    assert not any(text in body for text in ADVICE.values() for body in run.sent("parent"))


def test_subagents_that_start_at_once_each_get_their_note(project):
    advise(project)
    together = [
        assign("one", "Run fleetup."),
        assign("two", "Run dbreset."),
        assign("three", "Look around.", "Explore"),
    ]
    run = project.run("GO:parent", parent=[together])
    assert ADVICE["fleetup"] in run.sent("one")[0]
    assert ADVICE["dbreset"] in run.sent("two")[0]
    assert not any(text in run.sent("three")[0] for text in ADVICE.values())


def test_a_subagent_in_the_background_gets_its_note(project):
    advise(project)
    parent = [assign("child", "Run fleetup.", run_in_background=True), bash("sleep 1")]
    assert ADVICE["fleetup"] in project.run("GO:parent", parent=parent).sent("child")[0]


def test_a_running_agent_hears_of_a_newly_pinned_note_at_its_next_step(project):
    pin = tool("remember", text="Deploys are frozen.", scope="workspace", pinned=True)
    run = project.run("GO:parent", parent=[delegate("child"), bash("true")], child=[pin])
    before, after, later = run.sent("parent")
    assert "Deploys are frozen." not in before
    assert after.count("Deploys are frozen.") == later.count("Deploys are frozen.") == 1


def test_a_trigger_in_the_output_of_a_command_that_succeeds_brings_its_note(project):
    advise(project)
    (project.dir / "log").write_text("next step: fleetup\n")
    before, after = project.run("GO:act", act=[bash("cat log")]).sent("act")
    assert ADVICE["fleetup"] not in before
    assert ADVICE["fleetup"] in after
