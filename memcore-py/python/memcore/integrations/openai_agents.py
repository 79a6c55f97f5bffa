"""Function tools for the OpenAI Agents SDK."""

try:
    from agents import FunctionTool, Tool
except ImportError as cause:
    raise ImportError(
        "memcore.integrations.openai_agents needs the OpenAI Agents SDK; "
        "install memcore-py's `openai-agents` extra"
    ) from cause

import json

from ._conversation import Conversation, checked_conversation
from ._tools import ToolDefinition

__all__ = ["tools"]


def tools(conversation: Conversation) -> list[Tool]:
    """`remember`, `recall`, `read`, `supersede` and `forget`, for `Agent(tools=...)`. Failures go
    to the model.
    """
    return [
        _function(conversation, definition)
        for definition in checked_conversation(conversation).tools
    ]


def _function(conversation: Conversation, definition: ToolDefinition) -> FunctionTool:
    async def invoke(_context: object, arguments: str) -> str:
        try:
            input = json.loads(arguments or "{}")
        except (ValueError, RecursionError) as error:
            return f"Error: the arguments are not JSON: {error}"
        return (await conversation.arun(definition["name"], input)).text

    # A strict schema would make every optional argument required.
    return FunctionTool(
        definition["name"],
        definition["description"],
        definition["input_schema"],
        invoke,
        strict_json_schema=False,
    )
