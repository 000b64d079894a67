"""Open a line before it runs, and close it afterwards. On the start-up path.

The two halves share nothing but the database, so hooks can call them from separate processes.
"""

from __future__ import annotations

import time

from safeexec.errors import SafeexecError, StateError
from safeexec.events import take_remarks
from safeexec.policy.compiled import Policy, load_policy
from safeexec.proxy.admission import admit
from safeexec.shell.readonly import is_read_only
from safeexec.store import log
from safeexec.store.database import connect
from safeexec.system import caller
from safeexec.system.locks import hold_line
from safeexec.system.paths import note_home
from safeexec.worktree.files import wait_for_file_clock
from safeexec.worktree.repository import find_repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.database import Row
    from safeexec.store.log import LineRecord
    from safeexec.worktree.scan import Scan

_taken_over: set[str] = set()


class OpenLine:
    """`variables` go into the line's environment. `remarks` are due after its own output.

    With a `refused` status, the line must not run at all, and the last remark says why. It still has to be closed.
    """

    def __init__(self, cwd: str, persistent: bool = False) -> None:
        self.cwd, self.repository = cwd, find_repository(cwd)
        top, common_dir = (self.repository.top, self.repository.common_dir) if self.repository else ("", "")
        self.policy = load_policy(top, common_dir)
        outer = caller.current_line()
        self.context = caller.new_context(outer.id if outer else "", time.time(), top, persistent)
        self.text, self.read_only = "", False
        self.variables: dict[str, str] = {}
        self.remarks: list[str] = []
        self.refused = 0
        self.scans: dict[str, Scan] = {}


def open_line(
    text: str,
    cwd: str,
    logged: str | None = None,
    whole: bool = True,
    persistent: bool = False,
    call: Row | None = None,
) -> OpenLine:
    """Write the audit row and take the checkpoints. Whatever fails here, the line can run: its risky steps save first.

    `logged` is what the log shows, if not `text`. Without `whole`, the text is only a part of what will run.
    `call` is the hook's announcement of this line, if there was one.
    """
    line = OpenLine(cwd, persistent)
    line.context.session = call["session"] if call else line.context.session
    line.remarks += [call["remarks"]] if call and call["remarks"] else []
    begin_line(line, text, logged, whole=whole, opened_by_hook=call["line"] if call else None)
    admission = admit(line.context, text, cwd, line.policy, line.read_only)
    line.refused = admission.status
    line.remarks += [remark for remark in admission.remarks if remark not in "\n".join(line.remarks)]
    line.variables |= admission.variables
    line.variables[caller.LINE_VARIABLE] = line.context.encode()
    return line


def line_for_hook(cwd: str, session: str) -> OpenLine:
    """It has no pid, since it outlives the process that opens it."""
    line = OpenLine(cwd)
    line.context.pid, line.context.session = 0, session
    return line


def begin_line(
    line: OpenLine,
    text: str,
    logged: str | None = None,
    kind: str = log.SHELL,
    whole: bool = True,
    opened_by_hook: str | None = None,
) -> None:
    """The part of opening that judges nothing. The line's id is "" if it could not be recorded."""
    context, policy, common_dir = line.context, line.policy, line.repository.common_dir if line.repository else ""
    log.redact_also(policy.log.get("redact", []))
    recorded = False
    try:
        line.text, line.read_only = text, whole and is_read_only(text)
        taken_over = bool(opened_by_hook and _take_over(opened_by_hook, line))
        if not taken_over:
            log.start_line(context, text if logged is None else logged, line.cwd, common_dir, kind, line.read_only)
        recorded = True
        note_home(common_dir)
        if not line.read_only:
            from safeexec.proxy.checkpoints import take_checkpoints

            line.remarks += close_killed_lines(context.worktree, policy, context.session)
            line.variables, notices, line.scans = take_checkpoints(context, line.repository, text, line.cwd, policy)
            line.remarks += notices
        if taken_over:
            connect().run("DELETE FROM snapshots WHERE line = ? AND at < ?", context.id, context.started)
    except Exception as error:
        what = "no checkpoint was taken" if recorded else "this line was not logged, and risky steps are refused"
        line.remarks.append(f"safeexec: {what}: {_cause(error)}")
    context.id = context.id if recorded else ""


