"""One model context's memory, whatever the framework."""

import json
from collections.abc import Iterable, Iterator, Mapping
from logging import getLogger
from threading import RLock
from typing import Literal

from .. import Error, Feed, Memory, ToolResult, _native, aio
from .._threads import in_thread
from . import _tools
from ._events import Event, Reply, to_json

log = getLogger("memcore")

Eagerness = Literal["triggers", "quiet", "normal", "eager"]


def checked_memory(memory: Memory | aio.Memory) -> Memory:
    if isinstance(memory, aio.Memory):
        return memory.sync
    if not isinstance(memory, Memory):
        raise TypeError(
            f"memory must be a Memory, as from store.memory(agent=...), not {type(memory).__name__}"
        )
    return memory


def note_shown(feed: Feed, result: ToolResult) -> None:
    if not result.records:
        return
    # The command has taken effect, so the model must not be told that it failed.
    try:
        feed.mark_shown(result.records)
    except Error as error:
        log.warning("the feed could not note what a memory tool showed: %s", error)


def _words_of(content: object) -> Iterator[str]:
    """What a message says, without its ids and images."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, Mapping):
        yield from _words_of(content.get("text") or content.get("content") or "")
    elif isinstance(content, Iterable) and not isinstance(content, bytes):
        for block in content:
            yield from _words_of(block)
    else:
        raise TypeError(
            f"content must be a str or a list of content blocks as dicts, "
            f"not {type(content).__name__}"
        )


class Conversation:
    """The memory of one model context: tools for the model, and the text to add to each turn.

    Make one for each conversation. With an earlier one's `state()`, it goes on from there.

    Args:
        toolbox: `full` adds `promote` and `confirm`, and lets the model set every field of a note.
        capture: Whether an `answering` event may ask the model to save what it has learned.
        eagerness: How readily notes come for their words.
        max_bytes: The most text in one reply, for a host that cuts longer ones.
    """

    def __init__(
        self,
        memory: Memory | aio.Memory,
        state: str | None = None,
        *,
        toolbox: Literal["basic", "full"] = "basic",
        capture: bool = False,
        eagerness: Eagerness = "normal",
        max_bytes: int | None = None,
    ) -> None:
        _native.check_eagerness(eagerness)
        self._memory = checked_memory(memory)
        self._state = None if state is None else self._memory._conversation(state, False)
        self._toolbox = toolbox
        self._capture = capture
        self._eagerness = eagerness
        self._max_bytes = max_bytes
        self._lock = RLock()

    def distrust(self) -> None:
        """Marks every later write as untrusted, in `state()` too. A `web` event does this too."""
        with self._lock:
            self._state = self._memory._conversation(self._state, True)

    @property
    def tools(self) -> list[_tools.ToolDefinition]:
        """The tools of its toolbox, as the Messages API takes them."""
        tools: list[_tools.ToolDefinition] = json.loads(self._memory._tools(self._toolbox))
        return tools

    def run(self, name: str, input: object) -> ToolResult:
        """Runs one of `tools`, or the Claude API's own `memory` tool.

        A failure gives `is_error` and raises nothing.
        """
        try:
            with self._lock:
                result, self._state = self._memory._run_tool(
                    self._state, self._toolbox, name, input
                )
        except (Error, TypeError) as error:
            kind = error.kind if isinstance(error, Error) else "InvalidInput"
            return ToolResult(text=f"Error: {error}", is_error=True, error_kind=kind)
        return result

    def on(self, event: Event) -> Reply:
        """What the host should do about `event`. Any first event brings the briefing."""
        return self._on(to_json(event))

    def _on(self, event: str) -> Reply:
        with self._lock:
            reply = self._memory._on(
                self._state, event, self._capture, self._max_bytes, self._eagerness, self._keep
            )
        return Reply(**json.loads(reply))

    def _pause(self, event: Event) -> str | None:
        """Why to pause, for a host that cannot add text here. Nothing else counts as shown."""
        if event.tool == "web":
            self.distrust()
        with self._lock:
            before = self._state
            try:
                reply = self._on(to_json(event))
            except Error as error:
                log.warning("memory was left out of %s: %s", event.kind, error)
                return None
            if reply.kind == "pause":
                return reply.text
            self._state = before
            return None

    def _keep(self, state: str) -> None:
        self._state = state

    def next_turn(self, content: str | Iterable[Mapping[str, object]]) -> str:
        """The text to add to a user message with this `content`, which is often empty.

        It is the briefing the first time, and always corrections and the notes that bear on the
        message.
        """
        return self.on(Event("prompt", "\n".join(_words_of(content)))).text

    async def aon(self, event: Event) -> Reply:
        """As `on`, in a worker thread."""
        return await in_thread(self.on, event)

    async def arun(self, name: str, input: object) -> ToolResult:
        """As `run`, in a worker thread."""
        return await in_thread(self.run, name, input)

    async def anext_turn(self, content: str | Iterable[Mapping[str, object]]) -> str:
        """As `next_turn`, in a worker thread."""
        return await in_thread(self.next_turn, content)

    def state(self) -> str | None:
        """A short text without content, to keep beside the messages. `None` until it is used."""
        return self._state

    def __repr__(self) -> str:
        return f"Conversation({self._memory!r})"


def checked_conversation(conversation: Conversation) -> Conversation:
    if not isinstance(conversation, Conversation):
        raise TypeError(
            f"conversation must be a Conversation(memory), not {type(conversation).__name__}"
        )
    return conversation
