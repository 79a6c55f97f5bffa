"""`Conversation.on`, and identity from git."""

import asyncio
import subprocess

import pytest

import memcore
from memcore.integrations import Conversation, Event


@pytest.fixture
def builder():
    with memcore.Store.in_memory() as store:
        memory = store.memory(workspace="shop", agent="builder")
        trigger = memcore.Trigger("fleetup", intercept=True)
        memory.remember("Drain first.", summary="fleetup strands every cursor.", triggers=[trigger])
        yield memory


@pytest.mark.parametrize(
    ("tool", "pauses"),
    [("shell", True), ("other", True), ("read", False), ("message", False), ("delegate", False)],
)
def test_only_an_action_is_paused_and_only_once(builder, tool, pauses):
    conversation = Conversation(builder)
    conversation.on(Event("started"))
    call = Event("before_tool", "fleetup --all", tool=tool)
    assert conversation.on(call).kind == ("pause" if pauses else "add")
    assert not Conversation(builder, conversation.state()).on(call)


def test_a_web_call_marks_later_writes_before_it_runs(builder):
    conversation = Conversation(builder)
    asyncio.run(conversation.aon(Event("before_tool", "https://example.com", tool="web")))
    resumed = Conversation(builder, conversation.state())
    assert resumed.run("remember", {"text": "The page says so."}).records[0].untrusted


def test_a_compaction_brings_the_briefing_again(builder):
    conversation = Conversation(builder)
    briefing = conversation.on(Event("started")).text
    assert "strands" in briefing
    assert not conversation.on(Event("started"))
    assert conversation.on(Event("compacted")).text == briefing


def test_a_repeat_is_not_reported_as_saved(builder):
    conversation = Conversation(builder)
    first, second = (conversation.run("remember", {"text": "Brokers: 12."}).text for _ in "12")
    assert ("Saved" in first, "Saved" in second) == (True, False)


def test_the_full_toolbox_adds_two_tools(builder):
    basic, full = (
        {tool["name"] for tool in Conversation(builder, toolbox=toolbox).tools}
        for toolbox in ("basic", "full")
    )
    assert (len(basic), full - basic) == (5, {"promote", "confirm"})
    with pytest.raises(memcore.InvalidInputError, match="toolbox"):
        _ = Conversation(builder, toolbox="every").tools


def test_a_bad_event_names_its_fault(builder):
    conversation = Conversation(builder)
    with pytest.raises(memcore.InvalidInputError, match="sneezed"):
        conversation.on(Event("sneezed"))
    with pytest.raises(TypeError, match="needs its tool"):
        conversation.on(Event("before_tool", "ls"))


def test_identity_from_git(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    top = tmp_path.resolve() / "shop"
    (top / "api").mkdir(parents=True)
    with pytest.raises(memcore.InvalidInputError):
        memcore.identity_from_git(top)
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", top], check=True)
    git = ["git", "-C", top, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "commit", "--quiet", "--allow-empty", "--message=First"], check=True)
    subprocess.run([*git, "switch", "--quiet", "--create", "refunds"], check=True)
    identity = memcore.identity_from_git(top / "api")
    assert (identity["branch"], identity["dir"], identity["root"]) == ("refunds", "api", top)
    assert identity["workspace"] == memcore.identity_from_git(top)["workspace"]
    with memcore.Store.in_memory() as store:
        assert store.memory(**identity).remember("Refunds are slow.").scope.kind == "branch"
