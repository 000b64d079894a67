"""All that is known of some lines, each part read when it is first wanted."""

from functools import cached_property

from safeexec.remote import listing
from safeexec.review.changes import Changes, changes_by_line
from safeexec.review.losses import losses_of
from safeexec.review.records import Loss, Remote
from safeexec.review.refusals import Refused, refusals_of
from safeexec.review.versions import Present
from safeexec.store.database import connect
from safeexec.store.line_filter import LineFilter, condition_for


class Facts:
    def __init__(self, lines: LineFilter) -> None:
        self.lines, self.condition, self.present = lines, condition_for(lines), Present()

    @cached_property
    def losses(self) -> list[Loss]:
        return losses_of(self.condition, self.present)

    @cached_property
    def refusals(self) -> list[Refused]:
        return refusals_of(self.condition, self.losses, self.present)

    @cached_property
    def changes(self) -> Changes:
        return changes_by_line(self.lines, self.present)

    @cached_property
    def activity(self) -> list[listing.Activity]:
        return listing.activity(self.condition.sql, *self.condition.values)

    @cached_property
    def worktrees(self) -> list[str]:
        return self.distinct("worktree")

    def distinct(self, column: str) -> list[str]:
        """In order of first appearance."""
        sql = f"SELECT {column} FROM lines WHERE {self.condition.sql} GROUP BY +{column} ORDER BY min(started)"
        return [row[column] for row in connect().rows(sql, *self.condition.values) if row[column] is not None]


def as_remote(one: listing.Activity) -> Remote:
    intent = one.intent
    of_the_object = (intent.kind, intent.summary, intent.state.value, intent.url, intent.duplicates)
    return Remote(intent.id, one.line, *of_the_object, one.attempts, one.duplicates_prevented)
