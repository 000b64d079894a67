"""What the policy has to say about a line before any of it runs. On the start-up path."""

import time

from safeexec.errors import NO_POLICY, REFUSED, StateError
from safeexec.leases.concurrency import update_concurrency_marker
from safeexec.policy.compiled import Policy
from safeexec.policy.verdicts import BLOCK
from safeexec.programs.shim_bypass import hides_a_step, hiding_scripts
from safeexec.store import log
from safeexec.store.database import connect
from safeexec.system.caller import LineContext

_NOTICE_DAYS = 7


class Admission:
    """With a `status`, the line must not run, and the last remark says why. `variables` go into its environment."""

    def __init__(self) -> None:
        self.status = 0
        self.remarks: list[str] = []
        self.variables: dict[str, str] = {}


def admit(line: LineContext, text: str, cwd: str, policy: Policy, read_only: bool) -> Admission:
    admission = Admission()
    if line.id:
        update_concurrency_marker()
    if not policy.usable and not read_only and not line.persistent:
        admission.status, admission.remarks = NO_POLICY, [unusable(policy)]
        _record(line, text, cwd, admission.remarks[0])
        return admission
    if policy.errors:
        admission.remarks.append(_broken(policy))
    if policy.waiting and not read_only and _is_news(line, policy.waiting):
        admission.remarks.append(
            "safeexec: what .safeexec.toml loosens is not in force until a person runs: safeexec policy trust"
        )
    on_the_line = hides_a_step(text, cwd, line.worktree, policy)
    scripts = [] if on_the_line or read_only else hiding_scripts(text, cwd, policy)
    if on_the_line or scripts:
        from safeexec.proxy.foresight.unseen import judge_unseen

        refusal, admission.variables = judge_unseen(line, text, cwd, policy, scripts)
        if refusal:
            admission.status = REFUSED
            admission.remarks.append(refusal)
    return admission


def unusable(policy: Policy) -> str:
    opening = "safeexec: this did not run. Only read-only lines can, until this policy file is mended:"
    return "\n".join([opening, *policy.errors])


def _broken(policy: Policy) -> str:
    outcome = "Its last good version stays in force" if policy.usable else "Only read-only lines can run"
    return "\n".join([f"safeexec: warning: a policy file is broken. {outcome}.", *policy.errors])


def _record(line: LineContext, text: str, cwd: str, message: str) -> None:
    try:
        if line.id:
            log.record_step(line.id, text, cwd, BLOCK, message=message, status=NO_POLICY, ends_line=True, told=True)
    except StateError:
        pass


def _is_news(line: LineContext, waiting: str) -> bool:
    try:
        database, now = connect(), time.time()
        if database.value("SELECT 1 FROM trust_notices WHERE session = ? AND waiting = ?", line.session, waiting):
            return False
        database.run("DELETE FROM trust_notices WHERE at < ?", now - _NOTICE_DAYS * 86400)
        return bool(database.run("INSERT OR IGNORE INTO trust_notices VALUES (?, ?, ?)", line.session, waiting, now))
    except StateError:
        return False
