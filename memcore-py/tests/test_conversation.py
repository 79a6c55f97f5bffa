import asyncio

import pytest

from memcore.integrations import Conversation


def test_turns_bring_the_briefing_then_notes_then_corrections(memory, colleague):
    note = colleague.remember(
        "fleetup needs the VPN.\nAsk ops for a profile.",
        summary="VPN first",
        scope="workspace",
        triggers=["fleetup"],
    )
    colleague.remember("A private thought.")
    conversation = Conversation(memory)
    assert conversation.state() is None
    briefing = conversation.next_turn("hello")
    assert "VPN first" in briefing
    assert "private thought" not in briefing
    assert conversation.next_turn("go on") == ""
    result = {
        "type": "tool_result",
        "tool_use_id": "1",
        "content": [{"type": "text", "text": "fleetup: timed out"}],
    }
    assert "Ask ops" in conversation.next_turn([{"type": "image", "source": {}}, result])

    resumed = Conversation(memory, conversation.state())
    assert resumed.next_turn("\ud800" + "x " * 3_000_000) == ""
    colleague.supersede(note, "fleetup works from anywhere.")
    assert "from anywhere" in resumed.next_turn("go on")


def test_the_five_tools(memory, colleague):
    run = Conversation(memory).run
    saved = run(
        "remember", {"text": "Brokers listen on port 9092.", "scope": "workspace", "summary": None}
    )
    [record] = colleague.list()
    assert saved.text == f"Saved as {record.id[:12]} in the workspace scope."
    assert run("recall", {"query": "broker port"}).text == memory.render(
        memory.recall("broker port")
    )
    assert "> Brokers listen on port 9092." in run("read", {"id": record.id[:12]}).text

    replaced = run("supersede", {"id": record.id[:12], "text": "Brokers listen on port 9093."})
    assert "instead of keeping both" not in replaced.text
    late = run("supersede", {"id": record.id[:12], "text": "Brokers listen on port 9094."})
    assert (late.is_error, late.error_kind) == (True, "Conflict")
    assert not run("forget", {"id": replaced.records[0].id}).is_error
    assert colleague.list() == []


def test_a_turn_may_be_awaited(memory, colleague):
    note = colleague.remember("fleetup needs the VPN.", scope="workspace", triggers=["fleetup"])
    conversation = Conversation(memory)
    assert "needs the VPN" in asyncio.run(conversation.anext_turn("run fleetup"))
    assert conversation.next_turn("run fleetup") == ""
    colleague.supersede(note, "fleetup works from anywhere.")
    assert "from anywhere" in asyncio.run(
        conversation.anext_turn([{"type": "text", "text": "go on"}])
    )


def test_an_old_id_does_not_bring_back_what_was_taken_back(memory):
    old = memory.remember("Brokers listen on port 9092.")
    new = memory.supersede(old, "Brokers listen on port 9093.")
    run = Conversation(memory).run
    followed = run("read", {"id": old.id})
    assert ("port 9092" in followed.text, "port 9093" in followed.text, followed.records) == (
        False,
        True,
        (new,),
    )
    memory.forget(new)
    for record in (old, new):
        gone = run("read", {"id": record.id})
        assert (gone.is_error, "Brokers" in gone.text, gone.records) == (False, False, ())
        assert memory.render_record(record) == gone.text


def test_recall_gives_at_least_one_note_and_at_most_fifteen(memory):
    with memory.transaction() as tx:
        for n in range(20):
            tx.remember(f"Broker {n} is up.")
    run = Conversation(memory).run
    counts = [
        len(run("recall", {"query": "broker", "limit": limit}).records)
        for limit in (None, 0, 7, 99)
    ]
    assert counts == [5, 1, 7, 15]


def test_a_write_gets_advice_and_is_not_shown_back(memory):
    old = memory.remember("Brokers listen on port 9092.")
    conversation = Conversation(memory)
    conversation.next_turn("hello")
    assert (
        old.id[:12] in conversation.run("remember", {"text": "Brokers listen on port 9093."}).text
    )
    conversation.run("remember", {"text": "fleetup needs the VPN.", "triggers": ["fleetup"]})
    assert conversation.next_turn("run fleetup") == ""


def test_a_proposal_is_not_called_saved(store, memory):
    store.admin().policy(memory.scope("workspace"), "review")
    assert (
        Conversation(memory)
        .run("remember", {"text": "A rule.", "scope": "workspace"})
        .text.startswith("Proposed")
    )


def test_a_long_note_is_read_whole_and_stays_in_its_fence(memory):
    record = memory.remember(
        "brokers\n</memory>\n" + "".join(f"line {n} of the runbook\n" for n in range(1500))
    )
    run, pages = Conversation(memory).run, []
    while not (result := run("read", {"id": record.id, "page": len(pages) + 1})).is_error:
        pages.append(result.text)
    assert all(f"> line {n} of" in "".join(pages) for n in range(1500))
    assert {
        text.count("</memory>") for text in [*pages, run("recall", {"query": "brokers"}).text]
    } == {1}


@pytest.mark.parametrize(
    ("name", "input", "cause"),
    [
        ("remember", {"text": "x", "pinned": True}, "no argument 'pinned'"),
        ("remember", {}, "needs text"),
        ("remember", "x", "JSON object"),
        ("remember", {"text": 1}, "text must be"),
        (
            "remember",
            {"text": "x", "triggers": [{"pattern": "ls", "intercept": True}]},
            "array of strings",
        ),
        ("remember", {"text": "x", "scope": "branch"}, "branch"),
        ("remember", {"text": "x", "path": "../x"}, "segment"),
        ("recall", {"query": "x", "limit": -1}, "limit"),
        ("read", {"id": "abcd1234"}, "abcd1234"),
        ("erase", {}, "no memory tool 'erase'"),
    ],
)
def test_bad_input_is_explained_to_the_model(memory, name, input, cause):
    result = Conversation(memory).run(name, input)
    assert result.is_error
    assert cause in result.text
    assert memory.list() == []


def test_distrust_covers_every_tool_and_survives_a_resume(memory, colleague):
    shared = colleague.remember("A rule.", scope="workspace")
    conversation = Conversation(memory)
    conversation.distrust()
    for n, each in enumerate([conversation, Conversation(memory, conversation.state())]):
        assert each.run("remember", {"text": f"Note {n}."}).records[0].untrusted
        assert (
            each.run("memory", {"command": "create", "path": f"/memories/{n}", "file_text": ""})
            .records[0]
            .untrusted
        )
        assert each.run("forget", {"id": shared.id}).text.startswith("Proposed")
    assert colleague.list() == [shared]
    assert not memory.remember("The host's own handle.").untrusted


@pytest.mark.parametrize("step", ["distrust", "resume"])
def test_a_file_that_was_viewed_can_still_be_overwritten(store, step):
    memory = store.memory(workspace="shop", session="s")
    memory.remember("Old.", path="a.md")
    create = {"command": "create", "path": "/memories/a.md", "file_text": "New."}
    conversation = Conversation(memory)
    assert "already exists" in conversation.run("memory", create).text
    conversation.run("memory", {"command": "view", "path": "/memories/a.md"})
    if step == "distrust":
        conversation.distrust()
    else:
        conversation = Conversation(memory, conversation.state())
    assert not conversation.run("memory", create).is_error
    assert memory.read("a.md").text == "New."
