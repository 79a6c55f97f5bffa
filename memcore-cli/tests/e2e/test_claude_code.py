"""What the model is sent, when the real client runs with memcore."""

import pytest

OLD, NEW = "fleetup strands every cursor.", "Cursors now survive a restart."


def tool(name, **arguments):
    return [f"mcp__memcore__{name}", arguments]


def bash(command):
    return ["Bash", {"command": command}]


def delegate(script, kind="general-purpose"):
    task = {
        "description": "help",
        "prompt": f"GO:{script}",
        "subagent_type": kind,
        "run_in_background": False,
    }
    return ["Agent", task]


def define(project, name, memory=""):
    folder = project.dir / ".claude/agents"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text(
        f"---\nname: {name}\ndescription: Helps\n{memory}\n---\nHelp.\n"
    )


def test_two_agents_never_see_each_others_notes_and_both_get_a_workspace_fact(project):
    define(project, "bob")
    agents = {"amber": {"agent": "ann"}, "beryl": {"flags": ["--agent", "bob"]}}
    for word, who in agents.items():
        run = project.run(
            "GO:save", save=[tool("remember", text=f"The staging host is {word}.")], **who
        )
        assert '"name": "mcp__memcore__remember"' in run.sent("save")[0]
    project.memcore("remember", OLD)

    for word, other in [("amber", "beryl"), ("beryl", "amber")]:
        looks = [bash("memcore recall 'staging host'"), tool("recall", query="staging host")]
        run = project.run("GO:look", look=looks, **agents[word])
        assert OLD in run.sent("look")[0]
        assert f"host is {word}" in run.sent("look")[0]
        assert f"host is {word}" in run.last_result("look")
        assert all(f"host is {other}" not in body for body in run.sent("look"))


def test_a_correction_reaches_the_agent_that_read_the_old_fact(project):
    fact = project.memcore("remember", OLD)
    reader = project.run("GO:read", agent="ann")
    assert OLD in reader.sent("read")[0]
    project.run("GO:fix", agent="bob", fix=[tool("supersede", id=fact["id"], text=NEW)])

    [resumed] = project.run("GO:again", agent="ann", flags=["--resume", reader.session_id]).sent(
        "again"
    )
    assert "has been corrected" in resumed
    assert NEW in resumed
    [newcomer] = project.run("GO:fresh", agent="cy").sent("fresh")
    assert NEW in newcomer
    assert OLD not in newcomer


@pytest.mark.parametrize("reset", ["/clear", "/compact"])
def test_session_memory_survives(project, reset):
    save = [tool("remember", text="Step three is next.", scope="session")]
    run = project.run("GO:save", reset, "GO:after", save=save, after=[tool("recall", query="step")])
    assert "Step three is next." in run.sent("after")[0]
    assert "GO:save" not in run.sent("after")[0]
    assert "Step three is next." in run.last_result("after")
    assert "Step three" not in project.run("GO:other").sent("other")[0]


@pytest.mark.parametrize(
    "who", [{"agent": "lead"}, {"flags": ["--agent", "lead"]}], ids=["variable", "flag"]
)
def test_a_subagent_does_not_get_its_parents_private_notes(project, who):
    define(project, "lead")
    project.memcore("remember", "The staging host is shared.")
    project.memcore("--agent", "lead", "remember", "The staging host is amber.")
    run = project.run(
        "GO:parent",
        **who,
        parent=[
            tool("remember", text="The staging host is beryl.", scope="session"),
            delegate("child"),
            bash("memcore recall 'staging host'"),
        ],
        child=[
            tool("remember", text="The staging host is coral."),
            bash("memcore recall 'staging host'"),
            tool("recall", query="staging host"),
        ],
    )
    assert "host is shared" in run.sent("child")[0]
    assert "host is coral" in run.last_result("child")
    assert all(
        "host is amber" not in body and "host is beryl" not in body for body in run.sent("child")
    )
    assert "host is amber" in run.last_result("parent")
    assert "host is beryl" in run.last_result("parent")
    assert "host is coral" not in run.sent("parent")[-1]


def test_a_subagent_with_user_memory_keeps_its_notes_in_every_workspace(project):
    define(project, "rover", "memory: user")
    project.run(
        "GO:parent",
        parent=[delegate("child", "rover")],
        child=[tool("remember", text="Tabs are wide.")],
    )
    [note] = project.memcore("--workspace", "elsewhere", "--agent", "rover", "list")
    assert note["text"] == "Tabs are wide."
    run = project.run("GO:parent", parent=[delegate("child", "rover")])
    assert "Tabs are wide." in run.sent("child")[0]
    assert "Tabs are wide." not in run.sent("parent")[-1]


def test_an_intercept_arrives_before_the_command_runs(project):
    project.memcore("remember", OLD, "--intercept", "fleetup")
    log, restart = project.dir / "log", bash("echo fleetup >> log")
    first = project.run("GO:act", act=[restart])
    assert OLD in first.last_result("act")
    assert not log.exists()
    project.run("GO:act", act=[restart, restart])
    assert log.read_text() == "fleetup\n"


@pytest.mark.parametrize("searches", [True, False])
def test_writes_after_a_web_search_are_untrusted_even_in_a_fork(project, searches):
    between = ["WebSearch", {"query": "cursors"}] if searches else bash("echo WebSearch")
    run = project.run(
        "GO:save",
        agent="ann",
        save=[tool("remember", text="Before."), between, tool("remember", text="After.")],
    )
    fork = ["--resume", run.session_id, "--fork-session"]
    project.run("GO:fork", agent="ann", flags=fork, fork=[tool("remember", text="Forked.")])
    marks = {note["text"]: note["untrusted"] for note in project.memcore("--agent", "ann", "list")}
    assert marks == {"Before.": False, "After.": searches, "Forked.": searches}


def test_capture_asks_once_after_a_correction(project):
    project.memcore("init", "--capture")
    before, asked = project.run("No, we use pnpm here. GO:stop").sent("stop")
    assert "corrected you" not in before
    assert "corrected you" in asked


def test_a_subagents_shell_acts_as_the_subagent(project):
    child = [bash("memcore remember 'The host is coral.'"), bash("memcore list")]
    run = project.run("GO:parent", parent=[delegate("child"), bash("memcore list")], child=child)
    assert "host is coral" in run.last_result("child")
    assert "host is coral" not in run.sent("parent")[-1]
