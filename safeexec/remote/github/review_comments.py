"""Create and find inline review comments, and replies to them, by REST. They are known by their spot and body."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from safeexec.policy.compiled import Policy
from safeexec.remote.create import digest
from safeexec.remote.github.base import GhCreate, GitHubFinder, by_us, earliest_time, key_for, number_in, quoted
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate
from safeexec.remote.github.objects import Json, Operation, fingerprint, normalize_text, parse_timestamp, since_stamp
from safeexec.remote.github.repository import GitHubRepository
from safeexec.store.ledger import Intent, SendFacts

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient


class ReviewCommentFinder(GitHubFinder):
    """Finds a comment on the diff of pull request number `thread`.

    In the facts, `spot` has a reply's `parent`, or else a digest of the `path`, with any `line` or `position`.
    """

    kind = "review comment"

    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterator[Json]:
        facts = intent.facts[0]
        hub.get(Operation("pulls.get", pull_number=facts["thread"]))  # for the server's clock
        for comment in _comments_since(hub, facts["thread"], earliest_time(hub, intent)):
            is_like_ours = fingerprint(comment["body"]) == facts["body"] and comment["html_url"] not in claimed
            if is_like_ours and _is_at(hub, comment, facts["spot"]) and by_us(hub, comment):
                yield comment

    def _answers_repeat(self, hub: GitHubClient, item: Json) -> bool:
        number, first = number_in(item["html_url"]), _first_in_thread(item)
        for later in _comments_since(hub, number, parse_timestamp(item["created_at"])):
            if later["id"] > item["id"] and _first_in_thread(later) == first:
                key = key_for(self.kind, self.repository, _name(number, {"parent": first}, later["body"]))
                # A reply that we sent does not answer ours, since a line that posts two may be run again whole.
                if not (hub.inquiry.ledger.with_key(key) and by_us(hub, later)):
                    return False
        return True

    def locate(self, url: str, data: Json) -> Operation:
        return Operation("pulls.get_review_comment", comment_id=int(url.rpartition("_r")[2]))


def _comments_since(hub: GitHubClient, number: int, since: float) -> list[Json]:
    comments = hub.pages(Operation("pulls.list_review_comments", pull_number=number, since=since_stamp(since)))
    return [comment for comment in comments if parse_timestamp(comment["created_at"]) >= since]


def _first_in_thread(comment: Json) -> int:
    return int(comment.get("in_reply_to_id") or comment["id"])


def _is_at(hub: GitHubClient, comment: Json, spot: SendFacts) -> bool:
    parent = comment.get("in_reply_to_id")
    if "parent" not in spot:
        # A later push moves a comment, and GitHub keeps its first place under another name.
        places = {name: (comment.get(name), comment.get(f"original_{name}")) for name in ("line", "position")}
        is_on_line = all(spot[name] in shown for name, shown in places.items() if name in spot)
        return not parent and digest(comment["path"]) == spot["path"] and is_on_line
    if not parent or parent == spot["parent"]:
        return bool(parent)
    # A reply to a reply is filed under the thread's first comment.
    answered = hub.get_if_there(Operation("pulls.get_review_comment", comment_id=spot["parent"]))
    return answered is not None and _first_in_thread(answered) == parent


def _name(number: int, spot: SendFacts, body: str) -> str:
    return digest(number, spot, fingerprint(body))


class ReviewCommentCreate(GhCreate):
    def __init__(self, call: Call, repository: GitHubRepository, policy: Policy, payload: Json, number: int) -> None:
        super().__init__(call, ReviewCommentFinder(call.program, repository), policy)
        body, spot = normalize_text(payload.get("body")), _read_spot(payload)
        if "parent" in spot:  # GitHub ignores a reply's other fields
            what, content = f"reply {quoted(body)} to review comment {spot['parent']} on #{number}", {"body": body}
        else:
            what, content = f"review comment {quoted(body)} on #{number}", payload | {"body": body}
        facts = {"thread": number, "spot": spot, "body": fingerprint(body)}
        self._want(what, _name(number, spot, body), content, facts, "comment_repeat_seconds")


def _read_spot(payload: Json) -> SendFacts:
    try:
        if payload.get("in_reply_to"):
            return {"parent": int(payload["in_reply_to"])}
        unit = "line" if payload.get("line") else "position"
        return {"path": digest(payload["path"])} | ({unit: int(payload[unit])} if payload.get(unit) else {})
    except (KeyError, TypeError, ValueError, OverflowError):
        raise NotACreate from None
