"""An HTTP proxy that serves a Gitea as github.localhost, and spoils the writes that it is told to."""

import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.remote.standin import Fault
from tests.remote.standin.objects import HOST
from tests.remote.standin.wire import read_body

_NOT_FORWARDED = ("connection", "content-length", "transfer-encoding", "proxy-connection", "expect")


class Relay(ThreadingHTTPServer):
    """`faults` is a queue, with one for each of the next writes. `writes` has the path of each write."""

    def __init__(self, gitea):
        super().__init__(("127.0.0.1", 0), partial(_RelayHandler, gitea))
        self.faults, self.writes = [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        proxies = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
        #: What points gh, curl and git here, and nowhere else.
        self.env = dict.fromkeys(proxies, f"http://127.0.0.1:{self.server_port}")
        self.env |= {"GH_HOST": HOST, "GH_TOKEN": gitea.token, "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}

    def server_close(self):
        self.shutdown()
        super().server_close()


class _RelayHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, gitea, *args):
        self.gitea = gitea
        super().__init__(*args)

    def log_message(self, format, *args):
        pass

    def _relay(self):
        url, body = urlsplit(self.path), read_body(self)
        if url.hostname not in (HOST, f"api.{HOST}"):
            return self._respond(403, [], b"")
        fault = None
        # git tries a large push with an empty one first.
        if self.command != "GET" and not url.path.endswith(("/graphql", "/git-upload-pack")) and body != b"0000":
            self.server.writes.append(url.path)
            fault = self.server.faults.pop(0) if self.server.faults else None
        if fault not in (Fault.NO_COMMIT_502, Fault.NO_COMMIT_DROP):
            path = ("" if url.hostname == HOST else "/api/v1") + url._replace(scheme="", netloc="").geturl()
            response = self.gitea.exchange(self.command, path, body, dict(_forwarded(self.headers.items())))
        if fault in (Fault.COMMIT_THEN_502, Fault.NO_COMMIT_502):
            self._respond(502, [("Content-Type", "text/html")], b"<h1>502 Bad Gateway</h1>")
        elif fault:
            self.close_connection = True
        else:
            self._respond(*response)
        return None

    def _respond(self, status, headers, body):
        self.send_response_only(status)
        for name, value in (*_forwarded(headers), ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = _relay


def _forwarded(headers):
    return [(name, value) for name, value in headers if name.lower() not in _NOT_FORWARDED]
