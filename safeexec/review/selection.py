"""Turn the options that a person types into a selection of lines, and find those lines."""

import os
from collections.abc import Iterator

from safeexec import wording
from safeexec.errors import UsageError
from safeexec.policy.verdicts import BLOCK, FORBID, VERDICTS
from safeexec.review.times import parse_moment
from safeexec.snapshots.changes import CurrentWorktrees, changes_by_line
from safeexec.store.line_filter import LineFilter, PathHint
from safeexec.store.log import at_risk_of, steps_of
from safeexec.store.log_reader import LogEntry, open_log_reader
from safeexec.store.snapshots import losses_of_line
from safeexec.worktree.files import is_within, real_location
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import find_repository, is_git_dir

REFUSED = "refused"
_LONGEST_TEXT = 1000


class Selection(LineFilter, frozen=True):
    """A filter, and the absolute path of a file or folder that the lines must have touched."""

    path: str | None = None


def select(
    session: str | None = None,
    repository: str | None = None,
    verdicts: list[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    path: str | None = None,
    text: str | None = None,
) -> Selection:
    """Make a selection from words as a person types them: the start of a session's id, any folder, `2h`."""
    if text and len(text) > _LONGEST_TEXT:
        raise UsageError(f"the text to look for is over {_LONGEST_TEXT:,} characters")
    return Selection(
        session=None if session is None else _session_named(session),
        repository=None if repository is None else _repository_at(repository),
        verdicts=_verdicts_named(verdicts or []),
        since=None if since is None else parse_moment(since),
        until=None if until is None else parse_moment(until),
        path=None if path is None else real_location(path),
        text=text,
    )


def matching_entries(selection: Selection, newest_first: bool = False) -> Iterator[LogEntry]:
    """Yield the selected lines. With a `path`, those are the lines that named, ran in, risked, changed or lost it."""
    if not selection.path:
        return open_log_reader().entries(selection, newest_first)
    hint = PathHint(selection.path, _lines_that_changed(selection, selection.path))
    candidates = open_log_reader().entries(selection.replace(near=hint), newest_first)
    return (line for line in candidates if line.id in hint.changed_by or _touched(line, hint.path))


def _lines_that_changed(lines: LineFilter, path: str) -> frozenset[str]:
    """Return the ids of the lines that changed something within `path`, as far back as there are snapshots."""
    if not (repository := find_repository(path)):
        return frozenset()
    changes = changes_by_line(lines.replace(snapshot_in=repository.top), CurrentWorktrees())
    return frozenset(line for line, files in changes.items() if any(is_within(one.path, path) for one in files))


def _touched(line: LogEntry, path: str) -> bool:
    if is_within(line.cwd, path) or any(
        is_within(place, path) for place in NamedFiles(line.command, line.cwd).places()
    ):
        return True
    lost = [f"{one.worktree}/{one.name}" for one in losses_of_line(line.id)]
    risked = [one["name"] for step in steps_of(line.id) for one in at_risk_of(step)]
    return any(is_within(place, path) for place in risked + lost)


def _session_named(word: str) -> str:
    reader = open_log_reader()
    if reader.has_session(word, or_subagent=True):
        return word
    begun = reader.sessions_starting_with(word) if word else []
    found = sorted({word + one[len(word) :].partition("/")[0] for one in begun})
    if len(found) == 1:
        return found[0]
    if found:
        listed = ", ".join(map(wording.quote, found[:5])) + ", …" * (len(found) > 5)
        raise UsageError(f"more than one session starts with {wording.quote(word)}: {listed}")
    raise UsageError(f"there is no session {wording.quote(word)}. See: safeexec sessions")


def _repository_at(word: str) -> str:
    """Return the common directory of the repository at a folder, even if it is now only in the log."""
    folder = os.path.realpath(word)
    for known in (f"{folder}/.git", folder):
        if open_log_reader().has_repository(known):
            return known
    if os.path.exists(folder) and (repository := find_repository(folder)):
        return repository.common_dir
    if is_git_dir(folder):
        return folder
    raise UsageError(f"{wording.quote(word)} is not in a git repository")


def _verdicts_named(words: list[str]) -> tuple[str, ...]:
    named = [one.strip().lower() for word in words for one in word.split(",")]
    for word in named:
        if word not in (*VERDICTS, REFUSED):
            raise UsageError(f"{wording.quote(word)} is not a verdict. Choose from {', '.join(VERDICTS)} and {REFUSED}")
    return tuple(one for one in VERDICTS if one in named or (REFUSED in named and one in (BLOCK, FORBID)))
