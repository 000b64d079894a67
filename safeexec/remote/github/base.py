"""Provide what every kind of GitHub create shares: telling which object is ours, and sending through the real gh."""

from __future__ import annotations

import json
import math
import os
import re
import tempfile
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Create, Finder, Found, Inquiry, Wanted, digest, paced
from safeexec.remote.github.call import Call
from safeexec.remote.github.failures import sounds_preempted, sounds_shut_out, sounds_unclear
from safeexec.remote.github.inputs import replayed
from safeexec.remote.github.objects import (
    Json,
    Operation,
    RequestRejected,
    author,
    fingerprint,
    normalize_login,
    parse_timestamp,
)
from safeexec.remote.github.repository import GitHubRepository
from safeexec.remote.sending import Reply, SendProcess
from safeexec.store.ledger import Intent, SendFacts
from safeexec.store.redaction import storable
from safeexec.wording import printable, shorten

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient

# GitHub's servers need not agree exactly on the time, and our clock may drift from theirs while an intent waits.
_CLOCK_SLACK, _CLOCK_DRIFT = 0.5, 1e-4
_URL = re.compile(rb"https?://[^/\s]+/[^/\s]+/[^/\s]+/(?:issues|pull|releases/tag)/\S+")
_SHAPING_OUTPUT = ("jq", "template", "header", "preview", "silent", "include", "verbose", "allow-escape-sequences")


class GitHubFinder(Finder):
    """Finds one kind of object in one repository."""

    kind: ClassVar[str]

    def __init__(self, program: str, repository: GitHubRepository) -> None:
        self.program, self.repository = program, repository
        #: The token that the send used, if it was not gh's.
        self.token = ""
        self._client: GitHubClient | None = None

    @abstractmethod
    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterable[Json]:
        """Return the objects of this intent, apart from those whose URLs are in `claimed`."""

    @abstractmethod
    def locate(self, url: str, data: Json) -> Operation:
        """Return the operation that reads an object."""

    def _read_again(self, hub: GitHubClient, url: str, intent: Intent) -> Json | None:
        """Return an object that we made, unless it is gone."""
        return hub.get_if_there(self.locate(url, {}))

    def _answers_repeat(self, hub: GitHubClient, item: Json) -> bool:
        """Say whether nothing has happened since an object was made that would justify a second one."""
        return True

    @contextmanager
    def reading(self, inquiry: Inquiry) -> Iterator[GitHubClient]:
        """Yield the client, which is imported only now, and turn a malformed reply into CannotTell."""
        from safeexec.remote.github.client import GitHubClient

        self._client = self._client or GitHubClient(self.program, self.repository, inquiry, self.token)
        self._client.inquiry = inquiry
        try:
            yield self._client
        except (KeyError, TypeError, ValueError) as error:
            raise CannotTell(f"GitHub's reply was not understood ({error!r})") from error

    def find(self, intent: Intent, inquiry: Inquiry) -> list[Found]:
        with self.reading(inquiry) as hub:
            items = {item["id"]: item for item in self._search(hub, intent, inquiry.ledger.claimed(intent))}
            return [Found(item["html_url"], item) for _, item in sorted(items.items())]

    def recall(self, intent: Intent, inquiry: Inquiry) -> Found | None:
        with self.reading(inquiry) as hub:
            if intent.url:
                item = self._read_again(hub, intent.url, intent)
            elif item := next((found.data for found in self.find(intent, inquiry)), None):
                # Claim it now. If this call goes on to send, it must not take the earlier object for its own.
                intent.url = item["html_url"]
                inquiry.ledger.record(intent)
            if not item or not by_us(hub, item) or not self._answers_repeat(hub, item):
                return None
            return Found(item["html_url"], item)


def key_for(kind: str, repository: GitHubRepository, name: str) -> str:
    return digest(kind, repository.place, name)


def earliest_time(hub: GitHubClient, intent: Intent) -> float:
    """Return the earliest time, by the server's clock, that an object of this intent can bear."""
    slack = _CLOCK_SLACK + _CLOCK_DRIFT * abs(time.time() - intent.started)
    return math.floor(hub.server_time(intent.started) - slack)


def by_us(hub: GitHubClient, item: Json) -> bool:
    """Say whether our account made an object. It counts as ours too if the token may not ask for its own name."""
    return normalize_login(hub.login) in ("", author(item))


def has_our_body(hub: GitHubClient, item: Json, facts: SendFacts) -> bool:
    """Say whether an object's body can be the one that we sent.

    A body of None is one that gh composes. One that differs may be ours if it was edited, as bots do at once.
    """
    if facts["body"] in (None, fingerprint(item.get("body"))):
        return True
    return bool(hub.login) and parse_timestamp(item.get("updated_at")) > parse_timestamp(item.get("created_at"))


