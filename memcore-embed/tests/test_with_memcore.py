"""The real command, server and module, with the real embedder and its default model."""

import json
import os
import shlex
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import memcore

BUILT = Path(__file__).resolve().parents[2] / os.environ.get("CARGO_TARGET_DIR", "target")
EMBEDDER = BUILT / "embed/debug/memcore-embed"
# The Rust tests keep their downloads here too.
MODELS = BUILT / "embed/tmp/models"
MODEL = "intfloat/e5-small-v2"
REFUNDS, QUESTION = "Refunds are issued within 14 days.", "When do I get my money back?"
OTHERS = ["The office dog is called Biscuit.", "Deploys happen on Tuesdays.", "Lives in Paris."]


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    environment = {**os.environ, "HOME": str(tmp_path_factory.mktemp("home"))}
    command = [EMBEDDER, "download", "--models", MODELS]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    if ran.returncode != 0:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"it needs {MODEL}: {ran.stderr}")
    return MODELS / MODEL


@pytest.fixture
def hub(tmp_path):
    """Serves the folder `hub`, which is empty until a test publishes the model there."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "hub")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(model, root):
    files = [file for file in model.rglob("*") if file.is_file()]
    tree = [{"path": str(it.relative_to(model)), "size": it.stat().st_size} for it in files]
    for path, answer in [("revision/main", {"sha": "c0ffee"}), ("tree/c0ffee", tree)]:
        file = root / "api/models" / MODEL / path
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(answer))
    (root / MODEL / "resolve").mkdir(parents=True)
    (root / MODEL / "resolve/c0ffee").symlink_to(model)


class Shop:
    """A repository in a scratch home, with `memcore-embed` on the path."""

    def __init__(self, home, hub):
        self.home, self.folder = home, home / "shop"
        self.program = home / "my tools/memcore-embed"
        self.folder.mkdir(parents=True)
        self.program.parent.mkdir()
        self.program.symlink_to(EMBEDDER)
        self.environment = {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(self.program.parent), os.defpath]),
            "HF_ENDPOINT": hub,
        }
        git = [shutil.which("git"), "init", "--quiet", "--initial-branch=main"]
        subprocess.run(git, cwd=self.folder, env=self.environment, check=True)

    def run(self, *arguments, works=True, **variables):
        ran = subprocess.run(
            [BUILT / "debug/memcore", *arguments],
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert works is None or (ran.returncode == 0) == works, ran
        return ran

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def meaning(self):
        findings = self.json("doctor", works=None)["findings"]
        return next((it for it in findings if it["check"] == "meaning"), None)

    def ask_the_server(self, query):
        """As a client that was started from a desktop does, with none of the shell's variables."""
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        call = {"name": "recall", "arguments": {"query": query}}
        with subprocess.Popen(
            [BUILT / "debug/memcore", "mcp", "--agent", "support"],
            cwd=self.folder,
            env={"HOME": str(self.home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            for method, params in [("initialize", hello), ("tools/call", call)]:
                request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                answer = json.loads(server.stdout.readline())
        return answer["result"]["content"][0]["text"]


@pytest.fixture
def shop(tmp_path, hub):
    yield Shop(tmp_path.resolve() / "home", hub)
    # It may hold a model, and pytest keeps its last few folders.
    shutil.rmtree(tmp_path / "home")


def test_init_downloads_the_model_and_agents_then_recall_by_meaning(shop, model, tmp_path):
    publish(model, tmp_path / "hub")
    for text in [REFUNDS, *OTHERS]:
        shop.run("remember", text)
    dry = shop.run("init", "--meaning", "--dry-run")
    assert f"Would download {MODEL}" in dry.stderr
    assert shop.json("init")["meaning"] is None
    assert shop.meaning() is None
    assert not list(shop.home.rglob("*.safetensors"))
    assert REFUNDS not in shop.ask_the_server(QUESTION)

    ran = shop.run("init", "--meaning")
    assert f"Downloading {MODEL}" in ran.stderr
    assert " MB, into " in ran.stderr
    assert "4 records embedded with e5-small-v2@" in ran.stdout
    assert shop.meaning()["status"] == "ok"
    assert REFUNDS in shop.ask_the_server(QUESTION)
    best = shop.json("recall", QUESTION)[0]
    assert (best["record"]["text"], best["why"]) == (REFUNDS, "is close in meaning")

    shop.run("remember", "The warehouse is in Leeds.", "--embedder", "none")
    lacking = shop.meaning()
    assert (lacking["status"], lacking["remedy"]) == ("warning", "run `memcore embed`")
    shop.run("embed")
    assert shop.meaning()["status"] == "ok"

    next(shop.home.rglob("model.safetensors")).write_bytes(b"")
    damaged = shop.meaning()
    assert damaged["status"] == "problem"
    assert "is damaged" in damaged["message"]
    assert "memcore init --meaning" in damaged["remedy"]
    assert "Leeds" in shop.run("recall", "warehouse").stdout
    shop.run("init", "--meaning")
    assert shop.meaning()["status"] == "ok"


def test_the_choice_is_kept_and_needs_nothing_of_the_shell(shop, model):
    def chosen(*flags, **variables):
        meaning = shop.json("init", *flags, **variables)["meaning"]
        return meaning and shlex.split(meaning["embedder"])

    shop.run("remember", REFUNDS)
    elsewhere = [str(shop.program), "--models", str(MODELS.resolve())]
    assert chosen("--meaning", MEMCORE_MODELS=str(MODELS)) == elsewhere
    assert REFUNDS in shop.ask_the_server(QUESTION)
    assert chosen() == chosen("--meaning") == elsewhere
    assert chosen("--no-meaning") is None
    assert REFUNDS not in shop.ask_the_server(QUESTION)

    (shop.home / "mine").symlink_to(model)
    folder = [str(shop.program), "--model", str(model.resolve())]
    assert chosen("--meaning", "../mine") == chosen("--meaning") == folder
    assert chosen("--embedder", "none") is None
    assert chosen("--embedder", shlex.join(["memcore-embed", *folder[1:]])) == folder
    shop.run("init", "--undo")
    assert chosen() is None


def test_init_changes_nothing_if_the_embedder_cannot_be_made_ready(shop):
    before = sorted(shop.home.rglob("*"))
    for flags, variables, cause in [
        (["--meaning"], {"PATH": os.devnull}, "install memcore-embed"),
        (["--meaning"], {}, "no such public model"),
        (["--meaning", "./missing"], {}, "is not a folder"),
        (["--meaning", "e5"], {}, "OWNER/NAME"),
        (["--embedder", "memcore-embed"], {}, "has not been downloaded"),
        (["--embedder", "./missing"], {}, "there is no program"),
    ]:
        assert cause in shop.run("init", *flags, works=False, **variables).stderr
        assert sorted(shop.home.rglob("*")) == before


def test_python_finds_facts_in_other_words_and_nothing_for_nonsense(model, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MEMCORE_MODELS", str(MODELS))
    monkeypatch.setenv("PATH", str(EMBEDDER.parent))
    with memcore.Store(tmp_path / "store", embedder=memcore.Embedder.local()) as store:
        memory = store.memory(user="ana", agent="helper")
        for text in [REFUNDS, *OTHERS]:
            memory.remember(text)
        assert memory.recall(QUESTION)[0].record.text == REFUNDS
        assert memory.recall("I just moved to Berlin")[0].record.text == "Lives in Paris."
        for nonsense in ["vrelk dobbish unteem", "jjqw plkx", "gorfelnap"]:
            assert memory.recall(nonsense) == []
