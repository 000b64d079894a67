"""Gather one line in full, for `safeexec show`."""

from __future__ import annotations

import math

from safeexec import wording
from safeexec.errors import SafeexecError
from safeexec.review.diffs import diffs_of
from safeexec.review.facts import LineFacts, remote_view
from safeexec.review.log import line_view
from safeexec.review.views import AtRiskView, AttemptView, DetailView, SnapshotView, StepView
from safeexec.snapshots.versions import manifest_or_none, saved_versions
from safeexec.store.ledger import IntentEventRecord, open_ledger
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import StepRecord, at_risk_of, find_line, steps_of
from safeexec.store.review import line_of_approval
from safeexec.store.snapshot_reports import snapshots_of


def detail_of(word: str, whole: bool = False) -> DetailView:
    """Return all that is known of the line that an id leads to. With `whole`, long diffs are not cut."""
    facts = LineFacts(LineFilter(id=_line_for(word.strip().lower()) or ""))
    if not (row := next(facts.log.entries(facts.lines), None)):
        raise SafeexecError(f"there is no line {wording.quote(word)}. `safeexec log` shows the ids")
    children = LineFilter(parent=row.id, since=row.started, until=math.nextafter(row.ended or 1e12, math.inf))
    changed = facts.changes.get(row.id, [])
    saved = [
        (
            one,
            manifest,
            saved_versions(one.worktree, manifest.files),
            saved_versions(one.worktree, manifest.staged),
        )
        for one in snapshots_of(facts.lines)
        if (manifest := manifest_or_none(one.manifest))
    ]
    diffs = diffs_of(
        [*changed, *(one for _, _, files, staged in saved for one in files + staged)], facts.present, whole=whole
    )
    return DetailView(
        line=line_view(row),
        warning=row.warning,
        children=[line_view(child) for child in facts.log.entries(children)],
        steps=[step_view(step) for step in steps_of(row.id)],
        losses=facts.losses,
        changes=[diffs[one] for one in changed],
        snapshots=[
            SnapshotView(
                kind=snapshot.kind,
                at=snapshot.at,
                worktree=snapshot.worktree,
                files=[diffs[one] for one in files],
                staged=[diffs[one] for one in staged],
                refs=manifest.dropped,
                unprotected={name: entry.note for name, entry in manifest.skipped.items()},
            )
            for snapshot, manifest, files, staged in saved
        ],
        remote=[remote_view(one) for one in facts.activity],
        attempts=[attempt_view(event) for event in open_ledger().events(facts.lines)],
    )


def _line_for(any_id: str) -> str | None:
    """Return the line for a line's, an approval's or an intent's id, since messages give all three kinds."""
    return any_id if find_line(any_id) else line_of_approval(any_id) or open_ledger().first_line(any_id)


def attempt_view(event: IntentEventRecord) -> AttemptView:
    return AttemptView(event.at, event.intent, event.event, event.detail)


def step_view(row: StepRecord) -> StepView:
    named = {name: getattr(row, name) for name in ("at", "cwd", "command", "verdict", "effect", "rule", "message")}
    return StepView(**named, at_risk=[AtRiskView(one["effect"], one["kind"], one["name"]) for one in at_risk_of(row)])
