"""Create and find reviews, which are known by their pull request and verdict. gh prints no URL for one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from safeexec.policy.compiled import Policy
from safeexec.remote.create import Found, Inquiry
from safeexec.remote.github.base import by_us, earliest_time, number_in
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate, read_body
from safeexec.remote.github.objects import Json, Operation, author, fingerprint, normalize_text, parse_timestamp
from safeexec.remote.github.repository import GitHubRepository
from safeexec.remote.github.threads import (
    REVIEW,
    REVIEW_STATES,
    Thread,
    ThreadCreate,
    ThreadFinder,
    describe,
    read_thread,
    review_name,
)
from safeexec.remote.sending import Reply
from safeexec.store.ledger import Intent

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient

_EVENTS = {"approve": "APPROVE", "request-changes": "REQUEST_CHANGES", "comment": "COMMENT"}
_NAMES = {"APPROVE": "approval of", "REQUEST_CHANGES": "request for changes to", "COMMENT": "review of"}


class ReviewFinder(ThreadFinder):
    kind = REVIEW

    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterator[Json]:
        sent = {(state, facts["body"]) for facts in intent.facts for state in (facts["state"], "DISMISSED")}
        for number in self.numbers_of(hub, intent):
            for review in self.reviews(hub, number):
                is_recent = parse_timestamp(review.get("submitted_at")) >= earliest_time(hub, intent)
                is_like_ours = (review["state"], fingerprint(review["body"])) in sent
                if is_recent and is_like_ours and review["html_url"] not in claimed and by_us(hub, review):
                    yield review

    def _answers_repeat(self, hub: GitHubClient, item: Json) -> bool:
        number = number_in(item["html_url"])
        pull = hub.get(Operation("pulls.get", pull_number=number))
        if item["state"] == "DISMISSED" or item["commit_id"] != pull["head"]["sha"]:
            return False
        for later in (review for review in self.reviews(hub, number) if review["id"] > item["id"]):
            is_overruled = item["state"] != "COMMENTED" and later["state"] not in ("COMMENTED", "PENDING")
            if author(later) != author(item) or is_overruled:
                return False
        comments = self.comments_since(hub, pull, parse_timestamp(item["submitted_at"]))
        return not any(self.is_reply(hub, comment) for comment in comments)

    def _read_again(self, hub: GitHubClient, url: str, intent: Intent) -> Json | None:
        if "#pullrequestreview-" in url:
            return super()._read_again(hub, url, intent)
        # Gitea's URL holds the id of a comment, and not the review's.
        return next((review for review in self.reviews(hub, number_in(url)) if review["html_url"] == url), None)

    def locate(self, url: str, data: Json) -> Operation:
        review_id = data.get("id") or int(url.rpartition("-")[2])
        return Operation("pulls.get_review", pull_number=number_in(url), review_id=review_id)


class ReviewCreate(ThreadCreate):
    def __init__(
        self, call: Call, repository: GitHubRepository, policy: Policy, payload: Json | None = None, number: int = 0
    ) -> None:
        super().__init__(call, ReviewFinder(call.program, repository), policy)
        thread: Thread = number or read_thread(call, repository)
        if payload is None:
            events = [event for option, event in _EVENTS.items() if call.options.on(option)]
            if len(events) != 1:
                raise NotACreate
            payload = {"event": events[0], "body": read_body(call)}
        event, body = str(payload.get("event")), normalize_text(payload.get("body"))
        event = "APPROVE" if event == "APPROVED" else event  # Gitea's spelling
        if event not in REVIEW_STATES:  # a pending review, of which GitHub allows only one
            raise NotACreate
        state = REVIEW_STATES[event]
        facts = {"thread": thread, "state": state, "body": fingerprint(body)}
        what = f"{_NAMES[event]} {describe(thread)}"
        self._want(what, review_name(state, body), payload | {"body": body}, facts, "comment_repeat_seconds")

    def output(self, found: Found, inquiry: Inquiry) -> Reply:
        return super().output(found, inquiry) if self.call.verb == "api" else Reply(0)
