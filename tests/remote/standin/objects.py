"""What the stand-in stores, and what passes over its wire."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

HOST = "github.localhost"
API_URL = f"http://api.{HOST}"
WEB_URL = f"http://{HOST}"
TOKEN = "standin-dummy-token"

Json = dict[str, Any]
T = TypeVar("T")


@dataclass
class Issue:
    """An issue, or a pull request when `head` (`owner:branch`) is set."""

    id: int
    repo: str
    number: int
    title: str
    body: str
    author: str
    created: float
    updated: float
    state: str = "open"
    labels: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    reviewers: list[str] = field(default_factory=list)
    head: str = ""
    base: str = ""
    draft: bool = False
    sha: str = "a" * 40
    pushed: float = 0
    merged: float | None = None
    merged_by: str = ""
    #: The method, once auto-merge is on. Until `is_blocked` is off, a pull request can only be set to merge.
    auto_merge: str = ""
    is_blocked: bool = False
    has_branch: bool = True

    @property
    def url(self) -> str:
        return f"{WEB_URL}/{self.repo}/{'pull' if self.head else 'issues'}/{self.number}"

    @property
    def node_id(self) -> str:
        return f"{'PR' if self.head else 'I'}_{self.id}"


@dataclass
class Comment:
    id: int
    issue: Issue = field(repr=False)
    body: str
    author: str
    created: float

    @property
    def url(self) -> str:
        return f"{self.issue.url}#issuecomment-{self.id}"


@dataclass
class Review:
    id: int
    pull: Issue = field(repr=False)
    state: str
    body: str
    author: str
    created: float
    sha: str

    @property
    def url(self) -> str:
        return f"{self.pull.url}#pullrequestreview-{self.id}"


@dataclass
class ReviewComment:
    """A comment on a diff. `parent` is the id of its thread's first comment, if it is a reply."""

    id: int
    pull: Issue = field(repr=False)
    body: str
    author: str
    created: float
    path: str
    line: int | None
    parent: int | None

    @property
    def url(self) -> str:
        return f"{self.pull.url}#discussion_r{self.id}"

    @property
    def thread_id(self) -> str:
        return f"PRRT_{self.parent or self.id}"


@dataclass
class Release:
    id: int
    repo: str
    tag: str
    author: str
    created: float
    name: str | None = None
    body: str | None = None
    draft: bool = False
    prerelease: bool = False
    target: str = "main"
    published: float | None = None
    assets: list[str] = field(default_factory=list)
    #: The uploader of each asset that a failed upload left in the state `starter`, by the asset's name.
    stubs: dict[str, str] = field(default_factory=dict)

    @property
    def url(self) -> str:
        slug = f"untagged-{self.id:020x}" if self.draft else self.tag
        return f"{WEB_URL}/{self.repo}/releases/tag/{slug}"


@dataclass
class Request:
    """One request as received. `name` is `"POST /path"` or `"mutation createIssue"`."""

    method: str
    host: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: Json
    name: str
    is_write: bool
    status: int | None = None  # None until a reply is sent.


class Rejected(Exception):
    """The API refuses a request. Also raised by the `add_*` methods."""

    def __init__(self, status: int, message: str, **error: str) -> None:
        super().__init__(message)
        self.status, self.message, self.error = status, message, error


@dataclass
class Reply:
    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    truncated: bool = False


def iso(moment: float | None) -> str | None:
    return None if moment is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def one(items: Iterator[T], message: str = "Not Found") -> T:
    for item in items:
        return item
    raise Rejected(404, message)
