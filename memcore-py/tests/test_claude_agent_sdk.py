"""The SDK's own bundled client, with only the model scripted."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest
from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions, ClaudeSDKClient

import memcore
from memcore.integrations.claude_agent_sdk import with_memory

RECALL = ("mcp__memcore__recall", {"query": "brokers"})
DELEGATE = (
    "Agent",
    {
        "subagent_type": "scout",
        "description": "Look",
        "prompt": "Child task",
        "run_in_background": False,
    },
)


@pytest.fixture
def options(model, bundled_client):
    scout = AgentDefinition(description="Looks around.", prompt="Look around.")
    return ClaudeAgentOptions(
        cli_path=bundled_client,
        permission_mode="default",
        allowed_tools=["Bash", "Agent"],
        agents={"scout": scout},
    )


def converse(options, *prompts):
    async def run():
        async with ClaudeSDKClient(options) as client:
            for prompt in prompts:
                await client.query(prompt() if callable(prompt) else prompt)
                async for _ in client.receive_response():
                    pass

    asyncio.run(run())


def test_a_trigger_pauses_a_command_once_and_a_correction_follows(
    model, options, memory, colleague
):
    trigger = memcore.Trigger("touch", intercept=True)
    note = colleague.remember("Warn ops before any touch.", scope="workspace", triggers=[trigger])

    def correct():
        colleague.supersede(note, "Ops needs no warning.")
        return "Anything else?"

    model.scripts["Start"] = [
        ("Bash", {"command": "touch first"}),
        ("Bash", {"command": "touch second"}),
    ]
    converse(with_memory(options, memory), "Start", correct)
    assert "paused this call" in model.seen("Start", 1)
    assert (Path("first").exists(), Path("second").exists()) == (False, True)
    assert "Ops needs no warning." in model.seen("Start", 3)


def test_the_briefing_fits_the_clients_cap_and_returns_after_compaction(model, options, memory):
    with memory.transaction() as tx:
        for n in range(200):
            tx.remember(f"Fact {n} is about {'brokers and queues, ' * 8}")
    memory.remember("The pinned rule.", pinned=True)
    model.scripts = {"Start": [], "continued from a previous": []}
    converse(with_memory(options, memory), "Start on brokers and queues", "/compact", "Go on")
    assert "The pinned rule." in model.seen("Start", 0)
    assert "persisted-output" not in model.seen("Start", 0)
    assert "The pinned rule." in model.seen("continued from a previous")


@pytest.mark.parametrize("given", ["its own", "none", "the parent's", "no hooks"])
def test_a_subagent_never_gets_its_parents_notes(given, model, options, store, memory):
    memory.remember("The parent distrusts the brokers.")
    memory.remember("Brokers listen on 9092.", scope="workspace")
    scout = store.memory(workspace="shop", agent="scout")
    subagent = {"its own": {"scout": scout}.get, "the parent's": lambda kind: memory}.get(given)
    options = with_memory(options, memory, subagent=subagent)
    model.scripts = {
        "Parent task": [DELEGATE, RECALL],
        "Child task": [RECALL, ("mcp__memcore__remember", {"text": "The scout was here."})],
    }
    converse(replace(options, hooks=None) if given == "no hooks" else options, "Parent task")

    child, has_memory = model.seen("Child task"), given == "its own"
    assert "distrusts" not in child
    assert ("9092" in model.seen("Child task", 0)) == has_memory
    assert ("> Brokers listen on 9092." in child) == has_memory
    assert ("memory is not available" in child) != has_memory
    assert [record.text for record in scout.list("agent")] == ["The scout was here."] * has_memory
    assert len(memory.list("agent")) == 1
    assert ("> The parent distrusts" in model.seen("Parent task")) == (given != "no hooks")
    assert "memcore_ticket" not in child + model.seen("Parent task")


def test_a_task_brings_its_note_to_the_subagent_and_an_output_to_the_parent(
    model, options, store, memory
):
    memory.remember("Drain first.", summary="A rule", scope="workspace", triggers=["fleetup"])
    scout = store.memory(workspace="shop", agent="scout")
    Path("log").write_text("next: fleetup")
    delegate = ("Agent", {**DELEGATE[1], "prompt": "Child task: run fleetup"})
    model.scripts = {"Parent task": [delegate, ("Bash", {"command": "cat log"})], "Child task": []}
    converse(with_memory(options, memory, subagent=lambda kind: scout), "Parent task")
    assert "Drain first." in model.seen("Child task", 0)
    assert "Drain first." not in model.seen("Parent task", 1)
    assert "Drain first." in model.seen("Parent task", 2)


@pytest.mark.parametrize(("eagerness", "comes"), [("normal", True), ("triggers", False)])
def test_eagerness(eagerness, comes, memory):
    memory.remember("The payroll export deadlocks on the ledger. Stop workers.", summary="A rule")
    [matcher] = with_memory(ClaudeAgentOptions(), memory, eagerness=eagerness).hooks["Stop"]
    prompt = "why does the payroll export deadlock on the ledger?"
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
    assert ("deadlocks" in str(asyncio.run(matcher.hooks[0](event, None, None)))) == comes


def test_the_agent_goes_on_without_its_store(model, options, store, memory, caplog):
    options = with_memory(options, memory)
    store.close()
    model.scripts["Start"] = [("Bash", {"command": "touch made"})]
    converse(options, "Start")
    assert Path("made").exists()
    assert "the store is closed" in caplog.text


def test_writes_are_untrusted_once_a_subagent_has_asked_for_the_web(model, options, memory):
    before, after = (("mcp__memcore__remember", {"text": text}) for text in ("Before.", "After."))
    model.scripts = {
        "Parent task": [before, DELEGATE, after],
        "Child task": [("WebSearch", {"query": "brokers"})],
    }
    converse(with_memory(options, memory), "Parent task")
    assert {record.text: record.untrusted for record in memory.list()} == {
        "Before.": False,
        "After.": True,
    }


def call(tool, **input):
    return {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input}


FAILURE = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "error": "fleetup died"}


@pytest.mark.parametrize(
    ("event", "answer"),
    [
        ({"prompt": "run fleetup"}, "additionalContext"),
        ({"prompt": " <task-notification>fleetup has finished"}, None),
        (FAILURE, "additionalContext"),
        ({**FAILURE, "is_interrupt": True}, None),
        (call("Bash", command="fleetup"), "permissionDecisionReason"),
        (call("Bash", command="ls", description="before fleetup"), None),
        (call("mcp__ops__run", command="start", target="fleetup"), "permissionDecisionReason"),
        (call("mcp__ops__fleetup"), "permissionDecisionReason"),
        (call("Grep", pattern="fleetup"), "additionalContext"),
        (call("Write", file_path="a.txt", content="fleetup"), None),
    ],
)
def test_an_event_is_read_as_the_commands_hook_reads_it(event, answer, memory, tmp_path):
    [matcher] = with_memory(ClaudeAgentOptions(), memory).hooks["PreToolUse"]

    def send(event):
        whole = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": "s",
            "cwd": str(tmp_path),
            **event,
        }
        return asyncio.run(matcher.hooks[0](whole, None, None)).get("hookSpecificOutput", {})

    send({"prompt": "The briefing is over."})
    memory.remember(
        "It strands every cursor.", triggers=[memcore.Trigger("fleetup", intercept=True)]
    )
    assert [field for field, text in send(event).items() if "strands" in text] == (
        [answer] if answer else []
    )


def test_an_answer_that_relapses_gets_one_more_turn(model, options, memory):
    old, new = "The gateway listens on port 7443.", "The gateway listens on port 8443."
    memory.supersede(memory.remember(old), new)
    model.scripts["Which port"] = [old, old, old]
    converse(with_memory(options, memory), "Which port")
    assert len(model.requests["Which port"]) == 2
    assert "repeats a claim" in model.seen("Which port")
