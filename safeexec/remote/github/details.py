"""Add the labels, assignees and the like that gh sets in later writes, which can fail with the object made."""

from __future__ import annotations

import csv
from contextlib import suppress
from typing import TYPE_CHECKING

from safeexec.remote.create import CannotTell, Found, Inquiry
from safeexec.remote.github.base import GhCreate
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate
from safeexec.remote.github.objects import Json, normalize_login
from safeexec.remote.sending import Reply, SendProcess

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient

Details = dict[str, list[str]]
_LISTS = ("label", "assignee", "reviewer", "project", "blocked-by", "blocking")
_SINGLES = ("milestone", "parent", "type")
_LABEL = """query($owner: String!, $name: String!, $label: String!) {
    repository(owner: $owner, name: $name) { label(name: $label) { id } }
}"""


def read_details(call: Call) -> Details:
    try:
        lists = {name: csv.reader(value.text for value in call.options.all(name)) for name in _LISTS}
        details = {name: sorted({entry for row in rows for entry in row if entry}) for name, rows in lists.items()}
    except csv.Error:
        raise NotACreate from None
    details |= {name: [call.options.text(name)] for name in _SINGLES if call.options.text(name)}
    return {name: entries for name, entries in details.items() if entries}


class DetailedCreate(GhCreate):
    """An issue or a pull request. `details` is empty for `gh api`, which sends everything in one write."""

    details: Details

    def _set_details(self, details: Details) -> None:
        self.details = details
        self.open_ended = self.call.options.has("attach")
        self.one_write = not details and not self.open_ended

    def finish(self, found: Found, failure: Reply | None, inquiry: Inquiry) -> tuple[Found, list[str]]:
        missing = []
        with self.finder.reading(inquiry) as hub:
            for name, entries in self.details.items():
                lacking = _lacking(hub, found.data, name, entries)
                if lacking and not self._add(hub, found, name, lacking, inquiry):
                    with suppress(CannotTell):  # this write too can fail and yet arrive
                        lacking = _lacking(hub, hub.get(self.finder.locate(found.url, found.data)), name, lacking)
                    missing += [f"{name} {entry}" for entry in lacking]
        if failure and self.open_ended and not self.is_unclear(failure):
            missing.append("some attachments")
        return found, missing

    def _add(self, hub: GitHubClient, found: Found, name: str, entries: list[str], inquiry: Inquiry) -> bool:
        """Add details, and say whether that worked.

        It first tries the write that gh's create sends, since `gh edit` covers more but its older versions fail on
        today's GitHub.
        """
        with suppress(CannotTell):
            if self._add_directly(hub, found.data, name, [hub.login if e == "@me" else e for e in entries]):
                return True
        option = name if name in _SINGLES else f"add-{name}"
        value = entries[0] if name in _SINGLES else ",".join('"' + e.replace('"', '""') + '"' for e in entries)
        argv = [self.call.program, self.call.verb.split()[0], "edit", found.url, f"--{option}={value}"]
        return SendProcess(argv).finish(max(inquiry.deadline.left, 1)).status == 0

    def _add_directly(self, hub: GitHubClient, item: Json, name: str, entries: list[str]) -> bool:
        are_logins = all(entry and "/" not in entry and not entry.startswith("@") for entry in entries)
        if name == "assignee" and are_logins:
            logins = [*(user["login"] for user in item["assignees"]), *entries]
            hub.mutate("replaceActorsForAssignable", assignableId=item["node_id"], actorLogins=logins)
        elif name == "reviewer" and are_logins:
            hub.mutate("requestReviewsByLogin", pullRequestId=item["node_id"], userLogins=entries, union=True)
        elif name == "label" and "head" in item:
            ids = [*(label["node_id"] for label in item["labels"]), *(self._label_id(hub, e) for e in entries)]
            hub.mutate("updatePullRequest", pullRequestId=item["node_id"], labelIds=ids)
        else:
            return False
        return True

    def _label_id(self, hub: GitHubClient, label: str) -> str:
        reply = hub.query(_LABEL, owner=self.repository.owner, name=self.repository.name, label=label)
        if not reply["repository"]["label"]:
            raise CannotTell(f"there is no label {label}")
        return str(reply["repository"]["label"]["id"])


def _lacking(hub: GitHubClient, item: Json, name: str, entries: list[str]) -> list[str]:
    """Return the entries that an object lacks.

    What it does not show, such as a project, counts as lacking, since adding that twice does no harm.
    """
    shown = {
        "label": [label["name"] for label in item.get("labels") or []],
        "assignee": [user["login"] for user in item.get("assignees") or []],
        "reviewer": [user["login"] for user in item.get("requested_reviewers") or []],
        "milestone": [(item.get("milestone") or {}).get("title", "")],
        "type": [(item.get("type") or {}).get("name", "")],
    }
    present = set(map(normalize_login, shown.get(name, [])))
    return [entry for entry in entries if normalize_login(hub.login if entry == "@me" else entry) not in present]
