"""Checks the memcore-py that is installed for this Python: the module, its stubs and the native command."""

import json
import os
import subprocess
import sysconfig
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import memcore
import memcore.aio
import memcore.integrations

installed = distribution("memcore-py")
assert Path(memcore.__file__).samefile(str(installed.locate_file("memcore/__init__.py"))), memcore.__file__
names = {file.name for file in installed.files or ()}
missing = {"_native.pyi", "py.typed", "LICENSE-MIT", "LICENSE-APACHE"} - names
assert not missing, missing

command = Path(sysconfig.get_path("scripts"), "memcore" + sysconfig.get_config_var("EXE"))
assert not command.read_bytes().startswith(b"#!"), "the command is a script"

with TemporaryDirectory() as folder:

    def run(*arguments: str) -> str:
        # With nothing on PATH, there is no Python to find.
        environment = {"PATH": folder, "HOME": folder, "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
        return subprocess.check_output([command, *arguments], cwd=folder, env=environment, text=True)

    assert run("--version").split() == ["memcore", memcore.__version__]
    with memcore.Store(Path(folder, "store")) as store:
        memory = store.memory(workspace="shop", agent="reviewer")
        fact = memory.remember("A restart strands every cursor.", scope="workspace")
        options = ["--store", store.location, "--workspace", "shop", "--json"]
        corrected = json.loads(run(*options, "supersede", fact.id, "Brokers survive a restart."))
        assert [hit.record.id for hit in memory.recall("restart")] == [corrected["id"]], corrected

print(f"memcore-py {installed.version}: the module and the command share a store")
