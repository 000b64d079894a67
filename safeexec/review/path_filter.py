"""The lines that had to do with a file or folder."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from safeexec.review.changes import changes_by_line
from safeexec.review.versions import Present
from safeexec.store.database import connect
from safeexec.store.line_filter import Condition, LineFilter, condition_for
from safeexec.store.log import at_risk_of, steps_of
from safeexec.worktree.files import is_within
from safeexec.worktree.named_files import NamedFiles
from safeexec.worktree.repository import find_repository

if TYPE_CHECKING:
    from safeexec.store.log import LineRecord


def touching(lines: LineFilter, path: str) -> tuple[Condition, Callable[[LineRecord], bool]]:
    """Those that named it, ran in it, or risked, changed or lost it. The condition lets more through than the test."""
    changed = _changed_by(lines, path)

    def touches(row: LineRecord) -> bool:
        if row.id in changed or is_within(row.cwd, path) or _names(row, path):
            return True
        lost = connect().rows("SELECT worktree, name FROM losses WHERE line = ?", row.id)
        risked = [one["name"] for step in steps_of(row.id) for one in at_risk_of(step)]
        return any(is_within(one, path) for one in [*risked, *(f"{one['worktree']}/{one['name']}" for one in lost)])

    sql = """instr(CAST(command AS TEXT), CAST(? AS TEXT)) OR instr(CAST(cwd AS TEXT), CAST(? AS TEXT)) = 1
        OR (verdict != 'allow' AND EXISTS (SELECT 1 FROM steps WHERE line = lines.id AND instr(at_risk, ?)))
        OR +id IN (SELECT line FROM losses WHERE instr(worktree || '/' || name, CAST(? AS TEXT)) = 1)
        OR +id IN (SELECT value FROM json_each(?))"""
    values = (os.path.basename(path), path, json.dumps(path).strip('"'), path, json.dumps([*changed]))
    return condition_for(lines).also(sql, *values), touches


def _changed_by(lines: LineFilter, path: str) -> set[str]:
    """As far back as there are snapshots."""
    if not (repository := find_repository(path)):
        return set()
    saved = lines.replace(snapshot_in=repository.top)
    changes = changes_by_line(saved, Present())
    return {line for line, files in changes.items() if any(is_within(one.path, path) for one in files)}


def _names(row: LineRecord, path: str) -> bool:
    return any(is_within(place, path) for place in NamedFiles(row.command, row.cwd).places())
