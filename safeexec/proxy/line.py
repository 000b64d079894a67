"""Open a line before it runs, and close it afterwards. On the start-up path.

The two halves share nothing but the database, so hooks can call them from separate processes.
"""

from __future__ import annotations

import time

from safeexec.audit import lines
from safeexec.errors import SafeexecError
from safeexec.policy.compiled import Policy, load_policy
from safeexec.proxy.admission import admit
from safeexec.shelltext.readonly import is_read_only
from safeexec.state import caller
from safeexec.state.database import connect
from safeexec.worktree.repository import find_repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.state.database import Row


class OpenLine:
    """`variables` go into the line's environment. `remarks` are due after its own output.

    With a `refused` status, the line must not run at all, and the last remark says why. It still has to be closed.
    """

    def __init__(self, context: caller.LineContext, policy: Policy) -> None:
        self.context, self.policy = context, policy
        self.variables: dict[str, str] = {}
        self.remarks: list[str] = []
        self.refused = 0


def open_line(text: str, cwd: str, logged: str | None = None, whole: bool = True, persistent: bool = False) -> OpenLine:
    """Write the audit row and take the checkpoints. Whatever fails here, the line can run: its risky steps save first.

    `logged` is what the log shows, if not `text`. Without `whole`, the text is only a part of what will run.
    """
    repository = find_repository(cwd)
    top, common_dir = (repository.top, repository.common_dir) if repository else ("", "")
    policy = load_policy(top, common_dir)
    line = OpenLine(caller.new_context("", time.time(), top, persistent), policy)
    lines.redact_also(policy.log.get("redact", []))
    recorded = read_only = False
    try:
        read_only = whole and is_read_only(text)
        lines.start_line(line.context, text if logged is None else logged, cwd, common_dir, read_only=read_only)
        recorded = True
        if not read_only:
            from safeexec.proxy.checkpoints import take_checkpoints

            line.remarks += close_killed_lines(top, policy, line.context.session)
            line.variables, notices = take_checkpoints(line.context, repository, text, cwd, policy)
            line.remarks += notices
    except Exception as error:
        what = "no checkpoint was taken" if recorded else "this line was not logged, and risky steps are refused"
        line.remarks.append(f"safeexec: {what}: {_cause(error)}")
    line.context.id = line.context.id if recorded else ""
    admission = admit(line.context, text, cwd, policy, read_only)
    line.refused = admission.status
    line.remarks += admission.remarks
    line.variables |= admission.variables
    line.variables[caller.LINE_VARIABLE] = line.context.encode()
    return line


def close_line(line_id: str, status: int, policy: Policy) -> tuple[int, list[str]]:
    """Record how the line ended and what it lost. Returns its status, which a refusal overrides, and the remarks."""
    remarks: list[str] = []
    try:
        refusals = [step for step in lines.steps_of(line_id) if step["message"]]
        remarks += [step["message"] for step in refusals if not step["told"]]
        status = next((step["status"] for step in refusals if step["ends_line"]), status)
        if line := lines.find_line(line_id):
            remarks += _close(line, status, policy)
    except Exception as error:
        remarks.append(f"safeexec: could not check what this line changed: {_cause(error)}")
    return status, remarks


def close_killed_lines(worktree: str, policy: Policy, session: str | None = None) -> list[str]:
    """Nobody closed these, so whoever comes next does. Returns the remarks that are for `session`."""
    remarks = []
    for line in lines.killed_lines(worktree):
        found = _close(line, None, policy)
        remarks += found if line["session"] == session else []
    return remarks


def _close(line: Row, status: int | None, policy: Policy) -> list[str]:
    shell_status = 128 - status if status is not None and status < 0 else status
    if line["read_only"]:
        lines.end_line(line["id"], shell_status)
        return []
    from safeexec.proxy.housekeeping import prune_if_due
    from safeexec.snapshots import losses
    from safeexec.snapshots.aftermath import find_losses

    found: list[losses.Loss] = []
    try:
        found = find_losses(line, policy, killed=status is None)
    finally:
        with connect():
            found = found if lines.end_line(line["id"], shell_status) else []
            losses.record(line["id"], found)
    prune_if_due(policy)
    if not any(loss.fate in (losses.LOST, losses.UNSAVED) for loss in found):
        return []
    from safeexec.proxy.remarks import loss_remark

    return [loss_remark(line, found, killed=status is None)]


def _cause(error: Exception) -> str:
    if isinstance(error, SafeexecError):
        return str(error)
    from safeexec.audit.faults import describe_fault

    return describe_fault(error)
