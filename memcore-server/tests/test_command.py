"""The command on a machine that has only a server's address and a token."""

import itertools
import json
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from serving import Server, Shell


def repository(tmp_path, url, secret):
    home = tmp_path / "laptop"
    (home / "checkout").mkdir(parents=True)
    shell = Shell(home, home / "checkout", MEMCORE_STORE=url, MEMCORE_TOKEN=secret)
    git = ["git", "init", "--quiet", "--initial-branch=main"]
    subprocess.run(git, cwd=shell.cwd, env=shell.environment, check=True)
    return shell


@pytest.fixture
def laptop(server, tmp_path):
    return repository(tmp_path, server.url, server.client(None, any_agent=True).secret)


def hook(shell, event, session="s", **fields):
    fields |= {"hook_event_name": event, "session_id": session, "cwd": str(shell.cwd)}
    printed = shell.run("hook", input=json.dumps(fields))
    return json.loads(printed)["hookSpecificOutput"] if printed else {}


def tool(shell, event, name, **arguments):
    return hook(shell, event, tool_name=name, tool_input=arguments, tool_use_id="call")


@contextmanager
def mcp_server(shell, *flags, meta=None):
    client = {"name": "claude-code" if meta else "test", "version": "1"}
    opening = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    ids = itertools.count(1)
    with shell.start("mcp", *flags, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        def ask(method, params):
            send(id=(id := next(ids)), method=method, params=params)
            return next(it for it in map(json.loads, process.stdout) if it["id"] == id)["result"]

        def call(name, arguments, cancel_on=None):
            params = {"name": name, "arguments": arguments, "_meta": meta or {}}
            if not cancel_on:
                return ask("tools/call", params)["content"][0]["text"]
            send(id=(id := next(ids)), method="tools/call", params=params)
            assert cancel_on.wait(60)
            send(method="notifications/cancelled", params={"requestId": id})
            # Messages are taken in order, so the call is cancelled once this is answered.
            return ask("ping", {})

        ask("initialize", opening)
        send(method="notifications/initialized")
        yield call


def mcp(shell, name, arguments, *flags, meta=None):
    with mcp_server(shell, *flags, meta=meta) as call:
        return call(name, arguments)


def test_a_client_with_no_hooks_is_told_of_a_correction_once(server, laptop):
    lead = server.client("lead")
    note = lead("memory/remember", text="The port is 7443.", scope="workspace")
    with mcp_server(laptop, "--agent=plain") as call:
        assert "7443" in call("recall", {"query": "port"})
        lead("memory/supersede", ids=note["id"], text="The port is 8443.")
        assert "8443" in call("recall", {"query": "weather"})
        assert "8443" not in call("recall", {"query": "weather"})


def test_a_cancelled_call_does_not_use_up_a_correction(server, tmp_path):
    lead, plain = server.client("lead"), server.client("plain")
    arrived, released = threading.Event(), threading.Event()

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if b"held" in body:
                arrived.set()
                released.wait(60)
            answer = plain.request("POST", self.path, body)
            self.send_response(answer.status)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(answer.text.encode())

    note = lead("memory/remember", text="The port is 7443.", scope="workspace")
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        laptop = repository(tmp_path, f"http://127.0.0.1:{relay.server_port}", plain.secret)
        with mcp_server(laptop, "--agent=plain") as call:
            assert "7443" in call("recall", {"query": "port"})
            lead("memory/supersede", ids=note["id"], text="The port is 8443.")
            call("recall", {"query": "held"}, cancel_on=arrived)
            released.set()
            assert "8443" in call("recall", {"query": "weather"})
        relay.shutdown()


def test_the_everyday_verbs_print_the_json_that_they_print_locally(server, laptop):
    agent = laptop.also(MEMCORE_AGENT="ünï 100%")
    local = server.shell.also(
        MEMCORE_AGENT="ünï 100%", MEMCORE_USER="ann", MEMCORE_WORKSPACE="shop"
    )
    old = agent.json("remember", "The port is 7443.", "--path=port.md", "-t", "port", "--pin")
    assert (old["scope"]["kind"], old["pinned"], old["advice"]) == ("agent", True, [])
    assert "Corrected:" in agent.run("supersede", old["id"], "The port is 8443.")
    agent.run("remember", "Scratch.", "--path=scratch.md", '--metadata={"n": 1}')
    for line in [
        ["list"],
        ["list", "--order=newest", "-n1", "--since=1h"],
        ["list", f"--as-of={old['committed']}"],
        ["count", '--where={"n": 1}'],
        ["recall", "port"],
        ["show", "port.md"],
        ["history", "port.md"],
        ["history", "port.md", "-n1"],
        ["corrections-to", "The port is 7443."],
        ["briefing"],
    ]:
        assert agent.json(*line) == local.json(*line), line
        assert agent.run(*line).strip()

    assert "memcore show" in agent.run("supersede", old["id"], "Late.", code=3)
    assert "Nothing" in agent.run("recall", "walrus", code=1)
    assert "Disputed" in agent.run("dispute", "port.md", "It moved.")
    assert "Confirmed" in agent.run("confirm", "port.md")
    assert "Forgot" in agent.run("forget", "scratch.md")
    assert "workspace" in agent.run("promote", "port.md")
    assert "workspace" in laptop.run("remember", "A person's note.")
    assert server.client("b").texts() == ["A person's note.", "The port is 8443."]
    for line in [["dump", "file"], ["list", "--all"], ["remember", "No.", "--as-operator"]]:
        assert "needs the store itself" in laptop.run(*line, code=2)


def test_a_token_for_one_agent_keeps_a_plain_remember_private(server, tmp_path):
    sandbox = repository(tmp_path, server.url, server.client("worker").secret)
    assert sandbox.json("remember", "Mine.")["scope"]["agent"] == "worker"
    assert "not for the agent" in sandbox.run("--agent=lead", "list", code=4)
    assert "the operator's" in sandbox.run("token", "list", code=4)


def test_a_missing_or_exposed_token_is_refused(server, laptop, tmp_path):
    assert "MEMCORE_TOKEN" in laptop.also(MEMCORE_TOKEN="").run("list", code=4)
    assert "revoked" in laptop.also(MEMCORE_TOKEN="wrong").run("list", code=4)
    # With no token either, nothing could be sent even if the check of the address failed.
    away = laptop.also(MEMCORE_TOKEN="", MEMCORE_STORE="http://memory.invalid")
    assert "unencrypted" in away.run("list", code=2)
    (tmp_path / "token").write_text(laptop.environment["MEMCORE_TOKEN"] + "\n")
    assert (
        laptop.also(MEMCORE_TOKEN="", MEMCORE_TOKEN_FILE=str(tmp_path / "token")).json("list") == []
    )


def test_an_operator_manages_tokens_from_afar(server, laptop):
    operator = laptop.also(MEMCORE_TOKEN=server.operator.secret)
    made = operator.json("token", "create", "--user=bob", "--workspace=shop", "--writes=none")
    bob = laptop.also(MEMCORE_TOKEN=made["secret"])
    assert "only reads" in bob.run("remember", "No.", code=4)
    listed = operator.run("token", "list")
    assert f"{made['token']['id']} for bob in shop" in listed
    assert made["secret"] not in listed
    operator.run("token", "revoke", made["token"]["id"])
    bob.run("list", code=4)


def test_each_hook_is_one_request(server, laptop):
    shared = server.client("lead")
    pause = {"pattern": "migrations/*.sql", "intercept": True}
    shared("memory/remember", text="Never edit an old one.", scope="workspace", triggers=[pause])
    before = len(server.log.read_text().splitlines())
    assert "Never edit" in hook(laptop, "SessionStart", source="startup")["additionalContext"]
    edit = {"file_path": str(laptop.cwd / "migrations/1.sql"), "content": "x"}
    assert tool(laptop, "PreToolUse", "Write", **edit)["permissionDecision"] == "deny"
    assert tool(laptop, "PreToolUse", "Write", **edit) == {}
    requests = server.log.read_text().splitlines()[before:]
    assert ['"/v1/conversation/on" status=200' in line for line in requests] == [True] * 3


def test_mcp_acts_as_the_hooks_session_with_its_state_and_its_mark(server, laptop):
    def call(name, **arguments):
        tool(laptop, "PreToolUse", f"mcp__memcore__{name}", **arguments)
        return mcp(laptop, name, arguments, meta={"claudecode/toolUseId": "call"})

    lead = server.client("lead")
    hook(laptop, "SessionStart", source="startup")
    note = lead("memory/remember", text="The port is 7443.", scope="workspace")
    assert "7443" in call("recall", query="port")
    lead("memory/supersede", ids=note["id"], text="The port is 8443.")
    assert "8443" in hook(laptop, "UserPromptSubmit", prompt="go on")["additionalContext"]

    assert "untrusted" not in call("remember", text="Scratch.", scope="session")
    assert "Scratch." in call("recall", query="scratch")
    assert "No note" in mcp(laptop, "recall", {"query": "scratch"}, "--session=other")
    tool(laptop, "PreToolUse", "WebFetch", url="https://page.test")
    assert "untrusted" in call("remember", text="From the web.")


def test_an_agents_shell_gets_fenced_text_and_cannot_serve_or_make_tokens(server, laptop):
    server.client("lead")("memory/remember", text="The port.", path="p.md", scope="workspace")
    hook(laptop, "SessionStart", source="startup")
    shell = laptop.also(CLAUDECODE="1", CLAUDE_CODE_SESSION_ID="s")
    for line in [["list"], ["recall", "port"], ["show", "p.md"], ["history", "p.md"]]:
        tool(laptop, "PreToolUse", "Bash", command=" ".join(["memcore", *line]))
        assert "</memory>" in shell.run(*line), line
    for line in [["serve"], ["token", "list"]]:
        assert "the operator's" in shell.run(*line, code=4)


def test_a_session_that_the_server_has_lost_is_opened_again(server, laptop):
    assert laptop.json("--session=s", "remember", "One.")["scope"]["kind"] == "session"
    assert len(laptop.json("--session=s", "list")) == 1
    server.operator("admin/remove_user", user="ann")
    again = laptop.also(MEMCORE_TOKEN=server.client(None).secret)
    assert again.json("--session=s", "list") == []


def test_init_joins_the_tokens_workspace_and_writes_the_token_nowhere(server, laptop):
    folder = laptop.cwd / ".claude/agent-memory/scout"
    folder.mkdir(parents=True)
    (folder / "map.md").write_text("The map is in docs.\n")
    assert "not for the workspace" in laptop.run("init", "--workspace=blog", code=4)
    assert laptop.json("init")["workspace"] == "shop"
    scout = server.client("scout")
    [note] = scout("memory/list")
    assert (note["path"], note["text"]) == ("map.md", "The map is in docs.\n")
    scout("memory/forget", ids=note["id"])
    laptop.run("init")
    assert scout.texts() == []

    hook(laptop, "SessionStart", source="startup")
    secret = laptop.environment["MEMCORE_TOKEN"].encode()
    files = [file for file in laptop.home.rglob("*") if file.is_file()]
    assert not any(secret in file.read_bytes() for file in files)
    assert server.url in (laptop.cwd / ".claude/settings.local.json").read_text()

    def findings(shell):
        with shell.start("--json", "doctor", stdout=subprocess.PIPE) as doctor:
            return {it["check"]: it for it in json.load(doctor.stdout)["findings"]}

    plain = laptop.also(MEMCORE_STORE="")
    del plain.environment["MEMCORE_STORE"]
    assert findings(plain)["store"]["message"].startswith("answers in")
    assert findings(plain)["hooks"]["status"] == "ok"
    assert "MEMCORE_TOKEN" in findings(plain.also(MEMCORE_TOKEN=""))["store"]["remedy"]
    server.process.kill()
    server.process.wait()
    assert hook(laptop, "UserPromptSubmit", prompt="go on") == {}
    assert "no answer" in findings(plain)["hook-failures"]["message"]
    assert "no answer" in plain.run("--agent=a", "remember", "Not sent.", code=8)


@pytest.mark.parametrize(("lost", "code"), [(1, 0), (3, 6)])
def test_a_write_whose_answer_is_lost_is_sent_again_and_stored_once(server, tmp_path, lost, code):
    def relay(listener):
        for attempt in range(min(lost + 1, 3)):
            near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", server.port))
            with near, far:
                request = b""
                while not request.endswith(b"}"):
                    request += near.recv(1 << 16)
                far.sendall(request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
                with far.makefile("rb") as stream:
                    answer = stream.read()
                near.sendall(answer if attempt >= lost else b"")

    client = server.client()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        shell = repository(tmp_path, f"http://127.0.0.1:{listener.getsockname()[1]}", client.secret)
        shell.run("--agent=a", "remember", "Once.", "--repeat", code=code)
    assert client.texts() == ["Once."]


def test_tls_is_served_and_its_certificate_is_checked(tmp_path):
    for name in ["server", "other"]:
        request = f"""req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1
            -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem
            -addext basicConstraints=critical,CA:FALSE"""
        subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    with Server(tmp_path, "--tls-cert=server.pem", "--tls-key=server.key") as server:
        secret = server.shell.run("token", "create", "--user=ann", "--workspace=shop").strip()
        assert server.url.startswith("https://")
        laptop = repository(tmp_path, server.url, secret)
        trusting = laptop.also(SSL_CERT_FILE=str(tmp_path / "server.pem"))
        assert trusting.json("remember", "Encrypted.")["text"] == "Encrypted."
        wary = laptop.also(SSL_CERT_FILE=str(tmp_path / "other.pem"))
        assert "certificate" in wary.run("list", code=8)
