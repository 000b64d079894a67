"""Read the latest issues and pull requests. They share one run of numbers, which finds those that a list omits."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from safeexec.remote.github.base import earliest_time
from safeexec.remote.github.objects import Json, Operation, RequestRejected, parse_timestamp
from safeexec.store.ledger import Intent

if TYPE_CHECKING:
    from safeexec.remote.github.client import GitHubClient

# Discussions take numbers too, and read as 404.
_MOST_MISSES = 3
_MOST_GAPS = 20


class RecentItems:
    """The items opened since an intent's first send. GitHub's list of issues includes pull requests."""

    def __init__(self, hub: GitHubClient, intent: Intent, only_pulls: bool = False) -> None:
        self.hub, self.intent, self.only_pulls = hub, intent, only_pulls
        self.listed: list[Json] = []
        self._last_older = 0
        listing = "pulls.list" if only_pulls else "issues.list_for_repo"
        for item in hub.pages(Operation(listing, state="all", sort="created", direction="desc")):
            if not self._is_recent(item):
                self._last_older = item["number"]
                break
            self.listed.append(item)

    def _is_recent(self, item: Json) -> bool:
        return parse_timestamp(item["created_at"]) >= earliest_time(self.hub, self.intent)

    def unlisted(self) -> Iterator[Json]:
        """Yield the recent items at the numbers that the list skips, and at those above it."""
        seen = {item["number"] for item in self.listed}
        highest = max([self._last_older, *seen])
        gaps = [number for number in range(highest, self._last_older, -1) if number not in seen][:_MOST_GAPS]
        misses = forbidden = 0
        for number in itertools.chain(gaps, itertools.count(highest + 1)):
            try:
                item = self._read(number)
            except RequestRejected as refusal:
                if refusal.status == 403:  # a token may read issues and not pull requests, or the reverse
                    forbidden += number > highest
                elif refusal.status in (404, 410):
                    # 410 is a deleted issue, but also any number at all where issues are turned off.
                    misses += number > highest
                else:
                    raise
                if misses == _MOST_MISSES or forbidden == _MOST_GAPS:
                    return
            else:
                misses = 0
                if self._is_recent(item):
                    yield item

    def _read(self, number: int) -> Json:
        if self.only_pulls:
            return self.hub.get(Operation("pulls.get", pull_number=number))
        return self.hub.get(Operation("issues.get", issue_number=number))
