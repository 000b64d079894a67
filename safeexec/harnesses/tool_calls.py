"""Open a line before a harness's tool runs, and close it afterwards. On the start-up path."""

import time

from safeexec.errors import REFUSED, StateError
from safeexec.harnesses.base import Harness, HookEvent
from safeexec.proxy.line import Line, LineRequest, abandon, events_for
from safeexec.store import calls, hook_files, log
from safeexec.store.approvals import use_approval
from safeexec.store.calls import ToolCall
from safeexec.store.redaction import storable


def before_call(harness: Harness, event: HookEvent) -> str:
    """Open and judge the call's line, unless our shell is sure to. Returns the refusal, or ""."""
    if event.command is None and not event.edits:
        return ""
    if event.command is not None and event.within_a_line:
        return ""  # Its commands are steps of that line.
    try:
        earlier = _earlier_announcement(event)
        shell_expected = event.command is not None and _expects_shell(harness, event)
        if earlier and (shell_expected or event.command is None):
            return ""
        if shell_expected and harness.shell_is_dependable:
            calls.announce(event.harness, event.session, event.key, event.command)
            return ""
    except StateError:
        earlier, shell_expected = None, False  # The line is still judged, and what cannot be saved is refused.
    if event.command is None:
        from safeexec.harnesses.edit_tools import begin_edit

        return _announce_or_refuse(event, begin_edit(event))
    line = _open_line(event, event.command, earlier)
    # Where our shell is expected but not dependable, the hook takes the checkpoint, and the shell judges.
    if shell_expected:
        line.check_policy()
    else:
        line.check(has_shims=False)
    return _announce_or_refuse(event, line)


def _earlier_announcement(event: HookEvent) -> ToolCall | None:
    """Return this call if it has been announced already, and close what earlier calls left open.

    A call is announced twice when the hook is in both the user's settings and the project's.
    """
    calls.announce_noted(event.harness, event.session)
    same, command = None, None if event.command is None else calls.fingerprint(event.command)
    for call in calls.unfinished(event.session, with_subagents=False):
        is_old = time.time() - call.at > calls.EDIT_SECONDS
        # Some model servers give every call the same id.
        has_our_id = call.key == event.key and event.call_id is not None
        if has_our_id and call.command == command and not (is_old or call.by_shell):
            same = call
        elif has_our_id or (is_old and call.command is None):
            abandon(call)
    return same


def _open_line(event: HookEvent, command: str, earlier: ToolCall | None) -> Line:
    """Open the call's line. A call that comes twice stays one line, and is judged by the files as they are now."""
    earlier_id = earlier.line if earlier else None
    line = Line.open(LineRequest(command, event.cwd, session=event.session, by_hook=True, takes_over=earlier_id))
    if earlier:
        (calls.drop if earlier.line == line.context.id else abandon)(earlier)
    return line


def _expects_shell(harness: Harness, event: HookEvent) -> bool:
    """Return whether our shell should get this line. Clients ignore a bad setting silently, so experience wins."""
    if harness.needs_bash_env and not harness.has_bash_env:
        return False
    came = calls.shell_came_last_time(event.harness, event.session)
    return harness.expects_shell() if came is None else came


def _announce_or_refuse(event: HookEvent, line: Line) -> str:
    """Close a refused line and return its refusal. For any other line, record the call and return ""."""
    if line.refused:
        line.close(REFUSED)
        return "\n".join(line.remarks)
    if not line.context.id:
        raise StateError("\n".join(line.remarks).removeprefix("safeexec: "))
    approvals = " ".join(line.reserved_approvals)
    remarks = storable("\n".join(line.remarks))
    calls.announce(event.harness, event.session, event.key, event.command, line.context.id, remarks, approvals)
    return ""


def after_call(event: HookEvent) -> list[str]:
    """Close the call's line, unless our shell has, and return the remarks for the model."""
    calls.announce_noted(event.harness, event.session)
    call = calls.find_open(event.session, event.key)
    remarks = _close_call(event, call) if call else []
    return remarks + events_for(event.session)


def _close_call(event: HookEvent, call: ToolCall) -> list[str]:
    if not call.line and not call.by_shell and event.in_background:
        return []  # Its shell may not have started yet.
    if not call.line and not call.by_shell and event.never_ran:
        calls.drop(call)
    if not calls.end(call) or call.by_shell:
        return []
    if not call.line:
        return _log_missed(event)
    for approval in call.approvals.split():
        use_approval(approval, call.line)
    if not (line := Line.resume(call.line)):
        return []
    remarks = line.close(event.status or 0).remarks
    if event.status is None:
        log.forget_status(line.id)
    return [call.remarks, *remarks] if call.remarks else remarks


def _log_missed(event: HookEvent) -> list[str]:
    """Log a line that was left to our shell and never reached it, and return the warning."""
    hook_files.refuse_notes(event.harness, event.session)
    _open_line(event, event.command or "", None).close(event.status or 0)
    return [
        "safeexec: that line did not come through safeexec's shell. From now on the hook judges each line by its text. "
        "A person can find out why with: safeexec doctor"
    ]
