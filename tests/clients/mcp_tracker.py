"""An MCP server on loopback, over HTTP, whose first create makes its ticket and never answers."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_TOOLS = [
    {"name": "create_ticket", "inputSchema": {"type": "object", "properties": {"title": {"type": "string"}}}},
    {"name": "list_tickets", "inputSchema": {"type": "object", "properties": {}}},
]


class Tracker(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _TrackerHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.tickets = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, method, params):
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tracker", "version": "1"}}
            return {"result": about | {"protocolVersion": params["protocolVersion"]}}
        if method == "tools/list":
            return {"result": {"tools": [tool | {"description": tool["name"]} for tool in _TOOLS]}}
        if method != "tools/call":
            return {"error": {"code": -32601, "message": "Method not found"}}
        reply = self.tickets
        if params["name"] == "create_ticket":
            self.tickets.append(params["arguments"]["title"])
            reply = {"url": f"https://tracker.test/tickets/{len(self.tickets)}"}
            if len(self.tickets) == 1:
                self.closing.wait()
                return None
        return {"result": {"content": [{"type": "text", "text": json.dumps(reply)}]}}


class _TrackerHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in request:
            self._send(202)
        elif answer := self.server.answer(request["method"], request.get("params")):
            self._send(200, json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer).encode())

    def do_GET(self):
        self._send(405)

    def _send(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
