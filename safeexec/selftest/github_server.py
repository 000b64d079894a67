"""A GitHub on loopback that is just big enough for `gh issue create`. It makes each issue, and then answers 502.

gh speaks plain HTTP to the host `github.localhost`. With this server as its proxy, no name is looked up and no
certificate is needed. The server forwards nothing, so a request for any other host ends here.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

HOST = "github.localhost"
_OWNER, _NAME = "demo", "shop"
REPOSITORY = f"{HOST}/{_OWNER}/{_NAME}"
_TOKEN = "dummy-token"
_USER = {"login": _OWNER}

Json = dict[str, Any]


class GitHubServer(ThreadingTCPServer):
    """Holds the `issues` that were made. It is not an HTTPServer, which looks up its own name as it starts."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issues: list[Json] = []

    def log_gh_in(self, folder: Path) -> dict[str, str]:
        """Write the files that `gh auth login` would, and return the variables that keep gh to this server."""
        folder.mkdir(exist_ok=True)
        # Without a version, gh would migrate these files and write to the keyring.
        (folder / "config.yml").write_text('version: "1"\naliases:\n    co: pr checkout\n')
        (folder / "hosts.yml").write_text(f"{HOST}:\n    user: {_OWNER}\n    oauth_token: {_TOKEN}\n")
        proxy = f"http://127.0.0.1:{self.server_address[1]}"
        return {
            "GH_CONFIG_DIR": str(folder),
            "GH_HOST": HOST,
            "GH_TOKEN": _TOKEN,  # gh asks the keyring only when it has no token
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
        }

    def answer_graphql(self, request: Json) -> tuple[HTTPStatus, object]:
        if "createIssue" in request["query"]:
            self._add_issue(request["variables"]["input"])
            return HTTPStatus.BAD_GATEWAY, {"message": "Server Error"}
        repository = {"id": "R_1", "name": _NAME, "owner": _USER, "hasIssuesEnabled": True, "viewerPermission": "WRITE"}
        return HTTPStatus.OK, {"data": {"repository": repository}}

    def answer_rest(self, path: str, page: str) -> tuple[HTTPStatus, object]:
        repository = f"/repos/{_OWNER}/{_NAME}"
        replies: dict[str, object] = {
            "/user": _USER,
            repository: {"id": 1, "name": _NAME, "full_name": f"{_OWNER}/{_NAME}", "owner": _USER},
            f"{repository}/issues": self.issues[::-1] if page == "1" else [],
            **{f"{repository}/issues/{issue['number']}": issue for issue in self.issues},
        }
        return (HTTPStatus.OK, replies[path]) if path in replies else (HTTPStatus.NOT_FOUND, {"message": "Not Found"})

    def _add_issue(self, sent: Json) -> None:
        number, now = len(self.issues) + 1, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        self.issues.append(
            {
                "id": number,
                "node_id": f"I_{number}",
                "number": number,
                "html_url": f"http://{REPOSITORY}/issues/{number}",
                "title": sent["title"],
                "body": sent.get("body"),
                "state": "open",
                "user": _USER,
                "labels": [],
                "assignees": [],
                "created_at": now,
                "updated_at": now,
            }
        )


class _Handler(BaseHTTPRequestHandler):
    """Answers GET and POST. The base class refuses the rest, CONNECT among them."""

    server: GitHubServer

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.hostname != f"api.{HOST}":
            self._reply(HTTPStatus.FORBIDDEN, {"message": "This server forwards nothing"})
        elif not self.headers.get("Authorization", "").endswith(f" {_TOKEN}"):
            self._reply(HTTPStatus.UNAUTHORIZED, {"message": "Bad credentials"})
        elif url.path == "/graphql":
            self._reply(*self.server.answer_graphql(json.loads(body)))
        else:
            self._reply(*self.server.answer_rest(url.path, parse_qs(url.query).get("page", ["1"])[0]))

    do_POST = do_GET

    def _reply(self, status: HTTPStatus, content: object) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep requests off the user's terminal."""


@contextmanager
def serving_github() -> Iterator[GitHubServer]:
    with GitHubServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
