import pickle
from datetime import datetime, timedelta, timezone

import pytest

import memcore


def texts(records):
    return [record.text for record in records]


def test_a_grant_is_read_only_by_visiting_until_it_is_revoked(store, memory, colleague):
    first = memory.remember("The cache is cold.", path="notes/cache.md")
    note = memory.supersede(first, "The cache is warm.")
    grant = memory.grant("builder", scope="agent", expires="2h", reason="handover")
    assert (grant.scope, grant.to, grant.by.agent) == (memory.home, colleague.home, "reviewer")
    assert grant.reason == "handover"
    assert timedelta(hours=2) <= grant.expires - note.committed < timedelta(hours=3)
    assert memory.grants() == colleague.grants() == store.admin().grants() == [grant]

    visit = colleague.visit(grant.id)
    assert visit.grant == grant
    assert visit.list() == [visit.get(note)] == [visit.read("notes/cache.md")] == [note]
    assert (
        visit.list(prefix="other")
        == visit.list(kind="decision")
        == visit.recall("cache", prefix="other")
        == []
    )
    assert [hit.record for hit in visit.recall("cache", 1)] == [note]
    assert texts(visit.history(note)) == ["The cache is cold.", "The cache is warm."]
    assert colleague.list() == colleague.recall("cache") == []

    memory.revoke(grant)
    with pytest.raises(memcore.DeniedError):
        visit.list()
    assert [entry.action for entry in store.admin().log(scope=memory.home)][-3:] == [
        "grant",
        "visit",
        "revoke",
    ]


def test_a_grant_to_another_users_agent(store, memory, colleague):
    grant = memory.grant("builder", user="ada")
    assert store.memory(user="ada", workspace="shop", agent="builder").visit(grant).list() == []
    with pytest.raises(memcore.NotFoundError):
        colleague.visit(grant)


def test_closing_the_store_closes_visits_and_admins(store, memory, colleague):
    calls = [colleague.visit(memory.grant("builder")).list, store.admin().scopes]
    store.close()
    for call in calls:
        with pytest.raises(memcore.InvalidInputError, match="closed"):
            call()


@pytest.mark.parametrize("by_operator", [False, True])
def test_a_merge_reports_its_changes_and_takes_resolutions(store, memory, by_operator):
    base = memory.remember("port 1\n", path="port", scope="workspace")
    branch = store.memory(workspace="shop", branch="spike", agent="builder")
    branch.supersede(base, "port 2\n", scope="branch")
    theirs = memory.supersede(base, "port 3\n")

    def merge(**options):
        return (
            store.admin().merge(branch.scope("branch"), **options)
            if by_operator
            else branch.merge(**options)
        )

    (clash,) = merge(dry_run=True).clashes
    assert (clash.id, clash.reason) == (theirs.id, "divergent")
    with pytest.raises(memcore.ConflictError) as stopped:
        merge()
    assert stopped.value.clashes == (clash,)

    (change,) = merge(dry_run=True, resolve={clash: "ours"}).changes
    assert (change.kind, change.path, change.theirs.id) == ("changed", "port", theirs.id)
    assert change.diff == "@@ -1 +1 @@\n-port 3\n+port 2\n"
    assert texts(memory.list()) == ["port 3\n"]

    report = merge(resolve={clash.id: "ours"})
    assert texts(report.records) == texts(memory.list()) == ["port 2\n"]
    assert report.proposal is None
    assert pickle.loads(pickle.dumps(report)) == report


def test_a_reviewer_approves_and_rejects(store, memory, colleague):
    store.admin().policy(memory.scope("workspace"), "review", reviewers=["reviewer"])
    written = [colleague.remember(text, scope="workspace") for text in ("Good.", "Bad.")]
    good, bad = memory.proposals()
    assert (good.id, good.author.agent, good.records) == (written[0].id, "builder", (written[0],))
    assert store.admin().proposals() == [good, bad]
    with pytest.raises(memcore.DeniedError):
        colleague.approve(good)

    assert memory.approve(good) == colleague.list()
    memory.reject(bad.id, "not so")
    assert texts(colleague.list()) == ["Good."]
    assert [(entry.action, entry.detail) for entry in store.admin().log(limit=1)] == [
        ("reject", "not so")
    ]


def test_what_needs_attention_comes_with_its_freshness(memory):
    memory.remember("Fine.")
    due = memory.remember("Old.", recheck_after=datetime(2020, 1, 1, tzinfo=timezone.utc))
    assert memory.needing_attention() == [(due, "due")]
