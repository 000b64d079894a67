"""Refuse a step: record why, ask for a person's approval, and word it for the caller."""

from __future__ import annotations

from safeexec import wording
from safeexec.errors import REFUSED, StateError
from safeexec.policy.verdicts import BLOCK
from safeexec.programs.base import Step
from safeexec.proxy import approvals
from safeexec.proxy.abort import Ending, stop
from safeexec.proxy.judge import Judgement
from safeexec.proxy.messages import JOB_ENDED, LINE_ENDED, explanation, headline, ways_out
from safeexec.proxy.saving import CannotSave
from safeexec.store import log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_LISTED = 200


def at_risk(judgement: Judgement) -> list[dict[str, str]]:
    """For the log and for `check --json`."""
    found = []
    for risk in (risk for risk in judgement.risks if risk.effect):
        top = risk.repository.top if risk.repository else risk.place
        paths = {
            "file": risk.files + risk.protected,
            "staged": risk.staged,
            "folder": risk.unlisted or [""] * bool(risk.forbidden),
        }
        named = [(kind, f"{top}/{name}" if name else top) for kind, names in paths.items() for name in names]
        found += [{"effect": risk.effect, "kind": kind, "name": name} for kind, name in named]
        found += [{"effect": risk.effect, "kind": "ref", "name": name} for name in risk.refs]
    return found


def _columns(judgement: Judgement) -> dict[str, Any]:
    return {"effect": judgement.effect, "rule": judgement.rule_id, "at_risk": at_risk(judgement)[:_MOST_LISTED]}


def record(step: Step, judgement: Judgement, line_id: str, **more: Any) -> None:
    """If the log cannot take the row, the snapshot is still there."""
    try:
        if line_id:
            command = wording.command(step.argv)
            log.record_step(line_id, command, step.cwd, judgement.verdict, **_columns(judgement), **more)
    except StateError:
        pass


def refuse(step: Step, judgement: Judgement, unsaved: CannotSave | None = None) -> int:
    ending = Ending(step.line)
    cwd = ending.shell_folder or _next_cwd(step)
    message = announce(step, judgement, cwd, JOB_ENDED if ending.in_background else LINE_ENDED, unsaved)
    return stop(step.argv, step.line, ending, message, REFUSED, judgement.verdict, _columns(judgement))


def announce(step: Step, judgement: Judgement, cwd: str, fate: str, unsaved: CannotSave | None = None) -> str:
    """Ask for a person's approval, and notify them. Returns the refusal's text."""
    why = explanation(step, judgement, cwd, unsaved)
    approval_id = approvals.ask(step, judgement, why, bool(unsaved)) if judgement.verdict == BLOCK else ""
    ways = ways_out(step, judgement, cwd, unsaved, approval_id)
    message = "\n".join([headline(step, judgement.reason, fate), *why, *ways])
    if step.policy.notify:
        from safeexec.proxy.notify import notify

        facts = {"id": approval_id or None, "verdict": judgement.verdict, "reason": judgement.reason}
        facts |= {"command": wording.command(step.argv), "cwd": step.cwd, "session": step.line.session}
        notify(step.policy.notify, facts | {"message": message})
    return message


def _next_cwd(step: Step) -> str:
    """Where the caller's next line will start."""
    try:
        row = None if step.line.persistent else log.find_line(step.line.id)
    except StateError:
        row = None
    return str(row.cwd) if row else step.cwd
