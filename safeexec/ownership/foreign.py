"""The effect `foreign`: a step would take another live session's work. A lone session's step imports no more."""

from __future__ import annotations

import os

from safeexec.errors import StateError
from safeexec.ownership import sessions
from safeexec.programs import rm
from safeexec.programs.base import Risk, Step
from safeexec.programs.git.argv import GitCall, WouldFail
from safeexec.worktree.repository import Repository, find_repository

FOREIGN = "foreign"


def foreign_risks(step: Step, call: GitCall | None) -> list[Risk]:
    """Where the record cannot be read, nobody is known to hold anything, and the other effects still apply."""
    try:
        if not any(sessions.live(one, step.policy, but=step.line.session) for one in _repositories(step, call)):
            return []
        from safeexec.ownership.conflicts import find_conflicts
        from safeexec.programs import affected_changes

        found = (
            affected_changes.of_git(call)
            if call
            else affected_changes.of_plans(step, rm.inside(step, rm.targets(step)))
        )
        return list(find_conflicts(step, found, call))
    except (WouldFail, StateError):
        return []


def _repositories(step: Step, call: GitCall | None) -> list[Repository]:
    if call:
        return [call.repository] if call.verb else []
    folders = {path if os.path.isdir(path) else os.path.dirname(path) for path in rm.targets(step)}
    return list({one.top: one for one in map(find_repository, folders) if one}.values())
