"""Find the issue or pull request that a comment or review goes to, and read what has happened there since."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from safeexec.remote.create import Inquiry
from safeexec.remote.github.base import GhCreate, GitHubFinder, by_us, key_for, number_in
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate
from safeexec.remote.github.objects import Json, Operation, RequestRejected, fingerprint, parse_timestamp, since_stamp
from safeexec.remote.github.repository import GitHubRepository, current_branch, owner_of, repository_named
from safeexec.store.ledger import Intent

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient

# A number, or the `owner:branch` labels that a pull request may have: resolving those would cost a request.
Thread = int | list[str]
COMMENT, REVIEW = "comment", "review"
REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
_URL = re.compile(r"https?://([^/]+)/([^/]+)/([^/]+)/(?:issues|pull)/(\d{1,18})(?!\d)", re.ASCII)
_COMMENTS = "comments(last: 100) { nodes { url createdAt } }"
_LATEST_COMMENTS = f"""query($owner: String!, $name: String!, $number: Int!) {{
    repository(owner: $owner, name: $name) {{
        issueOrPullRequest(number: $number) {{ ... on Issue {{ {_COMMENTS} }} ... on PullRequest {{ {_COMMENTS} }} }}
    }}
}}"""


def repository_in_url(call: Call) -> GitHubRepository | None:
    match = (
        _URL.match(call.operands[0]) if call.operands and call.verb.endswith(("comment", "review", "merge")) else None
    )
    return repository_named(match[1], match[2], match[3]) if match else None


def read_thread(call: Call, repository: GitHubRepository) -> Thread:
    selector = call.operands[0] if call.operands else ""
    if match := _URL.match(selector):
        return int(match[4])
    if match := re.fullmatch(r"#?(\d{1,18})", selector, re.ASCII):
        return int(match[1])
    if call.verb == "issue comment" or "://" in selector:
        raise NotACreate
    if selector:
        return [selector if ":" in selector else f"{repository.owner}:{selector}"]
    branch = current_branch()
    if not branch:
        raise NotACreate
    if match := re.fullmatch(r"refs/pull/(\d{1,18})/head", branch.merge, re.ASCII):
        return int(match[1])
    owners = [owner_of(remote) for remote in (branch.push_remote, branch.remote) if remote]
    names = (branch.name, branch.tracked_name)
    labels = (f"{owner}:{name}" for owner in (*owners, repository.owner) for name in names if owner and name)
    return list(dict.fromkeys(labels))


def describe(thread: Thread) -> str:
    return f"#{thread}" if isinstance(thread, int) else f"the pull request from {thread[0].partition(':')[2]}"


def review_name(state: str, body: str) -> str:
    """Return what identifies a review. A verdict in other words is the same one, but a remark is another."""
    return fingerprint(body) if state == "COMMENTED" else state


def locate_comment(url: str) -> Operation:
    return Operation("issues.get_comment", comment_id=int(url.rpartition("-")[2]))


class ThreadFinder(GitHubFinder):
    def numbers(self, hub: GitHubClient, thread: Thread) -> list[int]:
        """Return each pull request that gh may have picked, likeliest first: a branch's open ones, or its latest."""
        if isinstance(thread, int):
            return [thread]
        numbers = self._numbers_from(hub, thread)
        own = f"{self.repository.owner}:"
        branches = [label[len(own) :] for label in thread if label.lower().startswith(own)]
        if numbers or not branches:
            return numbers
        # A repository that has moved still answers to its old name, but its labels carry the new owner.
        owner = hub.get(Operation("repos.get"))["owner"]["login"].lower()
        has_moved = owner != self.repository.owner
        return self._numbers_from(hub, [f"{owner}:{branch}" for branch in branches]) if has_moved else []

    def _numbers_from(self, hub: GitHubClient, labels: list[str]) -> list[int]:
        numbers = []
        for label in labels:
            pulls = list(hub.pages(Operation("pulls.list", state="all", head=label)))
            numbers += [pull["number"] for pull in [pull for pull in pulls if pull["state"] == "open"] or pulls[:1]]
        return numbers

    def thread(self, hub: GitHubClient, number: int) -> Json:
        """Read an issue or pull request. A token with only the pull-request permission cannot read one as an issue."""
        try:
            return hub.get(Operation("issues.get", issue_number=number))
        except RequestRejected as refusal:
            if refusal.status not in (403, 404, 410):
                raise
            return hub.get(Operation("pulls.get", pull_number=number))

    def numbers_of(self, hub: GitHubClient, intent: Intent) -> list[int]:
        numbers = [number_in(intent.url)] if intent.url else self.numbers(hub, intent.facts[0]["thread"])
        if not numbers:
            raise RequestRejected("GitHub lists no pull request for that branch", 404)
        return numbers

    def listed_comments(self, hub: GitHubClient, number: int, since: float) -> list[Json]:
        comments = hub.pages(Operation("issues.list_comments", issue_number=number, since=since_stamp(since)))
        return [comment for comment in comments if parse_timestamp(comment["created_at"]) >= since]

    def unlisted_comments(self, hub: GitHubClient, thread: Json, since: float, listed: list[Json]) -> Iterator[Json]:
        """Yield the recent comments that the list omits, since it may lag behind the thread itself."""
        if thread["comments"] <= len(listed) or parse_timestamp(thread["updated_at"]) < since:
            return
        known = {comment["html_url"] for comment in listed}
        try:
            reply = hub.query(
                _LATEST_COMMENTS, owner=self.repository.owner, name=self.repository.name, number=thread["number"]
            )
        except RequestRejected as refusal:
            if refusal.status in (404, 405):  # a server with no GraphQL, whose list is all that there is
                return
            raise
        for node in reply["repository"]["issueOrPullRequest"]["comments"]["nodes"]:
            is_new = node["url"] not in known and parse_timestamp(node["createdAt"]) >= since
            if is_new and (comment := hub.get_if_there(locate_comment(node["url"]))):
                yield comment

    def comments_since(self, hub: GitHubClient, thread: Json, since: float) -> list[Json]:
        listed = self.listed_comments(hub, thread["number"], since)
        return [*listed, *self.unlisted_comments(hub, thread, since, listed)]

    def is_reply(self, hub: GitHubClient, item: Json) -> bool:
        """Say whether a comment or review answers ours.

        One that we sent ourselves does not, since a line that posts two may be run again whole.
        """
        body = fingerprint(item["body"])
        kind, name = (REVIEW, review_name(item["state"], item["body"])) if "state" in item else (COMMENT, body)
        intents = hub.inquiry.ledger.with_key(key_for(kind, self.repository, name))
        was_sent = any(facts["body"] in (None, body) for intent in intents for facts in intent.facts)
        return not (was_sent and by_us(hub, item))

    def reviews(self, hub: GitHubClient, number: int) -> list[Json]:
        """Return a pull request's reviews, with their states in GitHub's words. Gitea gives the event's name."""
        reviews = hub.pages(Operation("pulls.list_reviews", pull_number=number))
        return [review | {"state": REVIEW_STATES.get(review["state"], review["state"])} for review in reviews]

    def head_moved_after(self, hub: GitHubClient, thread: Json, when: float, last_word: float) -> bool:
        """Say whether a pull request was pushed to after a time.

        Nothing records the head that a comment saw, so where pushes cannot be read, any other change counts as one.
        """
        pull = thread
        with suppress(RequestRejected):
            pull = thread if "head" in thread else hub.get(Operation("pulls.get", pull_number=thread["number"]))
            if parse_timestamp(pull["updated_at"]) <= when:
                return False
            if source := pull["head"].get("repo"):
                owner, _, name = source["full_name"].partition("/")
                ref = f"refs/heads/{pull['head']['ref']}"
                push = hub.first(Operation("repos.list_activities", owner=owner, repo=name, ref=ref))
                return push is not None and parse_timestamp(push.get("timestamp")) > when
        return parse_timestamp(pull["updated_at"]) > last_word


class ThreadCreate(GhCreate):
    """A comment or a review. Its key leaves out the thread, whose spellings only GitHub can tell to be one."""

    finder: ThreadFinder

    def is_about(self, intent: Intent, inquiry: Inquiry) -> bool:
        ours, theirs = self.wanted.facts["thread"], intent.facts[0]["thread"]
        if isinstance(ours, list) and isinstance(theirs, list) and not set(ours) & set(theirs):
            return False
        theirs = number_in(intent.url) if intent.url else theirs
        if ours == theirs or (isinstance(ours, int) and isinstance(theirs, int)):
            return bool(ours == theirs)
        with self.finder.reading(inquiry) as hub:
            return bool(set(self.finder.numbers(hub, ours)[:1]) & set(self.finder.numbers(hub, theirs)[:1]))
