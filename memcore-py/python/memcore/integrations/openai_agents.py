"""Function tools for the OpenAI Agents SDK."""

try:
    from agents import (
        FunctionTool,
        Tool,
        ToolGuardrailFunctionOutput,
        ToolInputGuardrail,
        ToolInputGuardrailData,
    )
except ImportError as cause:
    raise ImportError(
        "memcore.integrations.openai_agents needs the OpenAI Agents SDK; "
        "install memcore-py's `openai-agents` extra"
    ) from cause

import json
from typing import Any

from .._threads import in_thread
from ._conversation import Conversation, checked_conversation
from ._events import Event, ToolClass, strings_of
from ._tools import ToolDefinition

__all__ = ["guardrail", "tools"]


def tools(conversation: Conversation) -> list[Tool]:
    """`remember`, `recall`, `read`, `supersede` and `forget`, for `Agent(tools=...)`. Failures go
    to the model.
    """
    return [
        _function(conversation, definition)
        for definition in checked_conversation(conversation).tools
    ]


def guardrail(conversation: Conversation, tool: ToolClass = "other") -> ToolInputGuardrail[Any]:
    """Pauses a call of one of your own tools, once, if it repeats a retracted claim or meets an
    intercepting trigger. It is for `function_tool(tool_input_guardrails=...)`.

    Args:
        tool: What the tool does.
    """
    checked_conversation(conversation)

    async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        try:
            text = "\n".join(strings_of(json.loads(data.context.tool_arguments)))
        except (ValueError, RecursionError):
            text = data.context.tool_arguments
        reason = await in_thread(conversation._pause, Event("before_tool", text, tool=tool))
        if reason is None:
            return ToolGuardrailFunctionOutput.allow()
        return ToolGuardrailFunctionOutput.reject_content(reason)

    return ToolInputGuardrail(check, name="memcore")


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
