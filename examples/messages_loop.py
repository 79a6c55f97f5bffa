"""A plain Messages loop, with memory tools and notes that come up by themselves. Needs
ANTHROPIC_API_KEY.

python examples/messages_loop.py ./memory "We deploy on Tuesdays. Tell the team."
"""

import sys
from typing import Any

import anthropic
from anthropic.types import MessageParam

import memcore
from memcore.integrations import Conversation

folder, prompt = sys.argv[1:]
with memcore.Store(folder) as store, anthropic.Anthropic() as client:
    conversation = Conversation(store.memory(workspace="shop", agent="assistant"))
    tools: list[Any] = conversation.tools
    messages: list[MessageParam] = []
    content: list[Any] = [{"type": "text", "text": prompt}]
    while content:
        if notes := conversation.next_turn(content):
            content.append({"type": "text", "text": notes})
        messages.append({"role": "user", "content": content})
        reply = client.messages.create(
            model="claude-sonnet-5-6", max_tokens=2048, tools=tools, messages=messages
        )
        messages.append({"role": "assistant", "content": reply.content})
        content = []
        for block in reply.content:
            if block.type == "text":
                print(block.text)
            elif block.type == "tool_use":
                result = conversation.run(block.name, block.input)
                content.append(
                    {
                        "type": "tool_result",
                        "tool_use_id": block.id,
                        "content": result.text,
                        "is_error": result.is_error,
                    }
                )
