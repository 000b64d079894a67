"""Check a GitHub create that curl sends, in the same way as one that `gh api` sends."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Create, Found, Inquiry
from safeexec.remote.curl.replies import NEVER_SENT, http_statuses
from safeexec.remote.curl.request import CurlRequest
from safeexec.remote.github.api import read_endpoint
from safeexec.remote.github.base import GhCreate
from safeexec.remote.github.call import Call
from safeexec.remote.github.failures import sounds_unclear
from safeexec.remote.github.inputs import NotACreate
from safeexec.remote.github.kinds import create_for_post
from safeexec.remote.github.objects import RequestRejected
from safeexec.remote.http import state_after
from safeexec.remote.sending import Reply, SendProcess, copy_of
from safeexec.store.ledger import Intent, IntentState

_DATA = ("data", "data-ascii", "data-binary", "json")
# Any other option may change the route, the trust or the account, and then a check would not see what curl saw.
_UNDERSTOOD = {
    *_DATA,
    *("data-raw", "header", "request", "url", "user", "user-agent", "oauth2-bearer", "disable", "location"),
    *("fail", "fail-with-body", "silent", "show-error", "verbose", "include", "output", "write-out", "dump-header"),
    *("max-time", "connect-timeout", "retry", "retry-delay", "retry-max-time", "retry-all-errors", "retry-connrefused"),
    *("compressed", "create-dirs", "g", "globoff", "http1.1", "http2", "no-progress-meter", "N", "no-buffer"),
}


def plan_curl_create(program: str, args: list[str], request: CurlRequest, policy: Policy) -> Create | None:
    """Return the create for curl's only request, or None if it is not one that can be checked on GitHub."""
    options, token = request.options, _token(request)
    given = {option.name for option in options.given} | {word.lstrip("-") for word in options.unknown}
    is_pattern = any(mark in request.address.path for mark in "{[:")
    hides_status = options.text("dump-header").startswith("/dev/")
    if request.method != "POST" or not token or not given <= _UNDERSTOOD or is_pattern or hides_status:
        return None
    with suppress(NotACreate, ValueError, RecursionError):
        call = Call("gh", "api", ["api", "--method=POST", request.address.geturl()])
        repository, path = read_endpoint(call)
        if isinstance(payload := json.loads(request.body or b""), dict):
            create = create_for_post(call, repository, path, payload, policy)
            create.finder.token = token
            return CurlCreate(program, args, request, create)
    return None


def _token(request: CurlRequest) -> str:
    if "authorization" in request.headers:
        scheme, _, token = request.headers["authorization"].partition(" ")
        token = token.strip() if scheme.lower() in ("token", "bearer") else ""
    else:
        token = request.options.text("oauth2-bearer") or request.options.text("user").partition(":")[2]
    return token if token.isascii() and token.isprintable() else ""


@dataclass(frozen=True)
class CurlReply(Reply):
    """How curl ended, and what the server said. `errors` are those of a GraphQL response, whose status is still 200."""

    http_status: int = 0
    body: bytes = b""
    errors: str = ""

    @property
    def complaint(self) -> str:
        return self.errors or (f"HTTP {self.http_status}" if self.http_status >= 300 else super().complaint)


class _CurlProcess(SendProcess):
    """A running curl, whose reply has the response's status. It dumps to `headers` unless the caller gave `-D`."""

    def __init__(self, argv: list[str], request: CurlRequest, headers: IO[bytes]) -> None:
        self.request, self.headers = request, headers
        dump = [] if request.options.has("dump-header") else ["--dump-header", f"/dev/fd/{headers.fileno()}"]
        super().__init__([*argv, *dump])

    def wait(self, timeout: float | None = None) -> Reply | None:
        if not (reply := super().wait(timeout)):
            return None
        self.headers.seek(0)
        statuses = http_statuses(self.headers.read() or self._written("dump-header", reply)) or [0]
        body = self._written("output", reply)
        errors = _graphql_errors(body) if self.request.address.path.endswith("/graphql") else ""
        return CurlReply(reply.status, reply.out, reply.err, statuses[-1], body, errors)

    def _written(self, option: str, reply: Reply) -> bytes:
        """Return what curl wrote to the file that an option names, or else to stdout."""
        path = self.request.options.text(option)
        if path in ("", "-") or path.startswith("/dev/"):
            return reply.out
        with suppress(OSError), open(path if os.path.isfile(path) else os.devnull, "rb") as file:
            return file.read()
        return b""


