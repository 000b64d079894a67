"""Store what a person decides: approvals of refused steps, pauses, and reminders that a policy waits for trust."""

import time

from safeexec.records import Record
from safeexec.store.database import connect
from safeexec.store.ids import new_id

_DAY = 86400
_WAITS_DAYS = _NOTICE_DAYS = 7


class ApprovalRequest(Record, frozen=True):
    """What a blocked step asks a person to allow. The schema of `approvals` describes the fields."""

    line: str
    session: str
    at: float
    cwd: str
    command: str
    reason: str
    explanation: str
    step: str
    stakes: str
    unsaved: bool
    rule_match: str | None
    minutes: float


class Approval(ApprovalRequest, frozen=True):
    """A row of `approvals`: a request, and whether it has been granted and used."""

    n: int
    id: str
    granted: float | None
    used_by: str | None
    used_in: int | None

    @property
    def has_expired(self) -> bool:
        return self.at < _oldest()


def _oldest() -> float:
    return time.time() - _WAITS_DAYS * _DAY


def add_request(request: ApprovalRequest) -> str:
    """Store a request, and return its id. A retry of the same step with the same stakes keeps its id."""
    with connect() as database:
        database.run("DELETE FROM approvals WHERE at < ? AND granted IS NULL", _oldest())
        earlier = database.value(
            "SELECT id FROM approvals WHERE step = ? AND stakes = ? AND unsaved = ? AND granted IS NULL",
            *(request.step, request.stakes, request.unsaved),
        )
        database.run("DELETE FROM approvals WHERE id = ?", earlier)
        approval_id = str(earlier or new_id())
        database.insert("approvals", id=approval_id, **request.as_dict())
    return approval_id


def waiting_approvals() -> list[Approval]:
    """Return the latest request of each step, newest first, unless it has been granted."""
    return connect().records(
        Approval,
        "SELECT * FROM approvals WHERE n IN (SELECT max(n) FROM approvals WHERE at >= ? GROUP BY step)"
        " AND granted IS NULL ORDER BY n DESC",
        _oldest(),
    )


def find_approval(approval_or_line_id: str) -> Approval | None:
    sql = "SELECT * FROM approvals WHERE ? IN (id, line) ORDER BY n DESC"
    return connect().record(Approval, sql, approval_or_line_id)


def grant_approval(approval_id: str) -> None:
    connect().run("UPDATE approvals SET granted = ? WHERE id = ?", time.time(), approval_id)


def unused_approvals(step_key: str) -> list[Approval]:
    """Return the granted approvals of a step that have neither been used nor run out."""
    sql = "SELECT * FROM approvals WHERE step = ? AND used_by IS NULL AND granted + 60 * minutes > ?"
    return connect().records(Approval, sql, step_key, time.time())


def use_approval(approval_id: str, line_id: str, pid: int | None = None) -> bool:
    """Mark an approval as used, and return False if it was already. A step judged before its line ran has no `pid`."""
    sql = "UPDATE approvals SET used_by = ?, used_in = ? WHERE id = ? AND used_by IS NULL"
    return bool(connect().run(sql, line_id, pid, approval_id))


def approvals_used_by(line_id: str) -> list[Approval]:
    return connect().records(Approval, "SELECT * FROM approvals WHERE used_by = ?", line_id)


def add_pause(line_id: str, ends: float) -> None:
    """Store a pause, which takes the place of any earlier one."""
    connect().insert("pauses", line=line_id, ends=ends)


def latest_pause_end() -> float:
    """Return when the latest pause ends or ended, or 0 if there has been none."""
    return float(connect().value("SELECT ends FROM pauses ORDER BY n DESC LIMIT 1") or 0)


def add_trust_notice(session: str, waiting: str) -> bool:
    """Note that a session is told of the policy changes with this digest. Return False if it has been told before."""
    database, now = connect(), time.time()
    if database.value("SELECT 1 FROM trust_notices WHERE session = ? AND waiting = ?", session, waiting):
        return False
    database.run("DELETE FROM trust_notices WHERE at < ?", now - _NOTICE_DAYS * _DAY)
    return bool(database.run("INSERT OR IGNORE INTO trust_notices VALUES (?, ?, ?)", session, waiting, now))
