"""One LangGraph store for many users, and its concurrent async calls."""

import asyncio
import pickle
import random
import secrets
from pathlib import Path
from typing import TypedDict

import pytest

import memcore

pytest.importorskip("langgraph", reason="LangGraph needs Python 3.11")

from langgraph.config import get_config, get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from memcore.integrations.langgraph import MemcoreStore
from test_langgraph import eventually

PATTERNS = {
    ("memories", "{workspace}", "{user}"): "agent",
    ("handbook", "{workspace}"): "workspace",
}
ADA = ("memories", "acme", "42")


@pytest.fixture
def items(store):
    return MemcoreStore.by_namespace(store, PATTERNS, user="staff", agent="support")


class State(TypedDict):
    said: str
    recalled: list[str]


async def listen(state):
    namespace, store = ("memories", *get_config()["configurable"]["who"]), get_store()
    found = await store.asearch(namespace, query="toy")
    await store.aput((*namespace, "heard"), state["said"], {"text": state["said"]})
    return {"recalled": [item.value["text"] for item in found]}


def test_one_graph_serves_each_user_in_a_scope_that_removal_reaches(store, items):
    graph = StateGraph(State).add_node(listen).add_edge(START, "listen").compile(store=items)
    toys = {("acme", "42"): "toy wombat", ("acme", "7"): "toy koala", ("globex", "42"): "toy emu"}

    async def say(words):
        runs = [graph.ainvoke({"said": words[who]}, {"configurable": {"who": who}}) for who in toys]
        return [state["recalled"] for state in await asyncio.gather(*runs)]

    assert asyncio.run(say(toys)) == [[], [], []]
    hello = dict.fromkeys(toys, "hello")
    assert asyncio.run(say(hello)) == [["toy wombat"], ["toy koala"], ["toy emu"]]
    (hit,) = store.memory(workspace="acme", user="42", agent="support").recall("toy")
    assert hit.record.author.user == "42"

    assert store.admin().remove_user("42", workspace="acme").dropped == (hit.record.scope,)
    assert asyncio.run(say(hello)) == [[], ["toy koala"], ["toy emu"]]
    store.admin().purge()
    stored = Path(store.location, "store.redb").read_bytes()
    assert b"koala" in stored
    assert b"wombat" not in stored


def test_within_a_scope_it_agrees_with_in_memory_store(items):
    rng, oracle = random.Random(0), InMemoryStore()
    starts = [("handbook", "a"), ("handbook", "ab")]
    starts += [("memories", tenant, user) for tenant in ("a", "ab") for user in ("a", "é/", "me")]
    for _ in range(30):
        names = [(rng.choice(starts) + ("x",) * rng.randint(0, 2), rng.choice("kl")) for _ in "123"]
        ops = [GetOp(*name) for name in names] + [PutOp(*n, {"n": rng.random()}) for n in names]
        ours, theirs = ([each and each.value for each in one.batch(ops)] for one in (items, oracle))
        assert ours == theirs
    for start in starts:
        ours, theirs = (
            {(item.namespace, item.key): item.value for item in one.search(start, limit=99)}
            for one in (pickle.loads(pickle.dumps(items)), oracle)
        )
        assert ours == theirs
        assert items.list_namespaces(prefix=start) == sorted({name for name, _ in theirs})


def test_a_namespace_that_names_no_one_scope_is_refused(store, items):
    for call, cause in [
        (lambda: items.search(()), "names no workspace"),
        (lambda: items.search(ADA[:2], query="toy"), "names no user"),
        (lambda: items.list_namespaces(prefix=("memories", "*", "42")), "names no workspace"),
        (lambda: asyncio.run(items.aget(("memoirs", "acme", "42"), "k")), "matches no pattern"),
        (lambda: items.batch([PutOp(ADA, "k", {}), PutOp(ADA[:2], "k", {})]), "matches no pattern"),
        (lambda: items.batch([PutOp(ADA, "k", {}), PutOp((*ADA[:2], "\n"), "k", {})]), "user"),
    ]:
        with pytest.raises(memcore.InvalidInputError, match=cause):
            call()
    assert store.admin().scopes() == []


