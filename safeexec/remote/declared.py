"""Make once a create that a policy declares in `[[creates]]`: any command, with a `check` for its object."""

import os
import re
import select
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from safeexec.errors import StateError
from safeexec.policy.compiled import Match, Policy
from safeexec.policy.rules import RuleArguments
from safeexec.remote.create import CannotTell, Create, Finder, Found, Inquiry, Wanted, digest, find_once_settled
from safeexec.remote.once import create_once
from safeexec.remote.sending import Reply, SendProcess, copy_of, read_all
from safeexec.store.ledger import Intent, open_ledger
from safeexec.store.redaction import redact
from safeexec.wording import command, shorten

# Holds the create's id while it is sent or checked, so that a shim behind a wrapper does not send it again.
_SENDING = "SAFEEXEC_CREATE"
_NAMES_STDIN = re.compile(r"(?:.*[=@])?(?:-|/dev/stdin)")
_NAMES_STREAM = re.compile(r"/(?:dev|proc/self)/fd/\d+$")
_URL = re.compile(r"https?://\S+")
UNCLEAR_ERROR = re.compile(
    r"(?:HTTP|status|code|error|:)\W{0,3}(?:50[0234]|408)\b|bad gateway|service unavailable|internal server error"
    r"|timed? ?out|deadline exceeded|connection (?:reset|closed|aborted)|broken pipe|empty reply|ECONNRESET|\bEOF\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Place:
    """Where a create runs. Its check runs in `top`, and `repository` is what linked worktrees have in common."""

    cwd: str
    top: str
    repository: str


def run_declared(match: Match, launch: list[str], place: Place, policy: Policy, line: str, session: str) -> int | None:
    """Run the step once, and return its status, or None if it is itself part of sending that create.

    `launch` is the step with its wrappers.
    """
    if os.environ.get(_SENDING) == match.selector["id"]:
        return None
    create = _CommandCreate(match, launch, place, policy)
    try:
        return create_once(create, open_ledger(line, session), policy)
    except StateError as error:
        raise type(error)(f"did not run {create.wanted.summary}, as it could not be recorded first: {error}") from error


class _CommandCreate(Create):
    doubts_rejections = True

    def __init__(self, match: Match, launch: list[str], place: Place, policy: Policy) -> None:
        name, args = match.selector["id"], match.argv[1:]
        arguments = RuleArguments(os.path.basename(match.argv[0]), args)
        values = [arguments.values(option) for option in match.selector["key"]]
        folder = os.path.relpath(place.cwd, place.top)
        text = read_all(0, "stdin") if any(map(_NAMES_STDIN.fullmatch, args)) else None
        self._launch = launch
        self._env = os.environ | {_SENDING: name}
        self._input = None if text is None else copy_of(text)
        # Unnamed, stdin may be a loop's, so it is not read ahead of the command.
        self._stdin_at = 0 if self._input else _position_of_stdin()
        names_stream = any(_NAMES_STREAM.search(arg) for arg in args)
        self.can_resend = not names_stream and (self._stdin_at is not None or _stdin_has_ended())
        key = "\n".join(value for given in values for value in given)
        env = self._env | {"SAFEEXEC_KEY": key}
        self.finder = _ScriptFinder(
            name, match.selector["check"], args, place.top, env, policy.remote["settle_seconds"]
        )
        self.wanted = Wanted(
            kind=f"policy:{name}",
            place=place.repository,
            summary=f"`{shorten(redact(command(match.argv), policy.log['redact']), 120)}`",
            key=digest(name, place.repository, values if any(values) else [folder, args]),
            content=digest(folder, args, os.fsdecode(text or b"")),
            facts={},
            repeat_seconds=policy.remote["repeat_seconds"],
        )

    def start(self) -> SendProcess:
        if self._stdin_at is not None:
            os.lseek(self._input.fileno() if self._input else 0, self._stdin_at, os.SEEK_SET)
        with open(0, "rb", closefd=False) as stdin:
            return SendProcess(self._launch, self._input or stdin, self._env)

    def is_unclear(self, failure: Reply) -> bool:
        return bool(UNCLEAR_ERROR.search(os.fsdecode(failure.err or failure.out)[-2000:]))

    def url_in(self, success: Reply) -> str:
        return _last_url(success.out)

    def output(self, found: Found, inquiry: Inquiry) -> Reply:
        return Reply(0, found.data["output"]) if found.data else super().output(found, inquiry)


@dataclass(frozen=True)
class _ScriptFinder(Finder):
    """Runs the policy's `check`, which prints `found`, `absent` or `unknown`.

    A status would not do, since a check that fails to connect exits 1 just as one that finds nothing would.
    """

    name: str
    script: str
    args: list[str]
    cwd: str
    env: dict[str, str]
    settle_seconds: float

    def recall(self, intent: Intent, inquiry: Inquiry) -> Found | None:
        """Look until the create has settled, since a check may lag behind a success as it does behind a failure."""
        settled = (intent.resolved or 0) + self.settle_seconds
        found = find_once_settled(self, intent, inquiry, settled)
        return found[0] if found else None

    def find(self, intent: Intent, inquiry: Inquiry) -> list[Found]:
        reply = self._run(max(inquiry.deadline.left, 1))
        word, output = [*reply.out.split(maxsplit=1), b"", b""][:2]
        answer = word.lower().rstrip(b":")
        if reply.status == 0 and answer == b"found":
            return [Found(_last_url(output), {"output": output}) if output else Found(intent.url)]
        if reply.status == 0 and answer == b"absent":
            return []
        if answer == b"unknown":
            cause = f"says unknown {os.fsdecode(output)}".strip()
        else:
            cause = f"failed ({reply.complaint})" if reply.status else "did not say found, absent or unknown"
        raise CannotTell(f"the check of {self.name} {shorten(redact(cause), 200)}")

    def _run(self, timeout: float) -> Reply:
        argv = ["/bin/bash", "-c", self.script, "check", *self.args]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(argv, cwd=self.cwd, env=self.env, process_group=0, **streams) as check:  # type: ignore[call-overload]
            try:
                out, err = check.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(check.pid, signal.SIGKILL)
                raise CannotTell(f"the check of {self.name} did not answer in time") from None
        return Reply(check.returncode, out, err)


def _last_url(output: bytes) -> str:
    return next((redact(url) for url in reversed(_URL.findall(output.decode(errors="replace")))), "")


def _position_of_stdin() -> int | None:
    try:
        return os.lseek(0, 0, os.SEEK_CUR)
    except OSError:
        return None


def _stdin_has_ended() -> bool:
    """Say whether stdin is a stream that is empty and has no writer."""
    stdin = select.poll()
    stdin.register(0, select.POLLIN)
    return [events for _, events in stdin.poll(0)] == [select.POLLHUP]
