"""The ledger as people read it."""

from dataclasses import dataclass

from safeexec.errors import UsageError
from safeexec.remote.ledger import Event, Intent, State, select_intents
from safeexec.store.database import connect
from safeexec.wording import printable


@dataclass(frozen=True)
class Activity:
    """What one line did about one intent."""

    line: str
    session: str
    intent: Intent
    events: list[Event]

    @property
    def attempts(self) -> int:
        return self.events.count(Event.SENT)

    @property
    def made(self) -> bool:
        """Whether this line came to have the object, or sent for one that has turned up since."""
        turned_up = self.attempts and Event.FAILED not in self.events and self.intent.url
        return bool(turned_up or {Event.MADE, Event.RECOVERED, Event.INCOMPLETE} & set(self.events))

    @property
    def duplicates_prevented(self) -> int:
        return self.events.count(Event.RECOVERED) + self.events.count(Event.REPEATED)

    @property
    def unresolved(self) -> bool:
        return self.intent.state == State.UNRESOLVED


def activity(lines: str = "1", *values: object) -> list[Activity]:
    """Of the lines that meet an SQL condition, oldest first."""
    events = f"FROM lines CROSS JOIN intent_events AS events ON events.line = lines.id WHERE {lines}"
    rows = connect().rows(f"SELECT events.* {events} ORDER BY events.n", *values)
    concerned = select_intents(f"id IN (SELECT intent {events})", *values) if rows else []
    intents = {intent.id: intent for intent in concerned}
    found: dict[tuple[str, str, str], Activity] = {}
    for row in (row for row in rows if row["intent"] in intents):
        fresh = Activity(row["line"], row["session"], intents[row["intent"]], [])
        found.setdefault((row["line"], row["session"], row["intent"]), fresh).events.append(Event(row["event"]))
    return list(found.values())


def latest_intents(limit: int) -> list[Intent]:
    return select_intents("1", limit=limit)


def unresolved_intents() -> list[Intent]:
    return select_intents("state = ?", State.UNRESOLVED.value)


def resent_intents(since: float) -> list[Intent]:
    """Resolved after more than one send, so that an earlier send may yet land."""
    condition = "json_array_length(facts) > 1 AND state NOT IN (?, ?) AND sent >= ?"
    return select_intents(condition, State.UNRESOLVED.value, State.FORGOTTEN.value, since)


def intent_by_id(intent_id: str) -> Intent:
    for intent in select_intents("id = ?", intent_id):
        return intent
    raise UsageError(f"the ledger has no intent {printable(intent_id)}. See: safeexec remote list")
