"""The SDK's own tool runner, with only the model scripted."""

import asyncio
import subprocess
import sys
from pathlib import Path

import anthropic
import pytest
from anthropic.tools import ToolError

from memcore.integrations.anthropic import AsyncMemoryTool, MemoryTool

REQUEST = {
    "model": "scripted",
    "max_tokens": 64,
    "messages": [{"role": "user", "content": "Go on."}],
}
PLAN = "/memories/plan.md"


def run_sync(api, memory, **options):
    with anthropic.Anthropic(api_key="dummy", base_url=api.url, max_retries=0) as client:
        return client.beta.messages.tool_runner(
            tools=[MemoryTool(memory, **options)], **REQUEST
        ).until_done()


def run_async(api, memory, **options):
    async def converse():
        async with anthropic.AsyncAnthropic(
            api_key="dummy", base_url=api.url, max_retries=0
        ) as client:
            runner = client.beta.messages.tool_runner(
                tools=[AsyncMemoryTool(memory, **options)], **REQUEST
            )
            return await runner.until_done()

    return asyncio.run(converse())


both_runners = pytest.mark.parametrize("run", [run_sync, run_async])


@both_runners
def test_the_runner_drives_all_six_commands(run, api, memory, colleague):
    api.commands = [
        {"command": "create", "path": PLAN, "file_text": "read\nship\n"},
        {"command": "insert", "path": PLAN, "insert_line": 1, "insert_text": "test\n"},
        {"command": "str_replace", "path": PLAN, "old_str": "ship", "new_str": "ship 🚢"},
        {"command": "view", "path": PLAN, "view_range": [2, 3]},
        {"command": "rename", "old_path": PLAN, "new_path": "/memories/@workspace/plan.md"},
        {"command": "create", "path": "/memories/scratch.md", "file_text": ""},
        {"command": "delete", "path": "/memories/scratch.md"},
    ]
    reply = run(api, memory, cache_control={"type": "ephemeral"})

    assert reply.content[0].text == "Done."
    declared = {"type": "memory_20250818", "name": "memory", "cache_control": {"type": "ephemeral"}}
    assert api.requests[0]["tools"] == [declared]
    assert [is_error for _, is_error in api.results()] == [False] * 7
    assert (
        api.results()[3][0]
        == f"Here's the content of {PLAN} with line numbers:\n     2\ttest\n     3\tship 🚢"
    )
    assert [(record.path, record.text) for record in colleague.list()] == [
        ("plan.md", "read\ntest\nship 🚢\n")
    ]
    assert memory.list("agent") == []


@both_runners
def test_the_model_gets_the_cores_answer_to_bad_input(run, api, memory):
    memory.remember("one\n", path="plan.md")
    api.commands = [
        {},
        {"command": "format"},
        {"command": ["view"]},
        {"command": "view"},
        {"command": "view", "path": "/memories/../secrets"},
        {"command": "view", "path": 7},
        {"command": "create", "path": "/memories/new.md"},
        {"command": "create", "path": PLAN, "file_text": "unseen"},
        {"command": "insert", "path": PLAN, "insert_line": 0.5, "insert_text": "x"},
        {"command": "rename", "path": PLAN, "new_path": "/memories/b.md"},
    ]
    run(api, memory)

    assert api.results() == [(memory.tool().run(command).text, True) for command in api.commands]
    assert [record.text for record in memory.list()] == ["one\n"]


@both_runners
def test_the_feed_learns_what_the_model_read_and_wrote(run, api, memory, colleague):
    shared = colleague.remember("fleetup needs the VPN.", path="fleet.md", scope="workspace")
    api.commands = [
        {"command": "view", "path": "/memories/@workspace/fleet.md"},
        {"command": "create", "path": PLAN, "file_text": "Run dbmigrate first."},
        {"command": "str_replace", "path": PLAN, "old_str": "first", "new_str": "last"},
    ]
    feed = memory.feed()
    run(api, memory, feed=feed)

    assert len(memory.feed().surface("`fleetup` and `dbmigrate`").records) == 2
    assert feed.surface("`fleetup` and `dbmigrate`").text == ""
    corrected = colleague.supersede(shared, "fleetup works from anywhere.")
    assert [notice.current.id for notice in feed.surface("ok").notices] == [corrected.id]


def test_a_write_is_not_reported_as_failed_for_the_feeds_sake(memory, colleague, caplog):
    tool = MemoryTool(memory, feed=colleague.feed())
    assert tool.call({"command": "create", "path": PLAN, "file_text": "x"}).startswith(
        "File created"
    )
    assert "the feed could not note" in caplog.text
    with pytest.raises(TypeError, match=r"memory\.feed"):
        MemoryTool(memory, feed=memory.feed().state())


def test_a_subclass_can_override_one_command(memory):
    class NoDeleting(MemoryTool):
        def delete(self, command):
            raise ToolError(f"keep {command.path}")

    tool = NoDeleting(memory)
    tool.call({"command": "create", "path": PLAN, "file_text": "x"})
    with pytest.raises(ToolError, match=f"keep {PLAN}"):
        tool.call({"command": "delete", "path": PLAN})
    assert memory.read("plan.md").text == "x"


@pytest.mark.parametrize(
    "clear",
    [
        lambda memory: MemoryTool(memory).clear_all_memory(),
        lambda memory: asyncio.run(AsyncMemoryTool(memory).clear_all_memory()),
    ],
)
def test_clearing_forgets_the_home_scope_alone(clear, memory):
    memory.remember("mine", path="notes/mine.md")
    memory.remember("ours", path="ours.md", scope="workspace")
    assert clear(memory) == "All memory cleared"
    assert [record.text for record in memory.list()] == ["ours"]


def test_a_store_is_not_taken_for_a_memory(store):
    with pytest.raises(TypeError, match=r"store\.memory"):
        MemoryTool(store)


def test_the_event_loop_runs_while_a_command_waits(memory, writer):
    async def create():
        command = {"command": "create", "path": PLAN, "file_text": "x"}
        asyncio.get_running_loop().call_later(0.2, writer.resume)
        return await AsyncMemoryTool(memory).call(command)

    writer.suspend_holding_the_lock()
    assert asyncio.run(create()) == f"File created successfully at: {PLAN}"


def test_the_example_runs(api, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    api.commands = [
        {
            "command": "create",
            "path": "/memories/private.md",
            "file_text": "They like short answers.",
        },
        {"command": "create", "path": "/memories/@workspace/deploys.md", "file_text": "Tuesdays."},
    ]
    example = Path(__file__).parents[2] / "examples/anthropic_memory.py"
    output = subprocess.check_output(
        [sys.executable, example, tmp_path / "store", "We deploy on Tuesdays."], text=True
    )
    assert output == "Done.\n\nAnother agent now sees:\n  deploys.md, by assistant\n"
