"""Show the log, the sessions, one line or a review at a terminal."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from rich.cells import cell_len, set_cell_size

from safeexec import wording
from safeexec.policy.verdicts import ALLOW, BLOCK, FORBID, SNAPSHOT
from safeexec.review import phrases, times
from safeexec.review.attention import loss_row
from safeexec.review.phrases import from_home
from safeexec.review.screen import BAD, GOOD, PASTE, QUIET, STRONG, WARN, Piece, Screen
from safeexec.review.times import stamp
from safeexec.review.views import (
    Concern,
    DetailView,
    DiffView,
    LineView,
    RemoteView,
    Review,
    SessionView,
    SnapshotView,
    StepView,
)
from safeexec.snapshots import catalog, losses
from safeexec.store.log import TURN
from safeexec.worktree.refs import short_name

VERDICT_STYLES = {ALLOW: QUIET, SNAPSHOT: WARN, BLOCK: BAD, FORBID: f"{STRONG} {BAD}"}
_SHOWN_OF_A_COMMAND = 2000


def print_log(lines: Iterable[LineView]) -> int:
    """Print lines, and return how many. A heading comes wherever the day, session or worktree changes."""
    screen, heading, number = Screen(), ("", "", ""), 0
    for line in lines:
        number += 1
        if heading != (heading := (stamp(line.started, "%F"), line.session, from_home(line.worktree or line.cwd))):
            screen.row((heading[0], STRONG), "  ", (heading[1], STRONG), "  ", (heading[2], QUIET))
        screen.row(
            f"{line.id}  ",
            (stamp(line.started, "%T  "), QUIET),
            (f"{line.verdict:8} ", VERDICT_STYLES.get(line.verdict, "")),
            _status(line),
            "Prompt: " * (line.kind == TURN) + wording.shorten(line.command, _SHOWN_OF_A_COMMAND),
            tail=("  [restored]", GOOD) if 0 < line.lost == line.restored else ("  [lost work]" * bool(line.lost), BAD),
        )
    return number


def _status(line: LineView) -> Piece:
    word = "killed" if line.killed else "runs" if line.running else "" if line.status is None else line.status
    return f"{word:>6}  ", QUIET if line.status == 0 else WARN if line.running else BAD


def print_sessions(sessions: list[SessionView]) -> None:
    screen, listed = Screen(), {one.id for one in sessions}
    names = [wording.printable(_nested_name(one, listed)) for one in sessions]
    width = min(max(7, *map(len, names)), max(12, screen.width - 44))
    screen.row((f"{'SESSION':{width}}  LINES REFUSED  {'SEEN':10}  WHERE", QUIET))
    for name, one in zip(names, sessions, strict=True):
        if len(name) > width:
            screen.wrapped((name, STRONG))
        place = os.path.basename((one.repository or "").removesuffix("/.git"))
        screen.row(
            (set_cell_size(name * (len(name) <= width), width), STRONG),
            f" {one.lines:6} ",
            (f"{one.refused:7}  ", BAD if one.refused else QUIET),
            f"{wording.ago(time.time() - one.seen):10}  {place or '-'}",
            ("".join(f", {note}" for note in (one.harness, one.ended and "ended") if note), QUIET),
        )


def _nested_name(session: SessionView, listed: set[str]) -> str:
    """Indent a subagent by a step for each of its ancestors that is listed, and leave out the nearest one's id."""
    ancestors = [session.id[:at] for at, letter in enumerate(session.id) if letter == "/" and session.id[:at] in listed]
    return "  " * len(ancestors) + session.id.removeprefix(ancestors[-1] if ancestors else "")


_ROW_STYLES = {"+": GOOD, "-": BAD, "@": PASTE}
_MOST_LISTED = 20


def print_detail(detail: DetailView, everything: bool) -> None:
    """Print one line in full.

    Without `everything`, a checkpoint's diffs are shown only for the files that a step put at risk.
    """
    screen = Screen()
    _line(screen, detail.line)
    if detail.warning:
        screen.wrapped((detail.warning, WARN))
    for step in detail.steps:
        _step(screen, step)
    if detail.children:
        screen.heading("Ran within it")
    for child in detail.children:
        screen.wrapped(child.command, label=f"{child.id}  ", indent=2, most_rows=1)
    _remote(screen, detail)
    _losses(screen, detail)
    if detail.changes:
        screen.heading("Changed")
    for diff in detail.changes:
        _diff(screen, diff, with_rows=True)
    at_risk = {one.name for step in detail.steps for one in step.at_risk}
    for snapshot in detail.snapshots:
        _snapshot(screen, snapshot, None if everything else at_risk)


