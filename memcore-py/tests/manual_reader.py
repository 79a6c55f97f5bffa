"""Follows a page of the manual as its reader would: from top to bottom, in a new repository, with
the built programs.

A block in a language that has no method here is a failure, so a new block is run unless NOT_RUN
names its commands.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from manual import ROOT

BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
# Taken before the tests clear it, since rustup finds the compiler through it. No example runs with
# it.
COMPILERS_ENVIRONMENT = dict(os.environ)

# The commands that are left out of shell blocks, by how they begin.
NOT_RUN = {
    (
        "pip install",
        "cargo install",
        "python -m build",
    ): "They download and build. See scripts/check-packages.",
    (
        "memcore-embed",
        "memcore init --meaning",
    ): "They need the local embedder and its model. See memcore-embed/tests.",
    (
        "memcore serve --listen 0.0.0.0",
        "npm --prefix",
        "node examples",
    ): "They would listen beyond loopback, or download. See memcore-server/tests.",
    ("scripts/test", ".ci/run"): "They run these very tests, or their long forms.",
    (
        "scripts/bench",
        "scripts/quality",
        "cargo run --release",
        "fuzz/run",
    ): "They take minutes, in a build of their own.",
}
# Commands that would compile what is built already.
PREBUILT = {
    "cargo run --example fleet": shlex.quote(str(BUILT / "examples/fleet")),
    "scripts/install-c": shlex.join([str(ROOT / "scripts/install-c"), "--from", str(BUILT)]),
}

ID = r"\b[0-9a-f]{12}\b"
# What differs from run to run, apart from ids: times and ages.
VARYING = r"\d{4}-\d\d-\d\dT[\d:.]+Z|just now|\b\d+[mhd] ago"

PYTHON = """
import contextlib, io, json, sys
for source, page in map(json.loads, sys.stdin):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(source, page, "exec"))
    print(json.dumps(printed.getvalue()), flush=True)
