import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import memcore


def paths(hits):
    return sorted(hit.record.path for hit in hits)


def test_a_hit_says_what_matched_and_renders(memory):
    old = memory.remember("A restart strands every cursor.", path="brokers.md")
    new = memory.supersede(old, "Brokers survive a restart.")

    [hit] = memory.recall("strands")
    assert (hit.record, hit.passage, hit.freshness, hit.divergent) == (
        new,
        new.text,
        "unchecked",
        False,
    )
    assert hit.score > 0
    assert "earlier version" in hit.why
    assert "\n> Brokers survive a restart.\n" in memory.render([hit])
    assert memory.render([]) == ""


def test_recall_takes_a_limit_and_every_filter(memory):
    memory.remember("deploy one", path="a/one", kind="rule", at="2020-01-01")
    memory.remember("deploy two", path="a/two", scope="workspace", at="2021-01-01")
    memory.remember("deploy three", path="b/three", at="2022-01-01")

    assert len(memory.recall("deploy", 2)) == 2
    assert paths(memory.recall("deploy", scope="workspace")) == ["a/two"]
    assert paths(memory.recall("deploy", prefix="a/")) == ["a/one", "a/two"]
    assert paths(memory.recall("deploy", kind="rule")) == ["a/one"]
    assert paths(memory.recall("deploy", since="2020-06-01", until="2021-06-01")) == ["a/two"]


def test_a_transaction_recalls_its_own_writes_and_notices_others(memory):
    with memory.transaction() as tx:
        written = tx.remember("deploy on Tuesdays", path="when")
        tx.dispute(written, "it is Monday now")
        assert [(hit.record.path, hit.freshness) for hit in tx.recall("deploy")] == [
            ("when", "stale")
        ]

    tx = memory.transaction()
    tx.confirm(tx.recall("deploy")[0].record)
    memory.remember("deploy on Fridays")
    with pytest.raises(memcore.ConflictError):
        tx.commit()


def test_freshness_is_its_state_and_has_a_reason(store, tmp_path):
    (tmp_path / "ports.toml").write_text("port = 80")
    memory = store.memory(agent="a", root=tmp_path)
    record = memory.remember("It listens on port 80.", evidence=["ports.toml"])
    assert memory.freshness(record) == "fresh"

    (tmp_path / "ports.toml").write_text("port = 81")
    stale = memory.freshness(record.id)
    assert stale == stale.state == f"{stale}" == json.loads(json.dumps(stale)) == "stale"
    assert "ports.toml" in stale.reason
    assert pickle.loads(pickle.dumps(stale)).reason == stale.reason

    assert memory.freshness(memory.confirm(record)) == "fresh"
    assert "moved to 81" in memory.freshness(memory.dispute(record, "moved to 81")).reason
    overdue = memory.remember("Old news.", at="2020-01-01", recheck_after=timedelta(days=1))
    assert memory.freshness(overdue) == "due"


def test_advice_names_the_record_and_writes_nothing(memory):
    record = memory.remember("The staging database listens on port 5432.")
    [advice] = memory.advise("The staging database listens on port 5433.")
    assert (advice.kind, advice.record) == ("contradicts", record)

    [advice] = memory.advise("Start with `fleetup`.", summary="Fleet notes")
    assert (advice.kind, advice.record, advice.triggers) == ("topic-summary", None, ("fleetup",))
    assert memory.list() == [record]


def test_a_feed_resumes_and_gives_a_correction_once(memory, colleague):
    old = colleague.remember("fleetup strands every cursor.", scope="workspace")
    feed = memory.feed()
    assert [record.id for record in feed.surface("run fleetup").records] == [old.id]
    assert not feed.surface("run fleetup")
    assert "shown it already" in feed.explain("run fleetup", old)

    new = colleague.supersede(old, "Cursors survive.")
    for resumed in (memory.feed(feed.state()), pickle.loads(pickle.dumps(feed)), feed):
        [notice] = resumed.surface("ok, go on").notices
        assert (notice.kind, notice.current.id) == ("corrected", new.id)
        assert old.id.startswith(notice.shown)
        assert resumed.surface("ok, go on").text == ""
    with pytest.raises(memcore.InvalidInputError, match="another identity"):
        colleague.feed(feed.state())


