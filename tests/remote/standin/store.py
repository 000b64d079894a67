"""The stand-in's state, and the rules that GitHub applies to a new object."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from tests.remote.standin.objects import Comment, Issue, Rejected, Release, Review, ReviewComment, one

_REVIEW_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


class Store:
    """Options are plain attributes, and may be changed at any time."""

    def __init__(self, repos: Sequence[str] = ("o/r",)) -> None:
        self.repos = list(repos)
        self.login = "monalisa"
        self.users = [self.login, "hubot"]
        self.labels = ["bug", "enhancement"]
        #: Seconds before a new object appears in lists. Reading it directly works at once.
        self.list_lag = 0.0
        self.clock_skew = 0.0
        #: Applied to the titles and bodies of new issues, pull requests and comments.
        self.normalize: Callable[[str], str] = str
        #: GET /user answers 403, as it does for an app's token.
        self.installation_token = False
        #: What the token may read through REST.
        self.permissions = {"issues", "pulls"}
        #: The present name of each repository that has moved, by its old name.
        self.moved: dict[str, str] = {}
        self.issues: list[Issue] = []
        self.pulls: list[Issue] = []
        self.comments: list[Comment] = []
        self.reviews: list[Review] = []
        self.review_comments: list[ReviewComment] = []
        self.releases: list[Release] = []
        #: The workflow of each run that was started.
        self.runs: list[str] = []
        self.deleted: list[Issue] = []
        self.lock = threading.RLock()
        self._ids = itertools.count(1001)

    def now(self) -> float:
        return time.time() + self.clock_skew

    def add_issue(
        self, title: str, body: str = "", *, repo: str = "", author: str = "", age: float = 0.0, **details: Any
    ) -> Issue:
        """Store an issue made `age` seconds ago. `details` are further `Issue` fields."""
        resource = "PullRequest" if details.get("head") else "Issue"
        if not title.strip():
            raise Rejected(422, "Title can't be blank", resource=resource, code="missing_field", field="title")
        self._check_length(resource, "title", title, 256)
        self._check_length(resource, "body", body, 65536)
        with self.lock:
            repo, created = repo or self.repos[0], self.now() - age
            number = 1 + max((item.number for item in self.items(repo) + self.deleted), default=0)
            issue = Issue(
                next(self._ids),
                repo,
                number,
                self.normalize(title),
                self.normalize(body),
                author or self.login,
                created,
                created,
                **details,
            )
            (self.pulls if issue.head else self.issues).append(issue)
            return issue

    def add_pull(
        self, title: str, body: str = "", *, head: str, base: str = "main", repo: str = "", **details: Any
    ) -> Issue:
        """Store a pull request. Only one may be open for a given head and base."""
        with self.lock:
            repo = repo or self.repos[0]
            head = head if ":" in head else f"{repo.partition('/')[0]}:{head}"
            if any((p.repo, p.head, p.base, p.state) == (repo, head, base, "open") for p in self.pulls):
                raise Rejected(422, f"A pull request already exists for {head}.", resource="PullRequest", code="custom")
            return self.add_issue(title, body, repo=repo, head=head, base=base, **details)

    def add_comment(self, issue: Issue, body: str, *, author: str = "", age: float = 0.0) -> Comment:
        if not body.strip():
            raise Rejected(422, "Body cannot be blank", resource="IssueComment", code="unprocessable")
        self._check_length("IssueComment", "body", body, 65536)
        with self.lock:
            comment = Comment(next(self._ids), issue, self.normalize(body), author or self.login, self.now() - age)
            issue.updated = max(issue.updated, comment.created)
            self.comments.append(comment)
            return comment

    def add_review(self, pull: Issue, event: str, body: str = "", *, author: str = "", age: float = 0.0) -> Review:
        with self.lock:
            created = self.now() - age
            review = Review(next(self._ids), pull, _REVIEW_STATES[event], body, author or self.login, created, pull.sha)
            pull.updated = max(pull.updated, created)
            self.reviews.append(review)
            return review

    def add_review_comment(
        self, pull: Issue, body: str, path: str = "a.py", line: int | None = 1, *, author: str = "", age: float = 0.0
    ) -> ReviewComment:
        with self.lock:
            created = self.now() - age
            comment = ReviewComment(next(self._ids), pull, body, author or self.login, created, path, line, None)
            self.review_comments.append(comment)
            return comment

    def add_reply(self, answered_id: int | str, body: str, *, author: str = "") -> ReviewComment:
        answered = self.review_comment(answered_id)
        reply = self.add_review_comment(answered.pull, body, answered.path, answered.line, author=author)
        reply.parent = answered.parent or answered.id
        return reply

    def review_comment(self, comment_id: int | str) -> ReviewComment:
        """Return the comment that has an id, or whose node or thread has it."""
        return one(c for c in self.review_comments if str(c.id) == str(comment_id).rpartition("_")[2])

    def merge(self, pull: Issue, *, author: str = "") -> None:
        if pull.state != "open" or pull.is_blocked:
            raise Rejected(405, "Pull Request is not mergeable")
        pull.state, pull.merged, pull.merged_by = "closed", self.now(), author or self.login

    def push_to(self, pull: Issue, sha: str) -> None:
        pull.sha = sha
        pull.pushed = pull.updated = self.now()

    def move(self, old: str, new: str) -> None:
        """Rename or transfer a repository. Its old name goes on working."""
        self.moved[old] = self.repos[self.repos.index(old)] = new
        for item in (*self.issues, *self.pulls, *self.releases):
            item.repo = new if item.repo == old else item.repo
        for pull in self.pulls:
            owner, _, branch = pull.head.partition(":")
            if pull.repo == new and owner == old.partition("/")[0]:
                pull.head = f"{new.partition('/')[0]}:{branch}"

    def delete_issue(self, issue: Issue) -> None:
        self.issues.remove(issue)
        self.deleted.append(issue)

    def add_release(
        self, tag: str, *, repo: str = "", author: str = "", age: float = 0.0, draft: bool = False, **details: Any
    ) -> Release:
        """Store a release. Any number of drafts may share a tag; published releases may not."""
        if not tag:
            raise Rejected(422, "", resource="Release", code="missing_field", field="tag_name")
        with self.lock:
            release = Release(
                next(self._ids),
                repo or self.repos[0],
                tag,
                author or self.login,
                self.now() - age,
                draft=True,
                **details,
            )
            if not draft:
                self.publish(release, release.created)
            self.releases.append(release)
            return release

    def publish(self, release: Release, moment: float) -> None:
        if any((r.repo, r.tag, r.draft) == (release.repo, release.tag, False) for r in self.releases):
            raise Rejected(422, "", resource="Release", code="already_exists", field="tag_name")
        release.draft, release.published = False, moment

    @staticmethod
    def _check_length(resource: str, name: str, text: str, limit: int) -> None:
        if len(text) > limit:
            raise Rejected(
                422,
                f"{name.title()} is too long (maximum is {limit} characters)",
                resource=resource,
                code="invalid",
                field=name,
            )

    def repo(self, name: str) -> str:
        return one(
            (repo for repo in self.repos if repo.lower() == self.moved.get(name, name).lower()),
            f"Could not resolve to a Repository with the name '{name}'.",
        )

    def user(self, login: str) -> str:
        return one(
            (user for user in self.users if user.lower() == login.lower()),
            f"Could not resolve to a User with the login of '{login}'.",
        )

    def items(self, repo: str) -> list[Issue]:
        return [item for item in self.issues + self.pulls if item.repo == repo]

    def item(self, repo: str, number: int | str) -> Issue:
        if any((item.repo, item.number) == (repo, int(number)) for item in self.deleted):
            raise Rejected(410, "This issue was deleted")
        return one(
            (item for item in self.items(repo) if item.number == int(number)),
            f"Could not resolve to an issue or pull request with the number of {number}.",
        )

    def node(self, node_id: str) -> Issue:
        return one(item for item in self.issues + self.pulls if item.node_id == node_id)

    def release(self, repo: str, release_id: str) -> Release:
        return one(r for r in self.releases if (r.repo, r.id) == (repo, int(release_id)))

    def listed(self, item: Issue | Comment | Release) -> bool:
        return not self.list_lag or item.created + self.list_lag <= self.now()

    def comments_on(self, issue: Issue) -> list[Comment]:
        return [comment for comment in self.comments if comment.issue is issue]
