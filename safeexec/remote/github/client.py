"""Send requests to one GitHub host, through ghapi. Importing this is slow, so only a check does it."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx2
from ghapi.core import GhSyncTransport, pspec
from ghapi.page import sync_paged
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from safeexec import __version__
from safeexec.remote.create import CannotTell, Inquiry
from safeexec.remote.github import config
from safeexec.remote.github.objects import Json, Operation, RequestRejected
from safeexec.remote.github.repository import GitHubRepository
from safeexec.remote.github.transport import RoutingTransport
from safeexec.remote.sending import Reply, SendProcess

_LONGEST_READ, _LONGEST_WRITE = 10, 60
# GitHub asks for a minute's pause after a rate limit that names none.
_UNSTATED_PAUSE = 60
_BACK_OFF = wait_exponential(multiplier=0.25, max=4)
# We call ghapi's operations through its transport, without GhApi. GhApi cannot be built with fastspec 0.2.6 and
# fastcore 2.3.34, which pip installs together, and it lets variables of its own override gh's host and token.
_OPERATIONS = {f"{operation.group}.{operation.name}": operation for operation in pspec.ops}


class _TransientFailure(CannotTell):
    """A failure that may soon be over."""


class GitHubClient:
    """Talks to one repository. Reads are tried again within the deadline of `inquiry`, and writes never.

    It takes its token and its route from gh, unless it is given the `token` of a send that gh had no part in.
    """

    def __init__(self, program: str, repository: GitHubRepository, inquiry: Inquiry, token: str = "") -> None:
        self.repository, self.inquiry = repository, inquiry
        host = repository.host
        try:
            served_by, socket = ("", "") if token else (_api_host(program, host, inquiry), config.unix_socket())
            self._root, self._graphql_url = config.api_root(host, served_by), config.graphql_url(host, served_by)
            route = RoutingTransport(host, self._root, token or _ask_for_token(program, host, inquiry), socket)
        except config.UnreadableSettings as error:
            raise CannotTell(str(error)) from None
        except httpx2.InvalidURL:
            raise CannotTell(f"{host}, or its api_host in gh's settings, is not a host name") from None
        self._http = httpx2.Client(transport=route, follow_redirects=True)
        headers = {
            "Accept": "application/vnd.github+json",
            "User-Agent": f"safeexec/{__version__}",
            "Cache-Control": "no-cache",
        }
        self._transport: Any = GhSyncTransport(  # type: ignore[no-untyped-call]
            client=self._http, base_headers=headers, retries=0, debug=lambda *_: None
        )
        self._clock_offset = float("-inf")
        self._quiet_until = 0.0

    def path(self, operation: Operation) -> str:
        """Return the path of an operation below the API's root, without its query."""
        values = {"owner": self.repository.owner, "repo": self.repository.name, **operation.arguments}
        quoted = {name: quote(str(value), errors="replace") for name, value in values.items()}
        return str(_OPERATIONS[operation.name].path).format_map(quoted).removeprefix("/")

    def get(self, operation: Operation) -> Json:
        return _object(self._read("GET", self._url(operation))[0])

    def get_if_there(self, operation: Operation) -> Json | None:
        try:
            return self.get(operation)
        except RequestRejected as refusal:
            if refusal.status in (404, 410):
                return None
            raise

    def first(self, operation: Operation) -> Json | None:
        """Return the first item of a list, or None if the list is empty."""
        return next(iter(_objects(self._read("GET", self._url(operation, per_page=1))[0])), None)

    def pages(self, operation: Operation) -> Iterator[Json]:
        """Yield each item of a list. A page is fetched only when it is reached."""
        has_more = True

        def read_page(**paging: int) -> list[Json]:
            nonlocal has_more
            if not has_more:  # ghapi asks until a page is empty, and the Link header has told us that this one is
                return []
            items, response = self._read("GET", self._url(operation, **paging))
            has_more = "next" in response.links
            return _objects(items)

        for page in sync_paged(read_page, per_page=100):  # type: ignore[no-untyped-call]
            yield from page

    def query(self, text: str, **variables: object) -> Json:
        body = {"query": text, "variables": variables}
        return _graphql_data(self._read("POST", self._graphql_url, json=body)[0])

    def mutate(self, name: str, **values: object) -> None:
        text = f"mutation($input: {name[0].upper()}{name[1:]}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        _graphql_data(self.post(self._graphql_url, json={"query": text, "variables": {"input": values}}))

    def post(self, url: str, **content: object) -> Json:
        return _object(self._request("POST", url, _LONGEST_WRITE, **content)[0])

    def write(self, operation: Operation, body: Json | None = None) -> Json:
        method = _OPERATIONS[operation.name].verb.upper()
        return _object(self._request(method, self._url(operation), _LONGEST_WRITE, json=body)[0])

    def _url(self, operation: Operation, **paging: int) -> str:
        in_path = _OPERATIONS[operation.name].route_params
        query = {name: value for name, value in operation.arguments.items() if name not in in_path} | paging
        return str(httpx2.URL(f"{self._root}/{self.path(operation)}", params=query or None))

    def server_time(self, moment: float) -> float:
        """Return the earliest that the server's clock can have read at a moment on ours. It needs one reply first."""
        if self._clock_offset == float("-inf"):
            raise CannotTell("GitHub's replies carry no date")
        return min(moment, time.time()) + self._clock_offset

    @cached_property
    def login(self) -> str:
        """Return whose token this is, or "" if it may not ask."""
        with suppress(RequestRejected):
            return str(self.get(Operation("users.get_authenticated"))["login"])
        with suppress(RequestRejected):  # an app's token has no user, but it has a viewer
            return str(self.query("query { viewer { login } }")["viewer"]["login"])
        return ""

    def _read(self, method: str, url: str, **content: object) -> tuple[Any, httpx2.Response]:
        deadline = self.inquiry.deadline

        def pause(state: RetryCallState) -> float:
            return max(_BACK_OFF(state), self._quiet_until - time.monotonic())

        def out_of_time(state: RetryCallState) -> bool:
            return not self.inquiry.patient or state.upcoming_sleep >= deadline.left

        def once() -> tuple[Any, httpx2.Response]:
            if not deadline.left:
                raise CannotTell("the time for checking is up")
            if self._quiet_until > time.monotonic():
                raise _TransientFailure("GitHub's rate limit is reached")
            return self._request(method, url, min(max(deadline.left, 1), _LONGEST_READ), **content)

        return Retrying(retry=retry_if_exception_type(_TransientFailure), wait=pause, stop=out_of_time, reraise=True)(
            once
        )

    def _request(self, method: str, url: str, timeout: float, **content: object) -> tuple[Any, httpx2.Response]:
        self._http.timeout = httpx2.Timeout(timeout)
        try:
            response = self._transport.request(method, url, raw=True, **content)
            self._note_clock(response)
            return {} if response.status_code == 204 else response.json(), response
        except httpx2.HTTPStatusError as error:
            raise self._failure(error.response) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise _TransientFailure(f"{self.repository.host} gave no usable reply ({type(error).__name__})") from None

    def _note_clock(self, response: httpx2.Response) -> None:
        """Raise our lower bound on the server's clock.

        A reply's date is rounded down, and was stamped before it reached us.
        """
        with suppress(ValueError):
            self._clock_offset = max(self._clock_offset, _date(response) - time.time())

    def _failure(self, response: httpx2.Response) -> CannotTell:
        self._note_clock(response)
        status = response.status_code
        if pause := _pause_asked_by(response):
            self._quiet_until = time.monotonic() + pause
            return _TransientFailure(f"GitHub answered {status} and asks for a pause of {pause:.0f} s")
        if (status >= 500 and status != 501) or status in (408, 429) or "retry-after" in response.headers:
            return _TransientFailure(f"GitHub answered {status}")
        return RequestRejected(f"GitHub answered {status}", status)


