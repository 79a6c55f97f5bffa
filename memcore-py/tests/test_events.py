"""`Conversation.on`, and identity from git."""

import asyncio
import subprocess

import pytest

import memcore
import memcore.aio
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
    [("shell", True), ("other", True), ("read", False), ("message", False)],
)
def test_only_an_action_is_paused_and_only_once(builder, tool, pauses):
    conversation = Conversation(builder)
    conversation.on(Event("started"))
    call = Event("before_tool", "fleetup --all", tool=tool)
    assert conversation.on(call).kind == ("pause" if pauses else "add")
    assert not Conversation(builder, conversation.state()).on(call)


@pytest.mark.parametrize(
    "event", [Event("delegating", "Run fleetup"), Event("before_tool", "fleetup", tool="delegate")]
)
def test_a_delegation_brings_corrections_and_spends_no_note(builder, event):
    old = builder.remember("The port is 80.")
    conversation = Conversation(builder)
    conversation.on(Event("started"))
    builder.supersede(old, "The port is 443.")
    reply = conversation.on(event)
    assert (reply.kind, "443" in reply.text, "Drain" in reply.text) == ("add", True, False)
    assert "Drain first." in conversation.on(Event("prompt", "Run fleetup")).text


@pytest.mark.parametrize("room", [1200, 4000, 9500])
@pytest.mark.parametrize("kind", ["assigned", "prompt"])
def test_the_briefing_has_the_room_that_a_tasks_notes_leave(builder, kind, room):
    with builder.transaction() as tx:
        for n in range(200):
            tx.remember(f"Fact {n} is about {'brokers and queues, ' * 8}")
    text = Conversation(builder, max_bytes=room).on(Event(kind, "Run fleetup")).text
    assert "Drain first." in text
    assert "Fact 199" in text
    assert room - 500 < len(text.encode()) <= room


def test_a_commands_output_fires_a_trigger(builder):
    conversation = Conversation(builder)
    conversation.on(Event("started"))
    ran = Event("after_tool", "make", tool="shell", output="next: fleetup")
    assert "Drain first." in conversation.on(ran).text


def test_eagerness_and_mentions(builder):
    for text in ("Invoices are numbered by year.", "Docs are built by make.", "Tabs are wide."):
        builder.remember(text)
    note = builder.remember(
        "The payroll export deadlocks on the ledger table unless the workers are stopped."
    )
    asked = "is the payroll export table ready for the auditors?"
    delivery = builder.feed().surface(asked)
    assert (bool(delivery), delivery.records, delivery.mentions) == (True, (), (note,))
    feed = builder.feed()
    assert not feed.surface(asked, eagerness="triggers")
    assert feed.explain(asked, note, eagerness="triggers") != feed.explain(asked, note)
    later = memcore.aio.Feed(feed).surface(asked, eagerness="eager")
    assert asyncio.run(later).records == (note,)

    blank = builder.feed().state()
    assert "- [" in Conversation(builder, blank).next_turn(asked)
    assert Conversation(builder, blank, eagerness="triggers").next_turn(asked) == ""
    with pytest.raises(memcore.InvalidInputError, match="loud"):
        Conversation(builder, eagerness="loud")
    with pytest.raises(memcore.InvalidInputError, match="loud"):
        feed.surface(asked, eagerness="loud")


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
        record = store.memory(**identity).remember("Refunds are slow.", scope="branch")
        assert record.scope.branch == "refunds"
