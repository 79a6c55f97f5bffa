"""The SDK's own bundled client, with only the model scripted."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

import pytest
from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions, ClaudeSDKClient

import memcore
from memcore.integrations import claude_agent_sdk as integration
from memcore.integrations.claude_agent_sdk import with_memory

RECALL = ("mcp__memcore__recall", {"query": "brokers"})
DELEGATE = (
    "Agent",
    {"subagent_type": "scout", "description": "Look", "prompt": "Child task", "run_in_background": False},
)


@pytest.fixture
def options(model, bundled_client):
    scout = AgentDefinition(description="Looks around.", prompt="Look around.")
    return ClaudeAgentOptions(
        cli_path=bundled_client, permission_mode="default", allowed_tools=["Bash", "Agent"], agents={"scout": scout}
    )


def converse(options, *prompts):
    async def run():
        async with ClaudeSDKClient(options) as client:
            for prompt in prompts:
                await client.query(prompt() if callable(prompt) else prompt)
                async for _ in client.receive_response():
                    pass

    asyncio.run(run())


def test_a_trigger_pauses_a_command_once_and_a_correction_follows(model, options, memory, colleague):
    trigger = memcore.Trigger("touch", intercept=True)
    note = colleague.remember("Warn ops before any touch.", scope="workspace", triggers=[trigger])

    def correct():
        colleague.supersede(note, "Ops needs no warning.")
        return "Anything else?"

    model.scripts["Start"] = [("Bash", {"command": "touch first"}), ("Bash", {"command": "touch second"})]
    converse(with_memory(options, memory), "Start", correct)
    assert "was paused" in model.seen("Start", 1)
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


def test_the_agent_goes_on_without_its_store(model, options, store, memory, caplog):
    options = with_memory(options, memory)
    store.close()
    model.scripts["Start"] = [("Bash", {"command": "touch made"})]
    converse(options, "Start")
    assert Path("made").exists()
    assert "the store is closed" in caplog.text


def test_writes_are_untrusted_once_a_subagent_has_asked_for_the_web(model, options, memory):
    before, after = (("mcp__memcore__remember", {"text": text}) for text in ("Before.", "After."))
    model.scripts = {"Parent task": [before, DELEGATE, after], "Child task": [("WebSearch", {"query": "brokers"})]}
    converse(with_memory(options, memory), "Parent task")
    assert {record.text: record.untrusted for record in memory.list()} == {"Before.": False, "After.": True}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("_HARMLESS", "HARMLESS"), ("_WORDLESS", "WORDLESS"), ("_FILE_FIELDS", "FILE_FIELDS"), ("_WEB", "TOOLS")],
)
def test_the_clients_tools_are_classed_as_the_commands_hook_classes_them(ours, theirs):
    hook = Path(__file__).parents[2] / "memcore-cli/src/claude/hook"
    [listed] = re.findall(rf"const {theirs}:[^=]*=([^;]*);", "".join(file.read_text() for file in hook.glob("*.rs")))
    assert set(getattr(integration, ours)) == set(re.findall(r'"(\w+)"', listed))
