"""Write a review as one HTML file that fetches nothing."""

import base64
import hashlib
import json
import os
import re
from importlib import resources
from itertools import islice
from typing import Any

import jinja2
from markupsafe import Markup

from safeexec import __version__, wording
from safeexec.errors import SafeexecError
from safeexec.review import phrases, times
from safeexec.review.attention import killed_lines, loss_row
from safeexec.review.changed_files import net_with_renames
from safeexec.review.detail import attempt_view, step_view
from safeexec.review.diffs import diffs_of
from safeexec.review.facts import LineFacts
from safeexec.review.log import line_view
from safeexec.review.views import LineView, Review
from safeexec.snapshots import catalog, losses
from safeexec.snapshots.versions import VersionPair, manifest_or_none, saved_versions
from safeexec.store.ledger import open_ledger
from safeexec.store.snapshot_reports import snapshots_of
from safeexec.system.paths import write_atomically
from safeexec.worktree.refs import short_name

_MOST_LISTED = 200


def write_page(path: str, review: Review, facts: LineFacts) -> None:
    """Write the page to a file. A new file is readable by its owner alone, as the log is."""
    page = render_page(review, facts).encode()
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as special:
                special.write(page)
        else:
            write_atomically(os.path.realpath(path), page)
    except OSError as error:
        raise SafeexecError(f"cannot write {wording.quote(path)}: {error.strerror}") from error