def _graphql_errors(output: bytes) -> str:
    """Return a response's first error, as gh words it. Headers may precede the response, and `-w` text follow it."""
    text = output.decode(errors="replace")
    with suppress(ValueError, LookupError, TypeError):
        return f"GraphQL: {json.JSONDecoder().raw_decode(text, text.index('{'))[0]['errors'][0]['message']}"
    return ""


class CurlCreate(Create):
    """A create that curl sends. `create` is the same one as `gh api` would send it, and knows how to find it."""

    one_write = prints_object = True
    open_ended = False

    def __init__(self, program: str, args: list[str], request: CurlRequest, create: GhCreate) -> None:
        self.program, self.request, self.create = program, request, create
        self.wanted, self.finder = create.wanted, create.finder
        self.args, self.copies = list(args), []
        for option in request.options.all(*_DATA, "header"):
            if option.text.startswith("@"):
                self.copies.append(copy_of(request.read_input(option.text[1:]) or b""))
                self.args[option.index] = f"{args[option.index][: option.offset]}@/dev/fd/{self.copies[-1].fileno()}"

    def _argv(self, url: str) -> list[str]:
        """Return the command for one request to a URL. curl's own retries are off, since they do not look first."""
        for copy in self.copies:
            os.lseek(copy.fileno(), 0, os.SEEK_SET)
        args = [url if word == self.request.url else word for word in self.args]
        # curl shows no progress beside a response on a terminal, and cannot see that there is one.
        is_on_terminal = os.isatty(1) and not self.request.options.has("output")
        return [self.program, *args, "--retry", "0", *(["--no-progress-meter"] if is_on_terminal else [])]

    def start(self) -> SendProcess:
        headers = tempfile.TemporaryFile()  # noqa: SIM115  # it lives as long as the process that writes it
        os.set_inheritable(headers.fileno(), True)
        return _CurlProcess(self._argv(self.request.url), self.request, headers)

    def succeeded(self, reply: Reply) -> bool:
        return isinstance(reply, CurlReply) and not (reply.status or reply.errors) and 200 <= reply.http_status < 300

    def is_unclear(self, failure: Reply) -> bool:
        if not isinstance(failure, CurlReply):
            return True  # it ran out of time
        if failure.errors:
            return sounds_unclear(failure.errors)
        if failure.http_status < 300:
            return failure.status not in NEVER_SENT
        return state_after(failure.http_status) == IntentState.UNRESOLVED

    def was_preempted(self, rejection: Reply) -> bool:
        return True  # the one request was turned away whole

    def agrees(self, rejection: Reply, why: CannotTell) -> bool:
        return (
            isinstance(rejection, CurlReply)
            and isinstance(why, RequestRejected)
            and why.status == rejection.http_status
        )

    def url_in(self, success: Reply) -> str:
        return self.create.url_in(Reply(0, success.body)) if isinstance(success, CurlReply) else ""

    def is_about(self, intent: Intent, inquiry: Inquiry) -> bool:
        return self.create.is_about(intent, inquiry)

    def output(self, found: Found, inquiry: Inquiry) -> Reply:
        """Have curl itself print the object, so that `-o`, `-w` and `-i` do what they do for a clean send."""
        from safeexec.remote.github.replay import serving

        with serving(*self.create.clean_response(found, inquiry)) as url:
            return SendProcess([*self._argv(url), "--noproxy", "*"]).finish()
