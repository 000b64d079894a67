"""Store the intents of remote writes, and what each line did about them.

Callers know only the protocol `Ledger`, from `open_ledger`, which gives the local ledger or the fleet's.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

from safeexec.errors import FleetError
from safeexec.records import Record
from safeexec.store.database import Database, connect
from safeexec.store.ids import new_id
from safeexec.store.line_filter import LineFilter, condition_for
from safeexec.store.redaction import storable
from safeexec.system import paths
from safeexec.system.locks import Lock

if TYPE_CHECKING:
    from safeexec.store.fleet.server import FleetDatabase

SendFacts = dict[str, Any]
_KEPT_SECONDS = 90 * 86400
_JSON_COLUMNS = ("contents", "facts", "duplicates")
_TIME_COLUMNS = ("started", "sent", "ended", "resolved")
_MOST_IDS = 500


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

    @property
    def is_guarded(self) -> bool:
        """Say whether the ledger decides if this write is sent, and does not merely record it."""
        return self.safeguard in (Safeguard.CHECKED, Safeguard.HELD)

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

    def attempts_like(self, intent: Intent) -> list[Intent]:
        """Return the intents that have this one's key. For an unguarded write, only this machine's are looked at."""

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
    return FleetLedger(line, session) if paths.fleet_url() else LocalLedger(line, session)


class IntentTable:
    """The table `intents`, in either database. It stores times by that database's clock, and gives them by ours."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def with_key(self, key: str) -> list[Intent]:
        return self._select("key = ?", key)

    def with_id(self, intent_id: str) -> Intent | None:
        return next(iter(self.with_ids([intent_id])), None)

    def with_ids(self, ids: list[str]) -> list[Intent]:
        batches = [ids[start : start + _MOST_IDS] for start in range(0, len(ids), _MOST_IDS)]
        return [one for batch in batches for one in self._select(f"id IN ({', '.join('?' * len(batch))})", *batch)]

    def latest(self, limit: int) -> list[Intent]:
        return self._select("TRUE", limit=limit)

    def unresolved(self) -> list[Intent]:
        return self._select(f"state = '{IntentState.UNRESOLVED}'")

    def resent(self, since: float) -> list[Intent]:
        states = (IntentState.UNRESOLVED.value, IntentState.FORGOTTEN.value)
        recent = self._select("state NOT IN (?, ?) AND sent >= ?", *states, since + self._database.clock_offset)
        return [intent for intent in recent if intent.attempts > 1]

    def claimed(self, intent: Intent) -> set[str]:
        sql = "SELECT url, duplicates FROM intents WHERE place = ? AND url != '' AND id != ?"
        rows = self._database.rows(sql, intent.place, intent.id)
        return {url for row in rows for url in (row["url"], *json.loads(row["duplicates"]))}

    def save(self, intent: Intent, replace: bool = True) -> bool:
        """Store an intent, and return whether it is new. Without `replace`, one that is there stays as it is."""
        row = asdict(intent) | {"summary": storable(intent.summary), "state": intent.state.value}
        row["safeguard"] = intent.safeguard.value
        row |= {name: json.dumps(row[name]) for name in _JSON_COLUMNS} | _shifted(row, self._database.clock_offset)
        update = f"UPDATE intents SET {', '.join(f'{name} = ?' for name in row)} WHERE id = ? AND key = ?"
        if replace and self._database.run(update, *row.values(), intent.id, intent.key):
            return False
        insert = f"INSERT INTO intents ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return bool(self._database.run(insert if replace else f"{insert} ON CONFLICT DO NOTHING", *row.values()))

    def prune(self) -> list[str]:
        """Remove the old intents whose outcome is known, and return their ids."""
        values = (time.time() + self._database.clock_offset - _KEPT_SECONDS, IntentState.UNRESOLVED.value)
        if old := self._database.column("SELECT id FROM intents WHERE sent < ? AND state != ?", *values):
            self._database.run("DELETE FROM intents WHERE sent < ? AND state != ?", *values)
        return old

    def _select(self, condition: str, *values: object, limit: int = 2**62) -> list[Intent]:
        rows = self._database.rows(f"SELECT * FROM intents WHERE {condition} ORDER BY n DESC LIMIT ?", *values, limit)
        for row in rows:
            del row["n"]
            row.update({name: json.loads(row[name]) for name in _JSON_COLUMNS}, state=IntentState(row["state"]))
            row.update(_shifted(row, -self._database.clock_offset), safeguard=Safeguard(row["safeguard"]))
        return [Intent(**row) for row in rows]


def _shifted(row: dict[str, Any], seconds: float) -> dict[str, float]:
    return {name: row[name] + seconds for name in _TIME_COLUMNS if row[name] is not None}


