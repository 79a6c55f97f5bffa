import gzip
import io
import pickle
import random
import string
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

import memcore
from memcore import Scope


@pytest.fixture
def admin(store):
    return store.admin()


@pytest.fixture
def shop():
    return Scope("workspace", workspace="shop")


def test_every_way_to_a_scope_gives_the_same_one(admin, memory, shop):
    record = memory.remember("Four", scope="workspace")
    (info,) = admin.scopes()
    assert {
        record.scope,
        info.scope,
        memory.scope("workspace"),
        pickle.loads(pickle.dumps(shop)),
    } == {shop}
    assert (info.records, info.bytes, info.log_entries, info.proposals, info.updated) == (
        1,
        4,
        1,
        0,
        record.committed,
    )
    assert admin.list(info) == admin.history(record) == [admin.get(record.id[:8])] == [record]
    assert admin.list(shop, "other") == admin.list(replace(shop, workspace="other")) == []
    assert Scope("agent", workspace="shop", agent="reviewer") == memory.home


@pytest.mark.parametrize(
    ("kind", "names", "cause"),
    [
        ("team", {}, "not a scope"),
        ("branch", {"workspace": "shop"}, "name its branch"),
        ("workspace", {"workspace": ""}, "empty"),
        ("workspace", {"workspace": "shop", "branch": "spike"}, "branch"),
    ],
)
def test_a_scope_is_checked_when_it_is_made(kind, names, cause):
    with pytest.raises(memcore.InvalidInputError, match=cause):
        Scope(kind, **names)


def test_wrong_arguments_are_named(admin, memory):
    record = memory.remember("Kept.")
    for call, cause in [
        (lambda: admin.drop_scope("workspace"), "scope must be a Scope"),
        (lambda: admin.policy(record.scope, reviewers="lead"), "reviewers must be a list"),
        (lambda: admin.revoke(record), "a str or a Grant"),
        (lambda: admin.revert(record, agent="reviewer"), "not both"),
        (lambda: admin.gc(dryrun=True), "dry_run"),
        (lambda: admin.dump(io.StringIO()), "binary"),
    ]:
        with pytest.raises(TypeError, match=cause):
            call()
    with pytest.raises(memcore.InvalidInputError, match="name the agent"):
        admin.revert()
    assert memory.list() == [record]


def test_a_policy_changes_only_in_what_is_given(admin, shop):
    assert admin.policy(shop) == memcore.Policy(
        mode="open", reviewers=(), on_secret=None, allowed_secrets=()
    )
    assert admin.scopes() == []
    other = memcore.Reviewer(user="ada", agent="lead")
    first = admin.policy(shop, "review", reviewers=["lead", other], on_secret="redact")
    assert (first.reviewers, first.on_secret) == (
        (memcore.Reviewer(user="me", agent="lead"), other),
        "redact",
    )
    assert admin.policy(shop, "read-only") == replace(first, mode="read-only")
    assert admin.policy(shop, on_secret="inherit") == replace(
        first, mode="read-only", on_secret=None
    )


def test_a_secret_is_allowed_by_its_fingerprint(admin, memory, shop):
    key = (
        "gh" + "p_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
    )
    with pytest.raises(memcore.SecretDetectedError) as refused:
        memory.remember(key)
    fingerprint = pickle.loads(pickle.dumps(refused.value)).fingerprint
    assert admin.allow_secret(shop, fingerprint).allowed_secrets == (fingerprint,)
    assert memory.remember(key).text == key
    assert admin.policy(shop, allowed_secrets=[]).allowed_secrets == ()


def test_the_log_is_filtered(store, admin, memory, colleague, shop):
    one = memory.remember("One.", path="one")
    two = colleague.remember("Two.", scope="workspace")
    three = store.memory(user="ada", agent="builder").remember("Three.")
    for keywords, expected in [
        ({"scope": shop}, [two]),
        ({"agent": "builder"}, [two, three]),
        ({"user": "ada"}, [three]),
        ({"workspace": "shop"}, [one, two]),
        ({"since": two.committed, "until": two.committed}, [two]),
        ({"limit": 1}, [three]),
    ]:
        assert [entry.record for entry in admin.log(**keywords)] == [
            record.id for record in expected
        ]
    entry = admin.log()[0]
    assert (entry.seq, entry.actor, entry.action, entry.fact, entry.path) == (
        1,
        one.author,
        "remember",
        one.fact,
        "one",
    )


