"""The form in which every framework is given the model's tools."""

from typing import Any, TypedDict


class ToolDefinition(TypedDict):
    """A tool, as the Messages API takes one."""

    name: str
    description: str
    input_schema: dict[str, Any]
