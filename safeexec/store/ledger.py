"""Store the intents of remote writes, and what each line did about them.

Callers know only the protocol `Ledger`, from `open_ledger`, so that another database can take SQLite's place.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from safeexec.records import Record
from safeexec.store.database import connect
from safeexec.store.ids import new_id
from safeexec.store.line_filter import LineFilter, condition_for
from safeexec.store.redaction import storable
from safeexec.system.locks import Lock

SendFacts = dict[str, Any]
_KEPT_SECONDS = 90 * 86400
_JSON_COLUMNS = ("contents", "facts", "duplicates")


class IntentState(StrEnum):
    UNRESOLVED = "unresolved"  # sent, and nobody knows what came of it
    ABSENT = "absent"  # a check saw nothing; the next attempt looks once more
    FOUND = "found"  # the object exists, but no caller has had it whole
    MADE = "made"
    FAILED = "failed"
    FORGOTTEN = "forgotten"


class IntentEvent(StrEnum):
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
    HELD = "held"  # an identical write was not sent, because this one's outcome is unknown


class Safeguard(StrEnum):
    """What keeps a write from taking effect twice."""

    CHECKED = "checked"  # the remote is read before a retry
    HELD = "held"  # a retry is not sent while the outcome is unknown
    IDEMPOTENT = "idempotent"  # a second send does no harm, and its success settles the first
    NONE = "none"


@dataclass
class Intent:
    """One object or change that a caller wants, however many sends that takes.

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
    state: IntentState = IntentState.UNRESOLVED
    contents: list[str] = field(default_factory=list)
    facts: list[SendFacts] = field(default_factory=list)
    ended: float | None = None
    resolved: float | None = None
    url: str = ""
    duplicates: list[str] = field(default_factory=list)
    safeguard: Safeguard = Safeguard.CHECKED

    @property
    def attempts(self) -> int:
        return len(self.facts)

    def resolve(self, state: IntentState, url: str = "") -> None:
        self.state, self.url, self.resolved = state, url or self.url, time.time()


class IntentEventRecord(Record, frozen=True):
    """A row of `intent_events`: one thing that a line did about an intent."""

    n: int
    intent: str
    line: str
    session: str
    at: float
    event: str
    detail: str


@dataclass(frozen=True)
class IntentActivity:
    """What one line did about one intent."""

    line: str
    session: str
    intent: Intent
    events: list[IntentEvent]

    @property
    def attempts(self) -> int:
        return self.events.count(IntentEvent.SENT)

    @property
    def made(self) -> bool:
        """Say whether this line came to have a checked create's object, or sent for one that has turned up since."""
        if self.intent.safeguard != Safeguard.CHECKED:
            return False
        turned_up = self.attempts and IntentEvent.FAILED not in self.events and self.intent.url
        return bool(turned_up or {IntentEvent.MADE, IntentEvent.RECOVERED, IntentEvent.INCOMPLETE} & set(self.events))

    @property
    def duplicates_prevented(self) -> int:
        return self.events.count(IntentEvent.RECOVERED) + self.events.count(IntentEvent.REPEATED)

    @property
    def unresolved(self) -> bool:
        return self.intent.state == IntentState.UNRESOLVED


class Ledger(Protocol):
    """Stores intents for one line of one session. Lists of intents are newest first."""

    def hold(self, key: str, timeout: float) -> AbstractContextManager[None]:
        """Exclude every other caller from a key, or raise TimeoutError."""

    def record(self, intent: Intent, event: IntentEvent | None = None, detail: str = "") -> None:
        """Store the intent, and what has just happened to it."""

    def claimed(self, intent: Intent) -> set[str]:
        """Return the URLs in this intent's place that belong to other intents."""

    def with_key(self, key: str) -> list[Intent]:
        """Return the intents that have a key."""

    def with_id(self, intent_id: str) -> Intent | None:
        """Return the intent that has an id, if there is one."""

    def latest(self, limit: int) -> list[Intent]:
        """Return the latest intents, in any state."""

    def unresolved(self) -> list[Intent]:
        """Return the intents whose outcome is unknown."""

    def resent(self, since: float) -> list[Intent]:
        """Return the intents that were resolved after more than one send, so that an earlier send may yet land."""

    def events(self, lines: LineFilter) -> list[IntentEventRecord]:
        """Return the events of some lines, oldest first."""

    def activity(self, lines: LineFilter) -> list[IntentActivity]:
        """Return what each of some lines did about each intent, oldest first."""

    def first_line(self, intent_id: str) -> str | None:
        """Return the id of the first line that acted on an intent."""


