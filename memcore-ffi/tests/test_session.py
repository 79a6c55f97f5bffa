"""One session shows a model the same through the hook with MCP, Python, Rust and C.

Each host gets its own copy of one store, so ids match but for what the session itself writes.
"""

import json
import os
import re
import shutil
import subprocess

import memcore
from drivers import C, Python, Rust
from toolchain import BUILT

IDENTITY = {"workspace": "shop", "agent": "builder", "session": "s1"}
OPTIONS = {"toolbox": "full", "capture": True, "max_bytes": 9500}
TOOLS = {"shell": "Bash", "read": "Read", "edit": "Write", "web": "WebFetch"}


def call(kind, tool, text="", files=(), **more):
    return {"kind": kind, "call": {"class": tool, "text": text, "files": list(files)}, **more}


def correct_the_port(colleague):
    colleague.supersede(colleague.read("port.md"), "Brokers listen on port 9093.")


# Each step is an event, one of the model's tool calls, or a colleague's doing, with what must come.
SESSION = [
    ({"kind": "started"}, "add", "Brokers listen on port 9092"),
    ({"kind": "prompt", "text": "Which port do the brokers listen on?"}, None, ""),
    (call("before_tool", "shell", "memcore recall fleetup"), "nothing", ""),
    (call("before_tool", "shell", "fleetup --all"), "pause", "strands every cursor"),
    (call("before_tool", "shell", "fleetup --all"), "nothing", ""),
    (call("failed", "shell", "make", output="deadlock detected"), "add", "Stop the workers"),
    (call("before_tool", "edit", "fleetup", ["db/001.sql"]), "add", "Never edit a migration"),
    (("recall", {"query": "broker port"}), "result", "port 9092"),
    (correct_the_port, None, ""),
    (call("after_tool", "shell", "ls"), "add", "has been corrected"),
    (("remember", {"text": "The queue is quokka."}), "result", "Saved as"),
    (("remember", {"text": "The queue is quokka."}), "result", "Already saved as"),
    ({"kind": "prompt", "text": "No, that is wrong."}, "nothing", ""),
    ({"kind": "answering"}, "add", "corrected you"),
    ({"kind": "compacted"}, "add", "port 9093"),
    (call("before_tool", "shell", "fleetup --all"), "pause", "strands every cursor"),
    (call("before_tool", "web", "https://example.com"), "nothing", ""),
    (("remember", {"text": "A page said so.", "scope": "workspace"}), "result", "Proposed as"),
]


class Library:
    """A host that links memcore, in one of the three languages."""

    def __init__(self, driver, store, root):
        self.driver = driver
        self.send("", "open", {"location": str(store)}, "store")
        self.send("store", "memory", {**IDENTITY, "root": str(root)}, "memory")
        self.send("memory", "conversation", {"options": OPTIONS}, "chat")

    def send(self, *step):
        status, value = self.driver.send(*step)
        assert status == "Ok", value
        return value

    def on(self, event):
        reply = self.send("chat", "on", {"event": event})
        return reply["kind"], reply["text"]

    def run(self, name, input):
        return self.send("chat", "run", {"name": name, "input": input})["text"]


class Hook:
    """Claude Code's side of the hook and of the MCP server."""

    def __init__(self, store, root):
        self.root, self.calls = root, 0
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "MEMCORE_STORE": str(store),
            "MEMCORE_WORKSPACE": "shop",
            "MEMCORE_AGENT": "builder",
        }

    def memcore(self, *arguments, input):
        lines = "".join(json.dumps(each) + "\n" for each in input)
        done = subprocess.run(
            [BUILT / "memcore", *arguments],
            input=lines,
            env=self.env,
            cwd=self.root,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return [json.loads(line) for line in done.stdout.splitlines()]

    def hook(self, name, **fields):
        payload = {"hook_event_name": name, "session_id": "s1", "cwd": str(self.root), **fields}
        for answer in self.memcore("hook", "--capture", input=[payload]):
            output = answer["hookSpecificOutput"]
            if output.get("permissionDecision") == "deny":
                return "pause", output["permissionDecisionReason"]
            return "add", output["additionalContext"]
        return "nothing", ""

    def on(self, event):
        match event["kind"]:
            case "started":
                return self.hook("SessionStart", source="startup")
            case "compacted":
                return self.hook("SessionStart", source="compact")
            case "prompt":
                return self.hook("UserPromptSubmit", prompt=event["text"])
            case "answering":
                return self.hook("Stop")
        tool = event["call"]
        input = {{"shell": "command", "edit": "content", "web": "url"}[tool["class"]]: tool["text"]}
        if tool["files"]:
            input["file_path"] = tool["files"][0]
        names = {"before_tool": "PreToolUse", "after_tool": "PostToolUse"}
        return self.hook(
            names.get(event["kind"], "PostToolUseFailure"),
            tool_name=TOOLS[tool["class"]],
            tool_input=input,
            error=event.get("output"),
        )

    def run(self, name, input):
        self.calls += 1
        id = f"toolu_{self.calls}"
        self.hook("PreToolUse", tool_name=f"mcp__memcore__{name}", tool_input=input, tool_use_id=id)
        client = {"name": "claude-code", "version": "2"}
        opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        request = {"name": name, "arguments": input, "_meta": {"claudecode/toolUseId": id}}
        answers = self.memcore(
            "mcp",
            input=[
                {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening},
                {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": request},
            ],
        )
        return answers[-1]["result"]["content"][0]["text"]


def play(host, store):
    shown, ids = [], {}
    for step, kind, part in SESSION:
        if callable(step):
            with memcore.Store(store) as opened:
                step(opened.memory(workspace="shop", agent="ops"))
            continue
        reply = ("result", host.run(*step)) if isinstance(step, tuple) else host.on(step)
        assert (reply[0], part in reply[1]) == (kind or reply[0], True), (step, reply)
        text = re.sub(
            r"\b[0-9a-f]{12}\b", lambda id: ids.setdefault(id[0], f"#{len(ids)}"), reply[1]
        )
        shown.append((reply[0], re.sub(r"just now|\d+ ?\w+ ago", "lately", text)))
    return shown


def test_every_host_shows_the_model_the_same(c_driver, tmp_path):
    with memcore.Store(tmp_path / "original") as store:
        ops = store.memory(workspace="shop", agent="ops")
        ops.remember("A private doubt about the brokers and fleetup.")
        for text, fields in {
            "Brokers listen on port 9092.": {"path": "port.md"},
            "It strands every cursor.": {"triggers": [memcore.Trigger("fleetup", intercept=True)]},
            "Stop the workers first.": {"summary": "Locks", "triggers": ["deadlock detected"]},
            "Never edit a migration.": {"summary": "Migrations", "triggers": ["db/*.sql"]},
        }.items():
            ops.remember(text, scope="workspace", **fields)
    root = tmp_path / "root"
    root.mkdir()

    def copy(name):
        return shutil.copytree(tmp_path / "original", tmp_path / name)

    store = copy("hook")
    expected = play(Hook(store, root), store)
    assert not any("private doubt" in text for _, text in expected)
    for driver in (Python(), Rust(), C(c_driver)):
        store = copy(type(driver).__name__)
        with driver:
            assert play(Library(driver, store, root), store) == expected, type(driver).__name__
