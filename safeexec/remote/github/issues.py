"""Create and find issues, which are known by their title."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Found, Inquiry
from safeexec.remote.github.base import GitHubFinder, by_us, has_our_body, number_in, quoted
from safeexec.remote.github.call import Call
from safeexec.remote.github.details import DetailedCreate, Details, read_details
from safeexec.remote.github.inputs import NotACreate, read_body
from safeexec.remote.github.objects import Json, Operation, fingerprint, is_pull, normalize_text
from safeexec.remote.github.recent_items import RecentItems
from safeexec.remote.github.repository import GitHubRepository
from safeexec.store.ledger import Intent

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient


class IssueFinder(GitHubFinder):
    kind = "issue"

    def _search(self, hub: GitHubClient, intent: Intent, claimed: set[str]) -> Iterable[Json]:
        def is_ours(item: Json) -> bool:
            if is_pull(item) or item["html_url"] in claimed:
                return False
            sends = [facts for facts in intent.facts if facts["title"] == fingerprint(item["title"])]
            return any(has_our_body(hub, item, facts) for facts in sends) and by_us(hub, item)

        recent = RecentItems(hub, intent)
        return list(filter(is_ours, recent.listed)) or filter(is_ours, recent.unlisted())

    def locate(self, url: str, data: Json) -> Operation:
        return Operation("issues.get", issue_number=number_in(url))

    def recall(self, intent: Intent, inquiry: Inquiry) -> Found | None:
        if not intent.url:
            return super().recall(intent, inquiry)
        try:
            return super().recall(intent, replace(inquiry, patient=False))
        except CannotTell:
            return Found(intent.url)  # only an administrator can have deleted it


class IssueCreate(DetailedCreate):
    def __init__(self, call: Call, repository: GitHubRepository, policy: Policy, payload: Json | None = None) -> None:
        super().__init__(call, IssueFinder(call.program, repository), policy)
        details: Details = {}
        if payload is None:
            if not call.options.text("title") or not call.options.has("body", "body-file"):
                raise NotACreate
            details = read_details(call)
            attached = [value.text for value in call.options.all("attach")]
            payload = {"title": call.options.text("title"), "body": read_body(call), "attach": attached, **details}
        self._set_details(details)
        title, body = normalize_text(payload.get("title")), normalize_text(payload.get("body"))
        if not title:
            raise NotACreate
        facts = {"title": fingerprint(title), "body": None if payload.get("attach") else fingerprint(body)}
        self._want(f"issue {quoted(title)}", fingerprint(title), payload | {"title": title, "body": body}, facts)