def test_the_operator_reviews_and_grants(store, admin, memory, colleague):
    reader = store.memory(workspace="shop", agent="reader", untrusted=True)
    good, bad = (reader.remember(text, scope="workspace") for text in ("Good.", "Bad."))
    admin.reject(bad)
    assert admin.approve(good) == memory.list()
    grant = admin.grant("builder", memory.home, reason="audit")
    assert colleague.visit(grant).grant.by.operator
    admin.revoke(grant.id)
    assert admin.grants() == admin.proposals() == []


def test_reverting_one_change_or_an_agents(admin, memory, colleague):
    base = memory.remember("Right.", scope="workspace")
    (restored,) = admin.revert(colleague.supersede(base, "Wrong.")).written
    assert (restored.text, restored.origin) == ("Right.", "reverted")
    early, late = colleague.remember("Early."), colleague.remember("Late.")
    report = admin.revert(agent="builder", since=late.committed)
    assert ([record.id for record in report.reverted], report.kept, report.others) == (
        [late.id],
        (),
        0,
    )
    assert set(colleague.list()) == {restored, early}


def test_erasing_and_purging(store, admin, memory):
    record = memory.remember("A zanzibar address.")
    assert admin.erase(record) == memcore.EraseReport(
        records=(record.id,), scopes=(record.scope,), same_text=()
    )
    admin.purge()
    assert not any(b"zanzibar" in file.read_bytes() for file in Path(store.location).iterdir())
    admin.reindex()
    assert admin.verify() == memcore.Verification(scopes=1, log_entries=2, records=1, problems=())


def test_verify_names_a_changed_record(store, admin, memory, tmp_path):
    record = memory.remember("A zanzibar address.")
    admin.backup(tmp_path / "copy")
    for file in (tmp_path / "copy").iterdir():
        file.write_bytes(file.read_bytes().replace(b"A zanzibar", b"A zinzibar"))
    with memcore.Store(tmp_path / "copy") as copy:
        found = copy.admin().verify()
    assert admin.verify()
    assert not found
    assert [(problem.scope, problem.record) for problem in found.problems] == [
        (record.scope, record.id)
    ]


def test_collecting_and_dropping(store, admin, memory, colleague, shop):
    run = store.memory(user="ada", workspace="shop", agent="lead", session="s1")
    old = memory.remember("Old.", scope="workspace")
    memory.supersede(old, "New.")
    for handle, scope in [(run, "session"), (run, "agent"), (colleague, "agent")]:
        handle.remember("Note.", scope=scope)
    assert admin.gc() == memcore.GcReport(sessions=(), versions=())
    expected = memcore.GcReport(sessions=(run.scope("session"),), versions=(old.id,))
    for dry_run in (True, False):
        assert admin.gc(dry_run=dry_run, idle=timedelta(0), old_text=timedelta(0)) == expected
    assert admin.drop_user("ada") == [run.home]
    assert admin.drop_agent(user="me", agent="builder") == [colleague.home]
    admin.drop_scope(shop)
    assert admin.scopes() == []


def test_duplicates(admin, memory, colleague):
    copies = {
        handle.remember("The staging broker restarts every night.")
        for handle in (memory, colleague)
    }
    (group,) = admin.duplicates()
    assert (set(group.records), group.disagreement) == (copies, None)


def test_a_dump_goes_to_a_path_or_a_file_and_back(admin, memory, tmp_path):
    record = memory.supersede(memory.remember("First."), "Second. " * 5000)
    plain, packed = tmp_path / "dump.jsonl", tmp_path / "dump.gz"
    admin.dump(plain)
    with pytest.raises(memcore.ExistsError):
        admin.dump(str(plain))
    with gzip.open(packed, "wb") as file:
        admin.dump(file)
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()
    assert plain.stat().st_mode & 0o777 == 0o600

    with gzip.open(packed) as file:
        for name, source in [("a", plain), ("b", file)]:
            with memcore.Store(tmp_path / name) as copy:
                assert copy.admin().restore(source) == [record.scope]
                assert copy.admin().history(record) == admin.history(record)
    with pytest.raises(memcore.NotFoundError, match="absent"):
        admin.restore(tmp_path / "absent")


def test_a_file_may_write_a_little_at_a_time_or_raise(admin, memory):
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:7])

    memory.remember("Kept.")
    whole, slow = io.BytesIO(), Slow()
    admin.dump(whole)
    admin.dump(slow)
    assert slow.getvalue() == whole.getvalue()
    whole.close()
    for call in (admin.dump, admin.restore):
        with pytest.raises(ValueError, match="closed file"):
            call(whole)
