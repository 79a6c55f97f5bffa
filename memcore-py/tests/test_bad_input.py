"""A bad argument is named in the error, and nothing is written."""

import functools
from datetime import datetime, timedelta

import pytest

import memcore
from memcore import InvalidInputError, TooLargeError

CYCLE = {}
CYCLE["self"] = [CYCLE]
DEEP = functools.reduce(lambda inner, _: {"k": inner}, range(1000), {})
WIDE = {"k": functools.reduce(lambda inner, _: [inner, inner], range(50), [])}


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"text": b"bytes"}, TypeError, "text must be a str, not bytes"),
        ({"text": None}, TypeError, "text must be a str, not NoneType"),
        ({"text": "\ud800"}, InvalidInputError, "text holds a lone surrogate"),
        ({"text": "x" * (2 << 20)}, TooLargeError, "over the limit"),
        ({"tags": ["a"]}, TypeError, 'unexpected keyword argument "tags"'),
        ({"path": "../a"}, InvalidInputError, r"\.\./a"),
        ({"scope": "team"}, InvalidInputError, '"team" is not a scope'),
        ({"pinned": "no"}, TypeError, "pinned must be a bool"),
        ({"triggers": "fleetup"}, TypeError, "triggers must be a list, not str"),
        ({"triggers": ["a", 1]}, TypeError, r"triggers\[1\] must be a str, a dict or a Trigger"),
        ({"triggers": [{"patern": "a"}]}, InvalidInputError, r"triggers\[0\] is not a trigger"),
        (
            {"evidence": [memcore.Evidence(file="a", command="b")]},
            InvalidInputError,
            r"evidence\[0\] is not evidence",
        ),
        ({"expires": 30}, TypeError, "expires must be a datetime, a timedelta or a str"),
        ({"expires": "soon"}, InvalidInputError, "neither a time nor a span"),
        ({"expires": timedelta(days=-1)}, InvalidInputError, "expires is negative"),
        ({"at": datetime(2024, 1, 1)}, InvalidInputError, "at has no time zone"),
        ({"metadata": [1]}, InvalidInputError, "not a JSON object"),
        ({"metadata": {"k": {1}}}, TypeError, "a value in metadata must be JSON"),
        ({"metadata": {1: "k"}}, TypeError, "a key in metadata must be a str"),
        ({"metadata": {"k": float("nan")}}, InvalidInputError, "NaN"),
        ({"metadata": {"k": 2**64}}, InvalidInputError, "more than 64 bits"),
        ({"metadata": {"k": "\udc00"}}, InvalidInputError, "lone surrogate"),
        ({"metadata": CYCLE}, InvalidInputError, "metadata contains itself"),
        ({"metadata": DEEP}, TooLargeError, "too deeply nested"),
        ({"metadata": WIDE}, TooLargeError, "too large"),
    ],
)
def test_a_bad_draft(keywords, error, message, memory):
    with pytest.raises(error, match=message):
        memory.remember(**{"text": "A fact.", **keywords})
    assert memory.list() == []


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"location": 3}, TypeError, "location must be a str or an os.PathLike"),
        ({"location": "\ud800"}, InvalidInputError, "location holds a lone surrogate"),
        ({"location": ""}, InvalidInputError, "empty"),
        ({"timeout": "1"}, TypeError, "timeout must be seconds or a timedelta"),
        ({"timeout": float("inf")}, InvalidInputError, "timeout is negative or endless"),
        ({"cache_bytes": -1}, InvalidInputError, "cache_bytes must be from 0"),
    ],
)
def test_bad_store_options(keywords, error, message, tmp_path):
    with pytest.raises(error, match=message):
        memcore.Store(**{"location": tmp_path / "store", **keywords})
    assert not (tmp_path / "store").exists()


def test_bad_identities_and_ids(store, memory):
    with pytest.raises(TypeError, match="agent must be a str, not int"):
        store.memory(agent=7)
    with pytest.raises(InvalidInputError, match="workspace"):
        store.memory(branch="main")
    with pytest.raises(TypeError, match="ids must be a str, a Record or a list of them"):
        memory.forget(7)
    with pytest.raises(InvalidInputError, match="not a resolution"):
        memory.promote("abcd", to="workspace", resolve={"abcd": "mine"})


def test_a_damaged_store(store, memory, tmp_path):
    memory.remember("A fact.")
    store.close()
    for file in (tmp_path / "store").iterdir():
        file.write_bytes(b"\xff" * 8192)
    with pytest.raises(memcore.CorruptError):
        memcore.Store(store.location)


@pytest.mark.parametrize(
    "input",
    [
        None,
        "view",
        b"{}",
        object(),
        CYCLE,
        DEEP,
        {1: 2},
        {"command": "create", "path": "/memories/a", "file_text": "\ud800"},
        {"command": "insert", "path": "/memories/a", "insert_line": 10**5000, "insert_text": ""},
    ],
)
def test_the_tool_answers_any_input(input, memory):
    result = memory.tool().run(input)
    assert (result.is_error, result.error_kind, result.text[:7]) == (
        True,
        "InvalidInput",
        "Error: ",
    )
    assert memory.list() == []
