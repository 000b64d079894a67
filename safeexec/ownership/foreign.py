"""Find the other live sessions' work that a step would take. A lone session's step imports nothing more."""

from __future__ import annotations

from safeexec.errors import StateError
from safeexec.ownership import sessions
from safeexec.programs.base import Risk
from safeexec.programs.program import Program


def foreign_risks(program: Program) -> list[Risk]:
    """Return the risks with the effect `foreign`. If the store cannot be read, nobody is known to hold anything."""
    step = program.step
    try:
        if not any(sessions.live(one, step.policy, but=step.line.session) for one in program.repositories()):
            return []
        from safeexec.ownership.conflicts import find_conflicts
        from safeexec.ownership.displacement import displacements
        from safeexec.programs.git.argv import WouldFail
        from safeexec.programs.git.program import GitProgram

        call = program.call if isinstance(program, GitProgram) else None
        try:
            takings = program.affected_changes()
            return [*find_conflicts(step, takings, call), *displacements(step, takings)]
        except WouldFail:
            return []
    except StateError:
        return []
