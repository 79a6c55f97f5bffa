"""Each thing that `Embedder` wraps, and what Python sees when one fails."""

import asyncio
import os
import pickle
import sys
from threading import Event

import pytest
from langchain_core.embeddings import Embeddings

import memcore
import two_subjects
from memcore import Embedder, aio
from two_subjects import embed

REFUNDS, MONEY = "Refunds take 14 days.", "When do I get my money back?"
PROGRAM = [sys.executable, two_subjects.__file__]


class TwoSubjects(Embeddings):
    model = "small"

    def __init__(self):
        self.queries = []

    def embed_documents(self, texts):
        return embed(texts)

    def embed_query(self, text):
        self.queries.append(text)
        return embed([text])[0]


async def embed_later(texts):
    await asyncio.sleep(0)
    return (map(float, vector) for vector in embed(texts))


def found(memory, query=MONEY):
    return [(hit.record.text, hit.why) for hit in memory.recall(query)]


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: embed, "embed"),
        (lambda: embed_later, "embed_later"),
        (TwoSubjects, "TwoSubjects small"),
        (lambda: Embedder(embed, name="mine", timeout=60), "mine"),
        (lambda: Embedder.program(PROGRAM, timeout=60), "two-subjects"),
    ],
)
def test_each_kind_of_embedder_recalls_by_meaning_and_pickles(tmp_path, make, name):
    with memcore.Store(tmp_path / "store", embedder=make()) as store:
        memory = store.memory(agent="a")
        memory.remember(REFUNDS)
        memory.remember("Lives in Paris.")
        for handle in memory, pickle.loads(pickle.dumps(memory)):
            assert found(handle) == [(REFUNDS, "is close in meaning")]
        assert found(memory, "zxqv") == []
        assert [each.kind for each in memory.advise("Moved to Berlin.")] == ["near"]
        assert store.admin().embed().model == name


def test_queries_go_to_their_own_function():
    model = TwoSubjects()
    memcore.Store.in_memory(embedder=model).memory(agent="a").recall(MONEY)
    assert model.queries == [MONEY]


def test_local_runs_the_program_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path / "none"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(memcore.StorageError, match="install the package memcore-embed"):
        _ = Embedder.local().name
    program = tmp_path / "memcore-embed"
    program.write_text(f"#!/bin/sh\nexec {' '.join(PROGRAM)}\n")
    program.chmod(0o755)
    assert Embedder.local(timeout=60).name == "two-subjects"


def test_embed_catches_up_in_asyncio_too(store, memory):
    memory.remember(REFUNDS)
    steps = []

    async def catch_up():
        async with aio.Store(store.location, embedder=embed_later) as opened:
            assert (await opened.admin().embed(dry_run=True)).remaining == 1
            return await opened.admin().embed(progress=lambda *step: steps.append(step))

    assert asyncio.run(catch_up()) == memcore.EmbedReport(
        model="embed_later", embedded=1, withheld=0, remaining=0
    )
    assert (steps[0], steps[-1]) == ((0, 1), (1, 1))


NEVER = Event()


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (lambda texts: {}[texts[0]], "failed: KeyError"),
        (lambda texts: None, "failed: TypeError"),
        (lambda texts: [[1, 2, 3]] * len(texts), "gave 3 dimensions"),
        (lambda texts: NEVER.wait(), "took over 1s"),
    ],
)
def test_a_failure_is_a_warning_that_quotes_no_text(tmp_path, caplog, broken, cause):
    memcore.Store(tmp_path, embedder=embed).memory(agent="a").remember(REFUNDS)
    embedder = Embedder(broken, name="embed", timeout=1)
    memory = memcore.Store(tmp_path, embedder=embedder).memory(agent="a")
    memory.remember("Okapis graze.")
    assert found(memory, "Okapis") == [("Okapis graze.", "matches Okapis")]
    stored, searched = (each.message for each in caplog.records if each.levelname == "WARNING")
    assert stored.startswith("a write was stored without")
    assert cause in stored
    assert searched.startswith("searched by words alone")
    assert "Okapis" not in caplog.text


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("embedder", [embed_later, Embedder.program(PROGRAM, timeout=60)])
def test_a_forked_child_embeds_by_itself(tmp_path, embedder):
    with memcore.Store(tmp_path, embedder=embedder) as store:
        memory = store.memory(agent="a")
        memory.remember(REFUNDS)
        child = os.fork()
        if child == 0:
            try:
                os._exit(0 if found(memory) else 1)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        assert found(memory)


def test_a_handle_takes_an_embedder_and_ranks_by_the_plain_cosine(memory):
    items = memory._with_embedder(Embedder(embed))
    scope = items.remember(REFUNDS, kind="note").scope.kind
    items.remember("A refund in Paris.", kind="note")
    with items.transaction() as search:
        hits = search._search_items(scope, "", None, "note", MONEY, 10, True)
    assert [score for _, score in hits] == pytest.approx([1, 0.5**0.5], abs=1e-3)
    assert found(memory) == []


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="an embedder must be a function"):
        memcore.Store.in_memory(embedder="e5-small")
    with pytest.raises(TypeError, match="command must be a list"):
        Embedder.program("memcore-embed")
    with pytest.raises(TypeError, match="name must be a str"):
        Embedder(embed, name=1)
    with pytest.raises(memcore.InvalidInputError, match="timeout"):
        Embedder(embed, timeout=-1)
