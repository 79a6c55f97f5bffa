"""In-process tools and hooks for the Claude Agent SDK."""

try:
    from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, SdkMcpTool, create_sdk_mcp_server
    from claude_agent_sdk.types import HookEvent
except ImportError as cause:
    raise ImportError(
        "memcore.integrations.claude_agent_sdk needs that SDK; "
        "install memcore-py's `claude-agent-sdk` extra"
    ) from cause

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from secrets import token_hex
from threading import Lock
from typing import Any

from anyio.to_thread import run_sync

from .. import Error, InvalidInputError, Memory, _native, aio
from ._conversation import Conversation, Eagerness, checked_memory, log
from ._events import Reply
from ._tools import ToolDefinition

__all__ = ["with_memory"]

_Subagent = Callable[[str], Memory | aio.Memory | None]

_SERVER = "memcore"
_PREFIX = f"mcp__{_SERVER}__"
_EVENTS: tuple[HookEvent, ...] = (
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "PreCompact",
)
_PRIVATE = ("session", "agent", "agent-global")
_TICKET = "memcore_ticket"
_MOST_TICKETS = 1000


def with_memory(
    options: ClaudeAgentOptions,
    memory: Memory | aio.Memory,
    *,
    subagent: _Subagent | None = None,
    eagerness: Eagerness = "normal",
) -> ClaudeAgentOptions:
    """A copy of `options` with memory: five tools, allowed without asking, and hooks that bring
    notes up.

    Args:
        options: Its own servers, hooks and allowed tools are kept.
        memory: The main agent's handle.
        subagent: Gives the handle for a type of subagent, or `None` for no memory, which is the
            default. The handle must have no private scope in common with `memory`.
        eagerness: How readily notes come for their words, to the main agent and to subagents.
    """
    servers = options.mcp_servers
    if not isinstance(servers, dict):
        raise InvalidInputError(
            "options.mcp_servers names a file; give the servers as a dict, so that one can be added"
        )
    if _SERVER in servers:
        raise InvalidInputError(f"options already has a server named {_SERVER}; add memory once")
    host = _Host(checked_memory(memory), subagent, eagerness)
    tools = [host.tool(definition) for definition in host.conversation(host.memory).tools]
    hooks = dict(options.hooks or {})
    for event in _EVENTS:
        hooks[event] = [*hooks.get(event, []), HookMatcher(hooks=[host.hook])]
    return replace(
        options,
        mcp_servers={**servers, _SERVER: create_sdk_mcp_server(_SERVER, tools=tools)},
        allowed_tools=[*options.allowed_tools, *(_PREFIX + tool.name for tool in tools)],
        hooks=hooks,
        # The client's own memory is one folder for every agent in a repository.
        env={"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1", **options.env},
    )


def _output(name: str, reply: Reply) -> dict[str, Any]:
    output: dict[str, Any] = json.loads(_native.claude_code_output(name, reply.kind, reply.text))
    return output


class _Host:
    """Keeps a conversation for each model context, and knows which of them is behind a tool call.

    Only hooks are told who is calling. So the hook adds a single-use ticket to each call, and a
    call without one is refused: a hook that fails or times out never lets a subagent act as its
    parent.
    """

    def __init__(self, memory: Memory, subagent: _Subagent | None, eagerness: Eagerness) -> None:
        self.memory = memory
        self._subagent = subagent
        self._eagerness = eagerness
        self._tasks: dict[str, str] = {}
        self._have_started: set[tuple[str, str | None]] = set()
        self._contexts: dict[tuple[str, str | None], Conversation | None] = {}
        self._tickets: dict[str, Conversation] = {}
        self._have_read_the_web: set[str] = set()
        self._lock = Lock()

    def conversation(self, memory: Memory) -> Conversation:
        return Conversation(
            memory, eagerness=self._eagerness, max_bytes=_native.CLAUDE_CODE_REPLY_BYTES
        )

    def tool(self, definition: ToolDefinition) -> SdkMcpTool[Any]:
        async def handle(input: dict[str, Any]) -> dict[str, Any]:
            arguments = dict(input)
            conversation = self._tickets.pop(str(arguments.pop(_TICKET, "")), None)
            if conversation is None:
                text, is_error = (
                    "Error: memory is not available to this agent; go on without it",
                    True,
                )
            else:
                result = await run_sync(conversation.run, definition["name"], arguments)
                text, is_error = result.text, result.is_error
            return {"content": [{"type": "text", "text": text}], "is_error": is_error}

        return SdkMcpTool(
            definition["name"], definition["description"], definition["input_schema"], handle
        )

    async def hook(self, event: Any, _tool_use_id: str | None, _context: object) -> Any:
        try:
            return await run_sync(self._answer, event)
        except Error as error:
            log.warning("memory was left out of %s: %s", event["hook_event_name"], error)
            return {}

    def _answer(self, event: Mapping[str, Any]) -> dict[str, Any]:
        name, tool = event["hook_event_name"], event.get("tool_name", "")
        key = (event["session_id"], event.get("agent_id"))
        with self._lock:
            # A subagent that is resumed starts again, with no new task.
            is_resumed = name == "SubagentStart" and key in self._have_started
            if name == "SubagentStart":
                self._have_started.add(key)
            tasks = None if is_resumed else self._tasks.pop(event["session_id"], None)
            translated, is_untrusted, tasks = _native.claude_code_event(json.dumps(event), tasks)
            if tasks is not None:
                self._tasks[event["session_id"]] = tasks
            if is_untrusted:
                # A subagent's report carries what it read to its parent, so the mark is the whole
                # session's.
                self._have_read_the_web.add(event["session_id"])
            if name == "SubagentStop" and translated and (stopping := self._contexts.get(key)):
                reply = stopping._on(translated)
                if reply.kind == "pause":
                    return _output(name, reply)
            if name in ("PreCompact", "SubagentStop"):
                # What it was shown is gone, so its next event brings a new briefing.
                self._contexts.pop(key, None)
                return {}
            if key not in self._contexts:
                self._contexts[key] = self._begin(event)
            conversation = self._contexts[key]
        if conversation is None:
            return {}
        if event["session_id"] in self._have_read_the_web:
            conversation.distrust()
        if tool.startswith(_PREFIX) and name == "PreToolUse":
            input = {**event["tool_input"], _TICKET: self._ticket(conversation)}
            return {"hookSpecificOutput": {"hookEventName": name, "updatedInput": input}}
        if translated is None:
            return {}
        return _output(name, conversation._on(translated))

    def _begin(self, event: Mapping[str, Any]) -> Conversation | None:
        if event.get("agent_id") is None:
            return self.conversation(self.memory)
        given = self._subagent(event.get("agent_type", "")) if self._subagent else None
        if given is None:
            return None
        memory = checked_memory(given)
        if any(scope.kind in _PRIVATE and scope in self.memory.scopes for scope in memory.scopes):
            raise InvalidInputError(
                "the subagent's handle sees its parent's private notes; bind it to another agent"
            )
        return self.conversation(memory)

    def _ticket(self, conversation: Conversation) -> str:
        ticket = token_hex(16)
        with self._lock:
            self._tickets[ticket] = conversation
            # A call that is denied never hands its ticket in.
            for unused in list(self._tickets)[:-_MOST_TICKETS]:
                self._tickets.pop(unused, None)
        return ticket
