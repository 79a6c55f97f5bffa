"""Plays the scenarios of scenarios/scenarios.json.

A step's `do` is HANDLE.CALL, and `with` its arguments. `as` names the handle that it makes, or else
its value, which later steps use as "$NAME.field". It must succeed, unless `fails` names a kind of
error. Its value must match `gives`, in which an object may leave fields out, and a text that starts
with `~` need only be a part.
"""

import itertools
import json
import random
import re
import string

from toolchain import ROOT

SCENARIOS = json.loads(
    (ROOT / "memcore-ffi/tests/scenarios/scenarios.json").read_text(encoding="utf-8")
)
OPENING = [
    {"do": ".open", "with": {"location": "$store"}, "as": "store"},
    {"do": "store.admin", "as": "admin"},
    {"do": "store.memory", "with": {"workspace": "shop", "agent": "a"}, "as": "a"},
    {"do": "store.memory", "with": {"workspace": "shop", "agent": "b"}, "as": "b"},
]
STATELESS = {"open", "admin", "memory", "as_untrusted"}
STATEFUL = {"feed", "conversation", "tool", "transaction", "visit"}
MADE_UP_KEY = (
    "gh" + "p_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
)


class Player:
    """Gives each step to the next of its drivers, which all have the one store open."""

    def __init__(self, drivers, folder):
        self.drivers, self.folder = drivers, folder
        self.turns = itertools.cycle(drivers)
        self.owners, self.ids = {}, {}
        self.values = {
            name: str(folder / name)
            for name in ("store", "other_store", "backup", "copy", "folder", "file")
        }
        self.values["under_file"] = str(folder / "file/below")
        self.values |= {
            "secret": MADE_UP_KEY,
            "long": "x" * 2000,
            "shop": {"kind": "workspace", "workspace": "shop"},
        }
        folder.mkdir(exist_ok=True)
        self.play(OPENING)

    def play(self, steps):
        """Checks each step, and gives all that they returned."""
        return [self.step(step) for step in steps]

    def step(self, step):
        on, call = step["do"].split(".")
        arguments = self.filled(step.get("with", {}))
        makes = step.get("as", "unused") if call in STATELESS | STATEFUL else None
        for driver in (
            self.drivers if call in STATELESS else [self.owners.get(on) or next(self.turns)]
        ):
            status, value = driver.send(on, call, arguments, makes)
            story = f"{type(driver).__name__}: {step} gave {value}"
            assert status == step.get("fails", "Ok"), story
            assert "gives" not in step or matches(value, self.filled(step["gives"])), story
            if call in STATEFUL:
                self.owners[makes] = driver
        self.values[step.get("as") if not makes else None] = value
        # A feed's state is opaque. The scenarios resume from it instead.
        return step["do"], status, None if call == "state" else self.steady(value)

    def filled(self, value):
        if isinstance(value, dict):
            return {self.filled(name): self.filled(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self.filled(item) for item in value]
        if isinstance(value, str) and value.startswith("$"):
            names, value = value[1:].split("."), self.values
            for name in names:
                value = value[int(name) if name.isdigit() else name]
        return value

    def steady(self, value):
        """The value without what differs from run to run. Each id becomes its order of first
        appearance.
        """
        if isinstance(value, dict):
            return {
                name: self.steady(value[name]) for name in sorted(value) if value[name] is not None
            }
        if isinstance(value, list):
            return [self.steady(item) for item in value]
        if not isinstance(value, str):
            return value
        value = value.replace(str(self.folder), "FOLDER")
        # The times that scenarios give are midnights, and are compared.
        value = re.sub(r"\d{4}-\d\d-\d\dT(?!00:00:00(\.0+)?Z)[\d:.]+Z", "TIME", value).replace(
            ".000000Z", "Z"
        )
        value = re.sub(r"^memcore_tk_.*", "SECRET", value)
        value = re.sub(r"just now|\d+m ago", "AGE", value)
        return re.sub(
            r"\b([0-9a-f]{12,}|[k-z]{16,})\b",
            lambda id: f"#{self.ids.setdefault(id[0][:12], len(self.ids))}",
            value,
        )


def matches(value, wanted):
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(
            name in value and matches(value[name], wanted[name]) for name in wanted
        )
    if isinstance(wanted, list):
        return (
            isinstance(value, list)
            and len(value) == len(wanted)
            and all(map(matches, value, wanted))
        )
    if isinstance(wanted, str) and wanted.startswith("~"):
        return wanted[1:] in value
    return value == wanted
