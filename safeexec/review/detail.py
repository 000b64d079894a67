"""One line in full."""

from __future__ import annotations

from typing import TYPE_CHECKING

from safeexec import wording
from safeexec.errors import SafeexecError
from safeexec.review.diffs import diffs_of
from safeexec.review.facts import Facts, as_remote
from safeexec.review.log import as_line, rows_where
from safeexec.review.records import AtRisk, Attempt, Detail, Snapshot, Step
from safeexec.review.versions import manifest_or_none, saved_versions, snapshots_of
from safeexec.store.database import connect
from safeexec.store.line_filter import Condition, LineFilter
from safeexec.store.log import StepRecord, at_risk_of, steps_of

if TYPE_CHECKING:
    pass

# Every kind of id that a message gives leads to a line.
_LINE_FOR = (
    "SELECT id FROM lines WHERE id = ?",
    "SELECT line FROM approvals WHERE id = ?",
    "SELECT line FROM intent_events WHERE intent = ? AND line != '' ORDER BY n",
)


def detail_of(word: str) -> Detail:
    line_id = next(filter(None, (connect().value(sql, word.strip().lower()) for sql in _LINE_FOR)), None)
    facts = Facts(LineFilter(id=line_id or ""))
    if not (rows := rows_where(facts.condition)):
        raise SafeexecError(f"there is no line {wording.quote(word)}. `safeexec log` shows the ids")
    row = rows[0]
    within = Condition("started BETWEEN ? AND ? AND parent = ?", (row.started, row.ended or 1e12, line_id))
    changed = facts.changes.get(row.id, [])
    saved = [
        (
            one,
            manifest,
            saved_versions(one["worktree"], manifest.files),
            saved_versions(one["worktree"], manifest.staged),
        )
        for one in snapshots_of(facts.lines)
        if (manifest := manifest_or_none(one["manifest"]))
    ]
    diffs = diffs_of([*changed, *(one for _, _, files, staged in saved for one in files + staged)], facts.present)
    events = connect().rows("SELECT at, intent, event, detail FROM intent_events WHERE line = ? ORDER BY n", line_id)
    return Detail(
        line=as_line(row),
        warning=row.warning,
        children=[as_line(child) for child in rows_where(within)],
        steps=[as_step(step) for step in steps_of(row.id)],
        losses=facts.losses,
        changes=[diffs[one] for one in changed],
        snapshots=[
            Snapshot(
                kind=snapshot["kind"],
                at=snapshot["at"],
                worktree=snapshot["worktree"],
                files=[diffs[one] for one in files],
                staged=[diffs[one] for one in staged],
                refs=manifest.dropped,
                unprotected={name: entry.note for name, entry in manifest.skipped.items()},
            )
            for snapshot, manifest, files, staged in saved
        ],
        remote=[as_remote(one) for one in facts.activity],
        attempts=[Attempt(**event) for event in events],
    )


def as_step(row: StepRecord) -> Step:
    named = {name: getattr(row, name) for name in ("at", "cwd", "command", "verdict", "effect", "rule", "message")}
    return Step(**named, at_risk=[AtRisk(one["effect"], one["kind"], one["name"]) for one in at_risk_of(row)])
