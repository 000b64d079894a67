"""Write a review as GitHub-flavoured Markdown, for a job summary or a pull-request comment.

All that comes from the log stands in a code span, where it is no markup, link, mention or closing keyword.
"""

import re
from collections.abc import Iterator

from safeexec import wording
from safeexec.review import phrases, times
from safeexec.review.views import Concern, RefusalView, RemoteView, Review

_MOST_ITEMS, _MOST_DETAILS, _LONGEST_TEXT = 20, 10, 300
# GitHub takes a comment of at most 65,536 characters. This leaves room for every heading, and for a team's own text.
_MOST_BYTES = 60_000


def as_markdown(review: Review, everything: bool) -> str:
    """Return the review. Without `everything`, its lists are cut so that it fits in a comment."""
    if review.started is None or review.ended is None:
        return "## safeexec review\n\nNothing to review: no line has run here, or in that time.\n"
    state = f"{wording.count(len(review.attention), 'item')} to look at" if review.attention else ""
    who = f"Session {_code(review.session)}" if review.session else phrases.title(review)
    blocks = [
        f"## safeexec review: {state or 'nothing needs attention'}",
        f"{who}, {times.period(review.started, review.ended)}: {phrases.totals(review)}.",
    ]
    room = _MOST_BYTES
    for title, items in ((title, items) for title, items in _sections(review) if items):
        shown = []
        for item in items if everything else items[:_MOST_ITEMS]:
            if everything or len(item.encode()) + 3 <= room:
                room -= len(item.encode()) + 3
                shown.append(item)
        if len(shown) < len(items):
            shown.append(f"and {len(items) - len(shown):,} more, which `--all` lists")
        blocks += [f"### {title} ({len(items):,})", "\n".join(f"- {item}" for item in shown)]
    return "\n\n".join(blocks) + "\n"


def _sections(review: Review) -> Iterator[tuple[str, list[str]]]:
    yield "Needs attention", [_concern(one) for one in review.attention]
    yield "Made", [_remote(one) for one in review.made]
    yield "Remote writes", [f"{_remote(one)}: {phrases.write_outcome(one)}" for one in review.writes]
    yield "Duplicates prevented", [_remote(one) for one in review.duplicates_prevented]
    yield "Refused", [_refusal(one) for one in {one.command: one for one in review.refusals}.values()]
    yield "Ran, with a remark", [f"{_code(one.command)}: {_code(one.text)}" for one in review.remarks]
    settled = phrases.settled_losses(review)
    yield "Gone, and settled", [f"{_code(phrases.loss_name(review, one))}: {phrases.fate(one)}" for one in settled]
    yield "Decided by a person", [_code(one.command.partition("\n")[0]) for one in review.decisions]
    yield "Turns", [_code(phrases.turn_title(one)) for one in review.turns]
    yield (
        "Commits",
        [f"{_code(f'{one.commit[:7]} {one.subject}')}: {phrases.commit_state(one)}" for one in review.commits],
    )
    yield "Branches", [f"{_code(one.name)}: {one.change}" for one in review.branches]
    yield "Worktrees left behind", [_code(phrases.from_home(one.path)) for one in review.worktrees_left]
    files = []
    for one in sorted(review.files, key=lambda one: -(one.added or 0) - (one.removed or 0)):
        notes = [one.change, phrases.counts(one), (remarks := phrases.remarks(one)) and _code(remarks)]
        files.append(f"{_code(phrases.file_name(review, one.worktree, one.name))}: {', '.join(filter(None, notes))}")
    yield "Files changed", files


def _concern(concern: Concern) -> str:
    rows = [f"**{_code(concern.title)}** in line {_code(concern.line)}", _code(concern.command)]
    rows += map(_code, concern.details[:_MOST_DETAILS])
    if len(concern.details) > _MOST_DETAILS:
        rows.append(f"and {len(concern.details) - _MOST_DETAILS:,} more")
    return "\n  - ".join([*rows, *(f"{_code(way.purpose)}: {_code(way.command)}" for way in concern.settle)])


def _remote(one: RemoteView) -> str:
    return ", ".join(_code(text) for text in (one.summary, one.url) if text)


def _refusal(one: RefusalView) -> str:
    return f"{_code(one.command)}: {_code(one.rule or one.effect or one.verdict)}, {one.outcome}"


def _code(text: str) -> str:
    """Return text as a code span on one row, between more backticks than it holds in a run."""
    text = wording.shorten(wording.printable(text), _LONGEST_TEXT) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"
