import re
import subprocess
import sys

import pytest

from toolchain import BUILT, ROOT, Prefix, run

HEADER = (ROOT / "memcore-ffi/include/memcore.h").read_text()
INSTALL = ROOT / "scripts/install-c"
VALGRIND = [
    "valgrind",
    "--quiet",
    "--error-exitcode=99",
    "--leak-check=full",
    "--fair-sched=yes",
    "--read-inline-info=no",
]

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's tools")


@pytest.fixture(scope="module")
def c_tests(prefix):
    [version] = prefix.pkg_config("--modversion")
    return prefix.build(
        "c-tests", f'-DPACKAGE_VERSION="{version}"', *ROOT.glob("memcore-ffi/tests/c/*.c")
    )


@pytest.mark.parametrize("name", ["abi", "everyday", "bad_arguments", "threads", "fork"])
def test_c(c_tests, name, tmp_path):
    assert run(c_tests, name, home=tmp_path) == f"{name} passed\n"


@on_linux
def test_c_is_clean_under_valgrind(need, c_tests, tmp_path):
    need("valgrind")
    # Not `fork`: a child abandons its copy of the parent's connection on purpose.
    names = ["abi", "everyday", "bad_arguments", "threads"]
    assert run(*VALGRIND, c_tests, *names, home=tmp_path) == "".join(
        f"{name} passed\n" for name in names
    )


@pytest.mark.parametrize("language", ["c99", "c11", "c++11", "c++20"])
def test_the_header_stands_alone(need, prefix, language, tmp_path):
    compiler, source = ("c++", tmp_path / "a.cpp") if "++" in language else ("cc", tmp_path / "a.c")
    need(compiler)
    main = 'int main(void) { return memcore_abi_version() == memcore_cstr("a").len ? 0 : 1; }\n'
    source.write_text("#include <memcore.h>\n" * 2 + main)
    run(
        prefix.build(
            language, source, compiler=(compiler, f"-std={language}", "-Wconversion", "-Wshadow")
        ),
        home=tmp_path,
    )


@on_linux
def test_the_library_exports_what_the_header_declares_and_no_more(prefix):
    exported = run("nm", "--dynamic", "--defined-only", "lib/libmemcore.so", home=prefix.folder)
    declared = set(re.findall(r"^(?!static)\w.*?(memcore_\w+)\(", HEADER, re.MULTILINE))
    assert {line.split()[-1] for line in exported.splitlines()} == declared


def test_the_example_of_a_turn_is_briefed_and_paused_once(prefix, tmp_path):
    shown = run(prefix.build("turn", ROOT / "examples/turn.c"), "store", home=tmp_path)
    kinds = re.findall(r'^{"kind":"(\w+)"', shown, re.MULTILINE)
    assert kinds == ["add", "pause", "nothing", "nothing"]


@on_linux
@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_the_orchestrator_builds_through_pkg_config(prefix, static, tmp_path):
    program = prefix.build("orchestrator", ROOT / "examples/orchestrator.c", static=static)
    needed = re.findall(r"\[(libmemcore.*)\]", run("readelf", "--dynamic", program, home=tmp_path))
    assert needed == ([] if static else ["libmemcore.so.1"])

    shown = run(program, "store", home=tmp_path)
    assert shown.count("done: File created") == 3
    assert "has been corrected" in shown
    assert sorted(re.findall(r"signed off by: (\w+) (\w+) (\w+)", shown)[-1]) == [
        "builder",
        "reviewer",
        "tester",
    ]
    assert "can recall 0 of" in shown
    assert "refused: " in shown


@on_linux
def test_a_staged_install_names_the_final_prefix(need, tmp_path):
    need("pkg-config")
    for suffix in ["a", "so"]:
        (tmp_path / f"libmemcore_ffi.{suffix}").touch()
    stage, final = tmp_path / "stage", tmp_path / "final"
    run(INSTALL, "--from", ".", "--libdir", "lib64", "final/", home=tmp_path, DESTDIR=str(stage))

    staged = stage / final.relative_to("/")
    files = {str(file.relative_to(staged)) for file in stage.rglob("*") if file.is_file()}
    libraries = ["libmemcore.a", "libmemcore.so", "libmemcore.so.1", "pkgconfig/memcore.pc"]
    assert files == {"include/memcore.h", *(f"lib64/{name}" for name in libraries)}
    assert not final.exists()
    (staged / "lib").symlink_to("lib64")
    assert Prefix(staged).pkg_config("--cflags", "--libs") == [
        f"-I{final}/include",
        f"-L{final}/lib64",
        "-lmemcore",
    ]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "usage"),
        (["to", "--from"], "usage"),
        (["--from", BUILT, "a", "b"], "usage"),
        (["--from", ".", "to"], "build"),
    ],
)
def test_a_bad_install_writes_nothing(arguments, complaint, tmp_path):
    done = subprocess.run([INSTALL, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, complaint in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
