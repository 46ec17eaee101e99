"""A local stand-in for the Messages API, so that the real Claude Agent SDK runs offline."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


def keep_only_path_and_home(monkeypatch):
    """Frameworks take keys, endpoints and tracing from the environment."""
    for name in set(os.environ) - {"PATH", "HOME", "TMPDIR", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)


@contextmanager
def claude_api(answer):
    """Yields the environment that leads the SDK here. `answer(request)` is a tool call or None."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not request.get("stream"):
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in _events(request["model"], answer(request)):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": "offline",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                # Anything else that it might try ends here too, refused.
                "HTTP_PROXY": url,
                "HTTPS_PROXY": url,
                "NO_PROXY": "127.0.0.1",
            }
        finally:
            server.shutdown()


def _events(model, call):
    if call is None:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    else:
        name, arguments = call
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "input": {}}
        block["name"] = f"mcp__towerdo__{name}"
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        delta = {"type": "input_json_delta", "partial_json": text}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": model, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
