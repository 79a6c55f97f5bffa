"""Times the memory tool beside the Anthropic SDK's file tool, for the `speed` benchmark.

Prints the seconds of a view, a listing and an edit as JSON: ours, then theirs.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from anthropic.tools import BetaLocalFilesystemMemoryTool

import memcore
from memcore.integrations.anthropic import MemoryTool

ROUNDS = 7
Command = dict[str, object]


def race(
    tools: Sequence[Callable[[object], object]], calls: int, command: Callable[[int], Command]
) -> list[float]:
    """Each tool's mean seconds a call, in its median round. A failed command raises."""
    times: list[list[float]] = [[] for _ in tools]
    for first in range(0, ROUNDS * calls, calls):
        commands = [command(number) for number in range(first, first + calls)]
        for tool, own in zip(tools, times, strict=True):
            start = time.perf_counter()
            for each in commands:
                tool(each)
            own.append((time.perf_counter() - start) / calls)
    return [statistics.median(own) for own in times]


def main(folder: Path) -> None:
    notes = json.loads((folder / "notes.json").read_text())
    paths = [f"/memories/{path}" for path, _ in notes]
    ours = MemoryTool(memcore.Store(folder / "store").memory(agent="a"))
    tools = [ours.call, BetaLocalFilesystemMemoryTool(base_path=str(folder / "files")).call]
    for tool in tools:
        for path, (_, text) in zip(paths, notes, strict=True):
            tool({"command": "create", "path": path, "file_text": f"{text}\nStatus: open\n"})

    edit = {"command": "str_replace", "old_str": "Status: open", "new_str": "Status: closed"}
    results = [
        race(tools, 500, lambda number: {"command": "view", "path": paths[number % len(paths)]}),
        race(tools, 5, lambda _: {"command": "view", "path": "/memories"}),
        race(tools, len(paths) // ROUNDS, lambda number: {**edit, "path": paths[number]}),
    ]
    print(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