class LocalLedger(IntentTable):
    """The ledger in the state home's SQLite database. Keys are held with file locks."""

    def __init__(self, line: str = "", session: str = "") -> None:
        super().__init__(connect())
        self.line, self.session = line, session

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

    def attempts_like(self, intent: Intent) -> list[Intent]:
        return self.with_key(intent.key)

    def events(self, lines: LineFilter) -> list[IntentEventRecord]:
        where = condition_for(lines)
        sql = f"""SELECT events.* FROM lines CROSS JOIN intent_events AS events ON events.line = lines.id
            WHERE {where.sql} ORDER BY events.n"""
        return self._database.records(IntentEventRecord, sql, *where.values)

    def activity(self, lines: LineFilter) -> list[IntentActivity]:
        events = self.events(lines)
        ids = [*{event.intent for event in events}]
        intents = {intent.id: intent for intent in self.with_ids(ids)}
        found: dict[tuple[str, str, str], IntentActivity] = {}
        for event in (event for event in events if event.intent in intents):
            fresh = IntentActivity(event.line, event.session, intents[event.intent], [])
            found.setdefault((event.line, event.session, event.intent), fresh).events.append(IntentEvent(event.event))
        return list(found.values())

    def first_line(self, intent_id: str) -> str | None:
        sql = "SELECT line FROM intent_events WHERE intent = ? AND line != '' ORDER BY n"
        line: str | None = self._database.value(sql, intent_id)
        return line

    def record(self, intent: Intent, event: IntentEvent | None = None, detail: str = "") -> None:
        with self._database as database:
            if self.save(intent):
                for old in self.prune():
                    database.run("DELETE FROM intent_events WHERE intent = ?", old)
            if event:
                who = {"line": self.line, "session": self.session, "at": time.time()}
                database.insert("intent_events", intent=intent.id, event=event.value, detail=storable(detail), **who)


class FleetLedger:
    """The ledger in the fleet's PostgreSQL database, which alone decides whether a guarded write is sent.

    The local ledger keeps a copy of what this machine did, as part of its log. Writes that need no decision, such as
    pushes, go only there and are shipped later, so they never wait for the server.
    """

    def __init__(self, line: str = "", session: str = "") -> None:
        self._local = LocalLedger(line, session)

    @property
    def _shared(self) -> IntentTable:
        return IntentTable(_server())

    def hold(self, key: str, timeout: float) -> AbstractContextManager[None]:
        return _server().lock(f"intent {key}", timeout)

    def record(self, intent: Intent, event: IntentEvent | None = None, detail: str = "") -> None:
        if intent.is_guarded and self._shared.save(intent):
            self._shared.prune()
        self._local.record(intent, event, detail)

    def claimed(self, intent: Intent) -> set[str]:
        return self._shared.claimed(intent)

    def with_key(self, key: str) -> list[Intent]:
        return _combined(self._shared.with_key(key), self._local.with_key(key))

    def attempts_like(self, intent: Intent) -> list[Intent]:
        return (self if intent.is_guarded else self._local).with_key(intent.key)

    def with_id(self, intent_id: str) -> Intent | None:
        return next(iter(_combined(self._shared.with_ids([intent_id]), self._local.with_ids([intent_id]))), None)

    def latest(self, limit: int) -> list[Intent]:
        return _combined(self._shared.latest(limit), self._local.latest(limit))[:limit]

    def unresolved(self) -> list[Intent]:
        return _combined(self._shared.unresolved(), self._local.unresolved())

    def resent(self, since: float) -> list[Intent]:
        return self._shared.resent(since)

    def events(self, lines: LineFilter) -> list[IntentEventRecord]:
        return self._local.events(lines)

    def first_line(self, intent_id: str) -> str | None:
        return self._local.first_line(intent_id)

    def activity(self, lines: LineFilter) -> list[IntentActivity]:
        refresh_local_copies()
        return self._local.activity(lines)


def refresh_local_copies() -> None:
    """Learn what other machines have found out about this one's unresolved writes, if the server can be reached."""
    local = LocalLedger()
    if paths.fleet_url() and (keys := {one.id: one.key for one in local.unresolved() if one.is_guarded}):
        with suppress(FleetError):
            for intent in IntentTable(_server()).with_ids([*keys]):
                if intent.key == keys[intent.id] and intent.state != IntentState.UNRESOLVED:
                    local.save(intent)


def _server() -> "FleetDatabase":
    from safeexec.store.fleet.server import connect_to_fleet

    return connect_to_fleet()


def _combined(shared: list[Intent], local: list[Intent]) -> list[Intent]:
    """Return the server's intents, with this machine's unguarded ones, which the server may not have yet."""
    found = {(one.id, one.key): one for one in [*shared, *(one for one in local if not one.is_guarded)]}
    return sorted(found.values(), key=lambda one: one.started, reverse=True)
