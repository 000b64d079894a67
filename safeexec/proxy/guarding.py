"""Judge one step, then refuse it, or save first and run it."""

import os
import time

from safeexec import wording
from safeexec.errors import NO_POLICY, REFUSED, UNKNOWN, StateError
from safeexec.leases.needed import leases_of
from safeexec.policy.compiled import create_for, load_policy
from safeexec.policy.verdicts import BLOCK, SNAPSHOT, refuses
from safeexec.programs.base import Step
from safeexec.proxy import ancestry
from safeexec.proxy.judge import Judgement, judge
from safeexec.proxy.shims import CONTENDED_VARIABLE
from safeexec.records import Record
from safeexec.store import log
from safeexec.system import caller, git
from safeexec.system.caller import LineContext
from safeexec.system.paths import concurrency_marker
from safeexec.system.run import replace_with, run_attached
from safeexec.worktree.repository import repository_at


class Shimmed(Record):
    """A call that a shim passed on. `argv0` is the name or path that the program was called by."""

    shims: str
    program: str
    argv0: str
    args: list[str]


def guard(call: Shimmed, line: LineContext) -> int:
    contended = bool(os.environ.pop(CONTENDED_VARIABLE, None))
    step = _step(call, line)
    # Before it is judged, since what is at risk can change while it waits.
    return _guard(call, step) if _wait(call, step, contended) else UNKNOWN


def _wait(call: Shimmed, step: Step, contended: bool) -> bool:
    if needed := leases_of(step):
        from safeexec.proxy.lease_waiting import wait_for_leases

        if not wait_for_leases(step, needed, call.program):
            return False
    if step.program == "git" and (contended or os.path.exists(concurrency_marker())):
        from safeexec.proxy.lease_waiting import wait_for_index

        wait_for_index(step)
    return True


def _step(call: Shimmed, line: LineContext) -> Step:
    name = os.path.basename(call.argv0)
    if name == "git":
        git.use_program(call.program)
    workspace = repository_at(line.worktree) if line.worktree else None
    policy = load_policy(line.worktree, workspace.common_dir) if workspace else load_policy()
    log.redact_also(policy.log.get("redact", []))
    return Step(name, call.args, caller.working_folder(), dict(os.environ), line, policy, _read_input)


def _read_input(source: str) -> bytes | None:
    from safeexec.proxy.inputs import read_input

    return read_input(source)


def _guard(call: Shimmed, step: Step) -> int:
    if step.line.persistent and not step.policy.usable:
        from safeexec.proxy.line import unusable_policy_message

        wording.say(unusable_policy_message(step.policy))
        return NO_POLICY
    judgement = judge(step, lambda: ancestry.run_by_a_tool(step.line))
    if not judgement.risks and not judgement.rule:
        return _run(call, step, judgement)
    from safeexec.proxy.refusing import record, refuse
    from safeexec.proxy.saving import CannotSave, save, save_worktree

    is_approved, unsaved_too = _approval(step, judgement) if judgement.verdict == BLOCK else (False, False)
    if refuses(judgement.verdict) and not is_approved:
        return refuse(step, judgement)
    own_line = _line_of_its_own(step)
    judgement.verdict = SNAPSHOT if is_approved else judgement.verdict
    try:
        if judgement.rule:
            save_worktree(step, own_line or step.line.id)
        save(step, own_line or step.line.id, judgement.risks, judgement.verdict == SNAPSHOT and not unsaved_too)
    except CannotSave as error:
        judgement.verdict = BLOCK
        if not _approval(step, judgement)[1]:
            if own_line:
                log.end_line(own_line, REFUSED)
            return refuse(step, judgement, error)
        judgement.verdict = SNAPSHOT
        save(step, own_line or step.line.id, judgement.risks, required=False)
    if judgement.effect or judgement.rule:
        record(step, judgement, own_line or step.line.id)
    if not own_line:
        return _run(call, step, judgement)
    from safeexec.proxy.line import Line

    status = _run_remote(call, step, judgement)
    if status is None:
        status = run_attached(call.program, [call.argv0, *call.args], dict(os.environ))
    if not (line := Line.resume(own_line)):
        return status
    outcome = line.close(status)
    for remark in outcome.remarks:
        wording.say(remark)
    return outcome.status


def _approval(step: Step, judgement: Judgement) -> tuple[bool, bool]:
    """Uses up the step's approval. Says whether there was one, and whether it covers what cannot be saved."""
    from safeexec.proxy import approvals

    if judgement.rule and not judgement.deciding and approvals.used_by_wrapper(step, judgement):
        return True, False
    request = approvals.granted_for(step, judgement)
    if not request or not approvals.use(request, step, os.getpid()):
        return False, False
    return True, bool(request["unsaved"])


def _line_of_its_own(step: Step) -> str:
    """A step in a persistent shell, or one that has outlived its line, has nobody else to close it."""
    try:
        row = log.find_line(step.line.id) if step.line.id else None
        if not row or (log.is_running(row) and not step.line.persistent):
            return ""
        context = caller.new_context(step.line.id, time.time(), step.line.worktree)
        context.session = step.line.session
        command = wording.command(step.argv)
        log.start_line(context, command, step.cwd, row.repository or "", log.LATE_STEP)
    except StateError:
        return ""
    return context.id


def _run_remote(call: Shimmed, step: Step, judgement: Judgement) -> int | None:
    """The status of a step whose outcome may need checking with a remote. None for any other, which has not run."""
    if create := create_for(step.policy, step.argv, step.cwd, step.line.home):
        from safeexec.remote.declared import Place, run_declared

        workspace = step.workspace.repository
        place = Place(step.cwd, step.line.worktree or step.cwd, workspace.common_dir if workspace else "")
        return run_declared(create, [call.program, *call.args], place, step.policy, step.line.id, step.line.session)
    return judgement.program.run_remote(call.program) if judgement.program else None


def _run(call: Shimmed, step: Step, judgement: Judgement) -> int:
    status = _run_remote(call, step, judgement)
    if status is None:
        args = judgement.program.arguments_to_run(call.shims) if judgement.program else call.args
        replace_with(call.program, [call.argv0, *args])
    return status