"""
JSON_CALL = """
use memcore::{Identity, JsonCalls, Store};
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let identity = Identity::new().workspace("shop").agent("reviewer");
    let mut memory = Store::open("memory")?.memory(identity)?;
    Ok(println!("{:#}", memory.call(&r###"REQUEST"###.parse()?)?))
}
"""


def begins_with(line, beginnings):
    return re.sub(r"^(\w+=\S+ +)*", "", line).startswith(beginnings)


def needs_postgres(page):
    return any(
        example.language == "sql" or "postgres://" in example.code for example in page.examples()
    )


class Reader:
    def __init__(self, folder, *programs, substitutes=None):
        self.folder, self.repository = folder, folder / "shop"
        self.substitutes = PREBUILT | (substitutes or {})
        self.ids = {}
        self.interpreter = None
        (folder / "bin").mkdir()
        for program in [BUILT / "memcore", *programs]:
            (folder / "bin" / program.name).symlink_to(program)
        search = [folder / "bin", Path(sys.executable).parent, COMPILERS_ENVIRONMENT["PATH"]]
        self.environment = {**os.environ, "PATH": os.pathsep.join(map(str, search))}
        self.repository.mkdir()
        self.run("git", "init", "--initial-branch=main")
        self.run(
            "git",
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@localhost",
            "commit",
            "--allow-empty",
            "-m",
            "Begin",
        )

    def follow(self, page):
        try:
            for example in page.examples():
                method = getattr(self, f"run_{example.language}", None)
                assert method, (
                    f"{example}: there is no way to run a block marked {example.language!r}"
                )
                try:
                    self.compare(example.output, method(example))
                except (AssertionError, ValueError) as failure:
                    raise AssertionError(f"{example}: {failure}") from failure
        finally:
            if self.interpreter:
                self.interpreter.communicate()

    def compare(self, shown, printed):
        """An id on the page stands for the one that is first printed in its place. `...` stands for
        any text.
        """
        if shown is None:
            return
        pattern, named = "", set()
        for at, part in enumerate(re.split(rf"({VARYING}|{ID}|\.\.\.)", shown.strip())):
            if at % 2 == 0:
                pattern += re.escape(part)
            elif not re.fullmatch(ID, part):
                pattern += ".*" if part == "..." else f"(?:{VARYING})"
            else:
                pattern += self.ids.get(part) or (
                    f"(?P=_{part})" if part in named else f"(?P<_{part}>{ID})"
                )
                named.add(part)
        match = re.fullmatch(pattern, printed.strip(), re.DOTALL)
        assert match, f"the page shows\n{shown}\nbut it printed\n{printed}"
        self.ids |= {name[1:]: real for name, real in match.groupdict().items()}

    def run(self, *command, environment=None, input="", fails=False):
        where = {"cwd": self.repository, "env": environment or self.environment}
        ended = subprocess.run(
            command,
            **where,
            input=input,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (ended.returncode != 0) == fails, (
            f"{command[-1]}\nexited with {ended.returncode}:\n{ended.stdout}"
        )
        return ended.stdout

    def shell(self, script, fails=False):
        """Exported variables and the directory carry over to the next script."""
        lines = [
            line
            for line in script.splitlines()
            if not any(begins_with(line, each) for each in NOT_RUN)
        ]
        script = "\n".join(lines)
        for shown, real in (self.substitutes | self.ids).items():
            script = script.replace(shown, real)
        assert "example.com" not in script, "it names a host that has no stand-in"
        state = self.folder / "shell-state"
        state.touch()
        opening = 'source "$0"; cd "$PWD"; trap \'export -p >"$0"\' EXIT; set -euo pipefail'
        return self.run("bash", "-c", f"{opening}\n{script}", state, fails=fails)

    def run_sh(self, example):
        return self.shell(example.code)

    def run_console(self, example):
        """Each command follows `$ `, and must print the lines below it. It fails only where they
        show an error.
        """
        before, *steps = re.split(r"^\$ ((?:.*\\\n)*.*)\n", example.code, flags=re.MULTILINE)
        assert not before, "it does not begin with `$ `"
        for command, shown in zip(steps[::2], steps[1::2], strict=True):
            self.compare(shown, self.shell(command, fails=shown.startswith("error:")))
        return ""

    def run_python(self, example):
        """A page's blocks are one program."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.interpreter = self.interpreter or subprocess.Popen(
            [sys.executable, "-c", PYTHON], cwd=self.repository, env=self.environment, **pipes
        )
        source = "\n" * example.line + example.code
        print(json.dumps([source, str(example.page)]), file=self.interpreter.stdin, flush=True)
        answer = self.interpreter.stdout.readline()
        assert answer, "it raised an exception, whose traceback is on standard error"
        return json.loads(answer)

    def run_rust(self, example):
        """Not a doc test, which would make its store among the sources and leave its output
        unchecked.
        """
        library = [
            "--extern",
            f"memcore={BUILT / 'libmemcore.rlib'}",
            "-L",
            f"dependency={BUILT / 'deps'}",
        ]
        flags = ["--edition=2024", "--deny=warnings", "-Cstrip=debuginfo", *library]
        return self.compile_and_run("rustc", *flags, "-", input=example.code)

    def run_c(self, example):
        """It is left as hello.c, for the page's own commands."""
        (self.repository / "hello.c").write_text(example.code)
        library = [
            f"-I{ROOT / 'memcore-ffi/include'}",
            f"-L{BUILT}",
            "-lmemcore_ffi",
            f"-Wl,-rpath,{self.folder}",
        ]
        # The loader asks for the library by its installed name.
        if not (installed := self.folder / "libmemcore.so.1").exists():
            installed.symlink_to(BUILT / "libmemcore_ffi.so")
        return self.compile_and_run(
            "cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "hello.c", *library
        )

    def compile_and_run(self, *compiler, input=""):
        """A whole program stands alone, so it gets a folder of its own."""
        program = self.folder / "program"
        self.run(*compiler, "-o", program, input=input, environment=COMPILERS_ENVIRONMENT)
        return self.run("bash", "-c", 'cd "$(mktemp -d)" && "$0" && rm "$0"', program)

    def run_sql(self, example):
        return self.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", input=example.code)

    def run_json(self, example):
        value = json.loads(example.code)
        if "call" in value:
            return self.run_rust(replace(example, code=JSON_CALL.replace("REQUEST", example.code)))
        for server in value["mcpServers"].values() if "mcpServers" in value else []:
            self.remember_through_mcp(server["command"], *server["args"])
        return ""

    def remember_through_mcp(self, *command):
        client = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        }
        messages = [
            {"id": 1, "method": "initialize", "params": client},
            {"method": "notifications/initialized"},
            {
                "id": 2,
                "method": "tools/call",
                "params": {"name": "remember", "arguments": {"text": "It works."}},
            },
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            command, cwd=self.repository, env=self.environment, **pipes
        ) as server:
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
                if "id" in message:
                    answer = json.loads(server.stdout.readline())
                    assert "result" in answer, answer
                    assert not answer["result"].get("isError"), answer