def test_a_briefing_keeps_to_either_budget(memory):
    with memory.transaction() as tx:
        for number in range(30):
            tx.remember(f"Fact number {number}.")

    assert len(memory.feed().briefing().records) == 30
    short, small = memory.feed().briefing(lines=10), memory.feed().briefing(bytes=600)
    assert len(short.text.splitlines()) <= 10
    assert len(small.text.encode()) <= 600
    assert len(short.records) + short.omitted == len(small.records) + small.omitted == 30


def test_files_trigger_and_an_action_is_paused_once(memory, tmp_path):
    record = memory.remember(
        "Never edit these.", triggers=[memcore.Trigger("*.sql", intercept=True)]
    )
    feed = memory.feed()
    feed.mark_shown(record)
    files = [tmp_path / "init.sql"]
    assert not feed.surface("", files=files)
    assert "*.sql" in feed.explain("", record, files=files)
    assert [feed.surface("", files=files, can_pause=True).intercept for _ in range(2)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    "given", [lambda hits: hits, lambda hits: hits[0], lambda hits: [hits[0].record.id]]
)
def test_what_is_marked_is_not_offered(memory, given):
    memory.remember("It needs the VPN.", triggers=["fleetup"])
    feed = memory.feed()
    feed.mark_shown(given(memory.recall("fleetup")))
    assert memory.feed().surface("fleetup")
    assert not feed.surface("fleetup")


def test_threads_share_a_feed_and_each_record_comes_once(memory):
    words = [f"tool{number}x" for number in range(20)]
    ids = [memory.remember(f"Mind {word}.", triggers=[word]).id for word in words]
    with ThreadPoolExecutor(8) as pool:
        deliveries = pool.map(memory.feed().surface, sorted(words * 4))
    assert sorted(record.id for delivery in deliveries for record in delivery.records) == sorted(
        ids
    )


def test_results_hash_and_pickle(memory):
    memory.remember("fleetup needs the VPN.")
    results = [
        *memory.recall("fleetup"),
        *memory.advise("fleetup needs the VPN."),
        memory.feed().briefing(),
    ]
    assert len(set(results)) == 3
    assert pickle.loads(pickle.dumps(results)) == results
    with pytest.raises(memcore.InvalidInputError, match=r"hits\[0\] is a copy"):
        memory.render([copy.copy(results[0])])


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda memory: memory.recall(None), TypeError, "query"),
        (lambda memory: memory.recall("x", -1), memcore.InvalidInputError, "limit"),
        (lambda memory: memory.recall("x", 10**6), memcore.TooLargeError, "hits"),
        (lambda memory: memory.render(["x"]), TypeError, "must be a Hit"),
        (lambda memory: memory.feed("x"), memcore.InvalidInputError, "state"),
        (lambda memory: memory.feed().briefing(lines=1), memcore.InvalidInputError, "budget"),
        (lambda memory: memory.feed().surface("x", bytes=1), memcore.InvalidInputError, "budget"),
        (
            lambda memory: memory.feed().surface("x", files="a.sql"),
            TypeError,
            "files must be a list",
        ),
        (lambda memory: memory.feed().mark_shown(7), TypeError, "a Hit"),
        (lambda memory: memory.feed().mark_shown("abcdef"), memcore.NotFoundError, "abcdef"),
    ],
)
def test_bad_input_is_named(memory, call, error, cause):
    with pytest.raises(error, match=cause):
        call(memory)


def test_a_feed_closes_with_its_store(store, memory):
    feed = memory.feed()
    store.close()
    with pytest.raises(memcore.InvalidInputError, match="closed"):
        feed.briefing()


def test_situations_find_a_note_and_outlive_a_correction(memory):
    old = memory.remember("Drain first.", situations=iter(["why is the okapi queue stuck?"]))
    new = memory.supersede(old, "Drain last.")
    assert new.situations == ("why is the okapi queue stuck?",)
    assert [hit.record for hit in memory.recall("okapi")] == [new]
    with pytest.raises(TypeError, match="situations"):
        memory.remember("A fact.", situations="one string")
