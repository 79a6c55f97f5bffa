"""An OpenAI Agents SDK agent with memory. Needs OPENAI_API_KEY.

python examples/openai_agents_memory.py ./memory "We deploy on Tuesdays. Tell the team."
"""

import sys

from agents import Agent, Runner

import memcore
from memcore.integrations import Conversation
from memcore.integrations.openai_agents import tools

folder, prompt = sys.argv[1:]
with memcore.Store(folder) as store:
    conversation = Conversation(store.memory(workspace="shop", agent="assistant"))
    agent = Agent(name="assistant", tools=tools(conversation))
    print(Runner.run_sync(agent, f"{prompt}\n\n{conversation.next_turn(prompt)}").final_output)
