"""What only the JSON calls have: their manual, their argument checks, and their likeness to the
command's output.
"""

import json
import re
import sys

import pytest

from drivers import C, has_own_function
from memcore._native import operations
from player import MADE_UP_KEY, SCENARIOS, Player
from toolchain import BUILT, ROOT, run


class Misspelling(C):
    """Sends each JSON call with a stray argument first. If that changed anything, the scenario
    would fail.
    """

    def __init__(self, program):
        super().__init__(program)
        self.calls = set()

    def send(self, on, call, arguments, makes=None):
        if makes or has_own_function(call, arguments):
            return super().send(on, call, arguments, makes)
        self.calls.add(call)
        log = self.call("admin", {"call": "log"})
        status, error = self.call(on, {"call": call, "stray": 1, **arguments})
        assert status == "InvalidInput", (call, error)
        assert self.call("admin", {"call": "log"}) == log
        outcome = self.call(on, {"call": call, "unset": None, **arguments})
        assert "stray" in error["message"] or outcome[1] == error
        return outcome


@pytest.fixture
def c(c_driver, tmp_path):
    with C(c_driver) as c:
        Player([c], tmp_path)
        yield c


def test_every_call_is_in_the_manual_and_refuses_a_stray_argument(c_driver, tmp_path):
    played = {"identity", "render_record"}  # Python has neither, so they are tested below.
    for number, steps in enumerate(SCENARIOS.values()):
        with Misspelling(c_driver) as driver:
            Player([driver], tmp_path / str(number)).play(steps)
            played |= driver.calls
    manual = (ROOT / "docs/json.md").read_text().partition("\n## Values")[0]
    documented = {
        name
        for cell in re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE)
        for name in re.findall(r"\w+", cell)
    }
    assert {row["name"] for row in operations()["operations"]} == documented == played


def test_a_store_takes_an_embedder_as_a_program(c, tmp_path):
    c.send("a", "remember", {"text": "Refunds take 14 days."})
    program = [sys.executable, str(ROOT / "memcore-py/tests/two_subjects.py")]
    options = {"embedder": program, "embedder_timeout_ms": 60_000}
    c.send("", "open", {"location": str(tmp_path / "store"), "options": options}, "again")
    c.send("again", "admin", {}, "operator")
    assert c.send("operator", "embed", {})[1]["embedded"] == 1
    assert c.send("operator", "recall", {"query": "money"})[1][0]["why"] == "is close in meaning"


def test_identity_and_render_record(c):
    assert c.call("b", {"call": "identity"})[1]["agent"] == "b"
    _, record = c.call("a", {"call": "remember", "text": "first\n" + "filler\n" * 20_000})
    _, page = c.call("a", {"call": "render_record", "id": record["id"]})
    assert ("first" in page["text"], page["record"]) == (True, record)
    assert (
        "first"
        not in c.call("a", {"call": "render_record", "id": record["id"], "page": 2})[1]["text"]
    )
    assert (
        c.call("a", {"call": "render_record", "id": record["id"], "page": 0})[0] == "InvalidInput"
    )
    assert c.call("b", {"call": "render_record", "id": record["id"]})[0] == "NotFound"

    _, current = c.call("a", {"call": "supersede", "ids": record["id"], "text": "second"})
    _, page = c.call("a", {"call": "render_record", "id": record["id"]})
    assert ("first" in page["text"], "> second" in page["text"], page["record"]["id"]) == (
        False,
        True,
        current["id"],
    )
    c.call("a", {"call": "forget", "ids": current["id"]})
    _, page = c.call("a", {"call": "render_record", "id": current["id"]})
    assert ("second" in page["text"], page["record"]["status"]) == (False, "forgotten")


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"call": "get"}, "needs the argument `id`"),
        ({"call": "get", "id": 7}, "the argument `id`"),
        ({"call": "remember", "text": "a", "as_of": "2026-01-01"}, "as_of"),
        ({"call": "erase", "id": "abcd"}, 'a memory has no call "erase"'),
        ({"call": "remember", "text": "a", "agent": "b"}, "agent"),
    ],
)
def test_a_bad_request_names_its_fault(c, request_, words):
    status, error = c.call("a", request_)
    assert (status, words in error["message"]) == ("InvalidInput", True), error


@pytest.mark.parametrize(
    "bad", ["x" * 100_000, "\x1b[2J", MADE_UP_KEY], ids=["long", "escape", "secret"]
)
def test_an_error_does_not_repeat_what_should_not_be_logged(c, bad):
    for fields in [{"scope": bad}, {"pinned": bad}, {bad: 1}]:
        draft = {"text": "a", **fields}
        for status, error in [
            c.call("a", {"call": "remember", **draft}),
            c.send("a", "remember", draft),
        ]:
            assert (status, bad in error["message"], "expected" in error["message"]) == (
                "InvalidInput",
                False,
                True,
            )


def test_answers_are_the_command_s_json(c, tmp_path):
    def command(*arguments):
        return json.loads(
            run(
                BUILT / "memcore",
                "--store=store",
                "--workspace=shop",
                "--json",
                *arguments,
                home=tmp_path,
            )
        )

    written = command(
        "--agent=a", "remember", "Brokers survive a restart.", "--path=a.md", "--trigger=fleetup"
    )
    shown = command("--agent=a", "show", "a.md")
    del written["advice"], shown["freshness"]
    assert c.call("a", {"call": "read", "path": "a.md"})[1] == written == shown

    c.send("a", "feed", {}, "feed")
    c.call("a", {"call": "grant", "agent": "b"})
    for on, request, arguments in [
        ("a", {"call": "list"}, ["--agent=a", "list"]),
        ("a", {"call": "recall", "query": "restart"}, ["--agent=a", "recall", "restart"]),
        ("a", {"call": "history", "id": written["id"]}, ["--agent=a", "history", "a.md"]),
        ("a", {"call": "grants"}, ["--agent=a", "grant"]),
        ("feed", {"call": "briefing"}, ["--agent=a", "briefing"]),
        ("admin", {"call": "scopes"}, ["scopes"]),
        ("admin", {"call": "log"}, ["log"]),
        ("admin", {"call": "verify"}, ["verify"]),
        ("admin", {"call": "gc", "dry_run": True}, ["gc", "--dry-run"]),
    ]:
        assert c.call(on, request) == ("Ok", command(*arguments)), request
