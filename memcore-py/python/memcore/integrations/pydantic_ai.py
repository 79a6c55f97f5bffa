"""Tools for Pydantic AI: Claude's own memory tool, and five that suit any model."""

try:
    from pydantic_ai import ModelRetry, RunContext, Tool
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
except ImportError as cause:
    raise ImportError(
        "memcore.integrations.pydantic_ai needs a recent Pydantic AI; "
        "install memcore-py's `pydantic-ai` extra"
    ) from cause

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from .._threads import in_thread
from ._conversation import Conversation, checked_conversation
from ._events import Event, ToolClass, strings_of

__all__ = ["checked", "memory_tool", "output_validator", "tools"]


def tools(conversation: Conversation) -> list[Tool[Any]]:
    """`remember`, `recall`, `read`, `supersede` and `forget`, for `Agent(tools=...)`. Failures go
    to the model.
    """
    return [
        _tool(conversation, **definition) for definition in checked_conversation(conversation).tools
    ]


def memory_tool(conversation: Conversation) -> Tool[Any]:
    """The `memory` function that serves `capabilities=[NativeTool(MemoryTool())]` on Anthropic's
    models.
    """
    schema = {"type": "object", "properties": {}, "additionalProperties": True}
    # A model may create a file and edit it in one reply.
    return _tool(
        checked_conversation(conversation),
        "memory",
        "Runs a memory tool command.",
        schema,
        sequential=True,
    )


def output_validator(
    conversation: Conversation,
) -> Callable[[RunContext[Any], Any], Awaitable[Any]]:
    """Sends an answer back, once, if it repeats a retracted claim. It is for
    `agent.output_validator(...)`, and lets the answer through if no retry is left.
    """
    checked_conversation(conversation)

    async def validate(context: RunContext[Any], output: Any) -> Any:
        if context.partial_output or context.retry >= context.max_retries:
            return output
        event = Event("answering", "\n".join(strings_of(output)))
        if reason := await in_thread(conversation._pause, event):
            raise ModelRetry(reason)
        return output

    return validate


def checked(
    conversation: Conversation, toolset: AbstractToolset[Any], tool: ToolClass = "other"
) -> AbstractToolset[Any]:
    """Your own `toolset`, with a call paused once if it repeats a retracted claim or meets an
    intercepting trigger.

    Args:
        tool: What its tools do.
    """
    return _Checked(toolset, checked_conversation(conversation), tool)


@dataclass
class _Checked(WrapperToolset[Any]):
    conversation: Conversation
    tool_class: ToolClass

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        event = Event("before_tool", "\n".join(strings_of(tool_args)), tool=self.tool_class)
        if reason := await in_thread(self.conversation._pause, event):
            raise ToolFailed(reason)
        return await super().call_tool(name, tool_args, ctx, tool)


def _tool(
    conversation: Conversation,
    name: str,
    description: str,
    input_schema: dict[str, Any],
    sequential: bool = False,
) -> Tool[Any]:
    async def call(**input: object) -> str:
        result = await conversation.arun(name, input)
        if result.is_error:
            raise ToolFailed(result.text)
        return result.text

    return Tool.from_schema(call, name, description, input_schema, sequential=sequential)