def render_page(review: Review, facts: LineFacts) -> str:
    style, script, template = (
        resources.files(__package__).joinpath(f"templates/page.{ending}").read_text("utf-8")
        for ending in ("css", "js", "html")
    )
    environment = jinja2.Environment(
        autoescape=True, finalize=_visible, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # Within a script element, `<` could end it or open a comment.
    data = json.dumps(_visible(page_data(review, facts)), separators=(",", ":")).replace("<", "\\u003c")
    return environment.from_string(template).render(
        review=review,
        phrases=phrases,
        times=times,
        wording=wording,
        version=__version__,
        most_lines=MOST_LINES,
        most_listed=_MOST_LISTED,
        is_web_address=re.compile("https?://").match,
        style=Markup(style),
        script=Markup(script),
        data=Markup(data),
        allowed=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    """Spell out control characters, and those that reorder text, as a terminal listing does."""
    if isinstance(value, dict):
        return {name: _visible(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_visible(item) for item in value]
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return re.sub(r"[^\n\t]+", lambda part: wording.printable(part[0]), value)
    return value


Data = dict[str, Any]
MOST_LINES = 50_000
_MOST_SAVED_FILES = 30_000
_SHOWN_OF_A_COMMAND = 4000
_OF_A_LINE = ("id", "kind", "parent", "session", "started", "ended", "verdict", "status", "read_only", "running")


def page_data(review: Review, facts: LineFacts) -> Data:
    """Return what the page's script shows. Lines share snapshots and diffs, and refer to them by number."""
    return _PageData(review, facts).data()


class _PageData:
    def __init__(self, review: Review, facts: LineFacts) -> None:
        self._review, self._facts = review, facts
        rows = list(islice(facts.log.entries(facts.lines, newest_first=True, batch=MOST_LINES), MOST_LINES))
        self._lines = {row.id: _brief(line_view(row)) for row in reversed(rows)}
        self._numbers: dict[VersionPair, int] = {}
        self._snapshots: list[Data] = []

    def data(self) -> Data:
        """Gather the data. Diffs are numbered in order of importance, since the last may be left out."""
        self._add_events()
        notable = {line for line, one in self._lines.items() if "steps" in one or "losses" in one}
        self._add_changes(notable)
        self._add_snapshots(notable)
        files = self._numbered([one.versions for one in net_with_renames(self._facts)])
        self._add_changes(self._lines.keys() - notable)
        self._add_snapshots(self._lines.keys() - notable)
        diffs = [
            vars(one)
            | {"name": phrases.file_name(self._review, one.worktree, one.name), "remarks": phrases.remarks(one)}
            for one in diffs_of(self._numbers, self._facts.present, whole=True).values()
        ]
        return {
            "lines": list(self._lines.values()),
            "session": self._review.session,
            "snapshots": self._snapshots,
            "turns": [{"title": phrases.turn_title(one), "rewind": one.rewind} for one in self._review.turns],
            "diffs": diffs,
            "made": [one.line for one in self._review.made],
            "prevented": [one.line for one in self._review.duplicates_prevented for _ in range(one.prevented)],
            "files": [
                {"diff": diff, "lines": one.lines, "renamed_from": one.renamed_from}
                for diff, one in zip(files, self._review.files, strict=False)
            ],
        }

    def _add(self, line: str, key: str, item: object) -> None:
        if line in self._lines:
            self._lines[line].setdefault(key, []).append(item)

    def _add_events(self) -> None:
        facts = self._facts
        for record in facts.log.steps(facts.lines):
            step = step_view(record)
            self._add(record.line, "steps", vars(step) | {"at_risk": [one.name for one in step.at_risk]})
        for event in open_ledger().events(facts.lines):
            self._add(event.line, "attempts", vars(attempt_view(event)))
        for one in facts.activity:
            intent = one.intent
            self._add(one.line, "remote", {name: getattr(intent, name) for name in ("id", "summary", "state", "url")})
        for loss in self._review.losses:
            lost = loss.fate in (losses.LOST, losses.UNSAVED)
            state = {"lost": lost, "restored": loss.restored, "saved": loss.saved}
            self._add(loss.line, "losses", state | {"text": loss_row(loss), "fate": phrases.fate(loss)})
        for concern in self._review.attention:
            self._add(concern.line, "concerns", {"title": concern.title, "settle": list(map(vars, concern.settle))})
        for number, turn in enumerate(self._review.turns):
            for member in turn.lines:
                self._lines.get(member.id, {})["turn"] = number
        for line in killed_lines(facts):
            self._lines.get(line.id, {})["killed"] = True

    def _numbered(self, versions: list[VersionPair]) -> list[int]:
        return [self._numbers.setdefault(one, len(self._numbers)) for one in versions]

    def _add_changes(self, lines: set[str]) -> None:
        for line, files in reversed(self._facts.changes.items()):
            if line in lines:
                self._lines[line]["changes"] = self._numbered(files)

    def _add_snapshots(self, lines: set[str]) -> None:
        known: dict[tuple[str, ...], int] = {}
        listed = 0
        for row in reversed([row for row in snapshots_of(self._facts.lines) if row.line in lines]):
            key = (row.kind, row.worktree, row.manifest)
            if key not in known:
                known[key] = len(self._snapshots)
                self._snapshots.append(self._snapshot(*key, with_files=listed < _MOST_SAVED_FILES))
                listed += len(self._snapshots[-1].get("files", ()))
            self._add(row.line, "snapshots", known[key])

    def _snapshot(self, kind: str, worktree: str, manifest_id: str, with_files: bool) -> Data:
        about = {"routine": kind == catalog.CHECKPOINT, "worktree": phrases.from_home(worktree)}
        if not (manifest := manifest_or_none(manifest_id) if with_files else None):
            return about
        notes = [f"{short_name(name)} at {commit[:12]}" for name, commit in manifest.dropped.items()]
        notes += [f"{name} is unprotected: {entry.note}" for name, entry in list(manifest.skipped.items())[:20]]
        files, staged = (self._numbered(saved_versions(worktree, one)) for one in (manifest.files, manifest.staged))
        return about | {"files": files, "staged": staged, "notes": notes}


def _brief(line: LineView) -> Data:
    """Return the fields of a line that the page shows, without those that are null or false."""
    found = {name: value for name in _OF_A_LINE if (value := getattr(line, name)) is not None and value is not False}
    return found | {"cwd": phrases.from_home(line.cwd), "command": wording.shorten(line.command, _SHOWN_OF_A_COMMAND)}
