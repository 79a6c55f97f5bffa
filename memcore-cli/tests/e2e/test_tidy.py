"""The real client, given the brief of `memcore tidy`."""

import json
import re

from test_claude_code import bash, delegate, tool

from conftest import Project


def notes(project: Project) -> list[tuple[str, list[str]]]:
    return sorted((note["text"], note["situations"]) for note in project.memcore("list"))


def test_an_agent_settles_the_brief_and_one_revert_undoes_it(project: Project) -> None:
    def remember(*arguments: str) -> str:
        return str(project.memcore("remember", *arguments)["id"])

    wrong = remember("The staging gateway listens on port 8080.")
    right = remember("The staging gateway listens on port 9090.")
    nightly = remember("The billing export job runs every night at 2am.")
    remember("The billing export job runs every night at 4am.")
    due = remember("The trunk is called main.", "--recheck-after", "2020-01-01")
    (project.dir / "private.txt").write_text("Wombats are in this file.")
    plain = remember("Invoices are numbered by year, as @private.txt says.")
    remember("Quokkas are my own business.", "--agent", "scout")
    before, brief = notes(project), project.memcore("tidy")
    assert (brief["concerns"], brief["checks"], brief["notes"]) == (2, 1, 1)
    sections = re.findall(r"## overlap concern (\S+)\n(.*?)(?=##|</memory)", brief["text"], re.S)
    (harmless,) = (concern for concern, text in sections if nightly[:12] in text)

    calls = [
        tool("supersede", id=right, also=[wrong], text="The staging gateway is on port 9090."),
        tool("dismiss", concern=harmless),
        bash("git branch --show-current"),
        tool("confirm", id=due),
        tool("situate", id=plain, situations=["bill a customer"]),
    ]
    run = project.run(brief["text"] + "GO:tidy", agent=brief["agent"], tidy=calls)
    sent = run.sent("tidy")[-1]
    assert "Dismissed for all" in sent
    assert "Saved with its situations" in sent
    assert "Quokkas" not in sent
    assert "Wombats" not in sent
    after = project.memcore("tidy")
    assert (after["concerns"], after["checks"]) == (0, 0)
    assert len(project.memcore("log", "--by", "tidy")) >= 4
    (account,) = project.memcore("sessions", run.session_id)
    assert account["agent"] == "tidy"
    assert {"briefed", "wrote"} <= {shown["how"] for shown in account["shown"]}

    project.memcore("revert", "--by", brief["agent"], "--since", brief["since"])
    assert notes(project) == before
    again = project.memcore("tidy")
    assert (again["concerns"], again["checks"], again["notes"]) == (2, 1, 1)


def test_other_agents_lack_the_tools_and_a_subagent_cannot_write(project: Project) -> None:
    note = project.memcore("remember", "Invoices are numbered by year.")
    tools = json.loads(project.run("GO:idle", idle=[]).sent("idle")[-1])["tools"]
    names = {offered["name"] for offered in tools}
    assert "mcp__memcore__forget" in names
    assert "mcp__memcore__dismiss" not in names

    helper = [tool("forget", id=note["id"])]
    run = project.run("GO:lead", agent="tidy", lead=[delegate("helper")], helper=helper)
    assert "could not be reverted" in run.last_result("helper")
    assert len(notes(project)) == 1
