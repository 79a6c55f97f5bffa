"""The real `memcore ui` and a real Chromium, both in a network namespace with only loopback."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[3]
BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
AXE = ROOT / ".browser/node_modules/axe-core/axe.min.js"
OFFLINE = ["unshare", "--user", "--map-root-user", "--net"]

# It brings loopback up, and keeps the namespace until its input closes.
HOLDER = """
import fcntl, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
print(flush=True)
sys.stdin.read()
"""

# A client that is no browser, and so can send any header.
CLIENT = """
import http.client, json, sys
port, method, path, headers, body = json.load(sys.stdin)
connection = http.client.HTTPConnection("127.0.0.1", port)
connection.request(method, path, body, headers)
response = connection.getresponse()
print(json.dumps([response.status, dict(response.getheaders()), response.read().decode()]))
"""


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@contextmanager
def namespace():
    """Gives the words that run a command in a new namespace."""
    command = [*OFFLINE, sys.executable, "-c", HOLDER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        enter = [shutil.which("nsenter"), f"--target={holder.pid}"]
        yield [*enter, "--user", "--net", "--preserve-credentials"]


@contextmanager
def chromium(inside, scratch):
    # Playwright talks to the browser through pipes, so it can stay outside.
    program = scratch / "chromium"
    command = shlex.join([*inside, shutil.which("chromium")])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    with sync_playwright() as playwright:
        environment = {"HOME": str(scratch), "PATH": os.defpath}
        browser = playwright.chromium.launch(executable_path=program, env=environment)
        yield browser
        browser.close()


class Site:
    """A store, the command on it, and its web view."""

    def __init__(self, inside, scratch):
        self.inside, self.dir, self.process = inside, scratch, None
        self.store = str(scratch / "store")
        self.environment = {"HOME": str(scratch), "PATH": os.defpath, "MEMCORE_STORE": self.store}

    def run(self, *command, input=""):
        ran = subprocess.run(
            command, cwd=self.dir, env=self.environment, input=input, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def fill(self):
        self.run(BUILT / "examples/demo", self.store)

    def memcore(self, *arguments):
        return json.loads(self.run(BUILT / "memcore", "--json", *arguments))

    def hook(self, flags, session, name, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.dir), **fields}
        output = self.run(BUILT / "memcore", "hook", *flags, input=json.dumps(event))
        return json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""

    def start(self, *arguments):
        command = [BUILT / "memcore", "ui", "--port=0", *(arguments or ["--no-open"])]
        self.process = subprocess.Popen(
            [*self.inside, *command],
            cwd=self.dir,
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.link = self.process.stdout.readline().strip()
        self.origin = self.link.partition("/?")[0]
        self.port = int(self.origin.rpartition(":")[2])

    def stop(self):
        if process := self.process:
            self.process = None
            process.terminate()
            process.communicate()
            assert process.returncode == 0

    def request(self, method, path, headers=None, body=None):
        plan = json.dumps([self.port, method, path, headers or {}, body])
        return json.loads(self.run(*self.inside, sys.executable, "-S", "-c", CLIENT, input=plan))
