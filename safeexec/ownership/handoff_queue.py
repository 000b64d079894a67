"""Hand-offs: a change that one session may not make, kept for the session that may."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from safeexec import events, wording
from safeexec.errors import SafeexecError, StateError
from safeexec.ownership import describe
from safeexec.ownership.patches import FileChange
from safeexec.store.database import connect
from safeexec.store.ids import new_id
from safeexec.store.log import storable
from safeexec.system import paths
from safeexec.worktree.repository import Repository

DRAFT, SENT, APPLIED, DECLINED = "draft", "sent", "applied", "declined"
_KEPT_DAYS = 14
_MOST_NAMES = 5


@dataclass
class Handoff:
    id: str
    worktree: str
    sender: str
    recipient: str | None
    at: float
    note: str
    state: str

    @property
    def changes(self) -> list[FileChange]:
        rows = connect().rows("SELECT * FROM handoff_files WHERE handoff = ? ORDER BY rowid", self.id)
        return [
            FileChange(row["name"], _loaded(row["before"]), _loaded(row["after"]), row["executable"]) for row in rows
        ]

    @property
    def names(self) -> list[str]:
        sql = "SELECT name FROM handoff_files WHERE handoff = ? ORDER BY rowid"
        return [row["name"] for row in connect().rows(sql, self.id)]

    @property
    def summary(self) -> str:
        names = self.names
        more = f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
        return wording.printable(", ".join(names[:_MOST_NAMES])) + more


def _stored(data: bytes | None) -> str | None:
    """Contents may be secret and cannot be redacted, so the database gets only a name for them."""
    if data is None:
        return None
    name = os.urandom(12).hex()
    try:
        paths.write_atomically(f"{paths.make_folder(paths.handoffs())}/{name}", data)
    except OSError as error:
        raise StateError(f"cannot write to {paths.handoffs()}: {error.strerror}") from error
    return name


def _loaded(name: str | None) -> bytes | None:
    try:
        return None if name is None else Path(paths.handoffs(), name).read_bytes()
    except OSError as error:
        raise StateError(f"a hand-off's file is missing from {paths.handoffs()}") from error


def _forget_old(now: float) -> None:
    """Call inside a transaction."""
    connect().run("DELETE FROM handoffs WHERE at < ?", now - _KEPT_DAYS * 86400)
    wanted = {name for row in connect().rows("SELECT before, after FROM handoff_files") for name in row.values()}
    for path in Path(paths.handoffs()).glob("*"):
        if path.name not in wanted:
            path.unlink(missing_ok=True)


def select(condition: str, *values: object) -> list[Handoff]:
    """Newest first."""
    rows = connect().rows(f"SELECT * FROM handoffs WHERE {condition} ORDER BY at DESC", *values)
    return [Handoff(**row) for row in rows]


def by_id(word: str) -> Handoff:
    for handoff in select("id = ?", word):
        return handoff
    raise SafeexecError(f"there is no hand-off {wording.quote(word)}. `safeexec handoff list` shows them")


def keep_draft(repository: Repository, sender: str, *changes: FileChange) -> str:
    """Returns its id, which a retry of the same change keeps."""
    for earlier in select("worktree = ? AND sender = ? AND state IN (?, ?)", repository.top, sender, DRAFT, SENT)[:20]:
        if earlier.changes == list(changes):
            connect().run("UPDATE handoffs SET at = ? WHERE id = ? AND state = ?", time.time(), earlier.id, DRAFT)
            return earlier.id
    handoff_id, now = new_id(), time.time()
    with connect() as database:
        _forget_old(now)
        database.insert("handoffs", id=handoff_id, worktree=repository.top, sender=sender, at=now, state=DRAFT)
        for change in changes:
            sides = {"before": _stored(change.before), "after": _stored(change.after)}
            database.insert(
                "handoff_files", handoff=handoff_id, name=change.name, executable=change.executable, **sides
            )
    return handoff_id


def deliver(handoff: Handoff, recipient: str, note: str) -> None:
    handoff.recipient, handoff.note = recipient, storable(note) or handoff.note
    said = f": {wording.printable(wording.shorten(handoff.note, 500))}" if handoff.note else "."
    text = (
        f"{describe.session(handoff.sender)} asks you to apply its change to {handoff.summary}{said}\n"
        f"To read it:     safeexec handoff show {handoff.id}\n"
        f"To apply it:    safeexec handoff apply {handoff.id}\n"
        f"To decline it:  safeexec handoff decline {handoff.id}"
    )
    with connect() as database:
        sql = "UPDATE handoffs SET state = ?, recipient = ?, note = ? WHERE id = ?"
        database.run(sql, SENT, recipient, handoff.note, handoff.id)
        events.post(recipient, "handoff.sent", handoff.id, text, needs_reply=True)


def settle(handoff: Handoff, state: str, by: str, note: str = "") -> None:
    """Close it as applied or declined, and tell its sender."""
    said = f": {wording.printable(wording.shorten(note, 500))}" if note else "."
    text = f"{describe.session(by)} {state} your hand-off {handoff.id} ({handoff.summary}){said}"
    with connect() as database:
        database.run("UPDATE handoffs SET state = ? WHERE id = ?", state, handoff.id)
        if by != handoff.sender:
            events.post(handoff.sender, f"handoff.{state}", handoff.id, text, needs_reply=state == DECLINED)


def tell_of_conflict(handoff: Handoff, names: str) -> None:
    text = f"your hand-off {handoff.id} conflicts with later changes in {names}, and was not applied. Send a new one."
    events.post(handoff.sender, "handoff.conflict", handoff.id, text, needs_reply=True)