def _line(screen: Screen, line: LineView) -> None:
    screen.wrapped((f"Line {line.id}", STRONG), "  ", (line.verdict, VERDICT_STYLES.get(line.verdict, "")))
    for number, row in enumerate(line.command.split("\n")):
        screen.wrapped(row.expandtabs(4), label=("  " if number else "$ ", QUIET))
    screen.whole()
    took = f", took {times.duration(line.ended - line.started)}" if line.ended and not line.killed else ""
    ending = "not reported" if line.status is None else str(line.status)
    fields = {
        "Session": line.session + f" ({line.harness})" * bool(line.harness),
        "Kind": line.kind + ", read-only" * line.read_only + f", within line {line.parent}" * bool(line.parent),
        "Folder": phrases.from_home(line.cwd),
        "Started": times.stamp(line.started) + took,
        "Status": "killed" if line.killed else "still running" if line.running else ending,
    }
    for name, value in fields.items():
        screen.wrapped(value, label=(f"{name:9}", QUIET))


def _step(screen: Screen, step: StepView) -> None:
    why = ", ".join(filter(None, [step.verdict, step.effect, step.rule and f"rule {step.rule}"]))
    screen.heading(f"Step: {why}")
    screen.wrapped(step.command, label=("$ ", QUIET), indent=2)
    if step.message:
        for row in step.message.split("\n"):
            screen.wrapped(row, indent=4)
        return
    for one in step.at_risk[:_MOST_LISTED]:
        screen.wrapped(phrases.from_home(one.name), label=(f"{one.kind} at risk  ", QUIET), indent=2)
    _left_out(screen, len(step.at_risk) - _MOST_LISTED, "--json")


def _remote(screen: Screen, detail: DetailView) -> None:
    for one in detail.remote:
        screen.heading(f"Remote write {one.intent}: {one.state}")
        screen.wrapped(one.summary, indent=2)
        for url in filter(None, [one.url, *one.duplicates]):
            screen.whole((url, PASTE), indent=2)
        for attempt in (attempt for attempt in detail.attempts if attempt.intent == one.intent):
            when = (times.stamp(attempt.at, "%T  "), QUIET)
            screen.wrapped(attempt.event, (f"  {attempt.detail}", QUIET), label=when, indent=2)


def _losses(screen: Screen, detail: DetailView) -> None:
    gone = [one for one in detail.losses if one.fate in (*losses.GONE, losses.UNSAVED)]
    if gone:
        screen.heading("Took away")
    for loss in gone:
        screen.wrapped(loss_row(loss), (f"  {phrases.fate(loss)}", GOOD if loss.restored else BAD), indent=2)
    if any(one.saved and not one.restored for one in gone):
        screen.whole(("Put it back: ", QUIET), (f"safeexec undo {detail.line.id}", PASTE), indent=2)


def _snapshot(screen: Screen, snapshot: SnapshotView, at_risk: set[str] | None) -> None:
    routine = snapshot.kind == catalog.CHECKPOINT
    number = len({one.name for one in snapshot.files + snapshot.staged})
    held = f": {wording.count(number, 'uncommitted file')}" * bool(number or routine)
    screen.heading(f"{'Checkpoint' if routine else 'Snapshot'} of {phrases.from_home(snapshot.worktree)}{held}")
    diffs = [(one, "") for one in snapshot.files] + [(one, " (staged)") for one in snapshot.staged]
    brief = []
    for diff, suffix in diffs:
        if at_risk is None or not routine or f"{diff.worktree}/{diff.name}" in at_risk:
            _diff(screen, diff, True, suffix)
        else:
            brief.append((diff, suffix))
    for diff, suffix in brief[:_MOST_LISTED]:
        _diff(screen, diff, False, suffix)
    _left_out(screen, len(brief) - _MOST_LISTED, "--all")
    for name, commit in snapshot.refs.items():
        screen.wrapped(f"{short_name(name)} at {commit[:12]}", indent=2)
    for name, why in list(snapshot.unprotected.items())[:_MOST_LISTED]:
        screen.wrapped(name, (f"  unprotected: {why}", WARN), indent=2)
    _left_out(screen, len(snapshot.unprotected) - _MOST_LISTED, "--json")


def _diff(screen: Screen, diff: DiffView, with_rows: bool, suffix: str = "") -> None:
    notes = "  ".join(filter(None, [phrases.counts(diff) or diff.note, phrases.remarks(diff)]))
    screen.wrapped((diff.name + suffix, STRONG * with_rows), (f"  {notes}", QUIET), indent=2)
    if with_rows and diff.rows:
        for row in diff.rows:
            screen.row((row.expandtabs(4), _ROW_STYLES.get(row[0], "")), indent=4)
        if diff.note:
            screen.wrapped((diff.note, QUIET), indent=4)


