"""The real Claude Code, from the copy that scripts/test installs, in a repository set up by
`memcore init`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
MEMCORE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/memcore"
OFFLINE = ["unshare", "--user", "--map-root-user", "--net"]


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def client():
    if (
        not shutil.which("unshare")
        or subprocess.run([*OFFLINE, "true"], capture_output=True).returncode
    ):
        unavailable("this system gives no network namespace to run the client in")
    copies = sorted(ROOT.glob(".client/node_modules/@anthropic-ai/claude-code-linux-*/claude"))
    if not copies:
        unavailable("the client is not installed; `scripts/test e2e` installs it with npm")
    return copies[0]


class Run:
    def __init__(self, requests, session_id):
        self.requests, self.session_id = requests, session_id

    def sent(self, script):
        """The whole of each request of that script, since the place of a hook's text varies by
        model.
        """
        bodies = [
            json.dumps(request["body"]) for request in self.requests if request["script"] == script
        ]
        assert bodies
        return bodies

    def last_result(self, script):
        messages = json.loads(self.sent(script)[-1])["messages"]
        blocks = [
            block
            for message in messages
            if isinstance(message["content"], list)
            for block in message["content"]
        ]
        return json.dumps([block for block in blocks if block["type"] == "tool_result"][-1])


class Project:
    def __init__(self, client, scratch, is_set_up=True):
        self.client, self.dir = client, scratch / "shop"
        for name in ["shop", "home", "tmp", "bin"]:
            (scratch / name).mkdir()
        (scratch / "bin/memcore").symlink_to(MEMCORE)
        self.environment = {
            "PATH": f"{scratch / 'bin'}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(scratch / "home"),
            "TMPDIR": str(scratch / "tmp"),
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.shell("git", "init", "--initial-branch=main")
        if is_set_up:
            self.memcore("init")

    def shell(self, *command, input=""):
        ran = subprocess.run(
            command, cwd=self.dir, env=self.environment, input=input, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def memcore(self, *arguments):
        return json.loads(self.shell("memcore", "--json", *arguments))

    def run(self, *prompts, agent=None, flags=(), **scripts):
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        permissions = [
            "--permission-mode",
            "default",
            "--allowedTools",
            "Bash,Agent,WebSearch,Skill",
        ]
        plan = {
            "command": [str(self.client), "-p", *streams, *flags, *permissions],
            "environment": {**self.environment, **({"MEMCORE_AGENT": agent} if agent else {})},
            "prompts": prompts,
            "scripts": scripts,
        }
        output = self.shell(
            *OFFLINE, sys.executable, HERE / "scripted_run.py", input=json.dumps(plan)
        )
        return Run(**json.loads(output))


@pytest.fixture
def project(client, tmp_path):
    return Project(client, tmp_path)


@pytest.fixture
def fresh(client, tmp_path):
    """A repository in which `init` has not been run."""
    return Project(client, tmp_path, is_set_up=False)


@pytest.fixture
def sandbox(project: Project) -> None:
    """Gives the client the programs that its sandbox is made of."""
    for program in ["bwrap", "socat"]:
        found = shutil.which(program)
        if not found:
            unavailable(f"the client's sandbox needs {program}")
        (project.dir.parent / "bin" / program).symlink_to(str(found))
