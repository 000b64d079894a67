"""Store hand-offs: changes that one session may not make, kept for the session that may.

File contents may be secret and cannot be redacted, so they go in private files, and the database has only their names.
"""

import os
import time
from pathlib import Path

from safeexec.errors import StateError
from safeexec.records import Record
from safeexec.store.database import connect
from safeexec.store.ids import new_id
from safeexec.store.redaction import storable
from safeexec.system import paths

DRAFT, SENT, APPLIED, DECLINED = "draft", "sent", "applied", "declined"
_KEPT_DAYS = 14
_MOST_COMPARED = 20


class Handoff(Record, frozen=True):
    """A row of `handoffs`. A draft is a refused edit or a patch that has not been sent yet."""

    id: str
    worktree: str
    sender: str
    recipient: str | None
    at: float
    note: str
    state: str


class HandoffFile(Record, frozen=True):
    """One file's contents before and after a change, with None for no file. `executable` is set if the mode changes."""

    name: str
    before: bytes | None
    after: bytes | None
    executable: bool | None = None


def find_handoff(handoff_id: str) -> Handoff | None:
    return next(iter(_select("id = ?", handoff_id)), None)


def drafts_of(sender: str) -> list[Handoff]:
    """Return a session's drafts, newest first."""
    return _select("sender = ? AND state = ?", sender, DRAFT)


def open_handoffs(worktree: str, drafts_since: float) -> list[Handoff]:
    """Return a worktree's sent hand-offs and recent drafts, newest first."""
    return _select("worktree = ? AND (state = ? OR (state = ? AND at > ?))", worktree, SENT, DRAFT, drafts_since)


def _select(condition: str, *values: object) -> list[Handoff]:
    return connect().records(Handoff, f"SELECT * FROM handoffs WHERE {condition} ORDER BY at DESC", *values)


def names_in(handoff: Handoff) -> list[str]:
    return connect().column("SELECT name FROM handoff_files WHERE handoff = ? ORDER BY rowid", handoff.id)


def files_in(handoff: Handoff) -> list[HandoffFile]:
    rows = connect().rows("SELECT * FROM handoff_files WHERE handoff = ? ORDER BY rowid", handoff.id)
    return [HandoffFile(row["name"], _load(row["before"]), _load(row["after"]), row["executable"]) for row in rows]


def save_draft(worktree: str, sender: str, files: list[HandoffFile]) -> str:
    """Store a change as a draft, and return its id. A retry of the same change gets the same id."""
    recent = _select("worktree = ? AND sender = ? AND state IN (?, ?)", worktree, sender, DRAFT, SENT)
    for earlier in recent[:_MOST_COMPARED]:
        if files_in(earlier) == files:
            connect().run("UPDATE handoffs SET at = ? WHERE id = ? AND state = ?", time.time(), earlier.id, DRAFT)
            return earlier.id
    handoff_id = new_id()
    with connect() as database:
        _delete_old()
        database.insert("handoffs", id=handoff_id, worktree=worktree, sender=sender, at=time.time(), state=DRAFT)
        for file in files:
            sides = {"before": _save(file.before), "after": _save(file.after)}
            database.insert("handoff_files", handoff=handoff_id, name=file.name, executable=file.executable, **sides)
    return handoff_id


def mark_sent(handoff: Handoff, recipient: str, note: str) -> Handoff:
    """Record who a hand-off was sent to, and return it as it now is. An empty note keeps the earlier one."""
    sent = handoff.replace(state=SENT, recipient=recipient, note=storable(note) or handoff.note)
    sql = "UPDATE handoffs SET state = ?, recipient = ?, note = ? WHERE id = ?"
    connect().run(sql, sent.state, sent.recipient, sent.note, sent.id)
    return sent


def mark_closed(handoff: Handoff, state: str) -> None:
    """Record that a hand-off was applied or declined."""
    connect().run("UPDATE handoffs SET state = ? WHERE id = ?", state, handoff.id)


def _save(data: bytes | None) -> str | None:
    """Write contents to a new private file, and return its name."""
    if data is None:
        return None
    name = os.urandom(12).hex()
    try:
        paths.write_atomically(f"{paths.make_folder(paths.handoffs())}/{name}", data)
    except OSError as error:
        raise StateError(f"cannot write to {paths.handoffs()}: {error.strerror}") from error
    return name


def _load(name: str | None) -> bytes | None:
    try:
        return None if name is None else Path(paths.handoffs(), name).read_bytes()
    except OSError as error:
        raise StateError(f"a hand-off's file is missing from {paths.handoffs()}") from error


def _delete_old() -> None:
    """Delete expired hand-offs and their files. Call this in a transaction, so that no draft is half written."""
    connect().run("DELETE FROM handoffs WHERE at < ?", time.time() - _KEPT_DAYS * 86400)
    wanted = set(connect().column("SELECT before FROM handoff_files UNION SELECT after FROM handoff_files"))
    for path in Path(paths.handoffs()).glob("*"):
        if path.name not in wanted:
            path.unlink(missing_ok=True)
