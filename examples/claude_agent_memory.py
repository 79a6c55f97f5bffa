"""A Claude Agent SDK agent with memory, whose subagents each have their own. Needs
ANTHROPIC_API_KEY.

python examples/claude_agent_memory.py ./memory "We deploy on Tuesdays. Tell the team."
"""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, ResultMessage

from memcore import aio
from memcore.integrations.claude_agent_sdk import with_memory


async def main(folder: str, prompt: str) -> None:
    async with aio.Store(folder) as store:
        options = with_memory(
            ClaudeAgentOptions(permission_mode="default"),
            store.memory(workspace="shop", agent="assistant"),
            subagent=lambda kind: store.memory(workspace="shop", agent=f"assistant/{kind}"),
        )
        async with ClaudeSDKClient(options) as client:
            await client.query(prompt)
            async for message in client.receive_response():
                if isinstance(message, ResultMessage):
                    print(message.result)


asyncio.run(main(*sys.argv[1:]))
