"""The plugin, installed in the real Claude Code from this repository's marketplace."""

import shutil

import pytest
from test_claude_code import bash

from conftest import OFFLINE, ROOT

PREFIX = "mcp__plugin_memcore_memcore"
NOTE = "fleetup kills every broker."


@pytest.fixture
def plugged(fresh):
    market = fresh.dir.parent / "market"
    for name in [".claude-plugin", "plugin"]:
        shutil.copytree(ROOT / name, market / name)
    # With a key, each command first waits for the API.
    plugin = [*OFFLINE, "env", "--unset=ANTHROPIC_API_KEY", fresh.client, "plugin"]
    fresh.shell(*plugin, "marketplace", "add", market)
    fresh.shell(*plugin, "install", "memcore@memcore")
    return fresh


def test_the_plugin_alone_saves_delivers_and_pauses(plugged):
    note = {"text": NOTE, "scope": "workspace", "intercept": ["fleetup"]}
    steps = [[f"{PREFIX}__remember", note]]
    plugged.run("GO:save", flags=["--allowedTools", PREFIX], save=steps)
    first, paused, _ = plugged.run("GO:act", act=[bash("echo fleetup >> ran")] * 2).sent("act")
    assert first.count(NOTE) == 1
    assert "memcore paused this call" in paused
    assert (plugged.dir / "ran").read_text() == "fleetup\n"
    report = plugged.shell("sh", "-c", "memcore doctor || true")
    assert "it runs the hooks and the server" in report
    assert "auto memory is on" in report


def test_with_init_too_nothing_comes_twice(plugged):
    plugged.memcore("init")
    plugged.memcore("remember", NOTE)
    [body] = plugged.run("GO:act", act=[]).sent("act")
    assert body.count(NOTE) == 1
    assert body.count('"name": "mcp__memcore__recall"') == 1
    assert f"{PREFIX}__" not in body
    assert body.count("Use recall before you investigate") == 1


@pytest.mark.parametrize("command", ["status", "tidy"])
def test_a_command_shows_the_concerns_of_the_agents_own_view(plugged, command):
    for agent in [[], ["--agent", "bob"]]:
        for port in [8080, 9090]:
            owner = "bob-secret" if agent else "billing"
            plugged.memcore("remember", f"The {owner} service listens on port {port}.", *agent)
    concerns = plugged.memcore("concerns", "--agent", "ann")
    [body] = plugged.run(f"/memcore:{command} GO:act", act=[]).sent("act")
    assert [concern["id"][:8] in body for concern in concerns] == [True]
    assert "bob-secret" not in body
