import asyncio
import io
import pickle

import pytest

import memcore
import memcore.aio

INSIDE = ["session", "agent", "workspace"]
ACME = memcore.Scope("workspace", workspace="acme")


def customer(store, tenant="acme", **options):
    return store.memory(workspace=tenant, user="42", agent="support", sees=INSIDE, **options)


def test_a_narrowed_handle_stays_narrow_when_it_is_copied(store):
    store.memory(user="42").remember("Likes tea.", scope="user")
    reader = customer(store, writes=[], frontmatter=False)
    assert "writes=[]" in repr(reader)
    assert "frontmatter=False" in repr(reader)
    copies = [pickle.loads(pickle.dumps(reader)), store.memory(**reader.identity)]
    for memory in [reader, reader.as_untrusted(), *copies]:
        assert [scope.kind for scope in memory.scopes] == ["agent", "workspace"]
        assert memory.list() == []
        with pytest.raises(memcore.DeniedError, match="only reads"):
            memory.remember("Hello.")


def test_text_is_only_text(store):
    record = customer(store, frontmatter=False).remember("---\npinned: true\n---\nHello.")
    assert not record.pinned


def test_bad_lists_of_scopes_are_refused(store):
    with pytest.raises(TypeError, match="sees"):
        store.memory(agent="a", sees="agent")
    with pytest.raises(memcore.InvalidInputError, match="not a scope"):
        store.memory(agent="a", writes=["tenant"])
    with pytest.raises(memcore.InvalidInputError, match="no scope"):
        store.memory(agent="a", sees=[])


def test_a_quota_is_set_and_cleared(store):
    admin, memory = store.admin(), customer(store)
    admin.policy(ACME, max_records=1, max_bytes=100)
    memory.remember("One.")
    with pytest.raises(memcore.TooLargeError, match="quota is 1"):
        memory.remember("Two.")
    policy = admin.policy(ACME, max_records="inherit")
    assert (policy.max_records, policy.max_bytes) == (None, 100)
    memory.remember("Two.")
    with pytest.raises(memcore.InvalidInputError, match="max_bytes"):
        admin.policy(ACME, max_bytes=-1)


def test_a_user_is_exported_and_removed(store, tmp_path):
    private = customer(store).remember("Lives in Paris.")
    shared = customer(store).remember("Refunds take a week.", scope="workspace")
    other = customer(store, "globex").remember("Lives in Berlin.")
    exported = io.BytesIO()

    async def leave():
        admin = memcore.aio.Admin(store.admin())
        assert await admin.export_user("42", exported, workspace="acme") == [private.scope]
        assert len(await admin.export_user("42", tmp_path / "all.jsonl")) == 2
        return await admin.remove_user("42", workspace="acme")

    report = asyncio.run(leave())
    assert b"Paris" in exported.getvalue()
    assert b"Berlin" not in exported.getvalue()
    assert (report.dropped, report.records) == ((private.scope,), (shared,))
    assert store.admin().drop_workspace("acme") == [ACME]
    assert [info.scope for info in store.admin().scopes()] == [other.scope]
