import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from drivers import C, Python, Rust
from player import SCENARIOS, Player


@pytest.fixture
def languages(c_driver):
    with Rust() as rust, C(c_driver) as c, Python() as python:
        yield rust, c, python


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_language_gives_the_same_results_and_errors(name, languages, tmp_path):
    rust, c, python = (
        Player([one], tmp_path / type(one).__name__).play(SCENARIOS[name]) for one in languages
    )
    assert c == rust
    assert python == rust


@pytest.mark.parametrize("first", range(3))
@pytest.mark.parametrize(
    "name", [name for name in SCENARIOS if "purge" not in name]
)  # That needs the store alone.
def test_the_languages_take_turns_on_one_store(name, first, languages, tmp_path):
    Player(languages[first:] + languages[:first], tmp_path).play(SCENARIOS[name])


def test_a_damaged_store_is_corrupt_in_each_language(languages, tmp_path):
    with Python() as python:
        Player([python], tmp_path).step({"do": "a.remember", "with": {"text": "Soon lost."}})
    max((tmp_path / "store").iterdir(), key=lambda file: file.stat().st_size).write_bytes(
        b"rubbish" * 1000
    )
    statuses = [
        one.send("", "open", {"location": str(tmp_path / "store")}, "store")[0] for one in languages
    ]
    assert statuses == ["Corrupt"] * 3


def test_the_languages_write_to_one_store_at_once(languages, tmp_path):
    rounds, player = 15, Player(languages, tmp_path)
    player.step({"do": "a.remember", "with": {"text": "0", "path": "count", "scope": "workspace"}})
    together = threading.Barrier(len(languages), timeout=120)

    def work(language):
        name, wins = type(language).__name__, 0
        assert (
            language.send("store", "memory", {"workspace": "shop", "agent": name}, "own")[0] == "Ok"
        )
        for round in range(rounds):
            _, count = language.send("own", "read", {"path": "count"})
            together.wait()
            assert language.send("own", "remember", {"text": f"{name} {round}"})[0] == "Ok"
            status, _ = language.send(
                "own", "supersede", {"ids": count["id"], "text": str(int(count["text"]) + 1)}
            )
            assert status in ("Ok", "Conflict")
            wins += status == "Ok"
            together.wait()
        seen = {
            record["text"]
            for record in language.send("own", "list", {})[1]
            if record["path"] != "count"
        }
        assert seen == {f"{name} {round}" for round in range(rounds)}
        return wins

    with ThreadPoolExecutor(len(languages)) as pool:
        assert sum(pool.map(work, languages)) == rounds, "each round has one winner"
    player.play(
        [{"do": "b.read", "with": {"path": "count"}, "gives": {"text": str(rounds)}}]
        * len(languages)
    )
    player.step({"do": "admin.verify", "gives": {"problems": [], "records": 1 + 4 * rounds}})
