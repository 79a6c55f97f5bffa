"""The build backend: maturin, with the `memcore` command added to each wheel.

maturin builds a module or a program, never both. So this builds the program first, and puts it in
the folder whose files maturin copies into the wheel. Plain `maturin build` skips this file, and
stops because that folder is missing.
"""

import json
import os
import platform
import shutil
import subprocess
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import maturin

Settings = Mapping[str, Any] | None

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def _cargo_options(settings: Settings) -> list[str]:
    """Those of the caller's options for maturin that apply to the command too."""
    parser = ArgumentParser(allow_abbrev=False, add_help=False)
    for name in ("--profile", "--target", "--target-dir"):
        parser.add_argument(name)
    for name in ("--offline", "--frozen"):
        parser.add_argument(name, action="store_true")
    known, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    options = {**vars(known), "profile": known.profile or maturin.get_config()["profile"]}
    flags = {"--" + name.replace("_", "-"): value for name, value in options.items() if value}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]


def _build_with_cargo(settings: Settings, scripts: Path) -> None:
    cargo = [
        "cargo",
        "build",
        "--locked",
        # With the module's package selected too, maturin finds all that the two share up to date.
        "--package=memcore-cli",
        "--package=memcore-py",
        "--features=memcore-py/beside-command",
        "--bin=memcore",
        "--message-format=json-render-diagnostics",
    ]
    built = subprocess.run([*cargo, *_cargo_options(settings)], stdout=subprocess.PIPE, check=False)
    if built.returncode != 0:
        raise SystemExit("cargo could not build the memcore command; its own message is above")
    [program] = filter(
        None, (json.loads(line).get("executable") for line in built.stdout.splitlines())
    )
    shutil.copy(program, scripts)


def _build_with_zig(arguments: list[str], scripts: Path) -> None:
    """The command must be linked for the same old C library as the module, so maturin builds it."""
    # Naming a feature that it has anyway keeps the module's from being asked for.
    program = ["--bindings=bin", "-m", "memcore-cli/Cargo.toml", "--features=memcore/postgres"]
    with TemporaryDirectory() as folder:
        built = subprocess.run(["maturin", "build", *program, "--out", folder, *arguments])
        if built.returncode != 0:
            raise SystemExit("maturin could not build the memcore command; its message is above")
        [wheel] = Path(folder).glob("*.whl")
        shutil.unpack_archive(wheel, folder, "zip")
        [command] = Path(folder).glob("*.data/scripts/memcore*")
        command.chmod(0o755)
        shutil.copy(command, scripts)


def _build_command(settings: Settings, scripts: Path) -> None:
    arguments = maturin.get_maturin_pep517_args(settings)
    if "--zig" in arguments:
        _build_with_zig(arguments, scripts)
    else:
        _build_with_cargo(settings, scripts)


def _for_module(settings: Settings) -> Settings:
    """Links the module with GCC's unwinder where zig would link its own.

    Before 3.14, Python ends a daemon thread with `pthread_exit`. glibc then unwinds the module's
    frames with libgcc_s, and a second unwinder crashes on what that one hands it.
    """
    arguments = maturin.get_maturin_pep517_args(settings)
    parser = ArgumentParser(allow_abbrev=False, add_help=False)
    parser.add_argument("--target", default=f"{platform.machine()}-{platform.system().lower()}-gnu")
    target = parser.parse_known_args(arguments)[0].target
    if "--zig" not in arguments or not target.endswith("linux-gnu"):
        return settings
    compiler = f"{target.split('-')[0]}-linux-gnu-gcc"
    if not shutil.which(compiler):
        raise SystemExit(f"--zig needs {compiler} on PATH, for its libgcc_s")
    library = subprocess.check_output([compiler, "-print-file-name=libgcc_s.so.1"], text=True)
    return {"maturin.build-args": [*arguments, "--", f"-Clink-arg={library.strip()}"]}


@contextmanager
def _scripts_folder() -> Iterator[Path]:
    """It lasts for one call, so that no build ships an earlier one's program."""
    if not shutil.which("cargo"):
        raise SystemExit(
            "building memcore-py needs Rust, and cargo is not on PATH; "
            "install it from https://rustup.rs"
        )
    data = Path(maturin.get_config()["data"])
    shutil.rmtree(data, ignore_errors=True)
    (data / "scripts").mkdir(parents=True)
    try:
        yield data / "scripts"
    finally:
        shutil.rmtree(data, ignore_errors=True)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _scripts_folder() as scripts:
        _build_command(config_settings, scripts)
        return maturin.build_wheel(
            wheel_directory, _for_module(config_settings), metadata_directory
        )


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _scripts_folder() as scripts:
        _build_command(config_settings, scripts)
        return maturin.build_editable(
            wheel_directory, _for_module(config_settings), metadata_directory
        )


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with _scripts_folder():
        return maturin.build_sdist(sdist_directory, config_settings)


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    with _scripts_folder():
        return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
