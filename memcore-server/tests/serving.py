"""The real `memcore serve`, in a scratch home, and a plain HTTP client for it."""

import http.client
import json
import os
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MEMCORE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/memcore"
UNHURRIED = ("--max-rate=100000", "--max-concurrency=200")


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


class Shell:
    """Runs the command in a cleared environment."""

    def __init__(self, home, cwd=None, **variables):
        home.mkdir(exist_ok=True)
        self.home, self.cwd = home, cwd or home
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), **variables}

    def also(self, **variables):
        return Shell(self.home, self.cwd, **{**self.environment, **variables})

    def start(self, *arguments, **pipes):
        where = {"cwd": self.cwd, "env": self.environment}
        return subprocess.Popen([MEMCORE, *map(str, arguments)], **where, text=True, **pipes)

    def run(self, *arguments, input="", code=0):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with self.start(*arguments, **pipes) as process:
            stdout, stderr = process.communicate(input)
        assert process.returncode == code, stderr
        return stderr if code else stdout

    def json(self, *arguments):
        return json.loads(self.run("--json", *arguments))


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def failure(self):
        return self.status, self.body["error"]["kind"] if self.status != 200 else None


class Client:
    def __init__(self, port, secret=None, headers=None):
        self.port, self.secret, self.headers = port, secret, headers or {}

    def asking(self, **names):
        named = {f"Memcore-{name.title()}": value for name, value in names.items()}
        return Client(self.port, self.secret, self.headers | named)

    def once(self, key):
        return Client(self.port, self.secret, self.headers | {"Idempotency-Key": key})

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def all_headers(self):
        return ({"Authorization": f"Bearer {self.secret}"} if self.secret else {}) | self.headers

    def request(self, method, path, body=None, headers=None):
        connection = self.connect()
        try:
            connection.request(method, path, body, self.all_headers() | (headers or {}))
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def post(self, call, /, **arguments):
        return self.request("POST", f"/v1/{call}", json.dumps(arguments))

    def __call__(self, call, /, **arguments):
        response = self.post(call, **arguments)
        assert response.status == 200, response.text
        return response.body

    def texts(self):
        return sorted(record["text"] for record in self("memory/list"))


class Server:
    def __init__(self, home, *flags, store=None):
        self.shell = Shell(home, MEMCORE_STORE=str(store or home / "store"))
        secret = self.shell.run("token", "create", "--operator=olga").strip()
        self.log = home / f"{uuid.uuid4().hex}.log"
        with self.log.open("w") as log:
            self.process = self.shell.start(
                "--json",
                "serve",
                "--listen=127.0.0.1:0",
                *flags,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        line = self.process.stdout.readline()
        assert line, self.log.read_text()
        self.url = json.loads(line)["url"]
        self.port = int(self.url.rpartition(":")[2])
        self.operator, self.nobody = Client(self.port, secret), Client(self.port)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()

    def client(self, agent="a", **terms):
        terms = {"user": "ann", "workspace": "shop", "agents": [agent] if agent else None} | terms
        made = self.operator("admin/create_token", **terms)
        client = Client(self.port, made["secret"])
        client.id = made["token"]["id"]
        return client
