"""Comparing a surface with its committed lines."""

import os


def check(file, found):
    """A surface is a set of lines, each one promise. So a compatible change only adds lines."""
    found, promised = set(found), set(file.read_text(encoding="utf-8").splitlines())
    difference = "\n".join(
        f"{'+' if line in found else '-'} {line}" for line in sorted(found ^ promised)
    )
    if promised - found:
        raise AssertionError(
            f"{file.name}: the lines marked - were promised; see docs/stability.md\n{difference}"
        )
    if os.environ.get("UPDATE_API") == "1":
        file.write_text("".join(f"{line}\n" for line in sorted(found)), encoding="utf-8")
    elif difference:
        raise AssertionError(
            f"{file.name}: to promise these, run `UPDATE_API=1 scripts/test api`\n{difference}"
        )
