"""Objects as the REST API shows them: a subset of GitHub's fields."""

import zlib

from tests.remote.standin.objects import (
    API_URL,
    HOST,
    WEB_URL,
    Comment,
    Issue,
    Json,
    Release,
    Review,
    ReviewComment,
    iso,
)
from tests.remote.standin.store import Store


class Shapes:
    def __init__(self, store: Store) -> None:
        self.store = store

    @staticmethod
    def user(login: str) -> Json:
        return {
            "login": login,
            "id": int.from_bytes(login.encode(), "big") % 99991,
            "node_id": f"U_{login}",
            "type": "Bot" if login.endswith("[bot]") else "User",
            "html_url": f"{WEB_URL}/{login}",
        }

    def repo(self, repo: str) -> Json:
        owner, _, name = repo.partition("/")
        return {
            "id": self.store.repos.index(repo) + 1,
            "node_id": f"R_{repo}",
            "name": name,
            "full_name": repo,
            "owner": self.user(owner),
            "html_url": f"{WEB_URL}/{repo}",
            "default_branch": "main",
        }

    def _common(self, item: Issue, kind: str) -> Json:
        return {
            "id": item.id,
            "node_id": item.node_id,
            "number": item.number,
            "html_url": item.url,
            "url": f"{API_URL}/repos/{item.repo}/{kind}/{item.number}",
            "title": item.title,
            "body": item.body or None,
            "state": item.state,
            "locked": False,
            "user": self.user(item.author),
            "milestone": None,
            "labels": [{"node_id": f"LA_{name}", "name": name} for name in item.labels],
            "assignees": [self.user(login) for login in item.assignees],
            "created_at": iso(item.created),
            "updated_at": iso(item.updated),
            "closed_at": iso(item.updated) if item.state == "closed" else None,
        }

    def issue(self, item: Issue) -> Json:
        data = self._common(item, "issues")
        data |= {"repository_url": f"{API_URL}/repos/{item.repo}", "comments": len(self.store.comments_on(item))}
        if item.head:
            data["pull_request"] = {"url": f"{API_URL}/repos/{item.repo}/pulls/{item.number}", "html_url": item.url}
        return data

    def pull(self, pull: Issue) -> Json:
        def end(label: str) -> Json:
            owner, _, branch = label.partition(":")
            source = {"full_name": f"{owner}/{pull.repo.partition('/')[2]}"}
            return {"label": label, "ref": branch, "sha": pull.sha, "user": self.user(owner), "repo": source}

        return self._common(pull, "pulls") | {
            "head": end(pull.head),
            "base": end(f"{pull.repo.partition('/')[0]}:{pull.base}"),
            "draft": pull.draft,
            "merged_at": iso(pull.merged),
            "merged_by": self.user(pull.merged_by) if pull.merged else None,
            "auto_merge": {"merge_method": pull.auto_merge} if pull.auto_merge else None,
            "comments": len(self.store.comments_on(pull)),
            "requested_reviewers": [self.user(login) for login in pull.reviewers],
        }

    def comment(self, comment: Comment) -> Json:
        issues = f"{API_URL}/repos/{comment.issue.repo}/issues"
        return {
            "id": comment.id,
            "node_id": f"IC_{comment.id}",
            "html_url": comment.url,
            "url": f"{issues}/comments/{comment.id}",
            "issue_url": f"{issues}/{comment.issue.number}",
            "body": comment.body,
            "user": self.user(comment.author),
            "created_at": iso(comment.created),
            "updated_at": iso(comment.created),
        }

    def review_comment(self, comment: ReviewComment) -> Json:
        return {
            "id": comment.id,
            "node_id": f"PRRC_{comment.id}",
            "html_url": comment.url,
            "body": comment.body,
            "user": self.user(comment.author),
            "path": comment.path,
            "line": comment.line,
            "created_at": iso(comment.created),
            "updated_at": iso(comment.created),
        } | ({"in_reply_to_id": comment.parent} if comment.parent else {})

    def review(self, review: Review) -> Json:
        return {
            "id": review.id,
            "node_id": f"PRR_{review.id}",
            "html_url": review.url,
            "state": review.state,
            "body": review.body,
            "user": self.user(review.author),
            "commit_id": review.sha,
            "submitted_at": iso(review.created),
        }

    def release(self, release: Release) -> Json:
        path = f"/repos/{release.repo}/releases/{release.id}"
        return {
            "id": release.id,
            "node_id": f"RE_{release.id}",
            "url": API_URL + path,
            "html_url": release.url,
            "upload_url": f"http://uploads.{HOST}{path}/assets{{?name,label}}",
            "tag_name": release.tag,
            "target_commitish": release.target,
            "name": release.name,
            "body": release.body,
            "draft": release.draft,
            "prerelease": release.prerelease,
            "author": self.user(release.author),
            "published_at": iso(release.published),
            # Once published, created_at is the date of the tagged commit: here, a day earlier.
            "created_at": iso(release.created if release.draft else release.created - 86400),
            "assets": self.assets(release),
        }

    def assets(self, release: Release) -> list[Json]:
        return [
            {
                "id": zlib.crc32(f"{release.id}/{name}".encode()),
                "name": name,
                "state": "starter" if name in release.stubs else "uploaded",
                "uploader": self.user(release.stubs.get(name, release.author)),
            }
            for name in (*release.stubs, *release.assets)
        ]
