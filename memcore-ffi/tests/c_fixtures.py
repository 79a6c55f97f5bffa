"""The C tests use the library as its users do: installed in a prefix, and found by pkg-config."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from toolchain import BUILT, ROOT, Prefix, lacking


@pytest.fixture(scope="session")
def need():
    def need(*tools):
        if missing := [tool for tool in tools if not shutil.which(tool)]:
            lacking(f"install {shlex.join(missing)}")

    return need


@pytest.fixture(scope="session")
def prefix(need, tmp_path_factory):
    need("cc", "pkg-config")
    folder = Path(tmp_path_factory.mktemp("c"), "a prefix")
    subprocess.run(
        [ROOT / "scripts/install-c", "--from", BUILT, folder],
        check=True,
        env={"PATH": os.environ["PATH"]},
    )
    yield Prefix(folder)
    shutil.rmtree(folder)  # A debug build is large, and pytest keeps its last few folders.


@pytest.fixture(scope="session")
def c_driver(prefix):
    return prefix.build("driver", ROOT / "memcore-ffi/tests/scenarios/driver.c")
