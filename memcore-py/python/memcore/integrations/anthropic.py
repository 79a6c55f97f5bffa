"""The memory tool for the Anthropic SDK's `tool_runner`.

The SDK's hooks stay in place: a subclass may override `execute`, or the method of one command.
"""

try:
    from anthropic import BaseModel
    from anthropic.tools import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool, ToolError
    from anthropic.types.beta import BetaCacheControlEphemeralParam
    from anthropic.types.beta.beta_tool_result_block_param import Content
    from anyio.to_thread import run_sync
except ImportError as cause:
    raise ImportError(
        "memcore.integrations.anthropic needs a recent Anthropic SDK; "
        "install memcore-py's `anthropic` extra"
    ) from cause

from collections.abc import Iterable

from .. import Feed, Memory, Tool, aio
from ._conversation import checked_memory, note_shown

__all__ = ["AsyncMemoryTool", "MemoryTool"]

_COMMANDS = ("view", "create", "str_replace", "insert", "delete", "rename")


def _checked(feed: Feed | aio.Feed | None) -> Feed | None:
    if isinstance(feed, aio.Feed):
        return feed.sync
    if not (feed is None or isinstance(feed, Feed)):
        raise TypeError(f"feed must be a Feed, as from memory.feed(), not {type(feed).__name__}")
    return feed


def _is_command(input: object) -> bool:
    """Whether the SDK can dispatch it. If not, the core explains why better."""
    return isinstance(input, dict) and input.get("command") in _COMMANDS


def _run(tool: Tool, feed: Feed | None, command: object) -> str:
    # The SDK lets malformed commands through, and `model_dump` would warn about their fields.
    command = dict(command) if isinstance(command, BaseModel) else command
    if feed is None:
        text, is_error = tool._answer(command)
    else:
        result = tool.run(command)
        note_shown(feed, result)
        text, is_error = result.text, result.is_error
    if is_error:
        raise ToolError(text)
    return text


def _clear(tool: Tool) -> str:
    result = tool._clear()
    if result.is_error:
        raise ToolError(result.text)
    return result.text


class MemoryTool(BetaAbstractMemoryTool):
    """Serves the memory tool from `memory`. Make one for each conversation.

    With that conversation's `feed`, each file that the model reads or writes is marked as shown.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        feed: Feed | None = None,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._tool = checked_memory(memory).tool()
        self._feed = _checked(feed)

    def call(self, input: object) -> str | Iterable[Content]:
        # The SDK's dispatch takes longer than a view does, and only a subclass needs it.
        is_dispatched = type(self) is not MemoryTool and _is_command(input)
        return super().call(input) if is_dispatched else self._answer(input)

    def _answer(self, command: object) -> str:
        return _run(self._tool, self._feed, command)

    def view(self, command: BaseModel) -> str:
        return self._answer(command)

    def create(self, command: BaseModel) -> str:
        return self._answer(command)

    def str_replace(self, command: BaseModel) -> str:
        return self._answer(command)

    def insert(self, command: BaseModel) -> str:
        return self._answer(command)

    def delete(self, command: BaseModel) -> str:
        return self._answer(command)

    def rename(self, command: BaseModel) -> str:
        return self._answer(command)

    def clear_all_memory(self) -> str:
        """Forgets the home scope's files, and none in the mounts. They stay in the history."""
        return _clear(self._tool)


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """As `MemoryTool`, for `AsyncAnthropic`. Commands run in a worker thread, so the event loop
    never waits.
    """

    def __init__(
        self,
        memory: Memory | aio.Memory,
        *,
        feed: Feed | aio.Feed | None = None,
        cache_control: BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._tool = checked_memory(memory).tool()
        self._feed = _checked(feed)

    async def call(self, input: object) -> str | Iterable[Content]:
        is_dispatched = type(self) is not AsyncMemoryTool and _is_command(input)
        return await (super().call(input) if is_dispatched else self._answer(input))

    async def _answer(self, command: object) -> str:
        return await run_sync(_run, self._tool, self._feed, command)

    async def view(self, command: BaseModel) -> str:
        return await self._answer(command)

    async def create(self, command: BaseModel) -> str:
        return await self._answer(command)

    async def str_replace(self, command: BaseModel) -> str:
        return await self._answer(command)

    async def insert(self, command: BaseModel) -> str:
        return await self._answer(command)

    async def delete(self, command: BaseModel) -> str:
        return await self._answer(command)

    async def rename(self, command: BaseModel) -> str:
        return await self._answer(command)

    async def clear_all_memory(self) -> str:
        """Forgets the home scope's files, and none in the mounts. They stay in the history."""
        return await run_sync(_clear, self._tool)
