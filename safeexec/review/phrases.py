"""Word the parts of a review that the terminal and the page share."""

from safeexec import wording
from safeexec.review.views import (
    ChangedFile,
    CommitView,
    DiffView,
    LossView,
    RemoteView,
    Review,
    StartView,
    TurnView,
    WorktreeView,
)
from safeexec.snapshots import losses
from safeexec.system import paths
from safeexec.worktree.refs import short_name

GUESS = "its author is a guess"
FATES = {
    losses.LOST: "lost",
    losses.UNSAVED: "lost, and never saved",
    losses.OWN: "the session's own file",
    losses.OTHER_WRITER: "perhaps by another writer",
    losses.DISCARDED: "discarded on purpose",
    losses.REPLACED: "replaced",
    losses.KEPT: "still held elsewhere",
}


def title(review: Review) -> str:
    if review.session is None:
        return wording.count(len({one.partition("/")[0] for one in review.sessions}), "session")
    subagents = len(set(review.sessions) - {review.session})
    return f"Session {review.session}" + f" and {wording.count(subagents, 'subagent')}" * bool(subagents)


def totals(review: Review) -> str:
    counts = review.totals
    parts = {
        "read-only": counts.read_only,
        "failed": counts.failed,
        "saved first": counts.saved_first,
        "refused": counts.refused,
        "killed": counts.killed,
    }
    listed = ", ".join(f"{number:,} {what}" for what, number in parts.items() if number)
    return wording.count(counts.lines, "line") + f" ({listed})" * bool(listed)


def settled_losses(review: Review) -> list[LossView]:
    """Return the losses that no concern reports."""
    told = {one.line for one in review.attention if one.kind in ("lost", "bypass", "discarded")}
    return [one for one in review.losses if one.restored or one.line not in told or one.fate == losses.OTHER_WRITER]


def fate(loss: LossView) -> str:
    return "restored" if loss.restored else "only a side copy" if loss.copied_to else FATES.get(loss.fate, loss.fate)


def counts(change: ChangedFile | DiffView) -> str:
    return f"+{change.added} -{change.removed}" if change.added or change.removed else ""


def remarks(change: ChangedFile | DiffView) -> str:
    """Say what the counts of rows do not: an earlier name, a change of mode, and doubt about the author."""
    renamed = isinstance(change, ChangedFile) and change.renamed_from and f"from {change.renamed_from}"
    modes = change.modes and "mode " + " to ".join("link" if one.startswith("12") else one[-3:] for one in change.modes)
    return ", ".join(str(part) for part in (renamed, modes, change.guessed and GUESS) if part)


def start(review: Review, one: StartView) -> str:
    place = f" in {from_home(one.worktree)}" * (len(review.started_from) > 1)
    commit = f"at {one.commit[:7]} ({wording.shorten(one.subject, 60)})" if one.commit else "before its first commit"
    return f"Started{place} from {one.branch or 'a detached HEAD'} {commit}, with {_uncommitted(one.uncommitted)}"


def commit_state(one: CommitView) -> str:
    state = {"local": "not pushed", "dropped": "no longer on a branch"}.get(one.state, one.state)
    return state + f", {GUESS}" * one.guessed


def worktree_state(one: WorktreeView) -> str:
    return f"on {one.branch or 'a detached HEAD'}, with {_uncommitted(one.uncommitted)}"


def _uncommitted(number: int) -> str:
    return wording.count(number, "uncommitted file") if number else "nothing uncommitted"


def from_home(path: str) -> str:
    """Shorten a path within the home folder to start with `~`."""
    home = paths.user_home().rstrip("/")
    return "~" + path[len(home) :] if home and f"{path}/".startswith(f"{home}/") else path


def loss_name(review: Review, loss: LossView) -> str:
    return short_name(loss.name) if loss.kind == losses.REF else file_name(review, loss.worktree, loss.name)


def file_name(review: Review, worktree: str, name: str) -> str:
    return name if review.worktrees == [worktree] else from_home(f"{worktree}/{name}")


def write_outcome(write: RemoteView) -> str:
    return {"made": "done", "unresolved": "outcome unknown", "absent": "failed"}.get(write.state, write.state)


def turn_title(turn: TurnView) -> str:
    return f"Turn {turn.number}" + f": {turn.prompt}" * bool(turn.prompt)