def open_ledger(line: str = "", session: str = "") -> Ledger:
    """Return the ledger that is in force. The events that it records name this line and session."""
    return LocalLedger(line, session)


class LocalLedger:
    """The ledger in the state home's SQLite database. Keys are held with file locks."""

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
        return _select_intents("key = ?", key)

    def with_id(self, intent_id: str) -> Intent | None:
        return next(iter(_select_intents("id = ?", intent_id)), None)

    def latest(self, limit: int) -> list[Intent]:
        return _select_intents("1", limit=limit)

    def unresolved(self) -> list[Intent]:
        return _select_intents("state = ?", IntentState.UNRESOLVED.value)

    def resent(self, since: float) -> list[Intent]:
        condition = "json_array_length(facts) > 1 AND state NOT IN (?, ?) AND sent >= ?"
        return _select_intents(condition, IntentState.UNRESOLVED.value, IntentState.FORGOTTEN.value, since)

    def events(self, lines: LineFilter) -> list[IntentEventRecord]:
        where = condition_for(lines)
        sql = f"""SELECT events.* FROM lines CROSS JOIN intent_events AS events ON events.line = lines.id
            WHERE {where.sql} ORDER BY events.n"""
        return self._database.records(IntentEventRecord, sql, *where.values)

    def activity(self, lines: LineFilter) -> list[IntentActivity]:
        events = self.events(lines)
        ids = json.dumps([*{event.intent for event in events}])
        intents = {intent.id: intent for intent in _select_intents("id IN (SELECT value FROM json_each(?))", ids)}
        found: dict[tuple[str, str, str], IntentActivity] = {}
        for event in (event for event in events if event.intent in intents):
            fresh = IntentActivity(event.line, event.session, intents[event.intent], [])
            found.setdefault((event.line, event.session, event.intent), fresh).events.append(IntentEvent(event.event))
        return list(found.values())

    def first_line(self, intent_id: str) -> str | None:
        sql = "SELECT line FROM intent_events WHERE intent = ? AND line != '' ORDER BY n"
        line: str | None = self._database.value(sql, intent_id)
        return line

    def claimed(self, intent: Intent) -> set[str]:
        sql = "SELECT url, duplicates FROM intents WHERE place = ? AND url != '' AND id != ?"
        rows = self._database.rows(sql, intent.place, intent.id)
        return {url for row in rows for url in (row["url"], *json.loads(row["duplicates"]))}

    def record(self, intent: Intent, event: IntentEvent | None = None, detail: str = "") -> None:
        row = asdict(intent) | {"summary": storable(intent.summary), "state": intent.state.value}
        row["safeguard"] = intent.safeguard.value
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
        old, values = "sent < ? AND state != ?", (time.time() - _KEPT_SECONDS, IntentState.UNRESOLVED.value)
        self._database.run(f"DELETE FROM intent_events WHERE intent IN (SELECT id FROM intents WHERE {old})", *values)
        self._database.run(f"DELETE FROM intents WHERE {old}", *values)


def _select_intents(condition: str, *values: object, limit: int = -1) -> list[Intent]:
    rows = connect().rows(f"SELECT * FROM intents WHERE {condition} ORDER BY n DESC LIMIT ?", *values, limit)
    for row in rows:
        del row["n"]
        row.update({name: json.loads(row[name]) for name in _JSON_COLUMNS}, state=IntentState(row["state"]))
        row["safeguard"] = Safeguard(row["safeguard"])
    return [Intent(**row) for row in rows]
