"""Create and find comments on issues and pull requests, which are known by their thread and body."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell
from safeexec.remote.github.base import by_us, earliest_time, number_in, quoted
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate, read_body
from safeexec.remote.github.objects import Json, Operation, fingerprint, is_pull, normalize_text, parse_timestamp
from safeexec.remote.github.repository import GitHubRepository
from safeexec.remote.github.threads import (
    COMMENT,
    Thread,
    ThreadCreate,
    ThreadFinder,
    describe,
    locate_comment,
    read_thread,
)
from safeexec.store.ledger import Intent

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient


class CommentFinder(ThreadFinder):
    kind = COMMENT

    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterator[Json]:
        bodies = {facts["body"] for facts in intent.facts}

        def is_ours(comment: Json) -> bool:
            has_body = None in bodies or fingerprint(comment["body"]) in bodies
            return has_body and comment["html_url"] not in claimed and by_us(hub, comment)

        for number in self.numbers_of(hub, intent):
            thread = self.thread(hub, number)
            since = earliest_time(hub, intent)
            listed = self.listed_comments(hub, number, since)
            unlisted = self.unlisted_comments(hub, thread, since, listed)
            yield from list(filter(is_ours, listed)) or filter(is_ours, unlisted)

    def _answers_repeat(self, hub: GitHubClient, item: Json) -> bool:
        number, made = number_in(item["html_url"]), parse_timestamp(item["created_at"])
        thread = self.thread(hub, number)
        later = [comment for comment in self.comments_since(hub, thread, made) if comment["id"] > item["id"]]
        if any(self.is_reply(hub, comment) for comment in later):
            return False
        if not is_pull(thread):
            return True
        reviews = []
        if parse_timestamp(thread["updated_at"]) > made:
            with suppress(CannotTell):
                reviews = [
                    review for review in self.reviews(hub, number) if parse_timestamp(review.get("submitted_at")) > made
                ]
        if any(self.is_reply(hub, review) for review in reviews):
            return False
        last_word = max(
            parse_timestamp(each.get("submitted_at") or each["created_at"]) for each in (item, *later, *reviews)
        )
        return not self.head_moved_after(hub, thread, made, last_word)

    def locate(self, url: str, data: Json) -> Operation:
        return locate_comment(url)


class CommentCreate(ThreadCreate):
    def __init__(
        self, call: Call, repository: GitHubRepository, policy: Policy, payload: Json | None = None, number: int = 0
    ) -> None:
        super().__init__(call, CommentFinder(call.program, repository), policy)
        thread: Thread = number or read_thread(call, repository)
        attached = [value.text for value in call.options.all("attach")]
        if payload is None and not call.options.has("body", "body-file", "attach"):
            raise NotACreate
        body = normalize_text(read_body(call) if payload is None else payload.get("body"))
        self.open_ended, self.one_write = bool(attached), not attached
        facts = {"thread": thread, "body": None if attached else fingerprint(body)}
        what, content = f"comment {quoted(body)} on {describe(thread)}", {"body": body, "attach": attached}
        self._want(what, fingerprint(body), content, facts, "comment_repeat_seconds")
