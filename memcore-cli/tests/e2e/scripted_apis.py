"""One run of Codex, Gemini CLI, OpenCode or Copilot CLI against a scripted API, both inside a
network namespace with only loopback.

Reads a plan as JSON, and prints the requests that the API received. A prompt that holds `GO:name`
is answered with the steps of the script of that name, one a turn, and then with "done". A step is
an answer as a string, or a call as a tool's name and its arguments.
"""

import json
import re
import subprocess
import sys
import uuid

from scripted_run import listen

# Each namespace has ports of its own, so settings can name this one beforehand.
PORT = 8417


def new_id():
    return f"call_{uuid.uuid4().hex[:12]}"


class Responses:
    """OpenAI's Responses API, which Codex speaks."""

    @staticmethod
    def prompts(request):
        return [
            item
            for item in request["input"]
            if item.get("role") == "user" or item.get("type") == "agent_message"
        ]

    @staticmethod
    def item(step):
        if isinstance(step, str):
            content = [{"type": "output_text", "text": step}]
            return {"type": "message", "role": "assistant", "content": content}
        name, arguments = step
        if name == "web_search":
            action = {"type": "search", **arguments}
            return {"type": "web_search_call", "status": "completed", "action": action}
        if isinstance(arguments, str):
            call = {"type": "custom_tool_call", "name": name, "input": arguments}
        else:
            namespace, _, name = name.rpartition(".")
            call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
            call |= {"namespace": namespace} if namespace else {}
        return {**call, "call_id": new_id()}

    @classmethod
    def events(cls, step, script):
        items = [cls.item(step)]
        # The API runs a search itself, and goes on in the same response.
        if items[0]["type"] == "web_search_call":
            items.append(cls.item(script.pop(0)))
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        response = {"id": new_id()}
        return [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]


class GenerateContent:
    """Gemini's API."""

    @staticmethod
    def prompts(request):
        asked = [content for content in request["contents"] if content["role"] == "user"]
        return [part.get("text") for content in asked for part in content["parts"]]

    @staticmethod
    def events(step, _):
        if isinstance(step, str):
            part = {"text": step}
        else:
            part = {"functionCall": {"name": step[0], "args": step[1]}}
        candidate = {"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        return [{"candidates": [candidate], "usageMetadata": usage}]


class ChatCompletions:
    """OpenAI's older API, which OpenCode and Copilot CLI speak."""

    @staticmethod
    def prompts(request):
        return [message for message in request["messages"] if message["role"] == "user"]

    @staticmethod
    def events(step, _):
        if isinstance(step, str):
            delta, reason = {"content": step}, "stop"
        else:
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            call = {"index": 0, "id": new_id(), "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        chunk = {"id": new_id(), "object": "chat.completion.chunk", "created": 1, "model": "m"}
        first = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}
        last = {"index": 0, "delta": {}, "finish_reason": reason}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        return [
            {**chunk, "choices": [first]},
            {**chunk, "choices": [last], "usage": usage},
            "[DONE]",
        ]


APIS = {
    "/responses": Responses,
    ":streamGenerateContent": GenerateContent,
    "/chat/completions": ChatCompletions,
}


def main():
    plan, requests = json.load(sys.stdin), []

    def answer(path, body):
        api = next((api for end, api in APIS.items() if path.endswith(end)), None)
        if not api:
            return None
        request = json.loads(body)
        names = re.findall(r"GO:(\w+)", json.dumps(api.prompts(request)))
        name = names[-1] if names else None
        requests.append({"script": name, "body": request})
        script = plan["scripts"].get(name)
        events = api.events(script.pop(0) if script else "done", script)
        return "".join(f"data: {it if it == '[DONE]' else json.dumps(it)}\n\n" for it in events)

    listen(answer, PORT)
    ran = subprocess.run(
        plan["command"],
        env=plan["environment"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    json.dump({"requests": requests, "session_id": None}, sys.stdout)


if __name__ == "__main__":
    main()
