"""The server, and the faults that it can be told to have.

gh and ghapi reach it as their HTTP proxy, so it needs no DNS entry or privilege. It forwards nothing.
"""

from __future__ import annotations

import enum
import math
import ssl
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from socketserver import BaseServer, ThreadingUnixStreamServer

from tests.remote.standin.document import Document
from tests.remote.standin.graphql import Graph
from tests.remote.standin.objects import HOST, TOKEN, Json, Rejected, Reply, Request
from tests.remote.standin.rest import Rest
from tests.remote.standin.store import Store
from tests.remote.standin.wire import Handler, SocksHandler

ENTERPRISE_HOST = "git.example.test"
GATEWAY_HOST = "gateway.example.test"
_HOSTS = (f"api.{HOST}", f"uploads.{HOST}", ENTERPRISE_HOST, GATEWAY_HOST)
_UNAVAILABLE = Reply(503, {"message": "No server is currently available to service your request."})


class Fault(enum.Enum):
    """What happens to one write. `seconds` is the argument given to `fail_write`."""

    COMMIT_THEN_502 = enum.auto()
    COMMIT_THEN_DROP = enum.auto()  # The connection closes with no reply.
    COMMIT_THEN_HANG = enum.auto()  # No reply for `seconds` (default 600), then it closes.
    COMMIT_THEN_TRUNCATE = enum.auto()  # A success status, then half of the body.
    COMMIT_THEN_ERROR = enum.auto()  # GraphQL: 200 "Something went wrong". REST: 500.
    COMMIT_LATE = enum.auto()  # 502 now; the write is applied after `seconds` (default 2).
    NO_COMMIT_502 = enum.auto()
    NO_COMMIT_DROP = enum.auto()
    REJECT_422 = enum.auto()  # GraphQL reports a rejection as 200 with an UNPROCESSABLE error.
    RATE_LIMIT_403 = enum.auto()  # Secondary limit, Retry-After: `seconds` (default 60).


