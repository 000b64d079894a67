"""List what a session did elsewhere, which no rewind takes back."""

from itertools import pairwise

from safeexec import wording
from safeexec.shell.lexer import rough_commands
from safeexec.snapshots.session_work import SessionWork
from safeexec.store.ledger import IntentState, open_ledger

_CAME_TO_NOTHING = (IntentState.FAILED, IntentState.ABSENT)
_WIDEST = 200


def remote_remains(work: SessionWork) -> list[str]:
    """Return a row for each remote write in the ledger, and for each other push that a line's text shows."""
    activity = [one for one in open_ledger().activity(work.filter) if one.attempts or one.made]
    rows = {
        one.intent.id: f"{one.line}  {one.intent.summary} {one.intent.url}".rstrip()
        + " (its outcome is unknown)" * (one.intent.state == IntentState.UNRESOLVED)
        for one in activity
        if one.intent.state not in _CAME_TO_NOTHING
    }
    recorded = {one.line for one in activity if "push" in f"{one.intent.kind} {one.intent.summary}"}
    for line in (one for one in work.lines if one.id not in recorded and not one.read_only):
        for step in filter(_is_push, rough_commands(line.command)):
            rows[line.id] = f"{line.id}  {step.strip()}" + " (its line failed)" * bool(line.status)
    return [wording.shorten(row, _WIDEST) for row in rows.values()]


def _is_push(step: str) -> bool:
    words = step.split()
    after_git = words[words.index("git") :] if "git" in words else []
    pairs = pairwise(after_git)
    verb = next((word for before, word in pairs if not word.startswith("-") and before not in ("-C", "-c")), "")
    return verb == "push" and "--dry-run" not in words
