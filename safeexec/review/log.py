"""List the log's lines and sessions, or follow the log as it grows."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from safeexec.review.selection import Selection, matching_entries
from safeexec.review.views import LineView, SessionView
from safeexec.store.database import transaction
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import EDIT, LATE_STEP, MCP, SHELL, LineRecord, find_line, is_running, open_lines, parent_of
from safeexec.store.log_reader import LogEntry, open_log_reader

_POLL_SECONDS = 0.2
# The kinds of line that an agent runs. A person's own `undo` or `approve` is not among them.
_AGENT_KINDS = (SHELL, EDIT, LATE_STEP, MCP)


def read_log(selection: Selection, limit: int | None = None) -> Iterator[LineView]:
    """Yield the latest `limit` lines, or all of them, oldest first."""
    if limit is None:
        return map(line_view, matching_entries(selection))
    latest = list(islice(matching_entries(selection, newest_first=True), limit))
    return map(line_view, reversed(latest))


def follow_log(selection: Selection, limit: int | None) -> Iterator[LineView]:
    """Yield the latest `limit` lines that have ended, and then each line as it ends, for ever."""
    reader = open_log_reader()
    with transaction():
        last, unclosed = reader.latest_number(), open_lines()
    waiting = {line.n for line in unclosed if not is_killed(line)}
    earlier = (one for one in matching_entries(selection, newest_first=True) if one.n <= last and one.n not in waiting)
    yield from map(line_view, reversed(list(islice(earlier, limit))))
    while True:
        lines = reader.numbered(waiting, or_above=last)
        last = max([last, *(line.n for line in lines)])
        waiting = {line.n for line in lines if is_running(line)}
        for line in (line for line in lines if line.n not in waiting):
            yield from map(line_view, matching_entries(selection.replace(id=line.id)))
        time.sleep(_POLL_SECONDS)


def is_killed(line: LineRecord) -> bool:
    """Say whether a line's proxy died. Such a line stays open until the next one in its worktree closes it."""
    if line.ended is not None or is_running(line):
        return line.killed
    now = find_line(line.id)  # It may have ended since the row was read.
    return bool(now and (now.ended is None or now.killed))


def line_view(entry: LogEntry) -> LineView:
    killed = is_killed(entry)
    fields: dict[str, Any] = entry.as_dict() | {"running": entry.ended is None and not killed, "killed": killed}
    return LineView(**{name: fields[name] for name in LineView.__dataclass_fields__})


def list_sessions(selection: Selection, limit: int | None = None) -> list[SessionView]:
    """Return the latest `limit` sessions by `repository` and `since`, the latest last, each with its subagents."""
    found = open_log_reader().sessions(selection.repository, selection.since, limit)
    family_seen = {one.id.partition("/")[0]: one.seen for one in reversed(found)}
    found.sort(key=lambda one: (family_seen[one.id.partition("/")[0]], one.id.split("/")))
    return [SessionView(**one.as_dict(), parent=parent_of(one.id)) for one in found]


def latest_session(repository: str | None) -> str | None:
    """Return the agent that last ran a line in a repository, or anywhere. For a subagent, return its top parent."""
    reader = open_log_reader()
    latest = next(reader.entries(LineFilter(repository=repository, kinds=_AGENT_KINDS), True, batch=1), None)
    above = session = latest.session if latest else None
    while above := parent_of(above or ""):
        if reader.has_session(above):
            session = above
    return session
