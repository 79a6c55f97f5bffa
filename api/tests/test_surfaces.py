"""Each surface of what was just built is as its file in api/ says."""

import sys

import pytest

import c_surface
import command_surface
import http_surface
import json_surface
import mcp_surface
import python_surface
import rust_surface
from snapshot import check
from toolchain import ROOT, lacking

API = ROOT / "api"


@pytest.mark.timeout(1200)  # It may have to build the dependencies.
def test_rust():
    crate, host = rust_surface.documented()
    if crate["format_version"] != rust_surface.FORMAT:
        lacking(
            f"this toolchain's rustdoc writes another format; use Rust {rust_surface.TOOLCHAIN}"
        )
    surface = rust_surface.Surface(crate)
    lines = [*surface.lines(), *rust_surface.features()]
    assert surface.crates <= {"memcore", "core", "alloc", "std", "serde", "serde_json"}, (
        "a dependency is in the API"
    )
    assert surface.named - surface.exported == {"Sealed"}, "a signature names a hidden type"
    host_lines = rust_surface.Surface(host).lines_of("identity_from_git")
    check(API / "rust.txt", [*lines, *(f"memcore_host::{line}" for line in host_lines)])


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's tools")
def test_c(prefix):
    check(API / "c.txt", c_surface.lines(prefix.folder))


def test_python(tmp_path):
    if sys.version_info < (3, 11):
        lacking("some integrations need Python 3.11 or later")
    check(API / "python.txt", python_surface.lines(tmp_path))


def test_command(tmp_path):
    check(API / "command.txt", command_surface.lines(tmp_path))


def test_json(c_driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The probes name relative files.
    check(API / "json.txt", json_surface.lines(c_driver, tmp_path))


def test_mcp(tmp_path):
    check(API / "mcp.txt", mcp_surface.lines(tmp_path))


def test_http(tmp_path):
    check(API / "http.txt", http_surface.lines(tmp_path))


def test_the_library_hides_only_its_internal_module():
    """rustdoc leaves out what is hidden, so no snapshot would show it."""
    hiding = [
        file.relative_to(ROOT).as_posix()
        for file in ROOT.glob("memcore/src/**/*.rs")
        for _ in range(file.read_text(encoding="utf-8").count("doc(hidden)"))
    ]
    assert hiding == ["memcore/src/lib.rs"]
