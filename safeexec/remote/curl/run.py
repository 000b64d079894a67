"""Describe a call of curl that writes, and send it through the ledger."""

import re

from safeexec.policy.compiled import Policy
from safeexec.remote.create import digest
from safeexec.remote.curl.outcome import send_as_typed
from safeexec.remote.curl.request import CurlRequest
from safeexec.remote.http import graphql_in, mutation_in, safeguard_for
from safeexec.remote.once import run_create
from safeexec.remote.writes import Write, send_write
from safeexec.store.ledger import Safeguard
from safeexec.store.secret_hints import MARK
from safeexec.wording import shorten

# A webhook's address is its password. Such a part of a path is long, and not an ordinary word.
_SECRET_IN_PATH = re.compile(r"(?=[^/]*[A-Z\d])[^/]*[\w-]{20}[^/]*|;[^/]*")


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
    return send_write(_describe(writing), lambda: send_as_typed(program, args, requests), policy, line, session)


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
    path = _SECRET_IN_PATH.sub(MARK, shorten(request.address.path, 300))
    return f"{request.method} {request.address.netloc}{path} {mutation or ''}".rstrip()
