"""A scripted model on loopback, which speaks Anthropic's, OpenAI's two and Gemini's protocols.

with Model({"TASK-1": [Call("Bash", {"command": "ls"}), "done"]}) as model:
    ...  # point a client at model.url, and give it the task "TASK-1"
model.heard["TASK-1"][0]  # what the client said in answer to the first turn
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_numbers = count(1)


@dataclass
class Call:
    """A tool call. A string as `input` makes it one of the Responses API's custom tools."""

    tool: str
    input: dict | str
    namespace: str | None = None
    id: str = field(default_factory=lambda: f"call_{next(_numbers)}")


class Model:
    """Each script is keyed by a word of its task, and is a list of turns. Past its end, the model says "done".

    A turn is text, a Call, a list of Calls, or a function that returns one of those when its time comes.
    """

    def __init__(self, scripts):
        self.scripts = scripts
        self.heard = {task: [] for task in scripts}
        self.requests = []
        self._turns = dict.fromkeys(scripts, 0)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def next_turn(self, request):
        self.requests.append(request)
        messages = request.get("messages") or request.get("input") or request.get("contents") or []
        task = self._task(messages) if _wants_work(request, messages) else None
        if not task:
            return "untitled"
        at = self._turns[task]
        self._turns[task] += 1
        if at:
            last = max((n for n, message in enumerate(messages) if _is_ours(message)), default=-1)
            self.heard[task].append("\n".join(_strings(messages[last + 1 :])))
        turn = self.scripts[task][at] if at < len(self.scripts[task]) else "done"
        turn = turn() if callable(turn) else turn
        return [turn] if isinstance(turn, Call) else turn

    def _task(self, messages):
        texts = (text for message in messages if not _is_ours(message) for text in _strings(message))
        return next((task for text in texts for task in self.scripts if task in text), None)


def _wants_work(request, messages):
    """Clients also ask for titles and summaries, with no tools. gptme's tools are in its streamed prompt."""
    if request.get("tools") or any(message.get("type") == "additional_tools" for message in messages):
        return True
    return bool(request.get("stream")) and any("```shell" in text for text in _strings(messages))


def _is_ours(message):
    return message.get("role") in ("assistant", "model") or message.get("type") in ("function_call", "custom_tool_call")


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _strings(one)


def _anthropic(turn):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    for index, part in enumerate([turn] if isinstance(turn, str) else turn):
        if isinstance(part, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        else:
            block = {"type": "tool_use", "id": part.id, "name": part.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part.input)}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "end_turn" if isinstance(turn, str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _responses_item(call):
    item = {"call_id": call.id, "name": call.tool} | ({"namespace": call.namespace} if call.namespace else {})
    if isinstance(call.input, str):
        return item | {"type": "custom_tool_call", "input": call.input}
    return item | {"type": "function_call", "arguments": json.dumps(call.input)}


def _responses(turn):
    response = {"id": f"resp_{next(_numbers)}"}
    text = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn}]}
    yield {"type": "response.created", "response": response}
    for item in [text] if isinstance(turn, str) else map(_responses_item, turn):
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def _chat_message(turn):
    if isinstance(turn, str):
        return {"role": "assistant", "content": turn}, "stop"
    calls = [
        {
            "index": n,
            "id": one.id,
            "type": "function",
            "function": {"name": one.tool, "arguments": json.dumps(one.input)},
        }
        for n, one in enumerate(turn)
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"


def _chat_reply(kind, choice):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {
        "id": "chat",
        "object": kind,
        "created": 1,
        "model": "m",
        "choices": [{"index": 0} | choice],
        "usage": usage,
    }


def _chat(turn):
    message, reason = _chat_message(turn)
    yield _chat_reply("chat.completion.chunk", {"delta": message, "finish_reason": None})
    yield _chat_reply("chat.completion.chunk", {"delta": {}, "finish_reason": reason})
    yield "[DONE]"


def _gemini(turn):
    if isinstance(turn, str):
        parts = [{"text": turn}]
    else:
        parts = [{"functionCall": {"name": call.tool, "args": call.input}} for call in turn]
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


def _event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, next_turn = self.path.partition("?")[0], self.server.model.next_turn
        streams = {"/messages": _anthropic, "/responses": _responses, ":streamGenerateContent": _gemini}
        if request.get("stream"):
            streams["/chat/completions"] = _chat
        if stream := next((one for ending, one in streams.items() if path.endswith(ending)), None):
            self._send("text/event-stream", "".join(map(_event, stream(next_turn(request)))))
        elif path.endswith("/chat/completions"):
            message, reason = _chat_message(next_turn(request))
            reply = _chat_reply("chat.completion", {"message": message, "finish_reason": reason})
            self._send("application/json", json.dumps(reply))
        else:
            self.send_error(404)

    def _send(self, content_type, text):
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
