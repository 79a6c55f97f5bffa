"""One model context's memory, whatever the framework."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from logging import getLogger
from os import PathLike
from threading import Lock

from .. import Delivery, Error, Feed, InvalidInputError, Memory, ToolResult, aio
from .._threads import in_thread
from . import _tools

log = getLogger("memcore")

_CUE_CHARS = 64_000
_DISTRUSTED = "untrusted:"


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


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(item)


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
            f"content must be a str or a list of content blocks as dicts, not {type(content).__name__}"
        )


def _cue(text: str) -> str:
    """The ends of a text of any length, as valid Unicode: a tool's output need be neither short nor
    that.
    """
    if len(text) > _CUE_CHARS:
        text = f"{text[: _CUE_CHARS // 2]}\n{text[-_CUE_CHARS // 2 :]}"
    return text.encode(errors="replace").decode()


class Conversation:
    """The memory of one model context: tools for the model, and the text to add to each turn.

    Make one for each conversation. With an earlier one's `state()`, it goes on where that left off.
    """

    def __init__(self, memory: Memory | aio.Memory, state: str | None = None) -> None:
        self._memory = checked_memory(memory)
        self._mark = ""
        self._feed = self._memory.feed(
            state.removeprefix(_DISTRUSTED) if isinstance(state, str) else state
        )
        self._files = self._memory.tool()
        self._is_briefed = state is not None
        self._turn = Lock()
        if state and state.startswith(_DISTRUSTED):
            self.distrust()

    def distrust(self) -> None:
        """Marks every later write as untrusted, in `state()` too. Call it once the model has read a
        web page.
        """
        if not self._mark:
            self._memory = self._memory.as_untrusted()
            self._files, self._mark = self._memory.tool(), _DISTRUSTED

    @property
    def tools(self) -> list[_tools.ToolDefinition]:
        """`remember`, `recall`, `read`, `supersede` and `forget`, as the Messages API takes them."""
        return _tools.definitions(self._memory)

    def run(self, name: str, input: object) -> ToolResult:
        """Runs one of `tools`, or the Claude API's own `memory` tool. A failure gives `is_error`
        and raises nothing.
        """
        try:
            result = self._files.run(input) if name == "memory" else self._run(name, input)
        except Error as error:
            return ToolResult(text=f"Error: {error}", is_error=True, error_kind=error.kind)
        note_shown(self._feed, result)
        return result

    def _run(self, name: str, input: object) -> ToolResult:
        for tool in self.tools:
            if tool["name"] == name:
                return _tools.HANDLERS[name](self._memory, **_tools.arguments_of(tool, input))
        raise InvalidInputError(
            f"there is no memory tool {name!r}; use one of {', '.join(_tools.HANDLERS)}"
        )

    def next_turn(self, content: str | Iterable[Mapping[str, object]]) -> str:
        """The text to add to a user message with this `content`, which is often empty.

        It is the briefing the first time, and always corrections and the notes that bear on the
        message.
        """
        return self._deliver("\n".join(_words_of(content))).text

    def _deliver(
        self,
        text: str,
        *,
        files: Iterable[str | PathLike[str]] = (),
        can_pause: bool = False,
        most_bytes: int | None = None,
    ) -> Delivery:
        with self._turn:
            share = most_bytes if self._is_briefed or most_bytes is None else most_bytes // 2
            briefing = "" if self._is_briefed else self._feed.briefing(bytes=share).text
            delivery = self._feed.surface(_cue(text), files=files, can_pause=can_pause, bytes=share)
            self._is_briefed = True
        return replace(delivery, text="\n".join(filter(None, [briefing, delivery.text])))

    async def arun(self, name: str, input: object) -> ToolResult:
        """As `run`, in a worker thread."""
        return await in_thread(self.run, name, input)

    async def anext_turn(self, content: str | Iterable[Mapping[str, object]]) -> str:
        """As `next_turn`, in a worker thread."""
        return await in_thread(self.next_turn, content)

    def state(self) -> str | None:
        """A short text without content, to keep beside the messages. `None` before the first turn."""
        return self._mark + self._feed.state() if self._is_briefed or self._mark else None

    def __repr__(self) -> str:
        return f"Conversation({self._memory!r})"


def checked_conversation(conversation: Conversation) -> Conversation:
    if not isinstance(conversation, Conversation):
        raise TypeError(
            f"conversation must be a Conversation(memory), not {type(conversation).__name__}"
        )
    return conversation