def _left_out(screen: Screen, number: int, option: str) -> None:
    if number > 0:
        screen.wrapped((f"and {number:,} more, which {option} lists", QUIET), indent=2)


Item = TypeVar("Item")
_CALM = "Nothing needs attention."
_MOST_CONCERNS, _MOST_ROWS = 20, 10
_SHOWN_OF_A_CONCERN = 400
_MOST_OF_A_TURN = 4
_OUTCOME_STYLES = {"waiting": WARN, "bypassed": BAD, "approved": GOOD}


def print_review(review: Review, everything: bool) -> None:
    screen = Screen()
    if review.started is None or review.ended is None:
        screen.wrapped("Nothing to review: no line has run here, or in that time.")
    elif (
        not any(
            (review.attention, review.made, review.writes, review.duplicates_prevented, review.refusals, review.losses)
        )
        and not review.remarks
    ):
        screen.whole((_CALM, GOOD), _in_brief(review, screen.width - len(_CALM)))
        printer = _ReviewPrinter(screen, review, everything)
        printer.turns()
        if everything:
            printer.changes()
    else:
        screen.wrapped((phrases.title(review), STRONG))
        places = ", ".join(map(phrases.from_home, review.worktrees))
        screen.wrapped(
            (times.period(review.started, review.ended) + f", in {places}" * bool(places), QUIET), most_rows=2
        )
        _ReviewPrinter(screen, review, everything).sections()


def _in_brief(review: Review, room: int) -> str:
    """Sum up an uneventful review in one row. It names the changed files if they fit, and else counts them."""
    who, ran = review.session or phrases.title(review), wording.count(review.totals.lines, "line")
    ran += f", {wording.count(len(review.commits), 'commit')}" * bool(review.commits)
    ran += f", {wording.count(len(review.worktrees_left), 'worktree')} left" * bool(review.worktrees_left)
    names = ", ".join(one.name for one in review.files)
    if names and cell_len(wording.printable(named := f" {who}: {ran}, changed {names}.")) <= room:
        return named
    rest = f": {ran}" + f", {wording.count(len(review.files), 'file')} changed" * bool(names) + "."
    return f" {wording.shorten(wording.printable(who), max(9, room - len(rest) - 1))}{rest}"


