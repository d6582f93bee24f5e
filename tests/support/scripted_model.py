"""A model on loopback that answers from a script, in each provider's wire format."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 400, 50


def call(name, **arguments):
    return name, arguments


class ScriptedModel:
    """Each answer is a list of `call`s, an HTTP status, a status and an error's body, raw bytes,
    an Event to wait for, or a function from the request to one of these.

    The last answer repeats for ever. `count` gives a chat-completions request's input tokens.
    """

    def __init__(self, *answers, count=None):
        self.requests = []
        self.headers = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                model.requests.append(request)
                model.headers.append(self.headers)
                number = len(model.requests)
                answer = answers[min(number, len(answers)) - 1]
                answer = answer(request) if callable(answer) else answer
                if isinstance(answer, threading.Event):
                    answer.wait()
                    return
                status, body = 200, answer
                if isinstance(answer, int):
                    status, body = answer, b'{"error": {"message": "Scripted"}}'
                elif isinstance(answer, tuple):
                    status, body = answer[0], json.dumps({"error": answer[1]}).encode()
                elif isinstance(answer, list):
                    dress = next(f for end, f in _FORMATS.items() if end in self.path)
                    calls = [(f"call_{number}_{n}", *one) for n, one in enumerate(answer)]
                    reply = dress(request.get("model", ""), calls)
                    if count:
                        reply["usage"] = {
                            "prompt_tokens": count(request),
                            "completion_tokens": OUTPUT_TOKENS,
                            "total_tokens": count(request) + OUTPUT_TOKENS,
                        }
                    body = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Retry-After-Ms", "1")
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def told(self, request=-1):
        """The text of every message to a chat-completions model in one request."""
        messages = self.requests[request]["messages"]
        return [message["content"] for message in messages if message["role"] != "assistant"]


def _chat(model, calls):
    tool_calls = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for id_, name, given in calls
    ]
    message = {"role": "assistant", "content": None, "tool_calls": tool_calls}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
        "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def _openai(model, calls):
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "completed",
        "output": [
            {
                "type": "function_call",
                "id": f"fc_{id_}",
                "call_id": id_,
                "name": name,
                "arguments": json.dumps(given),
            }
            for id_, name, given in calls
        ],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def _anthropic(model, calls):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "stop_reason": "tool_use",
        "content": [
            {"type": "tool_use", "id": id_, "name": name, "input": given}
            for id_, name, given in calls
        ],
        "usage": {
            "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
            "cache_read_input_tokens": CACHED_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
        },
    }


def _google(model, calls):
    parts = [{"functionCall": {"name": name, "args": given}} for _, name, given in calls]
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


_FORMATS = {
    "/chat/completions": _chat,
    "/responses": _openai,
    "/v1/messages": _anthropic,
    ":generateContent": _google,
}
