"""The real Codex, Gemini CLI, OpenCode and Copilot CLI, from the copies that scripts/test installs.

Each is configured as a user would for a model of their own, and spells the same steps its own way.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

from scripted_apis import PORT

from conftest import HERE, OFFLINE, ROOT, Run, unavailable

API = f"http://127.0.0.1:{PORT}"


class Client:
    def __init__(self, project):
        self.project, self.home = project, Path(project.environment["HOME"])
        copies = sorted((ROOT / ".clients/node_modules").glob(self.copy))
        if not copies:
            unavailable(f"{self.id} is not installed; `scripts/test e2e` installs it with npm")
        for program in [copies[0], Path(shutil.which("node") or "node")]:
            link = self.home.parent / "bin" / program.stem
            if not link.is_symlink():
                link.symlink_to(program)
        for name, content in self.settings.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(
                content if isinstance(content, str) else json.dumps(content, indent=2)
            )

    def set_up(self):
        self.project.memcore("init", "--client", self.id)
        return self

    def run(self, prompt, agent=None, flags=(), variables=None, **scripts):
        named = {"MEMCORE_AGENT": agent} if agent else {}
        plan = {
            "command": [*self.command, *flags, *self.asking, prompt],
            "environment": self.project.environment | self.variables | named | (variables or {}),
            "scripts": scripts,
        }
        runner = [*OFFLINE, sys.executable, HERE / "scripted_apis.py"]
        return Run(**json.loads(self.project.shell(*runner, input=json.dumps(plan))))

    def doctor(self):
        """The report, for which `doctor` may start the client."""
        return self.project.shell(*OFFLINE, "sh", "-c", "memcore doctor || true")

    def delegate(self, script, task=""):
        """The steps that start a subagent on a script, and wait for it."""
        return [self.task(f"{task} GO:{script}", script)]

    def finish(self):
        """The steps with which a subagent ends."""
        return []


class Codex(Client):
    id, copy = "codex", "@openai/codex-linux-*/vendor/*/bin/codex"
    command, asking, resume = (
        ("codex", "exec", "-s", "danger-full-access"),
        (),
        ("resume", "--last"),
    )
    variables: ClassVar = {"DUMMY_KEY": "dummy"}
    settings: ClassVar = {
        ".codex/config.toml": f"""\
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
api_key_model_discovery = false
unbounded_connection_retries = false

