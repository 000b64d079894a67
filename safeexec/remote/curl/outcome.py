"""Send a call of curl as it was typed, and learn its outcome without changing its output or its status."""

import os
import re
import tempfile
import time
from dataclasses import dataclass

from safeexec.remote.curl.replies import NEVER_SENT, http_statuses
from safeexec.remote.curl.request import CurlRequest
from safeexec.remote.http import safeguard_for, state_after
from safeexec.remote.sending import run_watched
from safeexec.remote.writes import WriteResult
from safeexec.store.ledger import IntentState, Safeguard
from safeexec.system.run import run_attached
from safeexec.wording import say

_TIMED_OUT, _HTTP_ERROR, _NOT_RECEIVED = 28, 22, 56
_NEVER_CONNECTED = re.compile(r"\(28\) (Connection time|Failed to connect|Resolving timed|SSL connection time)")
_PROXY_VARIABLES = ("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
_MOST_REPLY_BYTES = 16_000_000


@dataclass(frozen=True)
class _CurlEnding:
    """How a call ended. `codes` are the HTTP statuses of its replies, and `errors` is its stderr, if that was read."""

    status: int
    codes: list[int]
    errors: str
    seconds: float


def send_as_typed(program: str, args: list[str], requests: list[CurlRequest]) -> WriteResult:
    """Run curl, and say what came of its writes. It remarks only if curl may have sent one of them twice."""
    first, began = requests[0], time.monotonic()
    status, replies, errors = _run(program, args, first)
    codes = _without_the_tunnel(replies, status, requests)
    ending = _CurlEnding(status, codes or [], errors, time.monotonic() - began)
    if codes is None or _never_connected(ending, requests):
        return WriteResult(IntentState.FAILED, status, f"never sent: curl's status {status}")
    detail = f"HTTP {', '.join(map(str, codes))}" if codes else f"curl's status {status}"
    if _may_have_resent(ending, requests):
        say("safeexec: curl --retry may have sent this write more than once. Check that it took effect only once.")
        detail += "; curl may have resent it"
    return WriteResult(_state(ending, requests), status, detail)


def _without_the_tunnel(replies: bytes, status: int, requests: list[CurlRequest]) -> list[int] | None:
    """Return the server's statuses, without a proxy's answer to CONNECT in any words, or None if the proxy refused."""
    first, codes = requests[0], http_statuses(replies)
    has_proxy = first.options.text("proxy") or any(map(os.environ.get, _PROXY_VARIABLES))
    if first.address.scheme != "https" or not has_proxy or not codes or b"connection established" in replies.lower():
        return codes
    if codes[0] >= 400 and len(codes) == 1 and status in (_NOT_RECEIVED, *NEVER_SENT):
        return None
    return codes[1:] if codes[0] == 200 and (status or len(codes) > len(requests)) else codes


def _never_connected(ending: _CurlEnding, requests: list[CurlRequest]) -> bool:
    """Say whether nothing left this machine. With `--retry`, the status tells only of the last attempt."""
    options = requests[0].options
    if ending.codes or len(requests) > 1:
        return False
    if ending.status != _TIMED_OUT:
        return ending.status in NEVER_SENT
    limit = _number(options.text("max-time"))
    is_within_limits = not options.has("speed-time", "speed-limit") and (not limit or ending.seconds < limit)
    return is_within_limits or (bool(_NEVER_CONNECTED.search(ending.errors)) and "Operation t" not in ending.errors)


def _may_have_resent(ending: _CurlEnding, requests: list[CurlRequest]) -> bool:
    options = requests[0].options
    can_repeat = any(safeguard_for(one.method, one.headers) == Safeguard.HELD for one in requests)
    if not can_repeat or not _number(options.text("retry")):
        return False
    # An attempt that got no reply leaves no trace but the time that it took, and the second's pause after it.
    limit = _number(options.text("max-time"))
    had_time = (limit and ending.seconds > limit + 1) or (options.on("retry-all-errors") and ending.seconds > 1)
    was_unclear = any(state_after(code) == IntentState.UNRESOLVED for code in ending.codes[:-1])
    return was_unclear or bool(had_time and len(ending.codes) <= len(requests))


def _state(ending: _CurlEnding, requests: list[CurlRequest]) -> IntentState:
    codes, status = ending.codes, ending.status
    states = [state_after(code) for code in codes]
    if len(requests) == 1 and not status and states[-1:] == [IntentState.MADE]:
        # A redirect that keeps the method asks for the request again, and so did not carry it out.
        return IntentState.FAILED if codes[-1] in (301, 307, 308) else IntentState.MADE
    if IntentState.UNRESOLVED in states:
        return IntentState.UNRESOLVED
    if len(codes) >= len(requests) and (status in (0, _HTTP_ERROR) or IntentState.MADE not in states):
        return IntentState.MADE if any(code < 300 or code in (302, 303) for code in codes) else IntentState.FAILED
    return IntentState.UNRESOLVED if status else IntentState.MADE


def _run(program: str, args: list[str], request: CurlRequest) -> tuple[int, bytes, str]:
    """Run curl. Return its status, text that holds the first row of each reply, and its stderr if that is of use.

    curl keeps one dump of headers and one log, so this reads the caller's own, or takes whichever is free.
    """
    options = request.options
    dump = options.text("dump-header")
    dumps_to_a_file = dump not in ("", "-", "%") and not dump.startswith(("/dev/", "/proc/"))
    has_log = options.on("verbose", "trace", "trace-ascii")
    with tempfile.TemporaryFile() as ours:
        os.set_inheritable(ours.fileno(), True)
        if not dump or not (dumps_to_a_file or has_log):
            at = int(args[0].startswith("-q") or args[0] == "--disable")  # It counts only as the first argument.
            args = [*args[:at], "--trace-ascii" if dump else "--dump-header", f"/dev/fd/{ours.fileno()}", *args[at:]]
        before = _file_stamp(dump)
        if options.has("max-time") or (dump and has_log):
            status, errors = run_watched(program, ["curl", *args])
        else:
            status, errors = run_attached(program, ["curl", *args], dict(os.environ)), ""
        if dumps_to_a_file and _file_stamp(dump) not in (None, before):
            with open(dump, "rb") as file:
                return status, file.read(_MOST_REPLY_BYTES), errors
        ours.seek(0)
        return status, ours.read(_MOST_REPLY_BYTES) or errors.encode(), errors


def _file_stamp(path: str) -> int | None:
    return os.stat(path).st_mtime_ns if os.path.isfile(path) and os.access(path, os.R_OK) else None


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0
