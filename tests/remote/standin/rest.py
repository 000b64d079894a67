"""The REST routes."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlencode

from tests.remote.standin.objects import API_URL, Issue, Json, Rejected, Reply, Request, T, iso, one
from tests.remote.standin.shapes import Shapes
from tests.remote.standin.store import Store


def _since(request: Request) -> float:
    try:
        moment = datetime.fromisoformat(request.query.get("since", "1970-01-01").replace("Z", "+00:00"))
    except ValueError:
        raise Rejected(422, "The since parameter needs to be in ISO 8601 format") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Rest:
    def __init__(self, store: Store) -> None:
        self.store, self.shapes = store, Shapes(store)

    def serve(self, request: Request) -> Reply:
        method, path = "GET" if request.method == "HEAD" else request.method, request.path
        match method, path.strip("/").split("/"):
            case "GET", ["user"]:
                if self.store.installation_token:
                    raise Rejected(403, "Resource not accessible by integration")
                return Reply(200, self.shapes.user(self.store.login))
            case _, ["repos", owner, name, *rest] if f"{owner}/{name}" in self.store.moved:
                repo_id = self.store.repos.index(self.store.repo(f"{owner}/{name}")) + 1
                location = "/".join([f"{API_URL}/repositories/{repo_id}", *rest]) + f"?{urlencode(request.query)}"
                return Reply(301 if method == "GET" else 307, {"message": "Moved Permanently"}, {"Location": location})
            case _, ["repos", owner, name, *rest]:
                return self._repo_rest(request, method, self.store.repo(f"{owner}/{name}"), rest)
            case _, ["repositories", repo_id, *rest]:
                repo = one(name for index, name in enumerate(self.store.repos, 1) if str(index) == repo_id)
                return self._repo_rest(request, method, repo, rest)
        raise NotImplementedError(request.name)

    def _permissions_for(self, repo: str, parts: list[str]) -> set[str]:
        """Comments take either permission. Reading a pull request as an issue is taken to need both."""
        match parts:
            case ["issues", number] if any((p.repo, str(p.number)) == (repo, number) for p in self.store.pulls):
                return {"issues", "pulls"}
            case ["issues" | "pulls" as kind, *rest] if "comments" not in rest:
                return {kind}
        return set()

    def _repo_rest(self, request: Request, method: str, repo: str, parts: list[str]) -> Reply:
        if not self._permissions_for(repo, parts) <= self.store.permissions:
            raise Rejected(403, "Resource not accessible by personal access token")
        match method, parts:
            case _, ["issues", *_]:
                return self._issues(request, method, repo, parts)
            case _, ["pulls", *rest] if "comments" in rest:
                return self._review_comments(request, method, repo, rest)
            case "GET" | "DELETE", ["git", "ref" | "refs", "heads", branch]:
                pull = one(p for p in self.store.pulls if p.has_branch and p.head.endswith(f":{branch}"))
                pull.has_branch = method == "GET"
                return Reply(200, {"object": {"sha": pull.sha}}) if pull.has_branch else Reply(204)
            case _, ["pulls", *_]:
                return self._pulls(request, method, repo, parts)
            case _, ["releases", *_]:
                return self._releases(request, method, repo, parts)
            case "POST", ["actions", "workflows", workflow, "dispatches"]:
                self.store.runs.append(workflow)
                return Reply(204)
            case "GET", []:
                return Reply(200, self.shapes.repo(repo))
            case "GET", ["activity"]:
                branch = request.query["ref"].removeprefix("refs/heads/")
                pushes = [p.pushed for p in self.store.pulls if p.pushed and p.head.endswith(f":{branch}")]
                return self._page(request, pushes, lambda moment: {"timestamp": iso(moment)})
        raise NotImplementedError(request.name)

    def _issues(self, request: Request, method: str, repo: str, parts: list[str]) -> Reply:
        query, sent = request.query, request.body
        match method, parts:
            case "GET", ["issues"]:
                since, labels = _since(request), set(filter(None, query.get("labels", "").split(",")))
                items = [
                    i
                    for i in self._ordered(self.store.items(repo), query, "desc")
                    if int(i.updated) >= since
                    and labels <= set(i.labels)
                    and query.get("creator", i.author).lower() == i.author.lower()
                ]
                return self._page(request, items, self.shapes.issue)
            case "GET", ["issues", *scope, "comments"] if len(scope) <= 1:
                since = _since(request)
                parents = [self.store.item(repo, scope[0])] if scope else self.store.items(repo)
                comments = [
                    c
                    for c in self.store.comments
                    if c.issue in parents and self.store.listed(c) and int(c.created) >= since
                ]
                # Only the repository-wide list can be reversed, and only together with `sort`.
                if not scope and "sort" in query and query.get("direction") == "desc":
                    comments.reverse()
                return self._page(request, comments, self.shapes.comment)
            case "GET", ["issues", "comments", comment_id]:
                comment = one(c for c in self.store.comments if (c.issue.repo, c.id) == (repo, int(comment_id)))
                return Reply(200, self.shapes.comment(comment))
            case "GET", ["issues", number]:
                return Reply(200, self.shapes.issue(self.store.item(repo, number)))
            case "POST", ["issues"]:
                issue = self.store.add_issue(
                    str(sent.get("title", "")),
                    sent.get("body") or "",
                    repo=repo,
                    labels=sent.get("labels", []),
                    assignees=sent.get("assignees", []),
                )
                return Reply(201, self.shapes.issue(issue))
            case "POST", ["issues", number, "comments"]:
                comment = self.store.add_comment(self.store.item(repo, number), sent.get("body", ""))
                return Reply(201, self.shapes.comment(comment))
        raise NotImplementedError(request.name)

    def _pulls(self, request: Request, method: str, repo: str, parts: list[str]) -> Reply:
        query, sent = request.query, request.body
        match method, parts:
            case "GET", ["pulls"]:
                # A head filter without "owner:" is ignored.
                head = query["head"] if ":" in query.get("head", "") else None
                direction = "desc" if query.get("sort", "created") == "created" else "asc"
                items = [
                    p
                    for p in self._ordered(self.store.items(repo), query, direction)
                    if p.head and head in (None, p.head) and query.get("base", p.base) == p.base
                ]
                return self._page(request, items, self.shapes.pull)
            case "GET", ["pulls", number]:
                pull = one(p for p in self.store.pulls if (p.repo, p.number) == (repo, int(number)))
                return Reply(200, self.shapes.pull(pull))
            case "POST", ["pulls"]:
                pull = self.store.add_pull(
                    sent.get("title", ""),
                    sent.get("body") or "",
                    repo=repo,
                    head=sent["head"],
                    base=sent["base"],
                    draft=sent.get("draft", False),
                )
                return Reply(201, self.shapes.pull(pull))
            case "GET", ["pulls", number, "reviews"]:
                reviews = [r for r in self.store.reviews if r.pull is self.store.item(repo, number)]
                return self._page(request, reviews, self.shapes.review)
            case "GET", ["pulls", _, "reviews", review_id]:
                return Reply(200, self.shapes.review(one(r for r in self.store.reviews if r.id == int(review_id))))
            case "POST", ["pulls", number, "reviews"]:
                review = self.store.add_review(self.store.item(repo, number), sent["event"], sent.get("body", ""))
                return Reply(200, self.shapes.review(review))
        raise NotImplementedError(request.name)

    def _review_comments(self, request: Request, method: str, repo: str, parts: list[str]) -> Reply:
        store, sent, shape = self.store, request.body, self.shapes.review_comment
        match method, parts:
            case "GET", ["comments", comment_id]:
                return Reply(200, shape(store.review_comment(comment_id)))
            case "GET", [number, "comments"]:
                pull, since = store.item(repo, number), _since(request)
                return self._page(
                    request, [c for c in store.review_comments if c.pull is pull and c.created >= since], shape
                )
            case "POST", [_, "comments", answered, "replies"]:
                return Reply(201, shape(store.add_reply(answered, sent["body"])))
            case "POST", [_, "comments"] if "in_reply_to" in sent:
                return Reply(201, shape(store.add_reply(sent["in_reply_to"], sent["body"])))
            case "POST", [number, "comments"]:
                pull = store.item(repo, number)
                return Reply(201, shape(store.add_review_comment(pull, sent["body"], sent["path"], sent.get("line"))))
        raise NotImplementedError(request.name)

    def _releases(self, request: Request, method: str, repo: str, parts: list[str]) -> Reply:
        query, sent = request.query, request.body
        match method, parts:
            case "GET", ["releases"]:
                releases = [r for r in reversed(self.store.releases) if r.repo == repo and self.store.listed(r)]
                return self._page(request, releases, self.shapes.release)
            case "GET", ["releases", "tags", *tag]:
                release = one(
                    r for r in self.store.releases if (r.repo, r.tag, r.draft) == (repo, "/".join(tag), False)
                )
                return Reply(200, self.shapes.release(release))
            case "GET", ["releases", release_id] if release_id.isdigit():
                return Reply(200, self.shapes.release(self.store.release(repo, release_id)))
            case "POST", ["releases"]:
                details = {key: sent[key] for key in ("name", "body", "draft", "prerelease") if key in sent}
                release = self.store.add_release(
                    sent.get("tag_name", ""), repo=repo, target=sent.get("target_commitish", "main"), **details
                )
                if sent.get("generate_release_notes"):
                    release.name = release.name or release.tag
                    release.body = "\n\n".join(filter(None, [release.body, "**Full Changelog**: generated"]))
                return Reply(201, self.shapes.release(release))
            case "POST", ["releases", release_id, "assets"]:
                release = self.store.release(repo, release_id)
                if query["name"] in (*release.assets, *release.stubs):
                    raise Rejected(422, "", resource="ReleaseAsset", code="already_exists", field="name")
                release.assets.append(query["name"])
                return Reply(201, self.shapes.release(release)["assets"][-1])
            case "GET", ["releases", release_id, "assets"]:
                return self._page(request, self.shapes.assets(self.store.release(repo, release_id)), dict)
            case "DELETE", ["releases", "assets", asset_id]:
                assets = ((r, asset) for r in self.store.releases for asset in self.shapes.assets(r))
                release, name = one((r, asset["name"]) for r, asset in assets if asset["id"] == int(asset_id))
                if not release.stubs.pop(name, None):
                    release.assets.remove(name)
                return Reply(204)
            case "PATCH", ["releases", release_id] if sent.get("draft") is False:
                release = self.store.release(repo, release_id)
                if release.draft:
                    self.store.publish(release, self.store.now())
                return Reply(200, self.shapes.release(release))
            case "DELETE", ["releases", release_id]:
                self.store.releases.remove(self.store.release(repo, release_id))
                return Reply(204)
        raise NotImplementedError(request.name)

    def _ordered(self, items: list[Issue], query: dict[str, str], direction: str) -> list[Issue]:
        def key(item: Issue) -> tuple[float, int]:
            if query.get("sort") in ("comments", "popularity"):
                return len(self.store.comments_on(item)), item.id
            return item.updated if query.get("sort") == "updated" else item.created, item.id

        kept = [i for i in items if self.store.listed(i) and query.get("state", "open") in ("all", i.state)]
        return sorted(kept, key=key, reverse=query.get("direction", direction) == "desc")

    def _page(self, request: Request, items: list[T], render: Callable[[T], Json]) -> Reply:
        size = min(max(int(request.query.get("per_page", 30)), 1), 100)
        page, last = max(int(request.query.get("page", 1)), 1), math.ceil(len(items) / size)
        targets = {"prev": page - 1, "first": 1} if page > 1 else {}
        targets |= {"next": page + 1, "last": last} if page < last else {}
        path = re.sub(
            r"^/repos/([^/]+/[^/]+)",
            lambda m: f"/repositories/{self.store.repos.index(self.store.repo(m[1])) + 1}",
            request.path,
        )
        link = ", ".join(
            f'<{API_URL}{path}?{urlencode({**request.query, "page": number})}>; rel="{rel}"'
            for rel, number in targets.items()
        )
        body = [render(item) for item in items[(page - 1) * size : page * size]]
        return Reply(200, body, {"Link": link} if link else {})
