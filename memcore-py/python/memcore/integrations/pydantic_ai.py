"""Tools for Pydantic AI: Claude's own memory tool, and five that suit any model."""

try:
    from pydantic_ai import Tool
    from pydantic_ai.exceptions import ToolFailed
except ImportError as cause:
    raise ImportError(
        "memcore.integrations.pydantic_ai needs a recent Pydantic AI; "
        "install memcore-py's `pydantic-ai` extra"
    ) from cause

from typing import Any

from ._conversation import Conversation, checked_conversation

__all__ = ["memory_tool", "tools"]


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
