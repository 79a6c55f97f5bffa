"""Checks the memcore-py that is installed for this Python: its exact files, the module and the
native command.
"""

import json
import os
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import memcore
import memcore.aio
import memcore.integrations

installed = distribution("memcore-py")
assert Path(memcore.__file__).samefile(str(installed.locate_file("memcore/__init__.py"))), (
    memcore.__file__
)

command = Path(sysconfig.get_path("scripts"), "memcore" + sysconfig.get_config_var("EXE"))
assert not command.read_bytes().startswith(b"#!"), "the command is a script"

source = Path(__file__).parents[1] / "python"
about = f"memcore_py-{installed.version}.dist-info"
expected = {
    *(
        file.relative_to(source).as_posix()
        for file in source.rglob("*")
        if file.suffix in (".py", ".pyi")
    ),
    "memcore/py.typed",
    "memcore/_native.pyd" if os.name == "nt" else "memcore/_native.abi3.so",
    Path(os.path.relpath(command, str(installed.locate_file("")))).as_posix(),
    *(
        f"{about}/{name}"
        for name in (
            "METADATA",
            "WHEEL",
            "RECORD",
            "licenses/LICENSE-APACHE",
            "licenses/LICENSE-MIT",
        )
    ),
}
# pip adds the first four, and maturin and auditwheel each may add a bill of materials.
added = [
    "*/__pycache__/*.pyc",
    f"{about}/INSTALLER",
    f"{about}/REQUESTED",
    f"{about}/direct_url.json",
    f"{about}/sboms/*",
]
found = {file.as_posix() for file in installed.files or () if not any(map(file.match, added))}
assert found == expected, (
    f"missing: {sorted(expected - found)}; unexpected: {sorted(found - expected)}"
)

with TemporaryDirectory() as folder:

    def run(*arguments: str) -> str:
        # With nothing on PATH, there is no Python to find.
        environment = {
            "PATH": folder,
            "HOME": folder,
            "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""),
        }
        return subprocess.check_output(
            [command, *arguments], cwd=folder, env=environment, text=True
        )

    assert run("--version").split() == ["memcore", memcore.__version__]
    with memcore.Store(Path(folder, "store")) as store:
        memory = store.memory(workspace="shop", agent="reviewer")
        fact = memory.remember("A restart strands every cursor.", scope="workspace")
        options = ["--store", store.location, "--workspace", "shop", "--json"]
        corrected = json.loads(run(*options, "supersede", fact.id, "Brokers survive a restart."))
        assert [hit.record.id for hit in memory.recall("restart")] == [corrected["id"]], corrected

# Python ends these threads by unwinding them, which the linker and the optimiser can both spoil.
left_running = """
import sys, threading, time, memcore
sys.setswitchinterval(1e-6)
memory = memcore.Store.in_memory().memory(agent="reader")
for number in range(50):
    memory.remember(f"Note {number}.")
for _ in range(4):
    threading.Thread(target=lambda: [memory.list() for _ in iter(int, 1)], daemon=True).start()
time.sleep(0.05)
"""
for _ in range(5):
    subprocess.run([sys.executable, "-Wignore", "-c", left_running], check=True)

print(f"memcore-py {installed.version}: the module and the command share a store")
