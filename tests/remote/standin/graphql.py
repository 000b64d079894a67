"""The GraphQL queries and mutations that gh and safeexec send."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tests.remote.standin.objects import HOST, WEB_URL, Comment, Issue, Json, ReviewComment, iso
from tests.remote.standin.shapes import Shapes
from tests.remote.standin.store import Store


def _connection(nodes: Sequence[Json], first: int | None = None, last: int | None = None, **_: Any) -> Json:
    return {
        "nodes": list(nodes[-last:] if last else nodes[:first]),
        "totalCount": len(nodes),
        "pageInfo": {"hasNextPage": False, "endCursor": None},
    }


def _names(node_ids: Sequence[str] | None) -> list[str]:
    return [node_id.partition("_")[2] for node_id in node_ids or ()]


class Graph:
    def __init__(self, store: Store) -> None:
        self.store = store

    def queries(self) -> Json:
        return {
            "viewer": self._user_node(self.store.login),
            "user": lambda login: self._user_node(self.store.user(login)),
            "repository": lambda owner, name: self._repo_node(self.store.repo(f"{owner}/{name}")),
            "node": lambda id: self._node(id),
            "__type": lambda name: dict.fromkeys(("fields", "enumValues"), lambda **_: []),
        }

    def _node(self, node_id: str) -> Json:
        shape = {"PRRT": self._thread_node, "PRRC": self._review_comment_node}.get(node_id.partition("_")[0])
        return shape(self.store.review_comment(node_id)) if shape else self._item_node(self.store.node(node_id))

    def mutations(self) -> Json:
        def create_issue(sent: Json) -> Json:
            issue = self.store.add_issue(
                sent["title"],
                sent.get("body") or "",
                repo=self.store.repo(sent["repositoryId"][2:]),
                labels=_names(sent.get("labelIds")),
                assignees=_names(sent.get("assigneeIds")),
            )
            return {"issue": self._item_node(issue)}

        def create_pull(sent: Json) -> Json:
            pull = self.store.add_pull(
                sent["title"],
                sent.get("body") or "",
                repo=self.store.repo(sent["repositoryId"][2:]),
                head=sent["headRefName"],
                base=sent["baseRefName"],
                draft=bool(sent.get("draft")),
            )
            return {"pullRequest": self._item_node(pull)}

        def add_comment(sent: Json) -> Json:
            comment = self.store.add_comment(self.store.node(sent["subjectId"]), sent["body"])
            return {"commentEdge": {"node": self._comment_node(comment)}}

        def add_review(sent: Json) -> Json:
            self.store.add_review(self.store.node(sent["pullRequestId"]), sent["event"], sent.get("body") or "")
            return {}

        def add_thread(sent: Json) -> Json:
            pull = self.store.node(sent["pullRequestId"])
            return {
                "thread": self._thread_node(
                    self.store.add_review_comment(pull, sent["body"], sent["path"], sent["line"])
                )
            }

        def add_reply(sent: Json) -> Json:
            reply = self.store.add_reply(sent["pullRequestReviewThreadId"], sent["body"])
            return {"comment": self._review_comment_node(reply)}

        def merge(sent: Json) -> Json:
            self.store.merge(self.store.node(sent["pullRequestId"]))
            return {}

        def set_to_merge(sent: Json) -> Json:
            self.store.node(sent["pullRequestId"]).auto_merge = sent["mergeMethod"].lower()
            return {}

        def add_labels(sent: Json) -> Json:
            self.store.node(sent["labelableId"]).labels += _names(sent["labelIds"])
            return {}

        def update(id_key: str, attributes: dict[str, str], sent: Json) -> Json:
            target = self.store.node(sent[id_key])
            for key, attribute in attributes.items():
                if sent.get(key) is not None:
                    names = _names(sent[key]) if key.endswith("Ids") else list(map(self.store.user, sent[key]))
                    setattr(target, attribute, names)
            return dict.fromkeys(("issue", "pullRequest"), self._item_node(target))

        def resolver(action: Callable[[Json], Json]) -> Callable[..., Json]:
            return lambda input: {
                "__typename": "Payload",
                "clientMutationId": input.get("clientMutationId"),
                **action(input),
            }

        actions: dict[str, Callable[[Json], Json]] = {
            "createIssue": create_issue,
            "createPullRequest": create_pull,
            "addComment": add_comment,
            "addPullRequestReview": add_review,
            "addPullRequestReviewThread": add_thread,
            "addPullRequestReviewThreadReply": add_reply,
            "mergePullRequest": merge,
            "enablePullRequestAutoMerge": set_to_merge,
            "addLabelsToLabelable": add_labels,
            "updatePullRequest": partial(update, "pullRequestId", {"labelIds": "labels", "assigneeIds": "assignees"}),
            "replaceActorsForAssignable": partial(
                update, "assignableId", {"actorIds": "assignees", "actorLogins": "assignees"}
            ),
            "requestReviews": partial(update, "pullRequestId", {"userIds": "reviewers"}),
            "requestReviewsByLogin": partial(update, "pullRequestId", {"userLogins": "reviewers"}),
        }
        return {name: resolver(action) for name, action in actions.items()}

    def _user_node(self, login: str) -> Json:
        return {
            "__typename": "User",
            "id": f"U_{login}",
            "login": login,
            "name": "",
            "databaseId": Shapes.user(login)["id"],
        }

    @staticmethod
    def _label_node(name: str) -> Json:
        return {"id": f"LA_{name}", "name": name, "description": "", "color": "ededed"}

    def _repo_node(self, repo: str) -> Json:
        def listing(items: list[Issue], states: list[str] | str | None = None, **args: Any) -> Json:
            author = (args.get("filterBy") or {}).get("createdBy")
            kept = [
                i
                for i in reversed(items)
                if i.repo == repo
                and self.store.listed(i)
                and (not states or i.state.upper() in states)
                and author in (None, i.author)
                and args.get("headRefName") in (None, i.head.partition(":")[2])
                and args.get("baseRefName") in (None, i.base)
            ]
            return _connection([self._item_node(item) for item in kept], **args)

        def by_number(number: int) -> Json:
            return self._item_node(self.store.item(repo, number))

        def ref(qualifiedName: str) -> Json | None:
            tags = [f"refs/tags/{r.tag}" for r in self.store.releases if r.repo == repo and not r.draft]
            return {"id": f"REF_{qualifiedName}"} if qualifiedName in tags else None

        def release(tagName: str) -> Json | None:
            ids = [r.id for r in self.store.releases if (r.repo, r.tag) == (repo, tagName)]
            return {"databaseId": ids[-1]} if ids else None

        owner, _, name = repo.partition("/")
        users = partial(_connection, [self._user_node(login) for login in self.store.users])
        return {
            "__typename": "Repository",
            "id": f"R_{repo}",
            "databaseId": self.store.repos.index(repo) + 1,
            "name": name,
            "nameWithOwner": repo,
            "owner": self._user_node(owner),
            "url": f"{WEB_URL}/{repo}",
            "description": "",
            "parent": None,
            "viewerPermission": "WRITE",
            "isPrivate": False,
            "defaultBranchRef": {"name": "main"},
            "ref": ref,
            "release": release,
            "sshUrl": f"git@{HOST}:{repo}.git",
            **dict.fromkeys(
                (
                    "hasIssuesEnabled",
                    "hasWikiEnabled",
                    "mergeCommitAllowed",
                    "rebaseMergeAllowed",
                    "squashMergeAllowed",
                ),
                True,
            ),
            **dict.fromkeys(("issue", "pullRequest", "issueOrPullRequest"), by_number),
            "issues": partial(listing, self.store.issues),
            "pullRequests": partial(listing, self.store.pulls),
            "labels": partial(_connection, [self._label_node(label) for label in self.store.labels]),
            "label": lambda name: self._label_node(name) if name in self.store.labels else None,
            "assignableUsers": users,
            "suggestedActors": users,
        }

    def _item_node(self, item: Issue) -> Json:
        head_owner, _, branch = item.head.partition(":")
        threads = [c for c in self.store.review_comments if c.pull is item and not c.parent]
        return {
            "__typename": "PullRequest" if item.head else "Issue",
            "id": item.node_id,
            "number": item.number,
            "url": item.url,
            "title": item.title,
            "body": item.body,
            "state": "MERGED" if item.merged else item.state.upper(),
            "stateReason": None,
            "closed": item.state == "closed",
            "author": self._user_node(item.author),
            "milestone": None,
            "createdAt": iso(item.created),
            "updatedAt": iso(item.updated),
            "labels": partial(_connection, [self._label_node(name) for name in item.labels]),
            "assignees": partial(_connection, [self._user_node(login) for login in item.assignees]),
            "comments": partial(_connection, [self._comment_node(c) for c in self.store.comments_on(item)]),
            "headRefName": branch,
            "baseRefName": item.base,
            "isDraft": item.draft,
            "headRefOid": item.sha,
            "mergeStateStatus": "BLOCKED" if item.is_blocked else "CLEAN",
            "isInMergeQueue": False,
            "isMergeQueueEnabled": False,
            "commits": partial(_connection, [{"commit": {"oid": item.sha}}]),
            "reviewThreads": partial(_connection, [self._thread_node(first) for first in threads]),
            "headRepositoryOwner": self._user_node(head_owner),
            "isCrossRepository": head_owner != item.repo.partition("/")[0],
        }

    def _thread_node(self, first: ReviewComment) -> Json:
        comments = [self._review_comment_node(c) for c in self.store.review_comments if c.thread_id == first.thread_id]
        return {
            "__typename": "PullRequestReviewThread",
            "id": first.thread_id,
            "path": first.path,
            "line": first.line,
            "originalLine": first.line,
            "comments": partial(_connection, comments),
        }

    def _review_comment_node(self, comment: ReviewComment) -> Json:
        return self._comment_node(comment) | {"__typename": "PullRequestReviewComment", "id": f"PRRC_{comment.id}"}

    def _comment_node(self, comment: Comment | ReviewComment) -> Json:
        return {
            "id": f"IC_{comment.id}",
            "url": comment.url,
            "body": comment.body,
            "createdAt": iso(comment.created),
            "author": self._user_node(comment.author),
            "authorAssociation": "MEMBER",
            "viewerDidAuthor": comment.author == self.store.login,
            "includesCreatedEdit": False,
            "isMinimized": False,
            "minimizedReason": None,
            "reactionGroups": [],
        }
