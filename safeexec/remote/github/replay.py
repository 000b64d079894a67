"""Serve a response on loopback, so that gh or curl prints it just as it would have printed the one that was lost."""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

from safeexec.remote.create import CannotTell
from safeexec.remote.github.objects import Json


@contextmanager
def serving(status: int, body: Json) -> Iterator[str]:
    """Yield a URL that answers a POST with this response. Its path is random, so that other users cannot read it."""
    path = f"/{secrets.token_hex(16)}"
    payload = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")

    class Responder(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        timeout = 5

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path != path:
                self.send_error(404)
                return
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json; charset=utf-8")
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)
            self.close_connection = True

        def log_message(self, format: str, *args: object) -> None:
            """Keep the caller's stderr clean."""

    try:
        server = TCPServer(("127.0.0.1", 0), Responder)
    except OSError as error:
        raise CannotTell(f"printing it needs a port on loopback ({error.strerror})") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}{path}"
        finally:
            server.shutdown()
