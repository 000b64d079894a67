"""Create and find review threads, and replies in them, by GraphQL. A mutation names a node, and no repository."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Found, Inquiry, digest
from safeexec.remote.github.base import GhCreate, GitHubFinder, by_us, earliest_time, key_for, print_as_gh_api, quoted
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate
from safeexec.remote.github.objects import (
    Json,
    Operation,
    RequestRejected,
    fingerprint,
    normalize_text,
    parse_timestamp,
)
from safeexec.remote.github.repository import GitHubRepository
from safeexec.remote.sending import Reply
from safeexec.store.ledger import Intent, SendFacts

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient
    from safeexec.remote.github.mutations import Mutation

_REPLY, _THREAD = "addPullRequestReviewThreadReply", "addPullRequestReviewThread"
_COMMENT = "nodes { id url body createdAt author { login } }"
_THREADS = f"reviewThreads(last: 100) {{ nodes {{ id path line originalLine comments(first: 20) {{ {_COMMENT} }} }} }}"
# What to read of the node that each field of a mutation's input names.
_READS = {
    "pullRequestReviewThreadId": f"... on PullRequestReviewThread {{ comments(last: 100) {{ {_COMMENT} }} }}",
    "pullRequestId": f"... on PullRequest {{ {_THREADS} }}",
    "pullRequestReviewId": f"... on PullRequestReview {{ pullRequest {{ {_THREADS} }} }}",
}


class ReviewThreadFinder(GitHubFinder):
    """Finds a reply in a thread, or the first comment of a new thread.

    In the facts, `spot` has the `node` that the mutation named, and the `field` of its input that did so. For a new
    thread it also has a digest of the `path`, and the `line`.
    """

    kind = "review thread comment"

    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterator[Json]:
        facts = intent.facts[0]
        for item in self._candidates(hub, facts["spot"]):
            is_like_ours = fingerprint(item["body"]) == facts["body"] and item["html_url"] not in claimed
            if is_like_ours and item["id"][0] >= earliest_time(hub, intent) and by_us(hub, item):
                yield item

    def _candidates(self, hub: GitHubClient, spot: SendFacts) -> Iterator[Json]:
        """Yield the comments at a spot. Each has the `node_id` that its mutation returns, and the `later` comments."""
        node = hub.query(f"query($id: ID!) {{ node(id: $id) {{ {_READS[spot['field']]} }} }}", id=spot["node"])["node"]
        if not node:
            raise RequestRejected("GitHub has no such thread, review or pull request", 404)
        if "path" not in spot:
            comments = node["comments"]["nodes"]
            for index, comment in enumerate(comments):
                yield _item(comment, index, comment["id"], spot["node"], comments[index + 1 :])
            return
        for index, thread in enumerate(node.get("pullRequest", node)["reviewThreads"]["nodes"]):
            comments = thread["comments"]["nodes"]
            is_on_line = spot["line"] in (None, thread["line"], thread["originalLine"])
            if comments and is_on_line and digest(thread["path"]) == spot["path"]:
                yield _item(comments[0], index, thread["id"], thread["id"], comments[1:])

    def _read_again(self, hub: GitHubClient, url: str, intent: Intent) -> Json | None:
        return next((item for item in self._candidates(hub, intent.facts[0]["spot"]) if item["html_url"] == url), None)

    def _answers_repeat(self, hub: GitHubClient, item: Json) -> bool:
        spot = {"field": "pullRequestReviewThreadId", "node": item["thread"]}
        for later in item["later"]:
            key = key_for(self.kind, self.repository, digest(spot, fingerprint(later["body"])))
            # A reply that we sent does not answer ours, since a line that posts two may be run again whole.
            if not (hub.inquiry.ledger.with_key(key) and by_us(hub, later)):
                return False
        return True

    def locate(self, url: str, data: Json) -> Operation:
        raise CannotTell("a review thread can be read only by GraphQL")


def _item(comment: Json, index: int, node_id: str, thread: str, later: list[Json]) -> Json:
    """Give a comment the fields that a finder expects. Its `id` sorts by age, which a node's id does not."""
    order = (parse_timestamp(comment["createdAt"]), index)
    return comment | {"id": order, "html_url": comment["url"], "node_id": node_id, "thread": thread, "later": later}


class ReviewThreadCreate(GhCreate):
    def __init__(self, call: Call, host: str, policy: Policy, request: Json) -> None:
        super().__init__(call, ReviewThreadFinder(call.program, GitHubRepository(host)), policy)
        self.mutation = _read_review_mutation(request)
        given, is_reply = self.mutation.input, self.mutation.name == _REPLY
        fields = ["pullRequestReviewThreadId"] if is_reply else ["pullRequestId", "pullRequestReviewId"]
        field = next((name for name in fields if given.get(name) and isinstance(given[name], str)), None)
        if not field or not isinstance(given.get("line") or 0, int):
            raise NotACreate
        body, spot = normalize_text(given.get("body")), {"field": field, "node": given[field]}
        if not is_reply:
            spot |= {"path": digest(given.get("path")), "line": given.get("line")}
        what = f"reply {quoted(body)} to thread" if is_reply else f"review comment {quoted(body)} on"
        content, facts = given | {"body": body, "clientMutationId": None}, {"spot": spot, "body": fingerprint(body)}
        self._want(f"{what} {given[field]}", digest(spot, facts["body"]), content, facts, "comment_repeat_seconds")

    def url_in(self, success: Reply) -> str:
        """Return no URL. The caller chose the reply's fields, so one there may be another comment's."""
        return ""

    def clean_response(self, found: Found, inquiry: Inquiry) -> tuple[int, Json]:
        node_type = "PullRequestReviewComment" if self.mutation.name == _REPLY else "PullRequestReviewThread"
        with self.finder.reading(inquiry) as hub:
            return 200, self.mutation.reply(hub, found.data["node_id"], node_type)

    def output(self, found: Found, inquiry: Inquiry) -> Reply:
        return print_as_gh_api(self.call, *self.clean_response(found, inquiry))


def _read_review_mutation(request: Json) -> Mutation:
    if _THREAD not in str(request.get("query")):
        raise NotACreate
    from safeexec.remote.github.mutations import read_mutation  # the parser is slow to import

    mutation = read_mutation(request)
    if mutation.name not in (_REPLY, _THREAD):
        raise NotACreate
    return mutation
