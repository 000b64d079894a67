"""Requests to one GitHub host, through ghapi. Importing this costs many Python starts, so only a check does."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import httpx2
from ghapi.core import GhSyncTransport
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from safeexec import __version__
from safeexec.remote.create import CannotTell, Inquiry
from safeexec.remote.github import config
from safeexec.remote.github.objects import Json, Refused
from safeexec.remote.sending import Running

_LONGEST_READ = 10
# GitHub asks for a minute's pause after a rate limit that names none.
_UNSTATED_PAUSE = 60
_BACK_OFF = wait_exponential(multiplier=0.25, max=4)


class _Passing(CannotTell):
    """A failure that may soon be over."""


class Client:
    """Set `inquiry` for each check. Reads are tried again within its deadline, and writes never."""

    def __init__(self, program: str, host: str, inquiry: Inquiry) -> None:
        self.host, self.inquiry = host, inquiry
        headers = {
            "Authorization": f"token {_token(program, host, inquiry)}",
            "Accept": "application/vnd.github+json",
            "User-Agent": f"safeexec/{__version__}",
            "Cache-Control": "no-cache",
        }
        try:
            self._http = httpx2.Client(follow_redirects=True)
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            raise CannotTell(f"the proxy or certificate settings cannot be used ({type(error).__name__})") from error
        # Not GhApi, which takes as long again to build, and lets variables of its own override gh's host and token.
        self._transport: Any = GhSyncTransport(  # type: ignore[no-untyped-call]
            client=self._http, base_headers=headers, retries=0, debug=lambda *_: None
        )
        self._clock_offset = float("-inf")
        self._quiet_until = 0.0

    def get(self, path: str, **query: object) -> Json:
        return _object(self._read("GET", path, params=query)[0])

    def get_if_there(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except Refused as refusal:
            if refusal.status in (404, 410):
                return None
            raise

    def pages(self, path: str, **query: object) -> Iterator[Json]:
        """Each item of a list. A page is fetched only when it is reached."""
        for page in itertools.count(1):
            items, response = self._read("GET", path, params={**query, "per_page": 100, "page": page})
            if not isinstance(items, list):
                raise CannotTell("GitHub's reply was not a list")
            yield from map(_object, items)
            if "next" not in response.links:
                return

    def query(self, text: str, **variables: object) -> Json:
        body = {"query": text, "variables": variables}
        return _graphql_data(self._read("POST", config.graphql_url(self.host), json=body)[0])

    def mutate(self, name: str, **values: object) -> None:
        text = f"mutation($input: {name[0].upper()}{name[1:]}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        body = {"query": text, "variables": {"input": values}}
        _graphql_data(self.write("POST", config.graphql_url(self.host), json=body))

    def write(self, method: str, path: str, **content: object) -> Json:
        return _object(self._request(method, path, 60, **content)[0])

    def server_time(self, moment: float) -> float:
        """The earliest that the server's clock can have read at a moment on ours. It needs one reply first."""
        if self._clock_offset == float("-inf"):
            raise CannotTell("GitHub's replies carry no date")
        return min(moment, time.time()) + self._clock_offset

    @cached_property
    def login(self) -> str:
        """Whose token this is, or "" if it may not ask."""
        with suppress(Refused):
            return str(self.get("user")["login"])
        with suppress(Refused):  # an app's token has no user, but it has a viewer
            return str(self.query("query { viewer { login } }")["viewer"]["login"])
        return ""

    def _read(self, method: str, path: str, **content: object) -> tuple[Any, httpx2.Response]:
        deadline = self.inquiry.deadline

        def pause(state: RetryCallState) -> float:
            return max(_BACK_OFF(state), self._quiet_until - time.monotonic())

        def out_of_time(state: RetryCallState) -> bool:
            return not self.inquiry.patient or state.upcoming_sleep >= deadline.left

        def once() -> tuple[Any, httpx2.Response]:
            if not deadline.left:
                raise CannotTell("the time for checking is up")
            if self._quiet_until > time.monotonic():
                raise _Passing("GitHub's rate limit is reached")
            return self._request(method, path, min(max(deadline.left, 1), _LONGEST_READ), **content)

        return Retrying(retry=retry_if_exception_type(_Passing), wait=pause, stop=out_of_time, reraise=True)(once)

    def _request(self, method: str, path: str, timeout: float, **content: object) -> tuple[Any, httpx2.Response]:
        url = path if "://" in path else f"{config.api_root(self.host)}/{path}"
        self._http.timeout = httpx2.Timeout(timeout)
        try:
            response = self._transport.request(method, url, raw=True, **content)
            self._note_clock(response)
            return response.json(), response
        except httpx2.HTTPStatusError as error:
            raise self._failure(error.response) from None
        except (httpx2.HTTPError, ValueError) as error:
            raise _Passing(f"{self.host} gave no usable reply ({type(error).__name__})") from None

    def _note_clock(self, response: httpx2.Response) -> None:
        """The date is rounded down and was stamped before it reached us, so each reply gives a lower bound."""
        with suppress(ValueError):
            self._clock_offset = max(self._clock_offset, _date(response) - time.time())

    def _failure(self, response: httpx2.Response) -> CannotTell:
        self._note_clock(response)
        status = response.status_code
        if pause := _pause_asked_by(response):
            self._quiet_until = time.monotonic() + pause
            return _Passing(f"GitHub answered {status} and asks for a pause of {pause:.0f} s")
        if (status >= 500 and status != 501) or status in (408, 429) or "retry-after" in response.headers:
            return _Passing(f"GitHub answered {status}")
        return Refused(f"GitHub answered {status}", status)


def _token(program: str, host: str, inquiry: Inquiry) -> str:
    """gh knows which variable, file or keyring serves which host, and answers without a request."""
    env = {name: value for name, value in os.environ.items() if name not in ("GH_DEBUG", "DEBUG")}
    reply = Running([program, "auth", "token", "--hostname", host], env=env).finish(max(inquiry.deadline.left, 1))
    token = reply.out.decode(errors="replace").strip()
    if reply.status or not token.isascii() or not token.isprintable() or not token:
        raise Refused(f"gh has no token for {host}", 401)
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


def _graphql_data(reply: object) -> Json:
    for error in _object(reply).get("errors") or []:
        message = f"GitHub answered: {error.get('message')}"
        status = {"NOT_FOUND": 404, "FORBIDDEN": 403}.get(error.get("type"))
        raise Refused(message, status) if status else CannotTell(message)
    return _object(_object(reply).get("data"))
