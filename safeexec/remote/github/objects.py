"""Read GitHub's objects as JSON, and recognise a text that we sent in one."""

import re
import time
import unicodedata
from datetime import datetime
from typing import Any

from safeexec.remote.create import CannotTell, digest

Json = dict[str, Any]


class RequestRejected(CannotTell):
    """Raised when GitHub answers a request with a status that waiting will not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Operation:
    """A call of GitHub's REST API, under ghapi's name for it, such as `issues.get`.

    `owner` and `repo` may be left out, and are then those of the client's repository.
    """

    def __init__(self, name: str, /, **arguments: str | int) -> None:
        self.name, self.arguments = name, arguments


def parse_timestamp(timestamp: str | None) -> float:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0


def since_stamp(moment: float) -> str:
    """Return a list's `since` parameter for a moment. It is a second early, as `since` may leave out its own second."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment - 1))


def is_pull(item: Json) -> bool:
    """Say whether an issue or pull request is the latter. Gitea gives every issue a `pull_request`, which is null."""
    return bool(item.get("pull_request") or item.get("head"))


def author(item: Json) -> str:
    return normalize_login((item.get("user") or item.get("author") or {}).get("login", ""))


def normalize_login(login: str) -> str:
    """Return a login in lower case and without a bot's suffix, which GraphQL leaves off where REST has it."""
    return login.lower().removesuffix("[bot]")


def normalize_text(text: object) -> str:
    """Return a text without the differences that an editor or a shell makes."""
    return str(text or "").removeprefix("\ufeff").replace("\r\n", "\n").strip()


def fingerprint(text: object) -> str:
    """Return a digest that survives whatever a server does to space, case, control characters and invalid bytes."""
    decoded = re.sub("[\ud800-\udfff]", "", str(text or ""))
    return digest(re.sub("[\\s\x00-\x1f\ufeff\ufffd]", "", unicodedata.normalize("NFKC", decoded).casefold()))
