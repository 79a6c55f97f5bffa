"""A Pydantic AI agent with memory. Needs ANTHROPIC_API_KEY and `pydantic-ai-slim[anthropic]`.

python examples/pydantic_ai_memory.py ./memory "We deploy on Tuesdays. Tell the team."
"""

import sys

from pydantic_ai import Agent

import memcore
from memcore.integrations import Conversation
from memcore.integrations.pydantic_ai import tools

folder, prompt = sys.argv[1:]
with memcore.Store(folder) as store:
    conversation = Conversation(store.memory(workspace="shop", agent="assistant"))
    agent = Agent("anthropic:claude-sonnet-5-6", tools=tools(conversation))
    print(agent.run_sync(f"{prompt}\n\n{conversation.next_turn(prompt)}").output)
