"""Building and running C programs against an installed prefix."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def lacking(remedy):
    """Skips a test that this machine cannot run, or fails it if CI=true."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(remedy)


def run(*command, home, **variables):
    """Gives the output of a command that must succeed. It sees nothing of the real environment but
    PATH.
    """
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **variables}
    done = subprocess.run(
        command, cwd=home, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Prefix:
    def __init__(self, folder):
        self.folder = folder

    def pkg_config(self, *options):
        search = str(self.folder / "lib/pkgconfig")
        return shlex.split(
            run("pkg-config", *options, "memcore", home=self.folder, PKG_CONFIG_LIBDIR=search)
        )

    def build(self, name, *sources, static=False, compiler=("cc", "-std=c99")):
        """Links in the two ways that docs/c.md gives."""
        [libdir] = self.pkg_config("--variable=libdir")
        if static:
            libraries = [
                f"{libdir}/libmemcore.a",
                "-Wl,--as-needed",
                *self.pkg_config("--static", "--libs"),
            ]
        else:
            libraries = [*self.pkg_config("--libs"), f"-Wl,-rpath,{libdir}"]
        flags = [*STRICT, "-g", "-pthread", *self.pkg_config("--cflags")]
        run(*compiler, *flags, *sources, *libraries, "-o", name, home=self.folder)
        return self.folder / name
