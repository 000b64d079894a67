"""The record of intents. `Ledger` is all that a create needs of it, so that another store can take SQLite's place."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from safeexec.store.database import connect
from safeexec.store.ids import new_id
from safeexec.store.log import storable
from safeexec.system.locks import Lock

Facts = dict[str, Any]
_KEPT_SECONDS = 90 * 86400
_JSON_COLUMNS = ("contents", "facts", "duplicates")


class State(StrEnum):
    UNRESOLVED = "unresolved"  # sent, and nobody knows what came of it
    ABSENT = "absent"  # a check saw nothing; the next attempt looks once more
    FOUND = "found"  # the object exists, but no caller has had it whole
    MADE = "made"
    FAILED = "failed"
    FORGOTTEN = "forgotten"


class Event(StrEnum):
    SENT = "sent"
    MADE = "made"
    RECOVERED = "recovered"  # a send failed, and its object was found and returned
    REPEATED = "repeated"  # the earlier object was returned, and nothing sent
    INCOMPLETE = "incomplete"
    FOUND = "found"  # by `safeexec remote check`
    FAILED = "failed"
    UNKNOWN = "unknown"
    DUPLICATE = "duplicate"
    FORGOTTEN = "forgotten"


@dataclass
class Intent:
    """One object that a caller wants, however many sends that takes.

    `facts` has an entry for each send, and `contents` for each wording. `ended` is when the latest send ended, if
    anybody saw it end. `resolved` is when the outcome became known.
    """

    key: str
    kind: str
    place: str
    summary: str
    started: float
    sent: float
    id: str = field(default_factory=new_id)
    state: State = State.UNRESOLVED
    contents: list[str] = field(default_factory=list)
    facts: list[Facts] = field(default_factory=list)
    ended: float | None = None
    resolved: float | None = None
    url: str = ""
    duplicates: list[str] = field(default_factory=list)

    @property
    def attempts(self) -> int:
        return len(self.facts)

    def resolve(self, state: State, url: str = "") -> None:
        self.state, self.url, self.resolved = state, url or self.url, time.time()


class Ledger(Protocol):
    def hold(self, key: str, timeout: float) -> AbstractContextManager[None]:
        """Exclude every other caller from a key, or raise TimeoutError."""

    def with_key(self, key: str) -> list[Intent]:
        """Newest first."""

    def claimed(self, intent: Intent) -> set[str]:
        """The URLs in this intent's place that belong to other intents."""

    def record(self, intent: Intent, event: Event | None = None, detail: str = "") -> None:
        """Store the intent, and what has just happened to it."""


class LocalLedger:
    """The ledger in the state home, as one line of one session writes to it."""

    def __init__(self, line: str = "", session: str = "") -> None:
        self.line, self.session = line, session
        self._database = connect()

    @contextmanager
    def hold(self, key: str, timeout: float) -> Iterator[None]:
        # Lock files are never removed, so keys share 65,536 of them.
        with Lock(f"intent-{key[:4]}", timeout=timeout) as lock:
            # If we are killed, a program that is still sending keeps the lock. If not, nothing that it left does.
            os.set_inheritable(lock.fd, True)
            try:
                yield
            finally:
                fcntl.flock(lock.fd, fcntl.LOCK_UN)

    def with_key(self, key: str) -> list[Intent]:
        return select_intents("key = ?", key)

    def claimed(self, intent: Intent) -> set[str]:
        sql = "SELECT url, duplicates FROM intents WHERE place = ? AND url != '' AND id != ?"
        rows = self._database.rows(sql, intent.place, intent.id)
        return {url for row in rows for url in (row["url"], *json.loads(row["duplicates"]))}

    def record(self, intent: Intent, event: Event | None = None, detail: str = "") -> None:
        row = asdict(intent) | {"summary": storable(intent.summary), "state": intent.state.value}
        row |= {name: json.dumps(row[name]) for name in _JSON_COLUMNS}
        with self._database as database:
            changes = ", ".join(f"{name} = ?" for name in row)
            if not database.run(f"UPDATE intents SET {changes} WHERE id = ?", *row.values(), intent.id):
                database.insert("intents", **row)
                self._prune()
            if event:
                who = {"line": self.line, "session": self.session, "at": time.time()}
                database.insert("intent_events", intent=intent.id, event=event.value, detail=storable(detail), **who)

    def _prune(self) -> None:
        old, values = "sent < ? AND state != ?", (time.time() - _KEPT_SECONDS, State.UNRESOLVED.value)
        self._database.run(f"DELETE FROM intent_events WHERE intent IN (SELECT id FROM intents WHERE {old})", *values)
        self._database.run(f"DELETE FROM intents WHERE {old}", *values)


def select_intents(condition: str, *values: object, limit: int = -1) -> list[Intent]:
    """Intents in the state home that meet an SQL condition, newest first."""
    rows = connect().rows(f"SELECT * FROM intents WHERE {condition} ORDER BY n DESC LIMIT ?", *values, limit)
    return [_intent(row) for row in rows]


def _intent(row: dict[str, Any]) -> Intent:
    del row["n"]
    row.update({name: json.loads(row[name]) for name in _JSON_COLUMNS}, state=State(row["state"]))
    return Intent(**row)
