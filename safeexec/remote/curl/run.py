"""Run a call of curl that writes, and learn its outcome without changing its output or its status."""

import os
import tempfile
from contextlib import suppress

from safeexec.policy.compiled import Policy
from safeexec.remote.create import digest
from safeexec.remote.curl.replies import NEVER_SENT, http_statuses
from safeexec.remote.curl.request import CurlRequest
from safeexec.remote.http import graphql_in, mutation_in, safeguard_for, state_after
from safeexec.remote.once import run_create
from safeexec.remote.sending import run_watched
from safeexec.remote.writes import Write, WriteResult, send_write
from safeexec.store.ledger import IntentState, Safeguard
from safeexec.system.run import run_attached
from safeexec.wording import say, shorten

_RETRIED = (408, 500, 502, 503, 504)


def run_curl(
    program: str, args: list[str], requests: list[CurlRequest], policy: Policy, line: str, session: str
) -> int | None:
    """Run a call that writes, and return its status or minus a signal. Return None if it only reads."""
    writing = list(filter(_writes, requests))
    if not writing:
        return None
    path = requests[0].address.path
    if len(requests) == 1 and ("/repos/" in path or path.endswith("/graphql")):
        from safeexec.remote.curl.github import plan_curl_create  # Other writes do not pay for this.

        if create := plan_curl_create(program, args, requests[0], policy):
            return run_create(create, policy, line, session)
    return send_write(_describe(writing), lambda: _send(program, args, requests), policy, line, session)


def _writes(request: CurlRequest) -> bool:
    if not request.may_write:
        return False
    document = graphql_in(request.body or b"") if request.method == "POST" else None
    return document is None or mutation_in(document) is not None


def _describe(requests: list[CurlRequest]) -> Write:
    """Describe a call's writes as one, since curl gives one status for them all."""
    held = [one for one in requests if safeguard_for(one.method, one.headers) == Safeguard.HELD]
    first = (held or requests)[0]
    host = "localhost" if first.options.has("unix-socket", "abstract-unix-socket") else first.address.netloc
    identities = [(one.method, one.address, one.options.values("url-query"), one.content()) for one in requests]
    return Write(
        kind="curl",
        place=first.address.netloc,
        summary=shorten("; ".join(map(_summary, requests)), 300),
        key=digest("curl", identities),
        safeguard=Safeguard.HELD if held else Safeguard.IDEMPOTENT,
        host=host,
        how_to_look=f"read from {first.address.netloc} what this request would have made or changed",
    )


def _summary(request: CurlRequest) -> str:
    """Name a request. Its query is left out, since that may hold a token or the body."""
    mutation = mutation_in(graphql_in(request.body or b"") or "")
    return f"{request.method} {request.address.netloc}{request.address.path} {mutation or ''}".rstrip()


def _send(program: str, args: list[str], requests: list[CurlRequest]) -> WriteResult:
    status, replies = _run_for_replies(program, args, requests[0])
    codes = http_statuses(replies)
    retries = requests[0].options.text("retry") not in ("", "0")
    resent = retries and (any(code in _RETRIED for code in codes[:-1]) or (status == 28 and not codes))
    if resent and any(safeguard_for(one.method, one.headers) == Safeguard.HELD for one in requests):
        say("safeexec: curl --retry sent this write more than once, so it may have taken effect more than once.")
    state = _state(status, codes, len(requests), retries)
    return WriteResult(state, status, f"HTTP {', '.join(map(str, codes))}" if codes else f"curl's status {status}")


def _state(status: int, codes: list[int], expected: int, retries: bool) -> IntentState:
    states = [state_after(code) for code in codes]
    if retries and expected == 1 and states[-1:] == [IntentState.MADE]:
        return IntentState.MADE
    if IntentState.UNRESOLVED in states:
        return IntentState.UNRESOLVED
    if len(codes) >= expected and (status in (0, 22) or IntentState.MADE not in states):
        return IntentState.MADE if any(code < 300 or code in (302, 303) for code in codes) else IntentState.FAILED
    if not codes and status in NEVER_SENT:
        return IntentState.FAILED
    return IntentState.UNRESOLVED if status else IntentState.MADE


def _run_for_replies(program: str, args: list[str], request: CurlRequest) -> tuple[int, bytes]:
    """Run curl, and return its status and text that holds the first row of each reply.

    curl keeps one dump of headers and one log, so this takes whichever the caller has left free.
    """
    options, env = request.options, dict(os.environ)
    dump = options.text("dump-header")
    if dump and options.on("verbose", "trace", "trace-ascii"):
        status, errors = run_watched(program, ["curl", *args])
        with suppress(OSError), open(dump if os.path.isfile(dump) and dump[:5] != "/dev/" else "", "rb") as file:
            return status, file.read()
        return status, errors.encode()
    with tempfile.TemporaryFile() as replies:
        os.set_inheritable(replies.fileno(), True)
        # `-q` counts only as the first argument.
        at = int(args[0].startswith("-q") or args[0] == "--disable")
        ours = ["--trace-ascii" if dump else "--dump-header", f"/dev/fd/{replies.fileno()}"]
        status = run_attached(program, ["curl", *args[:at], *ours, *args[at:]], env)
        replies.seek(0)
        return status, replies.read()
