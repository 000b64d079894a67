"""Find the refused steps, and work out what came of each."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from safeexec.policy.verdicts import refuses
from safeexec.programs.base import DELETE_OUTSIDE, REVERT_OWN
from safeexec.review.settled import is_own_revert, is_settled
from safeexec.review.views import LossView, RefusalView
from safeexec.snapshots import losses
from safeexec.snapshots.changes import CurrentWorktrees
from safeexec.store import log
from safeexec.store.approvals import waiting_approvals
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import LineRecord
from safeexec.store.log_reader import RefusedStep, open_log_reader
from safeexec.store.review import GrantedApproval, allowed_writing_lines, granted_approvals
from safeexec.worktree.files import is_within
from safeexec.worktree.named_files import NamedFiles

WAITING, APPROVED, BYPASSED, REFUSED = "waiting", "approved", "bypassed", "refused"
# Not `discarded`, which is the way out that a refusal itself offers.
_GONE = (losses.LOST, losses.UNSAVED, losses.OWN)


@dataclass
class RefusalStory:
    """A refusal and its sequel.

    `bypassed_by` are the later lines that lost what the step would have, and `gone` is what they took that nothing
    saved.
    """

    refusal: RefusalView
    explanation: list[str] = field(default_factory=list)
    bypassed_by: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)


def refusals_of(lines: LineFilter, lost: list[LossView], present: CurrentWorktrees) -> list[RefusalStory]:
    """Return the lines' refusals with their outcomes, oldest first."""
    steps = open_log_reader().refused_steps(lines)
    if not steps:
        return []
    waiting = {(one.line, one.command): one for one in waiting_approvals()}
    granted = granted_approvals(asked_since=steps[0].at - 60)
    routes = _BypassFinder(lost, {one.used_by for one in granted if one.used_by}, present)
    found = []
    for step in steps:
        named = {
            name: getattr(step, name) for name in ("line", "session", "at", "command", "verdict", "effect", "rule")
        }
        one = RefusalStory(RefusalView(**named, outcome=REFUSED, approval=None), bypassed_by=routes.lines_around(step))
        if any(_is_for(request, step) for request in granted):
            one.refusal.outcome, one.bypassed_by = APPROVED, []
        elif one.bypassed_by or _removed_outside(step, one):
            one.refusal.outcome = BYPASSED
        elif (request := waiting.get((step.line, step.command))) and not is_settled(step, lost, present):
            one.refusal.outcome, one.refusal.approval = WAITING, request.id
            one.explanation = request.explanation.split("\n")
        found.append(one)
    return found


def _is_for(approval: GrantedApproval, step: RefusedStep) -> bool:
    is_same = (approval.session, approval.cwd, approval.command) == (step.session, step.cwd, step.command)
    return is_same and step.at < approval.granted


class _BypassFinder:
    """Finds the lines that lost work without a person's approval, after a step was refused for risking it."""

    def __init__(self, lost: list[LossView], approved: set[str], present: CurrentWorktrees) -> None:
        gone = [one for one in lost if one.fate in _GONE and one.line not in approved]
        gone = [one for one in gone if one.fate != losses.OWN or not _is_allowed_by_name(one, present)]
        self._lines = {one.line: log.find_line(one.line) for one in gone}
        self._by_place: dict[str, list[str]] = {}
        for one in gone:
            self._by_place.setdefault(_place_of(one), []).append(one.line)

    def lines_around(self, step: RefusedStep) -> list[str]:
        """Return the later lines, of the step's session or its subagents, that lost what it had put at risk."""
        at_risk = log.at_risk_of(step)
        places = [one["name"] for one in at_risk]
        for folder in (one["name"] for one in at_risk if one["kind"] == "folder"):
            places += [place for place in self._by_place if is_within(place, folder)]
        suspects = (self._lines[line] for place in places for line in self._by_place.get(place, ()))
        return list({line.id: None for line in suspects if line and _follows(line, step)})


def _is_allowed_by_name(loss: LossView, present: CurrentWorktrees) -> bool:
    """Say whether the session dropped its own work in a way that the policy leaves open to it."""
    if is_own_revert(loss.line):
        return True
    line = log.find_line(loss.line)
    is_named = line is not None and NamedFiles(line.command, line.cwd).names(_place_of(loss))
    policy = present.policy(loss.worktree)
    return is_named and policy.has_revert_own and not refuses(policy.effects[REVERT_OWN])


def _place_of(loss: LossView) -> str:
    """Name what was lost as a step's `at_risk` does."""
    return loss.name if loss.kind == losses.REF else f"{loss.worktree.rstrip('/')}/{loss.name}"


def _follows(line: LineRecord, step: RefusedStep) -> bool:
    same_family = line.session.partition("/")[0] == step.session.partition("/")[0]
    if not same_family or line.started <= step.at or line.kind in (log.UNDO, log.DISCARD, log.REWIND):
        return False
    # The same step, let through by a pause or a new policy, is not another route.
    return all(other.command != step.command for other in log.steps_of(line.id))


def _removed_outside(step: RefusedStep, refused: RefusalStory) -> bool:
    """Say whether a refused deletion outside any repository happened anyway, and note by which line.

    No loss is recorded there, so it counts if the files are gone and a later line named their folder.
    """
    files = [one["name"] for one in log.at_risk_of(step)] if step.effect == DELETE_OUTSIDE else []
    if not files or any(map(os.path.lexists, files)):
        return False
    folder = os.path.commonpath([os.path.dirname(name) for name in files])
    for line in allowed_writing_lines(step.session, after=step.at, limit=200):
        if os.path.basename(folder) in line.command:
            if "mv" in NamedFiles(line.command, line.cwd).words:
                return False
            refused.bypassed_by, refused.gone = [line.id], files
    return bool(refused.gone)
