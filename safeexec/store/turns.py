"""Store the queue of steps that hold leases or wait for them."""

import json
import time

from safeexec import wording
from safeexec.records import Record
from safeexec.store.database import connect

_JSON_COLUMNS = ("leases", "later", "within")


class Turn(Record, frozen=True):
    """One step's request for all of its leases. It holds them once it has `started`.

    `within` are the turns that it runs inside. `later` are other leases, which steps inside it may ask for.
    schema/1/jobs.sql describes the other columns.
    """

    n: int
    leases: frozenset[str]
    later: frozenset[str]
    within: frozenset[int]
    session: str
    line: str
    command: str
    pid: int
    birth: str
    behind: str
    asked: float
    started: float | None

    def __str__(self) -> str:
        return wording.printable(f"session {self.session} (`{wording.shorten(self.command, 100)}`)")


def all_turns() -> list[Turn]:
    """Return the turns in order of arrival, including those whose process has ended."""
    rows = connect().rows("SELECT * FROM turns ORDER BY n")
    for row in rows:
        row.update({name: frozenset(json.loads(row[name])) for name in _JSON_COLUMNS})
    return [Turn(**row) for row in rows]


def add_turn(turn: Turn) -> int:
    """Put a turn at the end of the queue, and return the number that it gets in place of its own."""
    lists = {name: json.dumps(sorted(getattr(turn, name))) for name in _JSON_COLUMNS}
    return connect().insert("turns", **turn.as_dict() | lists | {"n": None})


def start_turn(number: int) -> None:
    connect().run("UPDATE turns SET started = ? WHERE n = ?", time.time(), number)


def delete_turn(number: int) -> None:
    connect().run("DELETE FROM turns WHERE n = ?", number)