class StandIn(Store):
    """Serves inside `with`. Given `tls`, it also ends tunnels to ENTERPRISE_HOST."""

    def __init__(self, *repos: str) -> None:
        super().__init__(repos or ["o/r"])
        self.requests: list[Request] = []
        self.unsupported: list[str] = []
        self.tls: ssl.SSLContext | None = None
        #: Asked about each write and each read for which no fault is queued.
        self.write_weather: Callable[[Request], tuple[Fault, float] | None] = lambda _: None
        self.read_weather: Callable[[Request], bool] = lambda _: False
        self._write_faults: list[tuple[Fault, str, float | None]] = []
        self._read_faults: list[tuple[str, Reply]] = []
        self._closing = threading.Event()

    def __enter__(self) -> StandIn:
        self._resources = ExitStack()
        self.gh_config = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
        self._log_in()
        self.url = f"http://{self._listen_on_loopback(Handler)}"
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._resources.close()

    def _log_in(self) -> None:
        """Write the files that `gh auth login` writes where there is no keyring."""
        settings = 'version: "1"\ngit_protocol: https\neditor:\naliases:\n    co: pr checkout\nhttp_unix_socket:\n'
        (self.gh_config / "config.yml").write_text(settings)
        (self.gh_config / "hosts.yml").write_text(
            f"{HOST}:\n    users:\n        {self.login}:\n            oauth_token: {TOKEN}\n"
            f"    git_protocol: https\n    oauth_token: {TOKEN}\n    user: {self.login}\n"
        )

    def listen_as_socks_proxy(self) -> str:
        """Serve through SOCKS5 as well, and return the proxy's URL."""
        return f"socks5://{self._listen_on_loopback(SocksHandler)}"

    def listen_on_unix_socket(self) -> str:
        """Serve on a Unix socket as well, and return its path."""
        path = str(self.gh_config / "socket")
        server = ThreadingUnixStreamServer(path, partial(Handler, self))
        server.daemon_threads = True
        self._start(server)
        return path

    def _listen_on_loopback(self, handler: type[Handler]) -> str:
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, self))
        self._start(server)
        return f"127.0.0.1:{server.server_port}"

    def _start(self, server: BaseServer) -> None:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._resources.enter_context(server)
        self._resources.callback(server.shutdown)

    @property
    def env(self) -> dict[str, str]:
        """What points gh here, and nowhere else. gh is logged in through its files."""
        return {
            "GH_HOST": HOST,
            "GH_CONFIG_DIR": str(self.gh_config),
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1",
            "GH_PROMPT_DISABLED": "1",
            "GH_TELEMETRY": "0",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), self.url),
        }

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.is_write]

    def fail_write(self, fault: Fault, *, on: str = "", seconds: float | None = None) -> None:
        """Queue a fault for the next write whose `Request.name` contains `on`."""
        with self.lock:
            self._write_faults.append((fault, on, seconds))

    def fail_reads(self, count: int = 1, *, on: str = "GET ", retry_after: int | None = None) -> None:
        """Answer the next reads whose name contains `on` with 503, or with a rate limit. gh's own are not GETs."""
        limited = Reply(
            403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": str(retry_after)}
        )
        with self.lock:
            self._read_faults += [(on, _UNAVAILABLE if retry_after is None else limited)] * count

    def clear_faults(self) -> None:
        with self.lock:
            self._write_faults.clear()
            self._read_faults.clear()

    def serve(self, request: Request, document: Document | None) -> Reply | None:
        """The reply, or None to close the connection without one."""
        with self.lock:
            self.requests.append(request)
            if request.method == "CONNECT" and request.host == ENTERPRISE_HOST and self.tls:
                return Reply(200)
            if request.method == "CONNECT" or request.host not in _HOSTS:
                return Reply(403, {"message": f"The stand-in does not serve {request.host}"})
            if request.headers.get("authorization", "").partition(" ")[2] != TOKEN:
                return self._refusal(Rejected(401, "Bad credentials"), None)
            if not request.is_write:
                return self._read_fault(request) or self._apply(request, document)
            fault = self._write_fault(request)
        return self._inject(request, document, *fault) if fault else self._apply(request, document)

    def _read_fault(self, request: Request) -> Reply | None:
        for index, (on, _) in enumerate(self._read_faults):
            if on in request.name:
                return self._read_faults.pop(index)[1]
        return _UNAVAILABLE if self.read_weather(request) else None

    def _write_fault(self, request: Request) -> tuple[Fault, float | None] | None:
        for index, (fault, on, seconds) in enumerate(self._write_faults):
            if on in request.name:
                del self._write_faults[index]
                return fault, seconds
        return self.write_weather(request)

    def _inject(self, request: Request, document: Document | None, fault: Fault, seconds: float | None) -> Reply | None:
        def wait(default: float) -> bool:
            return not self._closing.wait(default if seconds is None else seconds)

        bad_gateway = Reply(502, {"message": "Server Error"})
        match fault:
            case Fault.NO_COMMIT_502:
                return bad_gateway
            case Fault.NO_COMMIT_DROP:
                return None
            case Fault.REJECT_422:
                return self._refusal(Rejected(422, "Rejected by the stand-in", code="custom"), document)
            case Fault.RATE_LIMIT_403:
                message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
                retry_after = str(60 if seconds is None else math.ceil(seconds))
                return Reply(403, {"message": message}, {"Retry-After": retry_after})
            case Fault.COMMIT_LATE:
                threading.Thread(target=lambda: wait(2) and self._apply(request, document), daemon=True).start()
                return bad_gateway
        reply = self._apply(request, document)
        match fault:
            case Fault.COMMIT_THEN_502:
                return bad_gateway
            case Fault.COMMIT_THEN_TRUNCATE:
                reply.truncated = True
                return reply
            case Fault.COMMIT_THEN_ERROR if document:
                message = "Something went wrong while executing your query. This may be the result of a timeout."
                return Reply(200, {"data": None, "errors": [{"message": message}]})
            case Fault.COMMIT_THEN_ERROR:
                return Reply(500)
            case Fault.COMMIT_THEN_HANG:
                wait(600)
        return None

    def _apply(self, request: Request, document: Document | None) -> Reply:
        with self.lock:
            try:
                if document is None:
                    return Rest(self).serve(request)
                root = Graph(self).mutations() if request.is_write else Graph(self).queries()
                return Reply(200, {"data": document.project(root, document.selections)})
            except Rejected as refusal:
                return self._refusal(refusal, document)
            except NotImplementedError as gap:
                self.unsupported.append(str(gap))
                return self._refusal(Rejected(501, f"Not modelled by the stand-in: {gap}"), document)
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                return self._refusal(Rejected(422, f"Invalid request: {error!r}"), document)

    @staticmethod
    def _refusal(refusal: Rejected, document: Document | None) -> Reply:
        if document:
            kind = "NOT_FOUND" if refusal.status == 404 else "UNPROCESSABLE"
            path = [selection.alias for selection in document.selections[:1]]
            error = {"type": kind, "path": path, "message": refusal.message}
            return Reply(200, {"data": dict.fromkeys(path), "errors": [error]})
        body: Json = {"message": "Not Found" if refusal.status == 404 else refusal.message}
        if refusal.error:
            detail = {**refusal.error, "message": refusal.message} if refusal.message else refusal.error
            body = {"message": "Validation Failed", "errors": [detail]}
        body |= {"documentation_url": "https://docs.github.com/rest", "status": str(refusal.status)}
        return Reply(refusal.status, body)