class GhCreate(Create):
    """A create that is sent through the real gh."""

    finder: GitHubFinder
    one_write = True
    open_ended = False

    def __init__(self, call: Call, finder: GitHubFinder, policy: Policy) -> None:
        self.call, self.finder, self.policy = call, finder, policy
        self.repository = finder.repository
        self.prints_object = call.verb == "api"

    def _want(self, what: str, name: str, content: Json, facts: SendFacts, window: str = "repeat_seconds") -> None:
        """Set `wanted`. `content` is everything that the caller asked for, the same in each of gh's spellings."""
        kind, place = self.finder.kind, self.repository.place
        summary = printable(f"{what} in {self.repository}")
        given = {field: value for field, value in content.items() if value}
        key, seconds = key_for(kind, self.repository, name), self.policy.remote[window]
        self.wanted = Wanted(kind, place, summary, key, digest(given), facts, seconds)

    def start(self) -> SendProcess:
        args, stdin = replayed(self.call)
        return SendProcess([self.call.program, *args], stdin, captured_env())

    def is_unclear(self, failure: Reply) -> bool:
        return sounds_unclear(failure.err.decode(errors="replace"))

    def was_preempted(self, rejection: Reply) -> bool:
        return sounds_preempted(rejection.err.decode(errors="replace"))

    def agrees(self, rejection: Reply, why: CannotTell) -> bool:
        is_shut_out = isinstance(why, RequestRejected) and why.status in (401, 404)
        return is_shut_out and sounds_shut_out(rejection.err.decode(errors="replace"))

    def url_in(self, success: Reply) -> str:
        if self.call.verb == "api":
            return _url_in_api_reply(self.call, success)
        return next((line.decode() for line in reversed(success.out.splitlines()) if _URL.fullmatch(line)), "")

    def output(self, found: Found, inquiry: Inquiry) -> Reply:
        if self.call.verb == "api":
            return _print_api_reply(self.call, self.finder, found, inquiry)
        return super().output(found, inquiry)

    def clean_response(self, found: Found, inquiry: Inquiry) -> tuple[int, Json]:
        """Return the HTTP status and the body with which the API would have answered a clean send."""
        with self.finder.reading(inquiry) as hub:
            body = hub.get(self.finder.locate(found.url, found.data))
        return 200 if self.finder.kind == "review" else 201, body


def _url_in_api_reply(call: Call, success: Reply) -> str:
    """Return the URL that `gh api` printed. A filter can print any URL in a reply, so only the plainest counts."""
    if call.options.text("jq").strip() == ".html_url" and len(success.out.split()) == 1:
        return success.out.decode(errors="replace").strip()
    if not call.options.has("jq", "template"):
        with suppress(ValueError, KeyError, TypeError):
            return str(json.loads(success.out)["html_url"])
    return ""


def _print_api_reply(call: Call, finder: GitHubFinder, found: Found, inquiry: Inquiry) -> Reply:
    """Return what `gh api` would have printed. gh reads the object, so `--jq` and `--template` are its own."""
    with finder.reading(inquiry) as hub:
        path = hub.path(finder.locate(found.url, found.data))
    argv = [call.program, "api", f"--hostname={finder.repository.host}", path, *_shaping(call)]
    for _ in paced(inquiry.deadline):
        reply = SendProcess(argv, env=captured_env()).finish(max(inquiry.deadline.left, 1))
        if not reply.status or not sounds_unclear(reply.err.decode(errors="replace")):
            break
    else:
        raise CannotTell(f"reading it back failed ({reply.complaint})")
    if call.options.on("include") and finder.kind != "review":
        return replace(reply, out=reply.out.replace(b" 200 OK", b" 201 Created", 1))
    return reply


def print_as_gh_api(call: Call, status: int, body: Json) -> Reply:
    """Return what `gh api` would have printed for a response that no read of GitHub gives."""
    from safeexec.remote.github.replay import serving

    # Empty settings keep gh from its Unix socket, and it will not start without some token.
    with serving(status, body) as url, tempfile.TemporaryDirectory() as settings:
        env = captured_env() | {"GH_CONFIG_DIR": settings, "GH_NO_UPDATE_NOTIFIER": "1"}
        env |= dict.fromkeys(("GH_TOKEN", "GH_ENTERPRISE_TOKEN"), "none")
        return SendProcess([call.program, "api", "--method=POST", url, *_shaping(call)], env=env).finish()


def _shaping(call: Call) -> list[str]:
    return [f"--{value.name}={value.text}" for value in call.options.all(*_SHAPING_OUTPUT)]


def captured_env() -> dict[str, str]:
    """Return the environment for a gh whose output is captured.

    It still formats for the caller's terminal, if there is one. It cannot prompt, as it has no stdin.
    """
    env = dict(os.environ)
    if os.isatty(1):
        env.setdefault("GH_FORCE_TTY", str(os.get_terminal_size(1).columns or 80))
    return env


def quoted(text: str) -> str:
    """Quote the start of a caller's text, for a summary. A secret is redacted before it can be cut in two."""
    return '"' + shorten(" ".join(storable(text).split()), 60) + '"'


def number_in(url: str) -> int:
    """Return the number of the issue or pull request that a URL is, or is within."""
    return int(url.partition("#")[0].rpartition("/")[2])