class _ReviewPrinter:
    def __init__(self, screen: Screen, review: Review, everything: bool) -> None:
        self._screen, self._review, self._everything = screen, review, everything

    def sections(self) -> None:
        screen, review = self._screen, self._review
        if not review.attention:
            screen.heading(_CALM, GOOD)
        for concern in self._section("Needs attention", review.attention, _MOST_CONCERNS, f"{STRONG} {BAD}"):
            self._concern(concern)
        for made in self._section("Made", review.made, _MOST_CONCERNS):
            self._remote(made)
        for write in self._section("Remote writes", review.writes, _MOST_CONCERNS):
            outcome = (f"  {phrases.write_outcome(write)}", QUIET)
            screen.wrapped(write.summary, outcome, label=f"{write.line}  ", indent=2)
        for prevented in self._section("Duplicates prevented", review.duplicates_prevented):
            self._remote(prevented)
        self._refusals()
        for remark in self._section("Ran, with a remark", review.remarks):
            screen.wrapped(wording.shorten(remark.command, 100), label=f"{remark.line}  ", indent=2)
            for row in remark.text.split("\n"):
                screen.wrapped((row, QUIET), indent=10)
        for loss in self._section("Gone, and settled", phrases.settled_losses(review)):
            name = phrases.loss_name(review, loss)
            screen.wrapped(name, (f"  {phrases.fate(loss)}", QUIET), label=f"{loss.line}  ", indent=2)
        for line in self._section("Decided by a person", review.decisions):
            screen.wrapped(
                line.command.partition("\n")[0],
                label=(times.stamp(line.started, "%H:%M   "), QUIET),
                indent=2,
                most_rows=1,
            )
        self.turns()
        self.changes()
        screen.whole()
        screen.wrapped(phrases.totals(review) + ".")
        screen.wrapped(("One line in full: safeexec show ID", QUIET))

    def _section(
        self, title: str, items: Sequence[Item], most: int = _MOST_ROWS, style: str = STRONG
    ) -> Iterator[Item]:
        """Print a heading, yield the items to show under it, and then say how many were left out."""
        if items:
            self._screen.heading(f"{title} ({len(items):,})", style)
        shown = items if self._everything or len(items) <= most + 1 else items[:most]
        yield from shown
        if len(shown) < len(items):
            self._screen.wrapped((f"and {len(items) - len(shown):,} more, which --all lists", QUIET), indent=2)

    def _concern(self, concern: Concern) -> None:
        screen, review = self._screen, self._review
        whose = concern.session.removeprefix(review.session or "") if len(review.sessions) > 1 else ""
        screen.whole()
        when = f"  {times.stamp(concern.at, '%H:%M')}  {whose}"
        style = BAD if concern.kind in ("bypass", "lost") else WARN
        screen.wrapped((concern.title, f"{STRONG} {style}"), (when, QUIET), label=f"{concern.line}  ", indent=2)
        # A file is too large whichever line came upon it.
        if concern.kind != "unprotected":
            command = wording.shorten(concern.command, _SHOWN_OF_A_CONCERN)
            screen.wrapped(command, label=("$ ", QUIET), indent=10, most_rows=2)
        for row in concern.details:
            screen.wrapped(row, indent=10)
        width = max(len(way.purpose) for way in concern.settle) + 2
        for way in concern.settle:
            purpose = (f"{way.purpose + ':':{width}}", QUIET)
            if 10 + width + len(way.command) <= screen.width:
                screen.whole(purpose, (way.command, PASTE), indent=10)
            else:
                screen.whole(purpose, indent=10)
                screen.whole((way.command, PASTE), indent=max(0, min(12, screen.width - len(way.command))))

    def _remote(self, one: RemoteView) -> None:
        self._screen.wrapped(one.summary, label=f"{one.line}  ", indent=2)
        if one.url:
            self._screen.whole((one.url, PASTE), indent=max(0, min(10, self._screen.width - len(one.url))))

    def _refusals(self) -> None:
        """Print each refused command once, since an agent may try the same step many times."""
        tries = Counter(one.command for one in self._review.refusals)
        for one in self._section("Refused", list({one.command: one for one in self._review.refusals}.values())):
            notes = (one.rule or one.effect, f"{tries[one.command]} times" * (tries[one.command] > 1))
            self._screen.wrapped(
                wording.shorten(one.command, 100),
                (f"  {', '.join(filter(None, notes))}", QUIET),
                (f", {one.outcome}" * (one.outcome in _OUTCOME_STYLES), _OUTCOME_STYLES.get(one.outcome, "")),
                label=f"{one.line}  ",
                indent=2,
            )

    def turns(self) -> None:
        """Print the latest turns, each with its rewind. Of a turn's lines, those that changed files are preferred."""
        screen, turns = self._screen, self._review.turns
        if turns:
            screen.heading(f"Turns ({len(turns):,})")
        shown = turns if self._everything else turns[-_MOST_ROWS:]
        if len(shown) < len(turns):
            screen.wrapped((f"{len(turns) - len(shown):,} earlier, which --all lists", QUIET), indent=2)
        for turn in shown:
            when = (times.stamp(turn.at, "%H:%M   "), QUIET)
            screen.wrapped((phrases.turn_title(turn), STRONG), label=when, indent=2, most_rows=2)
            chosen = {one.id for one in sorted(turn.lines, key=lambda one: not one.changed)[:_MOST_OF_A_TURN]}
            lines = [one for one in turn.lines if self._everything or one.id in chosen]
            for line in lines:
                screen.wrapped(line.command.partition("\n")[0], label=f"{line.id}  ", indent=10, most_rows=1)
            if len(lines) < len(turn.lines):
                screen.wrapped((f"and {len(turn.lines) - len(lines):,} more, which --all lists", QUIET), indent=10)
            screen.whole(("To before it: ", QUIET), (turn.rewind, PASTE), indent=10)

    def changes(self) -> None:
        """Print where the session started, and the commits, branches, worktrees and files that it has changed."""
        screen, review = self._screen, self._review
        if review.started_from:
            screen.whole()
        for start in review.started_from:
            screen.wrapped(phrases.start(review, start) + ".")
        for commit in self._section("Commits", review.commits):
            state = (f"  {phrases.commit_state(commit)}", QUIET)
            screen.wrapped(f"{commit.commit[:7]} {commit.subject}", state, label=f"{commit.line}  ", indent=2)
        for branch in self._section("Branches", review.branches):
            screen.wrapped(branch.name, (f"  {branch.change}", QUIET), label=f"{branch.line}  ", indent=2)
        for left in self._section("Worktrees left behind", review.worktrees_left):
            state = (f"  {phrases.worktree_state(left)}", QUIET)
            screen.wrapped(from_home(left.path), state, label=f"{left.line}  ", indent=2)
        largest = sorted(self._review.files, key=lambda one: -(one.added or 0) - (one.removed or 0))
        for one in self._section("Files changed", largest):
            name = phrases.file_name(self._review, one.worktree, one.name)
            notes = "  ".join(filter(None, [phrases.counts(one), phrases.remarks(one)]))
            screen.wrapped(name, (f"  {notes}", QUIET), label=(f"{one.change:9} ", QUIET), indent=2)
