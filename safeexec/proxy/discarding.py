"""`safeexec discard` is a step too: it is judged before it takes work that is not the caller's, or is protected."""

import os
import time

from safeexec.errors import REFUSED, SafeexecError
from safeexec.ownership.conflicts import find_conflicts
from safeexec.policy.compiled import load_policy
from safeexec.policy.verdicts import BLOCK, SNAPSHOT, refuses
from safeexec.programs import affected_changes
from safeexec.programs.base import GONE, REVERT_FILE, Plan, Step
from safeexec.programs.protected import protected_risks
from safeexec.proxy import approvals, refusing
from safeexec.proxy.judge import Judgement, decide
from safeexec.snapshots import discard as discarding
from safeexec.system import caller


class Refused(SafeexecError):
    status = REFUSED


def discard(words: list[str]) -> tuple[str, list[str]]:
    """Returns the line's id and the files changed. A person at a terminal may discard anything."""
    work = discarding.changes_named(words)
    if work and caller.named_session() is not None:
        first = work[0][0]
        line = caller.current_line() or caller.new_context("", time.time(), first.top)
        policy = load_policy(first.top, first.common_dir)
        step = Step(
            "safeexec", ["discard", *words], caller.working_folder(), dict(os.environ), line, policy, lambda _: None
        )
        _require_allowed(step, _judge(step, work))
    return discarding.discard(words, work)


def _judge(step: Step, work: discarding.ChangesToDiscard) -> Judgement:
    judgement = Judgement()
    for repository, changes in work:
        files = {name: change.head or GONE for name, change in changes.items()}
        plan = Plan(REVERT_FILE, repository, files, files)
        judgement.risks += find_conflicts(step, affected_changes.of_plans(step, [plan]), None, persons_too=True)
        judgement.risks += protected_risks(step, plan, list(changes))
    return decide(step, judgement, run_by_a_tool=lambda: False)


def _require_allowed(step: Step, judgement: Judgement) -> None:
    request = approvals.granted_for(step, judgement) if judgement.verdict == BLOCK else None
    if request and approvals.use(request, step, os.getpid()):
        judgement.verdict = SNAPSHOT
    if not refuses(judgement.verdict):
        if judgement.effect:
            refusing.record(step, judgement, step.line.id)
    elif step.line.id:
        raise SystemExit(refusing.refuse(step, judgement))
    else:
        raise Refused(refusing.announce(step, judgement, step.cwd, "Nothing was changed.").removeprefix("safeexec: "))
