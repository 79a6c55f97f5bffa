"""Retracted claims, through the binding and on each framework."""

import asyncio

import pytest

from memcore.integrations import Conversation, Event
from scripted_agents import needs_3_11

OLD, NEW = "The gateway listens on port 7443.", "The gateway listens on port 8443."


@pytest.fixture
def corrected(memory):
    return memory.supersede(memory.remember(OLD), NEW)


def test_a_correction_has_both_versions_and_a_minor_edit_has_none(memory, corrected):
    [found] = memory.corrections_to(f"Note that {OLD}")
    assert (found.old.text, found.current) == (OLD, corrected)
    assert (found.by, found.at) == (corrected.author, corrected.committed)
    assert memory.advise(OLD)[0].kind == "relapse"

    memory.supersede(corrected, "Reach the proxy through 8443.", minor=True)
    assert memory.corrections_to(NEW) == []


def test_a_minor_forgetting_retracts_nothing(memory):
    one, other = (memory.remember(OLD, path=path) for path in ["a.md", "b.md"])
    assert memory.forget(one, minor=True).origin == "minor"
    assert (memory.corrections_to(OLD), memory.concerns()) == ([], [])
    memory.forget(other)
    assert [found.old.id for found in memory.corrections_to(OLD)] == [other.id]


def test_a_correction_names_the_live_copies_of_the_old_text(memory):
    old, copy = memory.remember(OLD), memory.remember(f"Mind the firewall. {OLD}")
    new, advice = memory.supersede_with_advice(old, NEW)
    assert new.supersedes == (old.id,)
    assert [(remark.kind, remark.record) for remark in advice] == [("live-copy", copy)]


@pytest.mark.usefixtures("corrected")
def test_an_answer_is_paused_once(memory):
    conversation = Conversation(memory)
    replies = [conversation.on(Event("answering", OLD)) for _ in range(2)]
    assert [reply.kind for reply in replies] == ["pause", "nothing"]
    assert NEW in replies[0].text


@pytest.mark.usefixtures("corrected")
def test_a_tool_of_the_openai_agents_sdk_is_paused_once(model, memory):
    from agents import Agent, RunConfig, Runner, function_tool

    from memcore.integrations.openai_agents import guardrail

    sent = []
    conversation = Conversation(memory)

    @function_tool(tool_input_guardrails=[guardrail(conversation, "message")])
    def send(text: str) -> str:
        sent.append(text)
        return "sent"

    model.scripts["Tell"] = [("send", {"text": text}) for text in ["Hello.", OLD, OLD]]
    agent = Agent(name="ann", tools=[send])
    asyncio.run(Runner.run(agent, "Tell", run_config=RunConfig(tracing_disabled=True)))
    assert sent == ["Hello.", OLD]
    assert [NEW in model.seen("Tell", turn) for turn in (1, 2)] == [False, True]


@needs_3_11
@pytest.mark.usefixtures("corrected")
def test_pydantic_ai_pauses_a_tool_and_an_answer(model, memory):
    from pydantic_ai import Agent, FunctionToolset

    from memcore.integrations.pydantic_ai import checked, output_validator

    sent = []

    def send(text: str) -> str:
        sent.append(text)
        return "sent"

    async def converse(prompt):
        conversation = Conversation(memory)
        toolset = checked(conversation, FunctionToolset([send]), "message")
        async with Agent("anthropic:claude-sonnet-5-6", toolsets=[toolset]) as agent:
            agent.output_validator(output_validator(conversation))
            return (await agent.run(prompt)).output

    model.scripts["Tell"] = [("send", {"text": OLD})] * 2
    asyncio.run(converse("Tell"))
    assert sent == [OLD]
    assert NEW in model.seen("Tell", 1)

    model.scripts["Answer"] = [OLD, OLD]
    assert asyncio.run(converse("Answer")) == OLD
    assert NEW in model.seen("Answer", 1)


def test_a_check_that_does_not_pause_leaves_the_briefing_for_the_next_turn(memory, corrected):
    conversation = Conversation(memory)
    assert conversation._pause(Event("before_tool", "Hello.", tool="message")) is None
    assert corrected.text in conversation.next_turn("Go on")