[model_providers.scripted]
name = "scripted"
base_url = "{API}/v1"
wire_api = "responses"
env_key = "DUMMY_KEY"
"""
    }

    def set_up(self):
        super().set_up()
        self.trust()
        return self

    def trust(self):
        """Records what Codex records when its user approves the hooks."""
        client = {"clientInfo": {"name": "test", "version": "1"}}
        requests = [
            {"id": 1, "method": "initialize", "params": client},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project.dir)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [*OFFLINE, "codex", "app-server"]
        place = {"cwd": self.project.dir, "env": self.project.environment}
        with subprocess.Popen(command, **place, **pipes) as server:
            print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
            answer = next(it for it in map(json.loads, server.stdout) if it.get("id") == 2)
            server.kill()
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in answer["result"]["data"][0]["hooks"]:
                print(f"\n[hooks.state.{json.dumps(hook['key'])}]", file=config)
                print(f"trusted_hash = {json.dumps(hook['currentHash'])}", file=config)

    def shell(self, command):
        return ["exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000}]

    def tool(self, name, **arguments):
        return [f"mcp__memcore.{name}", arguments]

    def write(self, file, text):
        return ["apply_patch", f"*** Begin Patch\n*** Add File: {file}\n+{text}\n*** End Patch\n"]

    def delegate(self, script, task=""):
        # The tool that waits takes an id, which a script cannot know.
        wait = self.shell("until [ -e finished ]; do sleep 0.1; done; rm finished")
        return [["multi_agent_v1.spawn_agent", {"message": f"{task} GO:{script}"}], wait]

    def finish(self):
        return [self.shell("touch finished")]

    def web(self):
        return ["web_search", {"query": "brokers"}]


class CodexWithCode(Codex):
    """Codex with a newer model, which calls its tools from JavaScript."""

    command = (*Codex.command, "--model", "gpt-6.3-astra")

    def call(self, name, arguments):
        return ["exec", f"text(await tools.{name.replace('.', '__')}({json.dumps(arguments)}))"]

    def shell(self, command):
        return self.call(*super().shell(command))

    def tool(self, name, **arguments):
        return self.call(*super().tool(name, **arguments))

    def write(self, file, text):
        return self.call(*super().write(file, text))

    def delegate(self, script, task=""):
        # By default a subagent starts with its parent's history, and so with its notes.
        task = {"task_name": script, "message": f"{task} GO:{script}", "fork_turns": "none"}
        return [["collaboration.spawn_agent", task], ["collaboration.wait_agent", {}]]

    def finish(self):
        return []


class Gemini(Client):
    id, copy = "gemini", "@google/gemini-cli/bundle/gemini.js"
    command, asking = ("gemini", "-m", "gemini-2.5-pro", "--yolo"), ("-p",)
    resume = ("--resume", "latest")
    variables: ClassVar = {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": API,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    settings: ClassVar = {
        ".gemini/settings.json": """\
{
  // The client allows comments here.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}
"""
    }

    def shell(self, command):
        return ["run_shell_command", {"command": command}]

    def tool(self, name, **arguments):
        return [f"mcp_memcore_{name}", arguments]

    def write(self, file, text):
        return ["write_file", {"file_path": file, "content": text}]

    def task(self, prompt, _):
        return ["invoke_agent", {"agent_name": "generalist", "prompt": prompt}]

    def finish(self):
        return [["complete_task", {"result": {"response": "done"}}]]

    def web(self):
        return ["web_fetch", {"prompt": f"Read {API}/page"}]


class OpenCode(Client):
    id, copy = "opencode", "opencode-linux-*/bin/opencode"
    command, asking, resume = ("opencode", "run", "--title", "test"), (), ("--continue",)
    variables: ClassVar = {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "npm_config_offline": "true",
    }
    settings: ClassVar = {
        ".config/opencode/opencode.json": {
            "autoupdate": False,
            "share": "disabled",
            "model": "scripted/m",
            "enabled_providers": ["scripted"],
            "provider": {
                "scripted": {
                    "npm": "@ai-sdk/openai-compatible",
                    "models": {"m": {}},
                    "options": {"baseURL": f"{API}/v1", "apiKey": "dummy"},
                }
            },
        }
    }

    def shell(self, command):
        return ["bash", {"command": command, "description": "Run"}]

    def tool(self, name, **arguments):
        return [f"memcore_{name}", arguments]

    def write(self, file, text):
        return ["write", {"filePath": str(self.project.dir / file), "content": text}]

    def task(self, prompt, _):
        return ["task", {"description": "Help", "prompt": prompt, "subagent_type": "general"}]

    def web(self):
        return ["webfetch", {"url": f"{API}/page", "format": "text"}]


class Copilot(Client):
    id, copy = "copilot", "@github/copilot-linux-*/copilot"
    command, asking = ("copilot", "--allow-all-tools", "--allow-all-paths"), ("-p",)
    resume = ("--continue",)
    variables: ClassVar = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{API}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "gpt-4.1",
    }
    settings: ClassVar = {}

    def shell(self, command):
        return ["bash", {"command": command, "description": "Run", "initial_wait": 120}]

    def tool(self, name, **arguments):
        return [f"memcore-{name}", arguments]

    def write(self, file, text):
        return ["create", {"path": str(self.project.dir / file), "file_text": text}]

    def task(self, prompt, name):
        kind = {"agent_type": "general-purpose", "mode": "sync"}
        return ["task", {"name": name, "description": "Help", "prompt": prompt, **kind}]

    def web(self):
        # Its own web tools are off when it is offline.
        return self.shell("curl --version")


ALL = [Codex, Gemini, OpenCode, Copilot]
