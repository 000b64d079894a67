"""What the page's script shows. Lines share snapshots and diffs, and refer to them by number."""

from typing import Any

from safeexec import wording
from safeexec.review import phrases
from safeexec.review.attention import killed_lines, loss_row
from safeexec.review.detail import as_step
from safeexec.review.diffs import diffs_of
from safeexec.review.facts import Facts
from safeexec.review.log import as_line, rows_where
from safeexec.review.records import Line, Review
from safeexec.review.summary import net_changes
from safeexec.review.versions import Versions, manifest_or_none, saved_versions, snapshots_of
from safeexec.snapshots import catalog, losses
from safeexec.store.database import connect
from safeexec.store.log import StepRecord
from safeexec.worktree.refs import short_name

Data = dict[str, Any]
MOST_LINES = 50_000
_MOST_SAVED_FILES = 30_000
_SHOWN_OF_A_COMMAND = 4000
_OF_A_LINE = ("id", "kind", "parent", "session", "started", "ended", "verdict", "status", "read_only", "running")


def page_data(review: Review, facts: Facts) -> Data:
    return _Gatherer(review, facts).data()


class _Gatherer:
    def __init__(self, review: Review, facts: Facts) -> None:
        self._review, self._facts = review, facts
        rows = rows_where(facts.condition, "started DESC, n DESC", MOST_LINES)
        self._lines = {row.id: _brief(as_line(row)) for row in reversed(rows)}
        self._numbers: dict[Versions, int] = {}
        self._snapshots: list[Data] = []

    def data(self) -> Data:
        """Diffs are numbered in the order in which they matter, since the last may be left out."""
        self._add_events()
        notable = {line for line, one in self._lines.items() if "steps" in one or "losses" in one}
        self._add_changes(notable)
        self._add_snapshots(notable)
        files = self._numbered(list(net_changes(self._facts)))
        self._add_changes(self._lines.keys() - notable)
        self._add_snapshots(self._lines.keys() - notable)
        diffs = [
            vars(one) | {"name": phrases.file_name(self._review, one.worktree, one.name)}
            for one in diffs_of(self._numbers, self._facts.present).values()
        ]
        return {
            "lines": list(self._lines.values()),
            "session": self._review.session,
            "snapshots": self._snapshots,
            "diffs": diffs,
            "files": [{"diff": diff, "lines": one.lines} for diff, one in zip(files, self._review.files, strict=False)],
        }

    def _add(self, line: str, key: str, item: object) -> None:
        if line in self._lines:
            self._lines[line].setdefault(key, []).append(item)

    def _rows_of(self, table: str) -> list[Data]:
        sql = f"SELECT other.* FROM lines CROSS JOIN {table} AS other ON other.line = lines.id"
        return connect().rows(
            f"{sql} WHERE {self._facts.condition.sql} ORDER BY other.n", *self._facts.condition.values
        )

    def _add_events(self) -> None:
        facts = self._facts
        for record in (StepRecord(**row) for row in self._rows_of("steps")):
            step = as_step(record)
            self._add(record.line, "steps", vars(step) | {"at_risk": [one.name for one in step.at_risk]})
        for row in self._rows_of("intent_events"):
            self._add(row["line"], "attempts", {name: row[name] for name in ("at", "intent", "event", "detail")})
        for one in facts.activity:
            intent = one.intent
            self._add(one.line, "remote", {name: getattr(intent, name) for name in ("id", "summary", "state", "url")})
        for loss in self._review.losses:
            lost = loss.fate in (losses.LOST, losses.UNSAVED)
            state = {"lost": lost, "restored": loss.restored, "saved": loss.saved}
            self._add(loss.line, "losses", state | {"text": loss_row(loss), "fate": phrases.fate(loss)})
        for concern in self._review.attention:
            self._add(concern.line, "concerns", {"title": concern.title, "settle": list(map(vars, concern.settle))})
        for line in killed_lines(facts):
            self._lines.get(line.id, {})["killed"] = True

    def _numbered(self, versions: list[Versions]) -> list[int]:
        return [self._numbers.setdefault(one, len(self._numbers)) for one in versions]

    def _add_changes(self, lines: set[str]) -> None:
        for line, files in reversed(self._facts.changes.items()):
            if line in lines:
                self._lines[line]["changes"] = self._numbered(files)

    def _add_snapshots(self, lines: set[str]) -> None:
        known: dict[tuple[str, ...], int] = {}
        listed = 0
        for row in reversed([row for row in snapshots_of(self._facts.lines) if row["line"] in lines]):
            key = (row["kind"], row["worktree"], row["manifest"])
            if key not in known:
                known[key] = len(self._snapshots)
                self._snapshots.append(self._snapshot(*key, with_files=listed < _MOST_SAVED_FILES))
                listed += len(self._snapshots[-1].get("files", ()))
            self._add(row["line"], "snapshots", known[key])

    def _snapshot(self, kind: str, worktree: str, manifest_id: str, with_files: bool) -> Data:
        about = {"routine": kind == catalog.CHECKPOINT, "worktree": phrases.from_home(worktree)}
        if not (manifest := manifest_or_none(manifest_id) if with_files else None):
            return about
        notes = [f"{short_name(name)} at {commit[:12]}" for name, commit in manifest.dropped.items()]
        notes += [f"{name} is unprotected: {entry.note}" for name, entry in list(manifest.skipped.items())[:20]]
        files, staged = (self._numbered(saved_versions(worktree, one)) for one in (manifest.files, manifest.staged))
        return about | {"files": files, "staged": staged, "notes": notes}


def _brief(line: Line) -> Data:
    """Without what is null or false."""
    found = {name: value for name in _OF_A_LINE if (value := getattr(line, name)) is not None and value is not False}
    return found | {"cwd": phrases.from_home(line.cwd), "command": wording.shorten(line.command, _SHOWN_OF_A_COMMAND)}
