"""What a LangGraph store reads to answer a search or list its namespaces."""

import pytest

import memcore

pytest.importorskip("langgraph", reason="LangGraph needs Python 3.11")

from langgraph.store.base import PutOp

from memcore.integrations import _item_scope
from memcore.integrations._item_filters import passes
from memcore.integrations.langgraph import MemcoreStore

SCALARS = [None, True, False, 0, 1, 1.0, 0.1, -3, 2**53 + 1, 2**70, float("inf"), float("nan")]
SCALARS += ["", "5", "10", " 1e1 ", "a", "é", "\U0001f600", "\uffff", "\ud800", "a\n\0", "x" * 300]
OPERANDS = [*SCALARS, [], [1], [True], {}, {"b": 1}]


@pytest.fixture
def memory():
    with memcore.Store.in_memory() as store:
        yield store.memory(agent="a")


@pytest.fixture
def items(memory):
    return MemcoreStore(memory)


@pytest.fixture
def decoded(monkeypatch):
    """The text of each item that reaches Python."""
    texts, value_of = [], _item_scope.value_of
    monkeypatch.setattr(_item_scope, "value_of", lambda text: texts.append(text) or value_of(text))
    return texts


def test_the_core_rejects_no_item_that_a_filter_accepts(items):
    values = [{"a": each} for each in OPERANDS] + [{}, {"$a": 1}, {"": 1}, {"a.b": 1}]
    values += [{"a.b": 2, "a": {"b": 1}}, {"a": {"b": "7"}}, {"a": [{"b": 1}]}]
    items.batch([PutOp(("n",), str(key), value) for key, value in enumerate(values)])
    operators = ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]
    filters = [{"a": {name: each}} for name in operators for each in OPERANDS]
    filters += [{"a": each} for each in OPERANDS] + [{"$a": 1}, {"": 1}]
    for wanted in [1, 2, None, {"$gt": 0}, {"$ne": 1}]:
        filters += [{"a.b": wanted}, {"a": {"b": wanted}}]
    filters.append({f"{n}" * 200: None for n in range(2000)})
    everything = items.search((), limit=100)
    assert len(everything) == len(values)
    for filter in filters:
        expected = [item.key for item in everything if passes(item.value, filter)]
        assert [item.key for item in items.search((), filter=filter, limit=100)] == expected, filter


def test_a_search_decodes_its_page_and_a_listing_one_item_a_namespace(items, decoded):
    items.batch(
        PutOp(
            ("a", f"u{n % 3}", f"v{n % 2}"),
            f"k{n}",
            {"n": n, "in": {"tenth": str(n % 10)}, "list": [n]},
        )
        for n in range(300)
    )
    for filter, expected in [
        (None, [299, 298]),
        ({"in": {"tenth": "3"}}, [293, 283]),
        ({"n": {"$lt": 100}}, [99, 98]),
        ({"n": 1}, [1]),
    ]:
        decoded.clear()
        assert [
            item.value["n"] for item in items.search(("a",), filter=filter, limit=2)
        ] == expected
        assert len(decoded) == len(expected)
    # Only Python can apply this filter, and it reads on until the page is full.
    found = items.search(("a",), filter={"list": [{"$lt": 9}]}, limit=2, offset=1)
    assert [item.value["n"] for item in found] == [7, 6]
    assert len(items.search((), limit=10**30)) == 300
    for depth, count in [(None, 6), (2, 3), (1, 1)]:
        decoded.clear()
        assert len(items.list_namespaces(max_depth=depth)) == len(decoded) == count


def test_deep_namespaces_and_those_behind_a_spoilt_item_are_listed(items, memory):
    deep = tuple("abcdefgh")
    names = [deep, (*deep, "i"), (*deep, "j", "k"), ("x",), ("x", "y"), ("z", "a"), ("z", "b")]
    items.batch(PutOp(name, key, {}) for name in [*names, ("gone",)] for key in "ab")
    for path in ["x/=a", "z/a/=a", "gone/=a", "gone/=b"]:
        memory.supersede(memory.read(f"_lg/{path}"), "Not JSON.")
    for depth in [None, *range(11)]:
        assert items.list_namespaces(max_depth=depth) == sorted({name[:depth] for name in names})
    assert items.list_namespaces(prefix=(*deep, "j"), max_depth=1) == [("a",)]
    assert items.list_namespaces(prefix=("*", "b"), max_depth=1) == [("a",), ("z",)]
    assert items.list_namespaces(suffix=("y",), max_depth=1) == [("x",)]
