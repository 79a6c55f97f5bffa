"""Stand-ins on loopback for the APIs that agent frameworks call: Messages, streamed or not, and
Responses.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

needs_3_11 = pytest.mark.skipif(
    sys.version_info < (3, 11), reason="the framework needs Python 3.11"
)


class ScriptedAgents(ThreadingHTTPServer):
    """`scripts` maps words of a conversation's opening to the (tool, input) calls that the model
    makes in it. A string among them is an answer.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def seen(self, script, turn=-1):
        return json.dumps(self.requests[script][turn], ensure_ascii=False)

    def next_call(self, request, messages):
        opening = json.dumps(next(message for message in messages if message.get("role") == "user"))
        script = next((words for words in self.scripts if words in opening), None)
        if script is None or not request.get("tools"):
            return None
        requests = self.requests.setdefault(script, [])
        requests.append(request)
        turn = len(requests) - 1
        if turn >= len(self.scripts[script]):
            return None
        call = self.scripts[script][turn]
        if isinstance(call, str):
            return call
        return (
            f"call_{list(self.scripts).index(script)}_{turn}",
            *(call() if callable(call) else call),
        )


def message(request, call):
    answer, call = (call, None) if isinstance(call, str) else ("Done.", call)
    block = {"type": "text", "text": answer}
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": call[2]}
    return {
        "id": f"msg_{call[0] if call else len(request['messages'])}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [block],
        "stop_reason": "tool_use" if call else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def streamed(whole):
    [block] = whole["content"]
    if block["type"] == "text":
        start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start, delta = (
            {**block, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
        )
    events = {
        "message_start": {"message": {**whole, "content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": start},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]},
        "message_stop": {},
    }
    return "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"
        for kind, data in events.items()
    )


def response(request, call):
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    item = {
        "type": "message",
        "id": "msg",
        "role": "assistant",
        "status": "completed",
        "content": [text],
    }
    if call:
        item = {
            "type": "function_call",
            "call_id": call[0],
            "name": call[1],
            "arguments": json.dumps(call[2]),
        }
    return {
        "id": "resp",
        "object": "response",
        "created_at": 0,
        "model": request["model"],
        "output": [item],
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint = self.path.split("?")[0]
        if endpoint == "/v1/responses":
            reply = response(request, self.server.next_call(request, request["input"]))
        elif endpoint == "/v1/messages":
            reply = message(request, self.server.next_call(request, request["messages"]))
        else:
            return self.send_error(404)
        body = (streamed(reply) if request.get("stream") else json.dumps(reply)).encode()
        self.send_response(200)
        self.send_header(
            "Content-Type", "text/event-stream" if request.get("stream") else "application/json"
        )
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