def _take_over(line_id: str, line: OpenLine) -> bool:
    """The hook could not know that a shell would follow. It starts afresh, since a prompt may have come between."""
    if not hold_line(line_id):
        return False
    context, parent = line.context, line.context.id
    context.id = line_id
    with connect() as database:
        database.run("DELETE FROM steps WHERE line = ?", line_id)
        taken = database.run(
            "UPDATE lines SET pid = ?, started = ?, context = ?, read_only = ?, verdict = 'allow'"
            " WHERE id = ? AND ended IS NULL",
            *(context.pid, context.started, context.encode(), line.read_only, line_id),
        )
    context.id = line_id if taken else parent
    _taken_over.add(line_id)
    return bool(taken)


def close_line(line_id: str, status: int, policy: Policy) -> tuple[int, list[str]]:
    """Record how the line ended and what it lost. Returns its status, which a refusal overrides, and the remarks."""
    remarks: list[str] = []
    try:
        refusals = [step for step in log.steps_of(line_id) if step.message]
        remarks += [step.message for step in refusals if step.message and not step.told]
        status = next((step.status for step in refusals if step.ends_line and step.status), status)
        if line := log.find_line(line_id):
            remarks += _close(line, status, policy)
    except Exception as error:
        remarks.append(f"safeexec: could not check what this line changed: {_cause(error)}")
    return status, remarks


def close_killed_lines(worktree: str, policy: Policy, session: str | None = None) -> list[str]:
    """Nobody closed these, so whoever comes next does. Returns the remarks that are for `session`."""
    from safeexec.proxy import calls

    remarks = []
    for call in calls.overdue():
        abandon(call)
    # A process cannot see its own lock, so a line that it has taken over looks killed.
    for line in (line for line in log.killed_lines(worktree) if line.id not in _taken_over):
        found = _close(line, None, policy)
        remarks += found if line.session == session else []
    return remarks


def abandon(call: Row) -> None:
    """Its closing hook never came. The line that it opened counts as killed: what it lost can be undone."""
    from safeexec.proxy import calls

    if calls.drop(call) and call["line"] and (line := log.find_line(call["line"])):
        _close(line, None, policy_of(line))


def policy_of(line: LineRecord) -> Policy:
    return load_policy(line.worktree or "", line.repository or "")


def events_for(session: str) -> list[str]:
    """What the session is to be told at the end of a line. A failure leaves the events for the next one."""
    try:
        return take_remarks(session)
    except (StateError, ImportError):  # safeexec may have been upgraded or removed while the line ran
        return []


def _close(line: LineRecord, status: int | None, policy: Policy) -> list[str]:
    ended = time.time()
    shell_status = 128 - status if status is not None and status < 0 else status
    if line.read_only:
        log.end_line(line.id, shell_status)
        # Lines that only read fill the log too, but cannot each afford to ask.
        if line.n % 200 == 0:
            from safeexec.proxy import housekeeping

            housekeeping.prune_if_due(policy)
        return []
    from safeexec.ownership.writes import note_writes
    from safeexec.proxy.housekeeping import prune_if_due
    from safeexec.snapshots import losses
    from safeexec.snapshots.loss_check import find_losses

    found: list[losses.Loss] = []
    try:
        found = find_losses(line, policy, killed=status is None)
        if status is not None:
            note_writes(line, policy)
    finally:
        with connect():
            found = found if log.end_line(line.id, shell_status, ended) else []
            losses.record(line.id, found)
    prune_if_due(policy)
    # Or a file that someone writes just after the line would seem to have been written during it.
    wait_for_file_clock(ended)
    if not any(loss.fate in (losses.LOST, losses.UNSAVED) for loss in found):
        return []
    from safeexec.proxy.loss_messages import loss_remark

    return [loss_remark(line, found, killed=status is None)]


def _cause(error: Exception) -> str:
    if isinstance(error, SafeexecError):
        return str(error)
    from safeexec.store.fault_log import describe_fault

    return describe_fault(error)