def _ask_gh(argv: list[str], inquiry: Inquiry) -> Reply:
    env = {name: value for name, value in os.environ.items() if name not in ("GH_DEBUG", "DEBUG")}
    return SendProcess(argv, env=env).finish(max(inquiry.deadline.left, 1))


def _api_host(program: str, host: str, inquiry: Inquiry) -> str:
    """Return the `api_host` that this gh uses, or "". An older gh ignores the setting, and its help omits it."""
    name = config.api_host(host)
    return name if name and b"api_host" in _ask_gh([program, "config", "--help"], inquiry).out else ""


def _ask_for_token(program: str, host: str, inquiry: Inquiry) -> str:
    """Ask gh for the token. It knows which variable, file or keyring serves which host, and sends no request."""
    reply = _ask_gh([program, "auth", "token", "--hostname", host], inquiry)
    token = reply.out.decode(errors="replace").strip()
    if reply.status or not token.isascii() or not token.isprintable() or not token:
        raise RequestRejected(f"gh has no token for {host}", 401)
    return token


def _date(response: httpx2.Response) -> float:
    return parsedate_to_datetime(response.headers.get("date", "")).timestamp()


def _pause_asked_by(response: httpx2.Response) -> float:
    headers, limited = response.headers, response.status_code in (403, 429)
    with suppress(ValueError):
        if after := headers.get("retry-after"):
            return int(after) if after.isdigit() else parsedate_to_datetime(after).timestamp() - _date(response)
        if limited and headers.get("x-ratelimit-remaining") == "0":
            return max(int(headers.get("x-ratelimit-reset", "")) - _date(response), 1)
    return _UNSTATED_PAUSE if limited and (response.status_code == 429 or "rate limit" in response.text) else 0


def _object(value: object) -> Json:
    if not isinstance(value, dict):
        raise CannotTell("GitHub's reply was not an object")
    return value


def _objects(value: object) -> list[Json]:
    if not isinstance(value, list):
        raise CannotTell("GitHub's reply was not a list")
    return [_object(item) for item in value]


def _graphql_data(reply: object) -> Json:
    for error in _object(reply).get("errors") or []:
        message = f"GitHub answered: {error.get('message')}"
        status = {"NOT_FOUND": 404, "FORBIDDEN": 403}.get(error.get("type"))
        raise RequestRejected(message, status) if status else CannotTell(message)
    return _object(_object(reply).get("data"))
