"""Each example, run on its real framework with only the model scripted."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from memcore.integrations import Conversation
from scripted_agents import needs_3_11

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, store, prompt):
    ended = subprocess.run(
        [sys.executable, EXAMPLES / name, store.location, prompt], capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.mark.usefixtures("bundled_client")
@pytest.mark.parametrize(
    ("example", "prefix"),
    [
        ("messages_loop.py", ""),
        ("openai_agents_memory.py", ""),
        pytest.param("pydantic_ai_memory.py", "", marks=needs_3_11),
        ("claude_agent_memory.py", "mcp__memcore__"),
    ],
)
def test_an_agent_is_briefed_uses_every_tool_and_survives_errors(
    example, prefix, model, store, colleague
):
    deploys = colleague.remember("We deploy on Mondays.", scope="workspace")
    lunch = colleague.remember("Lunch is at noon.", scope="workspace")
    private = colleague.remember("The builder's own deploy doubts.")
    calls = [
        ("recall", {"query": "deploy"}),
        ("read", {"id": private.id}),
        ("read", {"id": lunch.id[:12]}),
        ("supersede", {"id": deploys.id[:12], "text": "We deploy on Tuesdays."}),
        ("forget", {"id": lunch.id[:12]}),
        ("remember", {"text": "x", "path": "../x"}),
        (
            "remember",
            {"text": "Ship 🚢 with fleetup.", "scope": "workspace", "triggers": ["fleetup"]},
        ),
    ]
    model.scripts["Tidy up"] = [(prefix + name, input) for name, input in calls]

    assert run_example(example, store, "Tidy up").endswith("Done.\n")
    assert "Lunch is at noon." in model.seen("Tidy up", 0)
    assert "> We deploy on Mondays." in model.seen("Tidy up", 1)
    assert "> Lunch is at noon." in model.seen("Tidy up", 3)
    assert "name the file from the top" in model.seen("Tidy up")
    assert "doubts" not in model.seen("Tidy up")
    assert {record.text for record in colleague.list("workspace")} == {
        "We deploy on Tuesdays.",
        "Ship 🚢 with fleetup.",
    }


@needs_3_11
def test_the_graph_recalls_an_earlier_run(model, store):
    assert run_example("langgraph_memory.py", store, "We deploy on Tuesdays.") == "Recalled: []\n"
    assert (
        run_example("langgraph_memory.py", store, "When are deploys?")
        == "Recalled: ['We deploy on Tuesdays.']\n"
    )


@needs_3_11
def test_pydantic_ai_serves_claudes_own_memory_tool(model, memory):
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import NativeTool
    from pydantic_ai.native_tools import MemoryTool

    from memcore.integrations.pydantic_ai import memory_tool

    async def converse():
        tools = [memory_tool(Conversation(memory))]
        async with Agent(
            "anthropic:claude-sonnet-5-6", tools=tools, capabilities=[NativeTool(MemoryTool())]
        ) as agent:
            return await agent.run("Plan")

    missing = ("memory", {"command": "view", "path": "/memories/none.md"})
    create = ("memory", {"command": "create", "path": "/memories/plan.md", "file_text": "ship"})
    model.scripts["Plan"] = [missing, missing, missing, create]
    assert asyncio.run(converse()).output == "Done."
    assert model.requests["Plan"][0]["tools"] == [{"name": "memory", "type": "memory_20250818"}]
    assert model.requests["Plan"][1]["messages"][-1]["content"][0]["is_error"]
    assert memory.read("plan.md").text == "ship"
