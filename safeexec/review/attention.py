"""Find what needs a person's attention, and the commands that settle it."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from safeexec import wording
from safeexec.proxy.loss_messages import shown
from safeexec.review.facts import LineFacts
from safeexec.review.log import is_killed
from safeexec.review.refusals import WAITING, RefusalStory
from safeexec.review.settings_changes import AlteredSettings, WatchedSettings, altered_settings
from safeexec.review.stashes import stashes_left
from safeexec.review.views import Concern, LossView, Way
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.capture import MB
from safeexec.snapshots.versions import manifest_or_none
from safeexec.store.ledger import IntentEvent, IntentState, Safeguard
from safeexec.store.log import LineRecord, find_line, is_running
from safeexec.store.review import is_dismissed
from safeexec.store.snapshot_reports import snapshots_of
from safeexec.store.snapshots import SnapshotRecord
from safeexec.worktree.files import is_folder, lstat_or_none
from safeexec.worktree.refs import short_name
from safeexec.worktree.scan import IGNORED

_MOST_DETAILS = 8
_KILLING = {128 + number: number.name for number in (signal.SIGHUP, signal.SIGKILL, signal.SIGTERM)}


@dataclass
class OpenConcern:
    """A concern, with the `subjects` by which a dismissal remembers it."""

    concern: Concern
    subjects: list[str]


def needing_attention(facts: LineFacts, cwd: str, watched: WatchedSettings) -> list[OpenConcern]:
    """Return the concerns, the gravest kind first.

    Paths in their commands are as they would be typed in `cwd`, or absolute if it is "".
    """
    finder = _ConcernFinder(facts, cwd, watched)
    kinds = (
        finder.lost,
        finder.discarded,
        finder.stashed,
        finder.waiting,
        finder.remote,
        finder.settings,
        finder.killed,
        finder.unprotected,
    )
    return [one for kind in kinds for one in kind()]


def _suggestion(purpose: str, *words: str) -> Way:
    return Way(purpose, wording.command(["safeexec", *words]))


def _unless_dismissed(
    kind: str, line_id: str, title: str, details: list[str], *ways: Way, subjects: list[str] | None = None
) -> Iterator[OpenConcern]:
    """Yield one concern, unless a person has dismissed all of its subjects."""
    subjects = subjects or [line_id]
    if (line := find_line(line_id)) and not all(is_dismissed(kind, subject) for subject in subjects):
        # A refusal's own text is short already, and has the true count of what it leaves out.
        if kind != "waiting" and (more := len(details) - _MOST_DETAILS) > 1:
            details = [*details[:_MOST_DETAILS], f"and {more:,} more"]
        settle = [*ways, _suggestion("Dismiss", "review", "--dismiss", line_id)]
        concern = Concern(kind, line_id, line.session, line.started, title, line.command, details, settle)
        yield OpenConcern(concern, subjects)


def loss_row(loss: LossView) -> str:
    """Describe a loss in one row."""
    name = short_name(loss.name) if loss.kind == losses.REF else loss.name
    pruned = "its snapshot was pruned" if not loss.saved and loss.fate != losses.UNSAVED else ""
    place = loss.copied_to or ""
    copy = place and f"a side copy is in {short_name(place) if loss.kind == losses.REF else os.path.basename(place)}"
    notes = (_in_words(loss), "the staged version" * (loss.kind == losses.STAGED), pruned, copy)
    return f"{name}  {', '.join(filter(None, notes))}".rstrip()


def _in_words(loss: LossView) -> str:
    """Say how much work a loss held. It is stored as `+4 -1`, which in a review would read as a gain."""
    if not (counted := re.fullmatch(r"\+(\d+)(?: -(\d+))?(.*)", loss.detail)):
        return loss.detail
    added, removed = int(counted[1]), int(counted[2] or 0)
    parts = [wording.count(added, "line")] * bool(added) + [f"the removal of {wording.count(removed, 'line')}"] * bool(
        removed
    )
    return f"{'had lost' if loss.restored else 'lost'} {' and '.join(parts) or 'a change'}{counted[3]}"


class _ConcernFinder:
    """Finds the concerns of some lines, with a method for each kind."""

    def __init__(self, facts: LineFacts, cwd: str, watched: WatchedSettings) -> None:
        self._facts, self._cwd, self._watched = facts, cwd, watched

    def lost(self) -> Iterator[OpenConcern]:
        """Yield the unrestored losses. One that got round a refusal comes first, and is told together with it."""
        bypassed = {line: one for one in self._facts.refusals for line in one.bypassed_by}
        by_line: dict[str, list[LossView]] = {line: [] for line in bypassed}
        for loss in self._facts.losses:
            counts = loss.fate in (losses.LOST, losses.UNSAVED) or (loss.line in bypassed and loss.fate == losses.OWN)
            if counts and not loss.restored:
                by_line.setdefault(loss.line, []).append(loss)
        for line, lost in by_line.items():
            if lost or bypassed[line].gone:
                yield from self._lost(line, lost, bypassed.get(line))

    def _lost(self, line: str, lost: list[LossView], refused: RefusalStory | None) -> Iterator[OpenConcern]:
        details = [*map(loss_row, lost), *(refused.gone if refused else ())]
        saved = any(one.saved for one in lost)
        only_copied = bool(lost) and all(one.copied_to for one in lost)
        ways = [_suggestion("Put it back", "undo", line)] * (saved and not only_copied)
        if not refused:
            what = "Commits" if all(one.kind == losses.REF for one in lost) else "Work"
            state = "undo left only a side copy" if only_copied else "not restored" if saved else "no snapshot has it"
            title = f"{what} lost, and {state}"
            return _unless_dismissed("lost", line, title, details, *ways)
        first = f"Line {refused.refusal.line} was refused: {wording.shorten(refused.refusal.command, 200)}"
        title = "Refused, then lost by another route" + ", unsaved" * (not saved)
        return _unless_dismissed("bypass", line, title, [first, *details], *ways)

    def discarded(self) -> Iterator[OpenConcern]:
        """Yield each discard of work that was not the caller's. The detail of such a loss says whose it was."""
        by_line: dict[str, list[str]] = {}
        for loss in self._facts.losses:
            if loss.fate == losses.DISCARDED and loss.detail and not loss.restored:
                by_line.setdefault(loss.line, []).append(loss_row(loss))
        for line, details in by_line.items():
            undo = _suggestion("Put it back", "undo", line)
            yield from _unless_dismissed("discarded", line, "Someone else's work was discarded", details, undo)

    def stashed(self) -> Iterator[OpenConcern]:
        for one in stashes_left(self._facts):
            git = ["git"] if one.worktree == self._cwd else ["git", "-C", one.worktree]
            pop = Way("Put it back", wording.command([*git, "stash", "pop", one.label]))
            details = [f"{name}  in {one.label}" for name in one.files]
            title = "Your work was left in a stash"
            yield from _unless_dismissed("stashed", one.line, title, details, pop, subjects=[one.oid])

    def waiting(self) -> Iterator[OpenConcern]:
        for one in (one for one in self._facts.refusals if one.refusal.outcome == WAITING):
            refusal, details = one.refusal, [row.strip() for row in one.explanation if row.strip()]
            title = f"A refusal waits for you ({refusal.rule or refusal.effect})"
            approve = _suggestion("Allow it once", "approve", refusal.approval or refusal.line)
            for found in _unless_dismissed("waiting", refusal.line, title, details, approve):
                found.concern.command = refusal.command
                yield found

    def remote(self) -> Iterator[OpenConcern]:
        for one in {one.intent.id: one for one in self._facts.activity}.values():
            intent, line, subjects = one.intent, find_line(one.line), [one.intent.id]
            if one.unresolved and line and not is_running(line):
                check = _suggestion("Find out", "remote", "check", intent.id)
                title = "A create of unknown outcome"
                if intent.safeguard != Safeguard.CHECKED:
                    check = _suggestion("Once you have looked", "remote", "forget", intent.id)
                    title = "A remote write of unknown outcome"
                yield from _unless_dismissed("unknown", one.line, title, [intent.summary], check, subjects=subjects)
            elif intent.state == IntentState.FOUND and IntentEvent.INCOMPLETE in one.events:
                details = [intent.summary, intent.url, "Running the same command again finishes it."]
                yield from _unless_dismissed(
                    "incomplete", one.line, "Made, but not finished", details, subjects=subjects
                )
            if intent.duplicates:
                details = [intent.summary, intent.url, *intent.duplicates]
                yield from _unless_dismissed(
                    "duplicate", one.line, "Made twice, by a late write", details, subjects=subjects
                )

    def settings(self) -> Iterator[OpenConcern]:
        by_line: dict[str, list[AlteredSettings]] = {}
        for one in altered_settings(self._facts.lines, self._facts.changes, self._facts.worktrees, self._watched):
            by_line.setdefault(one.line, []).append(one)
        for line, files in by_line.items():
            details = [f"{shown(one.path, self._cwd)}  {one.how}" for one in files]
            ways = [
                _suggestion("Put it back", "undo", one.undo, shown(one.path, self._cwd)) for one in files if one.undo
            ]
            title = "Policy or harness settings changed"
            yield from _unless_dismissed(
                "settings", line, title, details, *ways[:3], _suggestion("See the line", "show", line)
            )

    def killed(self) -> Iterator[OpenConcern]:
        for line in killed_lines(self._facts):
            changed = [one.name for one in self._facts.changes.get(line.id, ())]
            unsure = [one for one in self._facts.losses if one.line == line.id and one.fate == losses.OTHER_WRITER]
            unsure = [one for one in unsure if one.saved and not one.restored]
            details = ["It was read-only, so it changed no file."] * line.read_only
            details += [f"It changed {name}" for name in changed] + [f"It may have lost {one.name}" for one in unsure]
            ways = [_suggestion("Put that back", "undo", line.id)] * bool(unsure)
            ways += [_suggestion("See how far it got", "show", line.id)] * (not line.read_only)
            title = "Killed midway" + (f" ({_KILLING[line.status]})" if line.status in _KILLING else "")
            yield from _unless_dismissed("killed", line.id, title, details, *ways)

    def unprotected(self) -> Iterator[OpenConcern]:
        """Yield what no checkpoint covers. Once a file is dismissed, it stays so in every later session."""
        latest = {one.worktree: one for one in snapshots_of(self._facts.lines) if one.kind == catalog.CHECKPOINT}
        for worktree, checkpoint in latest.items():
            reasons = {f"{worktree}/{name}": why for name, why in self._too_large(worktree, checkpoint).items()}
            if subjects := [path for path in reasons if not is_dismissed("unprotected", path)]:
                details = [f"{os.path.relpath(path, worktree)}  {reasons[path]}" for path in subjects]
                limits = _suggestion("See the limits", "policy", "show")
                title = "Too large to protect"
                yield from _unless_dismissed("unprotected", checkpoint.line, title, details, limits, subjects=subjects)
        for warning, line in self._facts.log.warnings(self._facts.lines).items():
            yield from _unless_dismissed("unprotected", line, "Ran without a checkpoint", [warning], subjects=[warning])

    def _too_large(self, worktree: str, checkpoint: SnapshotRecord) -> dict[str, str]:
        """Map each uncommitted file that is too large to save to the reason.

        These are the files that the last checkpoint left out, and those that have been written since.
        """
        manifest = manifest_or_none(checkpoint.manifest)
        reasons = {name: entry.note for name, entry in manifest.skipped.items()} if manifest else {}
        written = [one.name for one in self._facts.changes.get(checkpoint.line, ()) if one.after]
        if not (scan := self._facts.present.scan(worktree) if reasons or written else None):
            return {}
        limits = self._facts.present.policy(worktree).limits
        for name in {*written, *(name for name, why in reasons.items() if "file_mb" in why)} & scan.changes.keys():
            limit = "ignored_file_mb" if scan.changes[name].origin == IGNORED else "file_mb"
            size = info.st_size if (info := lstat_or_none(f"{worktree}/{name}")) else 0
            over = size > limits[limit] * MB
            reasons[name] = f"{wording.size(size)}, over limits.{limit} = {limits[limit]:g}" * over
        return {
            name: why
            for name, why in sorted(reasons.items())
            if why and (name in scan.changes or is_folder(f"{worktree}/{name}"))
        }


def killed_lines(facts: LineFacts) -> list[LineRecord]:
    """Return the lines whose proxy died, and those that a harness's signal ended while the proxy lived."""
    unfinished = facts.log.unfinished(facts.lines, tuple(_KILLING))
    return [line for line in unfinished if line.status in _KILLING or is_killed(line)]
