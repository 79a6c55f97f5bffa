"""A LangGraph store that searches by meaning, and LangMem on it."""

import asyncio
import pickle
import random
import re

import pytest

import memcore

pytest.importorskip("langgraph", reason="LangGraph needs Python 3.11")

from langgraph.store.base import ensure_embeddings
from langgraph.store.memory import InMemoryStore

from memcore.integrations.langgraph import MemcoreStore

SUBJECTS = [("paris", "berlin"), ("olives", "pizza")]


def by_subject(texts):
    counts = ([sum(map(text.lower().count, words)) for words in SUBJECTS] for text in texts)
    return [[*each, 0.1] for each in counts]


async def by_subject_async(texts):
    return by_subject(texts)


def by_chance(texts):
    """Only the very same text has the same vector."""
    return [[rng.gauss(0, 1) for _ in range(64)] for rng in map(random.Random, texts)]


def book(n):
    return {
        "title": f"Title\n{n} é",
        "a/~b": f"odd {n}",
        "year": 1990 + n,
        "chapters": [{"title": f"Chapter {n}.{m}", "pages": [n, m]} for m in range(3)],
        "author": {"name": f"Author {n}", "born": None},
    }


@pytest.mark.parametrize(
    "fields",
    [
        None,
        ["title", "a/~b", "absent"],
        ["chapters[*].title"],
        ["chapters[-1]", "year"],
        ["{title,author.name}"],
        ["author.*", "chapters[0].pages"],
    ],
    ids=str,
)
def test_it_ranks_and_scores_as_in_memory_store_does(memory, fields):
    index = {"dims": 64, "embed": by_chance, "fields": fields}
    stores = MemcoreStore(memory, index=index), InMemoryStore(index=index)
    for store in stores:
        for n in range(6):
            store.put(("books",), f"k{n}", book(n), index=["author"] if n == 5 else None)
        store.put(("books",), "k0", book(7))
        store.delete(("books",), "k1")
        store.put(("other",), "k", book(2))
    for query in ["Chapter 2.1", "odd 3", "1994", "Author 7", "nothing like it"]:
        for filter in [None, {"year": {"$gt": 1992}}]:
            ours, theirs = (each.search(("books",), query=query, filter=filter) for each in stores)
            assert {item.key: item.score for item in ours} == pytest.approx(
                {item.key: item.score for item in theirs}, abs=0.01
            )
            assert ours == sorted(ours, key=lambda item: -item.score)
            page = stores[0].search(("books",), query=query, filter=filter, offset=1, limit=2)
            assert page == ours[1:3]


@pytest.mark.parametrize(
    "embed",
    [
        by_subject,
        by_subject_async,
        ensure_embeddings(by_subject_async),
        memcore.Embedder(by_subject, name="subjects"),
    ],
    ids=["function", "async", "wrapped", "embedder"],
)
def test_any_kind_of_embedder_serves_and_survives_pickling(memory, embed):
    items = pickle.loads(pickle.dumps(MemcoreStore(memory, index={"embed": embed})))
    asyncio.run(items.aput(("n",), "home", {"text": "Lives in Paris."}))
    items.put(("n",), "food", {"text": "Likes olives."})
    assert [item.key for item in asyncio.run(items.asearch((), query="Berlin"))] == ["home", "food"]


def test_only_the_chosen_fields_are_sent_and_a_refresh_keeps_the_vector(memory, monkeypatch):
    monkeypatch.setattr("memcore.integrations.langgraph._REFRESH_AFTER", 0)
    sent = []
    index = {"embed": lambda texts: sent.extend(texts) or by_subject(texts), "fields": ["text"]}
    items = MemcoreStore(memory, index=index)
    items.put(("n",), "home", {"text": "Lives in Paris.", "note": "quokka"}, ttl=60)
    items.put(("n",), "hidden", {"text": "A quokka in Berlin."}, index=False)
    items.put(("n",), "none", {"text": "A quokka.", "\ud800": 1}, index=["\ud800"])
    items.put(("n",), "long", {"text": {"k" * 2000: list(range(1000))}}, index=["text.*[*]"])
    for _ in range(2):
        best, *rest = items.search((), query="Berlin")
        assert (best.key, best.score) == ("home", pytest.approx(1, abs=0.01))
        assert [item.key for item in rest] == ["long"]
    assert [text for text in sent if "quokka" in text] == []


def test_an_item_without_a_vector_is_found_by_its_words_until_it_is_embedded(store, memory, caplog):
    def broken(texts):
        raise ConnectionError("the model is away")

    away = MemcoreStore(memory, index={"embed": broken})
    away.put(("n",), "home", {"text": "Lives in Paris."})
    assert [(item.key, item.score) for item in away.search((), query="Paris")] == [("home", None)]
    assert "the model is away" in caplog.text

    MemcoreStore(memory).put(("n",), "trip", {"text": "Saw Paris."})
    items = MemcoreStore(memory, index={"embed": by_subject})
    items.put(("n",), "food", {"text": "Likes olives."})
    found = items.search((), query="lives")
    assert [(item.key, item.score is None) for item in found] == [("food", False), ("home", True)]
    with memcore.Store(store.location, embedder=by_subject) as again:
        assert again.admin().embed().embedded == 2
    assert {item.key for item in items.search((), query="Berlin", limit=2)} == {"home", "trip"}


def test_a_bad_index_is_refused(memory):
    with pytest.raises(memcore.InvalidInputError, match='no "embed"'):
        MemcoreStore(memory, index={"dims": 3})
    for index in [by_subject, {"embed": 3}, {"embed": by_subject, "fields": "text"}]:
        with pytest.raises(TypeError, match="must be"):
            MemcoreStore(memory, index=index)
    with pytest.raises(TypeError, match="must be a list"):
        MemcoreStore(memory, index={"embed": by_subject}).put(("n",), "k", {}, index="text")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("is_async", [False, True])
def test_langmems_store_manager_updates_lives_in_paris(store, model, is_async):
    from langmem import create_memory_store_manager

    def patch():
        """The model can name the memory only if the search found it."""
        shown = model.seen("moved to Berlin")
        (id,) = re.findall(r"<instance id=(\w+)(?:(?!<instance).)*Lives in Paris", shown)
        change = {"op": "replace", "path": "/content", "value": "Lives in Berlin"}
        return "PatchDoc", {"json_doc_id": id, "planned_edits": "Moved.", "patches": [change]}

    model.scripts = {
        "my home is Paris": [("Memory", {"content": "Lives in Paris"})],
        "I love olives": [("Memory", {"content": "Likes olives"})],
        "moved to Berlin": [patch],
    }
    items = MemcoreStore.by_namespace(
        store, {("memories", "{user}"): "user"}, index={"dims": 3, "embed": by_subject}
    )
    manager = create_memory_store_manager("anthropic:claude-sonnet-5-6", store=items)

    def say(user, text):
        model.requests.clear()
        call = {"messages": [{"role": "user", "content": text}]}
        config = {"configurable": {"langgraph_user_id": user}}
        asyncio.run(manager.ainvoke(call, config)) if is_async else manager.invoke(call, config)

    def known(user):
        return [item.value["content"]["content"] for item in items.search(("memories", user))]

    say("bob", "Well, my home is Paris.")
    for text in ["Well, my home is Paris.", "I love olives.", "I just moved to Berlin."]:
        say("ada", text)
    assert (known("ada"), known("bob")) == (["Lives in Berlin", "Likes olives"], ["Lives in Paris"])
    ada = store.memory(user="ada")
    old, _ = ada.history(ada.list(order="newest")[0])
    assert "Lives in Paris" in old.text
