"""Each call, keyword and result. The rules behind them are tested in the core."""

import dataclasses
import pickle
from datetime import datetime, timedelta, timezone

import pytest

import memcore
from memcore import Author, Evidence, Scope, Trigger

UTC = timezone.utc
HASH_OF_NOTHING = "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"


def test_every_field_comes_back_as_it_was_given(store, tmp_path):
    (tmp_path / "a.toml").touch()
    memory = store.memory(workspace="shop", agent="reviewer", root=tmp_path)
    learned = datetime(2024, 2, 29, 23, 59, 59, 999999, timezone(timedelta(hours=5, minutes=30)))
    metadata = {"n": [1, -(2**63), 2**64 - 1, 0.1, 2.0, True, None], "é": {"\0": "🚢"}}
    record = memory.remember(
        "Brokers\0 survive.\r\n",
        path="infra/brokers.md",
        scope="workspace",
        summary="They survive",
        kind="decision",
        triggers=[
            "fleetup",
            "*.sql",
            {"pattern": "db/", "kind": "glob"},
            Trigger("rm -rf", intercept=True),
        ],
        pinned=True,
        evidence=[
            "a.toml",
            {"command": "make", "expect": "ok"},
            Evidence(file="b.rs", quote="fn main"),
        ],
        expires=timedelta(days=30, microseconds=1),
        recheck_after="2 weeks",
        at=learned,
        metadata=metadata,
    )

    assert (record.text, record.path) == ("Brokers\0 survive.\r\n", "infra/brokers.md")
    assert (record.summary, record.kind, record.pinned) == ("They survive", "decision", True)
    assert (record.status, record.origin, record.untrusted) == ("live", "written", False)
    assert record.scope == Scope(kind="workspace", workspace="shop")
    assert record.author == Author(user="me", agent="reviewer")
    assert record.triggers == (
        Trigger("fleetup", "literal"),
        Trigger("*.sql", "glob"),
        Trigger("db/", "glob"),
        Trigger("rm -rf", "literal", intercept=True),
    )
    assert record.evidence == (
        Evidence(file="a.toml", hash=HASH_OF_NOTHING),
        Evidence(command="make", expect="ok"),
        Evidence(file="b.rs", quote="fn main"),
    )
    assert abs(record.expires - record.committed - timedelta(days=30)) <= timedelta(microseconds=1)
    assert (record.recheck_after, record.at, record.at.tzinfo) == (timedelta(weeks=2), learned, UTC)
    assert repr(record.metadata) == repr(metadata)

    again = memory.remember(
        "Other.", triggers=record.triggers, evidence=record.evidence, summary=None, untrusted=True
    )
    assert (again.triggers, again.evidence, again.untrusted) == (
        record.triggers,
        record.evidence,
        True,
    )


@pytest.mark.parametrize(
    "time", [datetime.min, datetime(1969, 12, 31, 23, 59, 59, 1), datetime.max]
)
def test_times_are_exact_over_their_whole_range(time, memory):
    time = time.replace(tzinfo=UTC)
    assert memory.remember("A.", recheck_after=time).recheck_after == time
    assert memory.remember("B.", at=time.isoformat()).at == time


def test_records_are_frozen_hashable_and_picklable(memory):
    record = memory.remember("x" * 100, path="a.md", triggers=["t"], metadata={"k": [1]})
    with pytest.raises(dataclasses.FrozenInstanceError):
        record.text = "changed"
    copy = pickle.loads(pickle.dumps(record))
    assert {record, memory.get(record.id), copy} == {record}
    assert copy.metadata == {"k": [1]}
    assert (
        repr(record)
        == f"<Record {record.id[:12]} live scope=agent path='a.md' text='{'x' * 60}...'>"
    )
    assert (
        repr(record.scope) == "Scope(kind='agent', user='me', workspace='shop', agent='reviewer')"
    )


def test_a_fact_is_corrected_forgotten_and_read_in_the_past(memory):
    first = memory.remember("One.", path="n.md")
    second = memory.supersede(first.id[:8], "Two.", summary="Second")
    forgetting = memory.forget(second)

    assert (second.fact, second.supersedes, second.summary) == (first.fact, (first.id,), "Second")
    assert (forgetting.path, forgetting.text, forgetting.status) == (None, None, "forgotten")
    assert [record.text for record in memory.history(first.fact)] == ["One.", "Two.", None]
    assert memory.list() == []
    assert memory.list(as_of=first.committed) == [first]
    assert memory.read("n.md", as_of=second.committed - timedelta(microseconds=1)) == first
    assert memory.get(first.fact, as_of=second.committed.isoformat()) == second


def test_several_records_are_superseded_at_once(memory):
    one, two = memory.remember("One."), memory.remember("Two.")
    assert set(memory.supersede([one, two.id], "Both.").supersedes) == {one.id, two.id}


def test_list_and_read_narrow(memory):
    old = memory.remember("Old.", path="a/old.md", at="2020-01-01", kind="note")
    shared = memory.remember("Shared.", path="b.md", scope="workspace")

    assert memory.list() == [old, shared]
    assert memory.list("workspace") == memory.list(since="2021-01-01") == [shared]
    assert (
        memory.list(prefix="a/")
        == memory.list(kind="note")
        == memory.list(until="2021-01-01")
        == [old]
    )
    with pytest.raises(memcore.NotFoundError):
        memory.read("b.md", scope="agent")


def test_an_overlay_is_withdrawn(memory, colleague):
    base = colleague.remember("For all.", path="a.md", scope="workspace")
    hiding = memory.forget(base.id, scope="agent")
    assert (memory.list(), colleague.list()) == ([], [base])
    memory.withdraw(hiding.id)
    assert memory.list() == [base]


