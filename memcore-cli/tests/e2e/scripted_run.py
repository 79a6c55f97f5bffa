"""One run of the client against a scripted API, both inside a network namespace with only loopback.

Reads a plan as JSON, and prints the requests that the API received. A prompt that holds `GO:name`
is answered with the tool calls of the script of that name, one a turn, and then with "done". A
list of calls is made in one turn, and a string is an answer.
"""

import fcntl
import json
import re
import socket
import struct
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def script_name(request):
    asked = [message for message in request["messages"] if message["role"] == "user"]
    names = re.findall(r"GO:(\w+)", json.dumps(asked))
    return names[-1] if names and request.get("tools") else None


def content(index, call):
    if isinstance(call, list):
        block = {
            "type": "tool_use",
            "id": f"toolu_{uuid.uuid4().hex}",
            "name": call[0],
            "input": {},
        }
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": call or "done"}
    return [
        {"type": "content_block_start", "index": index, "content_block": block},
        {"type": "content_block_delta", "index": index, "delta": delta},
        {"type": "content_block_stop", "index": index},
    ]


def events(model, call):
    calls = call if call and isinstance(call[0], list) else [call]
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
    }
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        *(event for index, one in enumerate(calls) for event in content(index, one)),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if isinstance(call, list) else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def listen(answer, port=0):
    """Serves on loopback. `answer` gives the events for a path and a body, or None."""

    class Api(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            stream = answer(self.path.partition("?")[0], body)
            if stream is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(stream.encode())

        def log_message(self, *_):
            pass

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    server = ThreadingHTTPServer(("127.0.0.1", port), Api)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def serve(scripts, requests):
    def answer(path, body):
        if path != "/v1/messages":
            return None
        request = json.loads(body)
        name = script_name(request)
        requests.append({"script": name, "body": request})
        calls = scripts.get(name)
        stream = events(request["model"], calls.pop(0) if calls else None)
        return "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in stream)

    return listen(answer)


def main():
    plan, requests, result = json.load(sys.stdin), [], {}
    environment = {**plan["environment"], "ANTHROPIC_BASE_URL": serve(plan["scripts"], requests)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(plan["command"], env=environment, **pipes) as client:
        watchdog = threading.Timer(90, client.kill)
        watchdog.daemon = True
        watchdog.start()
        for prompt in plan["prompts"]:
            message = {"type": "user", "message": {"role": "user", "content": prompt}}
            print(json.dumps(message), file=client.stdin, flush=True)
            result = next(
                line for line in map(json.loads, client.stdout) if line["type"] == "result"
            )
            assert not result["is_error"], result
        client.communicate()
    json.dump({"requests": requests, "session_id": result["session_id"]}, sys.stdout)


if __name__ == "__main__":
    main()
