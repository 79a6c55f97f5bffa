import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

import memcore
from scripted_agents import ScriptedAgents
from scripted_api import ScriptedApi


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch):
    """No test, nor any process it starts, sees the real home, store, key or proxy."""
    for name in set(os.environ) - {"PATH", "LD_LIBRARY_PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def store(tmp_path):
    with memcore.Store(tmp_path / "store") as store:
        yield store


@pytest.fixture
def memory(store):
    return store.memory(workspace="shop", agent="reviewer")


@pytest.fixture
def colleague(store):
    return store.memory(workspace="shop", agent="builder")


@pytest.fixture
def api():
    with ScriptedApi() as api:
        yield api


@pytest.fixture
def model(scratch_environment, tmp_path, monkeypatch):
    """Points every framework at a scripted model, with dummy keys and nothing to report home."""
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    with ScriptedAgents() as model:
        settings = {
            "PATH": os.defpath,
            "TMPDIR": str(tmp_path),
            # A request for any other host ends at the scripted server too, which refuses it.
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], model.url),
            "NO_PROXY": "127.0.0.1",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": model.url,
            "OPENAI_API_KEY": "dummy",
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LANGSMITH_TRACING": "false",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield model


@pytest.fixture
def bundled_client():
    """The Claude Agent SDK's own client. Without it the SDK would look for one on PATH."""
    client = Path(find_spec("claude_agent_sdk").origin).parent / "_bundled/claude"
    assert client.is_file()
    return client


@pytest.fixture
def writer(store):
    writer = BusyWriter(store.location)
    yield writer
    writer.end()


class BusyWriter:
    """Another process that writes without a pause, and the idle child that it forked on the way."""

    def __init__(self, location):
        self.location = location
        script = Path(__file__).with_name("busy_writer.py")
        self.process = subprocess.Popen(
            [sys.executable, script, location],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.process.stdout.readline() == "ready\n"

    def suspend_holding_the_lock(self):
        with memcore.Store(self.location, timeout=0.2) as store:
            probe = store.memory(agent="probe")
            for attempt in range(200):
                self.process.send_signal(signal.SIGSTOP)
                os.waitpid(self.process.pid, os.WUNTRACED)
                if not is_busy(probe.list) and is_busy(probe.remember, f"probe {attempt}"):
                    return
                self.resume()
                time.sleep(0.01)
        pytest.fail("the writer was never caught holding the lock")

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def child_is_alive(self):
        self.process.stdin.write("echo\n")
        self.process.stdin.flush()
        return self.process.stdout.readline() == "echo\n"

    def end(self):
        self.process.kill()
        self.process.communicate()  # The child leaves when its input ends.


def is_busy(call, *arguments):
    try:
        call(*arguments)
    except memcore.BusyError:
        return True
    return False
