"""What a host tells a conversation, and what it is told in return."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike, fspath
from typing import Literal

ToolClass = Literal["shell", "read", "edit", "message", "delegate", "web", "other"]


@dataclass(frozen=True)
class Event:
    """Something that happens in a model's context. Send none for memcore's own tools.

    Attributes:
        kind: What happens.
        text: The prompt, the assigned or delegated task, or the answer. For a tool, it is the
            call's command, its new content, or the words of its arguments.
        tool: What the tool does. `before_tool`, `after_tool` and `failed` need it.
        files: The files that the tool reads or changes.
        output: What the tool gave, or its error.
    """

    kind: Literal[
        "started",
        "compacted",
        "prompt",
        "before_tool",
        "after_tool",
        "failed",
        "assigned",
        "delegating",
        "answering",
    ]
    text: str = ""
    _: KW_ONLY
    tool: ToolClass | None = None
    files: Sequence[str | PathLike[str]] = ()
    output: str = ""


@dataclass(frozen=True)
class Reply:
    """What the host should do about an event. It is false if there is nothing to do.

    Attributes:
        kind: `add` means to add `text` to the model's context. `pause` means not to take the
            action, and to give the model `text` in place of its result.
        text: For the model.
    """

    kind: Literal["nothing", "add", "pause"]
    text: str = ""

    def __bool__(self) -> bool:
        return self.kind != "nothing"


def strings_of(value: object) -> Iterator[str]:
    """The text in a tool's arguments, however they are nested."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from strings_of(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_of(item)
    elif hasattr(value, "__dict__") and not isinstance(value, type):
        yield from strings_of({k: v for k, v in vars(value).items() if not k.startswith("_")})


def to_json(event: Event) -> str:
    if not isinstance(event, Event):
        raise TypeError(f"event must be an Event, not {type(event).__name__}")
    if isinstance(event.files, str | PathLike):
        raise TypeError("files must be a list of paths, not one path")
    fields: dict[str, object] = {"kind": event.kind}
    if event.tool or event.files:
        files = [fspath(file) for file in event.files]
        fields["call"] = {"class": event.tool, "text": event.text, "files": files}
    elif event.kind in ("before_tool", "after_tool", "failed"):
        raise TypeError(f'a {event.kind} event needs its tool, such as tool="shell"')
    elif event.kind == "assigned":
        fields["tasks"] = [event.text]
    elif event.text or event.kind in ("prompt", "delegating"):
        fields["text"] = event.text
    if event.output:
        fields["output"] = event.output
    # A tool's output need not be valid Unicode.
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace").decode()