def test_a_clash_is_reported_and_resolved(memory, colleague):
    theirs = colleague.remember("Theirs.", path="a.md", scope="workspace")
    ours = memory.remember("Ours.", path="a.md")
    with pytest.raises(memcore.ConflictError) as raised:
        memory.promote(ours.id, to="workspace")

    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), str(error), error.kind) == (
        memcore.ConflictError,
        str(raised.value),
        "Conflict",
    )
    assert error.current == theirs
    assert error.clashes == (
        memcore.Clash(id=theirs.id, reason="path-taken", ours=ours, theirs=theirs),
    )

    promoted = memory.promote(ours.id, to="workspace", resolve={theirs.id: "ours"})
    assert (promoted.origin, promoted.promoted_from, colleague.list()) == (
        "promoted",
        "agent",
        [promoted],
    )
    assert memory.promote(memory.remember("More."), "workspace", path="b.md").path == "b.md"


def test_an_identity_gives_its_scopes(store):
    memory = store.memory(
        user="u", workspace="w", branch="b", dir="d", agent="a", session="s", home="branch"
    )
    kinds = [scope.kind for scope in memory.scopes]
    assert kinds == ["session", "agent", "agent-global", "dir", "branch", "workspace", "user"]
    assert memory.home == Scope(kind="branch", workspace="w", branch="b")
    assert store.memory().home is None
    assert repr(store.memory(agent="a")) == f"Store({store.location!r}).memory(agent='a')"


def test_a_with_block_commits_or_rolls_back(memory):
    with memory.transaction() as tx:
        draft = tx.remember("One.", path="a.md")
        assert (tx.read("a.md"), tx.get(draft.id), tx.list(prefix="a"), memory.list()) == (
            draft,
            draft,
            [draft],
            [],
        )
    assert memory.get(draft.id).text == "One."

    def fail_part_way():
        with memory.transaction() as tx:
            tx.forget(draft.id)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail_part_way()
    with memory.transaction() as tx:
        tx.forget(draft.id)
        tx.rollback()
    assert memory.read("a.md").text == "One."


def test_a_transaction_ends_once(memory):
    with memory.transaction() as tx:
        tx.remember("One.")
        assert tx.commit() == memory.list() != []
    for call in (tx.commit, tx.list):
        with pytest.raises(memcore.InvalidInputError, match="has ended"):
            call()


def test_a_stale_transaction_raises_as_its_block_ends(memory):
    count = memory.remember("1", path="count")
    tx = memory.transaction()
    tx.supersede(tx.read("count"), "2")
    winner = memory.supersede(count, "10")
    with pytest.raises(memcore.ConflictError, match="count"), tx:
        pass
    assert memory.list() == [winner]


def test_closing_a_store_closes_all_its_handles(store, memory):
    tool, tx = memory.tool(), memory.transaction()
    tx.remember("Never stored.")
    store.close()
    store.close()

    assert store.closed
    for call in (
        store.memory,
        memory.list,
        lambda: tool.run({}),
        lambda: tx.__exit__(None, None, None),
    ):
        with pytest.raises(memcore.InvalidInputError, match="closed"):
            call()


def test_the_default_location_and_create(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMCORE_STORE", str(tmp_path / "named"))
    with pytest.raises(memcore.NotFoundError):
        memcore.Store(create=False)
    with memcore.Store(timeout=timedelta(seconds=1), cache_bytes=1 << 20) as store:
        assert (store.location, store.closed) == (str(tmp_path / "named"), False)


def test_a_folder_is_imported_and_exported(memory, tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    source.mkdir()
    (source / "a.md").write_bytes(b"One.\r\n")
    (source / "huge.md").write_bytes(b"x" * (2 << 20))

    imported = memory.import_dir(source, scope="workspace")
    assert imported.added == ("a.md",)
    assert [(skipped.path, skipped.kind) for skipped in imported.skipped] == [
        ("huge.md", "TooLarge")
    ]
    assert "a.md" in memory.export_dir(str(copy), "workspace").written
    assert (copy / "a.md").read_bytes() == b"One.\r\n"


def test_a_tool_result_tells_the_host_what_happened(memory):
    command = {"command": "create", "path": "/memories/a.md", "file_text": "x"}
    created, refused = memory.tool().run(command), memory.tool().run(command)
    assert (created.is_error, created.error_kind, created.records) == (
        False,
        None,
        (memory.read("a.md"),),
    )
    assert (refused.is_error, refused.error_kind, refused.records) == (True, "Exists", ())


def test_a_handle_says_who_it_is_and_how_its_scopes_nest(store, memory):
    assert store.memory(**memory.identity).scopes == memory.scopes
    assert memory.identity["agent"] == "reviewer"
    assert memory.home.is_narrower_than(memory.scope("workspace"))
    assert not memory.scope("workspace").is_narrower_than(memory.home)


def test_hidden_characters_are_written_out_for_people_and_models(memory):
    record = memory.remember("pay\u202e me")
    assert memcore.printable(record.text) == r"pay\u{202e} me"
    assert r"> pay\u{202e} me" in memory.render_record(record)
    with pytest.raises(memcore.InvalidInputError, match="no page 2"):
        memory.render_record(record, 2)


def test_until_a_bare_date_includes_that_day():
    memory = memcore.Store.in_memory().memory(agent="a")
    record = memory.remember("Late in the day.", at="2026-03-31T18:00:00Z")
    assert memory.list(since="2026-03-31", until="2026-03-31") == [record]
    assert memory.list(until="2026-03-31T00:00:00Z") == []