def test_a_prefix_may_stop_short_of_patterns_that_lead_to_one_scope(store):
    patterns = {("{user}", "facts"): "agent", ("{user}", "tastes"): "agent"}
    items = MemcoreStore.by_namespace(store, patterns, agent="a")
    items.batch([PutOp(("ada", "facts"), "k", {}), PutOp(("ada", "tastes"), "k", {})])
    assert items.list_namespaces(prefix=("ada",)) == [("ada", "facts"), ("ada", "tastes")]
    items = MemcoreStore.by_namespace(store, patterns | {("{user}", "all"): "user"}, agent="a")
    with pytest.raises(memcore.InvalidInputError, match="spans several scopes"):
        items.search(("ada",))


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [
        ({}, "at least one"),
        ({("{user}",): "agent", ("shared",): "user"}, "could match both"),
        ({("{workspace}", "{user}"): "user"}, "would share one user scope"),
        ({("{user}", "{session}"): "agent"}, "would share one"),
        ({("{user_id}",): "agent"}, "neither a fixed label"),
        ({("{user}", "{user}"): "agent"}, "given twice"),
        ({("{user}",): "workspace"}, "workspace"),
    ],
)
def test_a_mapping_that_could_mix_users_is_refused(store, patterns, cause):
    with pytest.raises(memcore.InvalidInputError, match=cause):
        MemcoreStore.by_namespace(store, patterns, agent="support")


def test_a_sweep_reaches_every_user_and_no_other_agent(store, items):
    other = MemcoreStore(store.memory(workspace="acme", user="42", agent="sales"))
    other.put(ADA, "k", {}, ttl=0.01)
    names = [ADA, ("memories", "globex", "7"), ("handbook", "acme")]
    items.batch([PutOp(name, "k", {}, ttl=0.01) for name in names])
    assert eventually(lambda: items.get(names[-1], "k", refresh_ttl=False) is None)
    assert (items.sweep_ttl(), other.sweep_ttl()) == (3, 1)


@pytest.mark.parametrize(("group", "commits"), [(30, 1), (7, 5)])
def test_concurrent_puts_share_a_commit_and_keep_their_order(
    store, items, monkeypatch, group, commits
):
    monkeypatch.setattr("memcore.integrations._gatherer._MOST_WRITES", group)

    async def main():
        await asyncio.gather(*(items.aput(ADA, f"k{n % 10}", {"n": n}) for n in range(30)))
        return await asyncio.gather(*(items.aget(ADA, f"k{n % 10}") for n in range(20)))

    found = asyncio.run(main())
    assert [item.value["n"] for item in found] == [*range(20, 30)] * 2
    assert found[0].value is not found[10].value
    entries = store.admin().log()
    assert (len(entries), len({entry.time for entry in entries})) == (30, commits)


def test_a_refused_call_fails_alone_and_whole(items):
    secret = "ghp_" + secrets.token_hex(18)

    async def main():
        calls = [
            items.aput(ADA, "a", {}),
            items.abatch([PutOp(ADA, "half", {}), PutOp(ADA, "secret", {"text": secret})]),
            items.aput(ADA, "set", {"n": {1}}),
            items.aput(ADA, "b", {}),
            items.asearch(ADA, filter={"n": {"$near": 1}}),
            items.aget(ADA, "absent"),
        ]
        return await asyncio.gather(*calls, return_exceptions=True)

    kinds = [each and type(each) for each in asyncio.run(main())]
    assert kinds == [
        None,
        memcore.SecretDetectedError,
        TypeError,
        None,
        memcore.InvalidInputError,
        None,
    ]
    assert {item.key for item in items.search(ADA)} == {"a", "b"}


def test_a_cancelled_call_leaves_the_others_and_a_read_never_waits_for_a_write(items, writer):
    async def main():
        puts = [asyncio.create_task(items.aput(ADA, key, {})) for key in ("early", "late", "kept")]
        read = asyncio.create_task(items.aget(ADA, "kept"))
        await asyncio.sleep(0)
        puts[0].cancel()
        assert await read is None
        puts[1].cancel()
        writer.resume()
        await puts[2]

    writer.suspend_holding_the_lock()
    asyncio.run(main())
    assert items.get(ADA, "kept")
    assert items.get(ADA, "early") is None


def test_a_subclass_sees_each_async_call_in_its_batch(memory):
    class Counting(MemcoreStore):
        def batch(self, ops):
            seen.append(len(ops))
            return super().batch(ops)

    async def main():
        await asyncio.gather(*(items.aput(ADA, key, {}) for key in "abc"))

    seen, items = [], Counting(memory)
    asyncio.run(main())
    assert seen == [1, 1, 1]
