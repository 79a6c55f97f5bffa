"""Claude with a private memory, and one that it shares with the rest of its workspace.

Needs ANTHROPIC_API_KEY. Run it twice to see it remember:

    python examples/anthropic_memory.py ./memory "We deploy on Tuesdays. Tell the team."
    python examples/anthropic_memory.py ./memory "When do we deploy?"
"""

import argparse

import anthropic

import memcore
from memcore.integrations.anthropic import MemoryTool

parser = argparse.ArgumentParser(description="Ask Claude something, with memory.")
parser.add_argument("store", help="the store's folder")
parser.add_argument("prompt")
arguments = parser.parse_args()

with memcore.Store(arguments.store) as store, anthropic.Anthropic() as client:
    memory = store.memory(workspace="shop", agent="assistant")
    reply = client.beta.messages.tool_runner(
        model="claude-sonnet-5-6",
        max_tokens=2048,
        system=(
            "/memories is yours alone. "
            "What the whole team should know goes in /memories/@workspace/."
        ),
        messages=[{"role": "user", "content": arguments.prompt}],
        tools=[MemoryTool(memory)],
    ).until_done()
    print("".join(block.text for block in reply.content if block.type == "text"))

    print("\nAnother agent now sees:")
    for record in store.memory(workspace="shop", agent="reviewer").list():
        print(f"  {record.path}, by {record.author.agent}")
