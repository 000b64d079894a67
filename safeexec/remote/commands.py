"""Record a command-line client's write, whose outcome is known only from its status and its error text."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from safeexec.policy.compiled import Policy
from safeexec.remote.create import digest
from safeexec.remote.http import graphql_in, mutation_in, safeguard_for
from safeexec.remote.sending import run_watched
from safeexec.remote.writes import Write, WriteResult, send_write
from safeexec.shell.argv import Options
from safeexec.store.ledger import IntentState, Safeguard
from safeexec.wording import quote, say

_NAME = re.compile(r"(?!.*://.*@)[\w./:#@+-]{1,100}")
_CREDENTIALS_OR_QUERY = re.compile(r"(?<=://)[^/]*@|[?#].*", re.DOTALL)
_TAKE_TEXT = ("-b", "--body", "-m", "--message", "-t", "--title", "-d", "--desc", "--description")
_MAY_HAVE_HAPPENED = (
    "this write may have happened despite the error. It was not sent again; check before you repeat it."
)


@dataclass(frozen=True)
class ClientRun:
    """One run of a client. `read_input` returns the bytes of a file that it would read, and leaves them for it."""

    executable: str
    argv: list[str]
    policy: Policy
    line: str
    session: str
    read_input: Callable[[str], bytes | None]

    def send(self, write: Write, sounds_unclear: Callable[[str], bool], warning: str = _MAY_HAVE_HAPPENED) -> int:
        """Record the write and run the client, unless the write is held. Return the status, or minus a signal."""

        def run() -> WriteResult:
            status, errors = run_watched(self.executable, self.argv)
            if status == 0:
                return WriteResult(IntentState.MADE)
            # The error text may quote the body, so none of it is stored.
            if status < 0 or sounds_unclear(errors):
                say(f"safeexec: {warning}")
                return WriteResult(IntentState.UNRESOLVED, status, f"status {status}")
            return WriteResult(IntentState.FAILED, status, f"status {status}")

        return send_write(write, run, self.policy, self.line, self.session)

    def identity(self, reads_stdin: bool = False) -> list[str]:
        """Return what tells this run from another: its words in any order, and the files and streams that they name."""
        words = [self._contents("-")] if reads_stdin else []
        for before, word in pairwise(self.argv):
            path = word.rpartition("=")[2].removeprefix("@")
            is_stream = path in ("-", "/dev/stdin") or path.startswith("/dev/fd/")
            if before not in _TAKE_TEXT and (is_stream or os.path.isfile(path)):
                word = word.removesuffix(path if is_stream else "") + self._contents(path)
            words.append(word)
        return sorted(words)

    def _contents(self, path: str) -> str:
        return "" if path == "-" and os.isatty(0) else hashlib.sha256(self.read_input(path) or b"").hexdigest()


def named_target(args: list[str], skip: int) -> str:
    """Return the first operand after `skip` command words, if it is surely a name or a number and not a text."""
    operands = [
        word
        for before, word in pairwise(["", *args])
        if not word.startswith("-") and (not before.startswith("-") or "=" in before or _is_switch(before))
    ]
    return next((word for word in operands[skip : skip + 1] if _NAME.fullmatch(word)), "")


def _is_switch(option: str) -> bool:
    return option in ("--yes", "-y", "--force", "--squash", "--merge", "--rebase", "--auto", "--failed", "--public")


def public_address(url: str) -> str:
    """Return a URL or a path without its credentials and its query."""
    return _CREDENTIALS_OR_QUERY.sub("", url)


def api_write(run: ClientRun, options: Options, method: str, endpoint: str, host: str, place: str) -> Write | None:
    """Describe a call of `gh api` or `glab api`, which take the same options. Return None for a GraphQL query."""
    fields: dict[str, list[str]] = {}
    for option in options.all("field", "raw-field", "form"):
        name, _, text = option.text.partition("=")
        is_file = option.name != "raw-field" and text.startswith("@")
        value = os.fsdecode(run.read_input(text[1:]) or b"") if is_file else text
        fields[name] = [*fields.get(name, []), value] if name.endswith("]") else [value]
    body = run.read_input(options.text("input")) or b"" if options.text("input") else b""
    path, client = public_address(endpoint), run.argv[0]
    summary, how_to_look = f"{method} {path}", f"{client} api {quote(path)}"
    if path.rpartition("/")[2] == "graphql":
        if (mutation := mutation_in(graphql_in(body) or "".join(fields.get("query", [])))) is None:
            return None
        summary, how_to_look = f"mutation {mutation}", f"read with {client} what {mutation} would have changed"
    elif path.endswith(("/dispatches", "/rerun", "/rerun-failed-jobs")):
        how_to_look = f"{client} api {quote(path.partition('/actions/')[0].removesuffix('/dispatches'))}/actions/runs"
    rows = (text.partition(":") for text in options.values("header"))
    safeguard = safeguard_for(method, {name.strip().lower(): value.strip() for name, _, value in rows})
    key = digest(client, place, method, endpoint.lstrip("/"), fields, os.fsdecode(body))
    return Write(f"{client} api", place, f"{summary} on {place}", key, safeguard, host, how_to_look)


def command_write(run: ClientRun, verb: str, host: str, place: str, adds: bool, identity: list[str]) -> Write:
    """Describe any other command. One that `adds` would do its work twice if it were sent twice."""
    kind = f"{run.argv[0]} {verb}"
    summary = " ".join(filter(None, [kind, named_target(run.argv[1:], len(verb.split())), "in", place]))
    return Write(
        kind, place, summary, digest(kind, place, identity), Safeguard.HELD if adds else Safeguard.IDEMPOTENT, host
    )
