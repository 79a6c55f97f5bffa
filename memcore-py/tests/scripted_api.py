"""A stand-in for the Messages API on loopback: it asks for each scripted memory command, then
stops.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class ScriptedApi(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commands = []
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def results(self):
        """What the client sent back for each command, as (text, is_error)."""
        blocks = [request["messages"][-1]["content"][0] for request in self.requests[1:]]
        return [(block["content"], block.get("is_error", False)) for block in blocks]

    def reply(self, request):
        turn = len(self.requests)
        self.requests.append(request)
        if turn < len(self.commands):
            block = {
                "type": "tool_use",
                "id": f"toolu_{turn}",
                "name": "memory",
                "input": self.commands[turn],
            }
        else:
            block = {"type": "text", "text": "Done."}
        return {
            "id": f"msg_{turn}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.server.reply(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
