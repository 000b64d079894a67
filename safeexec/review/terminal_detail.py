"""One line in full, at a terminal."""

from safeexec import wording
from safeexec.review import phrases, times
from safeexec.review.attention import loss_row
from safeexec.review.records import Detail, Diff, Line, Snapshot, Step
from safeexec.review.screen import BAD, GOOD, PASTE, QUIET, STRONG, WARN, Screen
from safeexec.review.terminal_log import VERDICT_STYLES
from safeexec.snapshots import catalog, losses
from safeexec.worktree.refs import short_name

_ROW_STYLES = {"+": GOOD, "-": BAD, "@": PASTE}
_MOST_LISTED = 20


def print_detail(detail: Detail, everything: bool) -> None:
    """Without `everything`, a checkpoint's diffs are shown only for the files that a step put at risk."""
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


def _line(screen: Screen, line: Line) -> None:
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


def _step(screen: Screen, step: Step) -> None:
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


def _remote(screen: Screen, detail: Detail) -> None:
    for one in detail.remote:
        screen.heading(f"Remote create {one.intent}: {one.state}")
        screen.wrapped(one.summary, indent=2)
        for url in filter(None, [one.url, *one.duplicates]):
            screen.whole((url, PASTE), indent=2)
        for attempt in (attempt for attempt in detail.attempts if attempt.intent == one.intent):
            when = (times.stamp(attempt.at, "%T  "), QUIET)
            screen.wrapped(attempt.event, (f"  {attempt.detail}", QUIET), label=when, indent=2)


def _losses(screen: Screen, detail: Detail) -> None:
    gone = [one for one in detail.losses if one.fate in (*losses.GONE, losses.UNSAVED)]
    if gone:
        screen.heading("Took away")
    for loss in gone:
        screen.wrapped(loss_row(loss), (f"  {phrases.fate(loss)}", GOOD if loss.restored else BAD), indent=2)
    if any(one.saved and not one.restored for one in gone):
        screen.whole(("Put it back: ", QUIET), (f"safeexec undo {detail.line.id}", PASTE), indent=2)


def _snapshot(screen: Screen, snapshot: Snapshot, at_risk: set[str] | None) -> None:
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


def _diff(screen: Screen, diff: Diff, with_rows: bool, suffix: str = "") -> None:
    screen.wrapped(
        (diff.name + suffix, STRONG * with_rows), (f"  {phrases.counts(diff) or diff.note}", QUIET), indent=2
    )
    if with_rows and diff.rows:
        for row in diff.rows:
            screen.row((row.expandtabs(4), _ROW_STYLES.get(row[0], "")), indent=4)
        if diff.note:
            screen.wrapped((diff.note, QUIET), indent=4)


def _left_out(screen: Screen, number: int, option: str) -> None:
    if number > 0:
        screen.wrapped((f"and {number:,} more, which {option} lists", QUIET), indent=2)
