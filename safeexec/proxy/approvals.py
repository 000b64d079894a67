"""A blocked step asks, a person grants, and the same step then runs once. The requests live in the database."""

from __future__ import annotations

import os
import time

from safeexec import wording
from safeexec.errors import SafeexecError, StateError
from safeexec.programs.base import Risk, Step
from safeexec.proxy.consent import record_act
from safeexec.proxy.judge import Judgement
from safeexec.startup import hex_digest
from safeexec.store.database import connect
from safeexec.store.ids import new_id
from safeexec.store.log import storable
from safeexec.system import processes
from safeexec.worktree.files import lstat_or_none, read_content

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Request = dict[str, Any]

WAITS_DAYS = 7
_MOST_HASHED_BYTES = 256_000


def ask(step: Step, judgement: Judgement, explanation: list[str], unsaved: bool) -> str:
    """The id that a person can approve, or "" if it cannot be recorded. A retry of the same step keeps its id."""
    same = (_step_key(step), " ".join(_stakes(step, judgement)), unsaved)
    try:
        with connect() as database:
            database.run("DELETE FROM approvals WHERE at < ? AND granted IS NULL", _oldest())
            earlier = database.value(
                "SELECT id FROM approvals WHERE step = ? AND stakes = ? AND unsaved = ? AND granted IS NULL", *same
            )
            database.run("DELETE FROM approvals WHERE id = ?", earlier)
            request_id = str(earlier or new_id())
            database.insert(
                "approvals",
                id=request_id,
                line=step.line.id,
                session=step.line.session,
                at=time.time(),
                cwd=step.cwd,
                command=storable(wording.command(step.argv)),
                reason=judgement.reason,
                explanation=storable("\n".join(explanation)),
                **dict(zip(("step", "stakes", "unsaved"), same, strict=True)),
                rule_match=_match_key(judgement),
                minutes=step.policy.approvals["minutes"],
            )
    except StateError:
        return ""
    return request_id


def waiting() -> list[Request]:
    """The latest request of each step, newest first, unless it has been granted."""
    return connect().rows(
        "SELECT * FROM approvals WHERE n IN (SELECT max(n) FROM approvals WHERE at >= ? GROUP BY step)"
        " AND granted IS NULL ORDER BY n DESC",
        _oldest(),
    )


def open_request(typed: str) -> Request:
    """By its id, or by that of the line that was refused."""
    database, word = connect(), typed.strip().lower()
    request = database.row("SELECT * FROM approvals WHERE ? IN (id, line) ORDER BY n DESC", word)
    if not request and database.value("SELECT 1 FROM lines WHERE id = ? AND verdict = 'forbid'", word):
        raise SafeexecError(f"the step in line {word} is forbidden, and cannot be approved")
    if not request or request["at"] < _oldest():
        raise SafeexecError(f"no refusal waits under the id {wording.printable(typed)}. `safeexec approve` lists them")
    if request["used_by"]:
        raise SafeexecError(f"{request['id']} was approved, and line {request['used_by']} has used it")
    return request


def grant(request: Request) -> None:
    record_act("approve", f"safeexec approve {request['id']}")
    connect().run("UPDATE approvals SET granted = ? WHERE id = ?", time.time(), request["id"])


def granted_for(step: Step, judgement: Judgement) -> Request | None:
    """An unused approval of this step that covers all that is at stake now."""
    try:
        found = connect().rows(
            "SELECT * FROM approvals WHERE step = ? AND used_by IS NULL AND granted + 60 * minutes > ?",
            *(_step_key(step), time.time()),
        )
    except StateError:
        return None
    stakes = set(_stakes(step, judgement)) if found else set()
    return next((request for request in found if stakes <= set(request["stakes"].split())), None)


def use(request: Request, step: Step, pid: int | None) -> bool:
    """False if another step has used it meanwhile. With no `pid`, the step was judged before its line ran."""
    sql = "UPDATE approvals SET used_by = ?, used_in = ? WHERE id = ? AND used_by IS NULL"
    return bool(connect().run(sql, step.line.id, pid, request["id"]))


def used_by_wrapper(step: Step, judgement: Judgement) -> bool:
    """Whether the rule was already waived for this command, before the line ran or in a process above this one."""
    sql = "SELECT used_in FROM approvals WHERE used_by = ? AND rule_match = ?"
    try:
        pids = {row["used_in"] for row in connect().rows(sql, step.line.id, _match_key(judgement))}
    except StateError:
        return False
    return bool(pids) and not pids.isdisjoint([None, os.getpid(), *(one.pid for one in processes.ancestors())])


def _oldest() -> float:
    return time.time() - WAITS_DAYS * 86400


def _key(*parts: object) -> str:
    """Arguments and contents may be secret, so only digests are stored."""
    return hex_digest(os.fsencode(ascii(parts)))[:20]


def _step_key(step: Step) -> str:
    return _key(step.cwd, step.argv)


def _match_key(judgement: Judgement) -> str | None:
    rule = judgement.rule
    return _key(rule.selector["id"], os.path.basename(rule.argv[0]), rule.argv[1:]) if rule else None


def _stakes(step: Step, judgement: Judgement) -> list[str]:
    """A key for each rule, and for each version of a file or ref, that the step would override or lose."""
    stakes = [_key(stake) for risk in judgement.risks if risk.effect for stake in _at_stake(step, risk)]
    return sorted({*stakes, *filter(None, [_match_key(judgement)])})


def _at_stake(step: Step, risk: Risk) -> list[object]:
    top = risk.repository.top or risk.repository.git_dir if risk.repository else risk.place
    changes = step.scan(risk.repository).changes if risk.repository and risk.staged else {}
    return [
        *((top, name, _version(f"{top}/{name}")) for name in [*risk.files, *risk.unlisted]),
        *((top, name, "protected") for name in risk.protected),
        *((top, name, "staged", changes[name].index) for name in risk.staged),
        *((top, risk.place, name, oid) for name, oid in risk.refs.items()),
    ]


def _version(path: str) -> object:
    content, info = read_content(path, _MOST_HASHED_BYTES), lstat_or_none(path)
    return hex_digest(content) if content is not None else info and (info.st_size, info.st_mtime_ns)
