"""HTTP in and out."""

from __future__ import annotations

import contextlib
import json
import socket
import ssl
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.remote.standin.document import Document
from tests.remote.standin.objects import Reply, Request

if TYPE_CHECKING:
    from tests.remote.standin.server import StandIn


def read_body(handler: BaseHTTPRequestHandler) -> bytes:
    if handler.headers.get("Transfer-Encoding") != "chunked":
        return handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
    body = b""
    while size := int(handler.rfile.readline(), 16):
        body += handler.rfile.read(size + 2)[:-2]
    handler.rfile.readline()
    return body


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, hub: StandIn, *args: Any) -> None:
        self.hub = hub
        with contextlib.suppress(OSError):
            super().__init__(*args)

    def setup(self) -> None:
        self.disable_nagle_algorithm = self.request.family != socket.AF_UNIX
        super().setup()

    def finish(self) -> None:
        super().finish()
        if isinstance(self.request, ssl.SSLSocket):
            self.request.close()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def date_time_string(self, timestamp: float | None = None) -> str:
        return formatdate(self.hub.now(), usegmt=True)

    def _handle(self) -> None:
        target = urlsplit(f"//{self.path}" if self.command == "CONNECT" else self.path)
        # An Enterprise host serves the same API under /api.
        path = unquote(target.path).removeprefix("/api/v3").removeprefix("/api")
        request = Request(
            self.command,
            target.hostname or self.headers["Host"],
            path,
            dict(parse_qsl(target.query)),
            {key.lower(): value for key, value in self.headers.items()},
            {},
            f"{self.command} {path}",
            self.command not in ("GET", "HEAD", "CONNECT"),
        )
        document = None
        try:
            raw = read_body(self)
            if raw and not path.endswith("/assets"):
                request.body = {**json.loads(raw)}
            if path == "/graphql":
                document = Document(request.body["query"], request.body.get("variables") or {})
                request.is_write = document.kind == "mutation"
                fields = ",".join(selection.name for selection in document.selections)
                request.name = f"{document.kind} {fields if request.is_write else document.name or fields}"
        except (LookupError, TypeError, ValueError):
            self.hub.requests.append(request)
            reply: Reply | None = Reply(400, {"message": "Problems parsing JSON"})
        else:
            reply = self.hub.serve(request, document)
        if reply is None or reply.truncated:
            self.close_connection = True
        if reply is not None:
            request.status = reply.status
            self._send(reply)
        if request.method == "CONNECT" and request.status == 200:
            self.request = self.hub.tls.wrap_socket(self.request, server_side=True)
            self.setup()
            self.close_connection = False

    def _send(self, reply: Reply) -> None:
        payload = b"" if reply.body is None else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {
            "Content-Type": "application/json; charset=utf-8",
            "Content-Length": str(len(payload)),
            "X-RateLimit-Limit": "5000",
            "X-RateLimit-Remaining": "4999",
            "X-RateLimit-Reset": str(int(self.hub.now()) + 3600),
            **reply.headers,
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(payload[: len(payload) // 2] if reply.truncated else payload)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = _handle


class SocksHandler(Handler):
    """Accepts a SOCKS5 request for a host by name, and then serves HTTP itself."""

    def handle(self) -> None:
        _version, methods = self.rfile.read(2)
        self.rfile.read(methods)
        self.wfile.write(b"\x05\x00")
        *_, name_length = self.rfile.read(5)
        self.rfile.read(name_length + 2)
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        super().handle()
