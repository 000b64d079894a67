"""Stop a step: see that the caller hears why, and end the rest of the line.

It imports none of the code that judges, so that it still works when that is what failed.
"""

from __future__ import annotations

from safeexec import wording
from safeexec.audit import lines
from safeexec.errors import FAULT, REFUSED, SafeexecError
from safeexec.policy.verdicts import BLOCK
from safeexec.proxy.ending import Ending
from safeexec.state import caller
from safeexec.state.caller import LineContext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def stop_unjudged(argv: list[str], line: LineContext, error: Exception) -> int:
    """A step that could not be judged may be a risky one."""
    from safeexec.audit.faults import describe_fault

    known = isinstance(error, SafeexecError)
    command = wording.shorten(wording.command(argv), 200)
    cause = str(error) if known else describe_fault(error)
    message = f"safeexec: refused `{command}`, and the rest of the line, since it could not be checked: {cause}"
    return stop(argv, line, Ending(line), message, REFUSED if known else FAULT, BLOCK, {})


def stop(
    argv: list[str],
    line: LineContext,
    ending: Ending,
    message: str,
    status: int,
    verdict: str,
    columns: dict[str, Any],
) -> int:
    """The proxy prints the message, last, where no `2>/dev/null` within the line can swallow it."""
    told = not ending.whole_line and (line.persistent or ending.shares_stderr_with_proxy())
    columns = columns | {"message": message, "status": status, "ends_line": ending.whole_line, "told": told}
    try:
        recorded = bool(
            lines.find_line(line.id)
            and lines.record_step(line.id, wording.command(argv), caller.working_folder(), verdict, **columns)
        )
    except Exception:
        recorded = False
    try:
        if not recorded:
            ending.report_to_proxy(status)
        if not recorded or not ending.whole_line:
            ending.tell(message)
    finally:
        ending.end()
    return status
