"""Create and find pull requests, which are known by their head and base."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from safeexec.policy.compiled import Policy
from safeexec.remote.create import Inquiry
from safeexec.remote.github.base import GitHubFinder, by_us, has_our_body, number_in
from safeexec.remote.github.call import Call
from safeexec.remote.github.details import DetailedCreate, Details, read_details
from safeexec.remote.github.inputs import NotACreate, read_body
from safeexec.remote.github.objects import Json, Operation, RequestRejected, fingerprint, is_pull, normalize_text
from safeexec.remote.github.recent_items import RecentItems
from safeexec.remote.github.repository import GitHubRepository, current_branch, pushed_names
from safeexec.store.ledger import Intent, SendFacts

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient

_FILLS = ("fill", "fill-first", "fill-verbose")


class PullFinder(GitHubFinder):
    """Finds a pull request by its ends.

    In the facts, `heads` has each name that gh may have used, and `bases` each base, "" being the default branch.
    `owner` is that of the head, or "" where gh works it out.
    """

    kind = "pull request"
    _default_branch = ""

    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterable[Json]:
        def is_ours(pull: Json) -> bool:
            sends = [facts for facts in intent.facts if self._joins(hub, pull, facts)]
            if not sends or pull["html_url"] in claimed or not by_us(hub, pull):
                return False
            return any(has_our_body(hub, pull, facts) for facts in sends)

        pulls = RecentItems(hub, intent, only_pulls=True)
        return list(filter(is_ours, pulls.listed)) or filter(is_ours, self._unlisted(hub, intent, pulls))

    def _unlisted(self, hub: GitHubClient, intent: Intent, pulls: RecentItems) -> Iterator[Json]:
        """Yield the pull requests that their list omits. Reading them as issues leaves no gaps in the numbers."""
        known = {pull["number"] for pull in pulls.listed}
        try:
            recent = RecentItems(hub, intent)
            items = [*recent.listed, *recent.unlisted()]
        except RequestRejected:  # a token may be good for pull requests and not for issues
            yield from pulls.unlisted()
            return
        for item in items:
            if is_pull(item) and item["number"] not in known:
                yield hub.get(Operation("pulls.get", pull_number=item["number"]))

    def _joins(self, hub: GitHubClient, pull: Json, facts: SendFacts) -> bool:
        head_owner, base_owner = _owner(pull["head"]), _owner(pull["base"])
        # A repository that has moved still answers to its old name, but its labels carry the new owner.
        owner = base_owner if facts["owner"] == self.repository.owner else facts["owner"]
        is_our_head = pull["head"]["ref"] in facts["heads"] and owner in ("", head_owner)
        return is_our_head and pull["base"]["ref"] in self.bases(hub, facts)

    def bases(self, hub: GitHubClient, facts: SendFacts) -> set[str]:
        if "" in facts["bases"] and not self._default_branch:
            self._default_branch = hub.get(Operation("repos.get"))["default_branch"]
        return {base or self._default_branch for base in facts["bases"]}

    def _answers_repeat(self, hub: GitHubClient, item: Json) -> bool:
        return bool(item["state"] == "open")

    def locate(self, url: str, data: Json) -> Operation:
        return Operation("pulls.get", pull_number=number_in(url))


def _owner(end: Json) -> str:
    """Return the owner of a pull request's head or base. Gitea's label is the branch alone."""
    owner, colon, _ = (end["label"] or "").partition(":")
    return str(owner if colon else (end.get("repo") or {}).get("full_name", "").partition("/")[0]).lower()


class PullCreate(DetailedCreate):
    finder: PullFinder

    def __init__(self, call: Call, repository: GitHubRepository, policy: Policy, payload: Json | None = None) -> None:
        super().__init__(call, PullFinder(call.program, repository), policy)
        details: Details = {}
        if payload is None:
            details = read_details(call)
            ends = self._ends_from_options()
            payload = _payload(call) | details
        else:
            ends = self._ends(str(payload.get("head") or ""), str(payload.get("base") or ""))
        self._set_details(details)
        body = normalize_text(payload.get("body"))
        composed = any(payload.get(name) for name in (*_FILLS, "attach", "issue"))
        title = fingerprint(payload["title"]) if payload.get("title") else None
        facts = ends | {"title": title, "body": None if composed else fingerprint(body)}
        content = payload | {"title": normalize_text(payload.get("title")), "body": body, "head": None, "base": None}
        self._want(f"pull request from {ends['heads'][0]}", ends["heads"][0], content, facts)

    def _ends(self, head: str, base: str) -> SendFacts:
        owner, _, branch = head.rpartition(":")
        if not branch:
            raise NotACreate
        return {"heads": [branch], "owner": owner.lower() or self.repository.owner, "bases": [base]}

    def _ends_from_options(self) -> SendFacts:
        head, base = self.call.options.text("head"), self.call.options.text("base")
        branch = None if head and base else current_branch()
        # Older versions of gh ignore gh-merge-base.
        bases = [base] if base or not branch or not branch.merge_base else [branch.merge_base, ""]
        if head:
            return self._ends(head, base) | {"bases": bases}
        heads = pushed_names(branch) if branch else []
        if not branch or (not heads and self.call.at_terminal):  # gh asks where to push
            raise NotACreate
        return {"heads": heads or [branch.name], "owner": "", "bases": bases}

    def is_about(self, intent: Intent, inquiry: Inquiry) -> bool:
        ours, theirs = self.wanted.facts, intent.facts[0]
        if ours["owner"] and theirs["owner"] not in ("", ours["owner"]):
            return False
        if ours["bases"] == theirs["bases"] or "" not in (*ours["bases"], *theirs["bases"]):
            return bool(ours["bases"] == theirs["bases"])
        with self.finder.reading(inquiry) as hub:
            return bool(self.finder.bases(hub, ours) & self.finder.bases(hub, theirs))


def _payload(call: Call) -> Json:
    options = call.options
    if not options.on(*_FILLS) and not (options.has("title") and options.has("body", "body-file")):
        raise NotACreate
    switches = {name: options.on(name) for name in (*_FILLS, "draft", "no-maintainer-edit")}
    attached = [value.text for value in options.all("attach")]
    return {"title": options.text("title"), "body": read_body(call), "attach": attached, **switches}
