"""Open a line before a harness's tool runs, and close it afterwards. On the start-up path."""

from __future__ import annotations

import os
import time

from safeexec.errors import REFUSED, StateError
from safeexec.harnesses.payloads import Payload
from safeexec.proxy import calls
from safeexec.proxy.line import Line, LineRequest, abandon, events_for
from safeexec.store import log
from safeexec.store.approvals import use_approval
from safeexec.store.database import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.database import Row

# An edit that is still open this long after, when its session makes another call, was denied or failed.
_OLD_SECONDS = 30


def before_call(payload: Payload) -> str:
    """The refusal, or ""."""
    if payload.command is None and not payload.edits:
        return ""
    if payload.command is not None and payload.within_a_line:
        return ""  # Its commands are steps of that line.
    try:
        earlier = _same_call(payload)
        shell_came = payload.command is not None and _shell_came(payload)
        if earlier and (shell_came or payload.command is None):
            return ""
        if shell_came and payload.harness == "claude":
            calls.announce(payload.harness, payload.session, payload.key, payload.command)
            return ""
    except StateError:
        earlier, shell_came = None, False  # The line is still judged, and what cannot be saved is refused.
    if payload.command is None:
        from safeexec.harnesses.editing import begin_edit

        return _let_run(payload, begin_edit(payload))
    line = _begin(payload, payload.command, earlier)
    # Codex's model can choose another shell for any line, so its hook checkpoints even where ours is expected.
    if shell_came:
        line.check_policy()
    else:
        line.check(has_shims=False)
    return _let_run(payload, line)


def _same_call(payload: Payload) -> Row | None:
    """The hook may be in both the user's settings and the project's. Also closes what earlier calls left open."""
    same, command = None, None if payload.command is None else calls.fingerprint(payload.command)
    for call in calls.unfinished(payload.session, with_subagents=False):
        is_old = time.time() - call["at"] > _OLD_SECONDS
        # Some model servers give every call the same id.
        has_our_id = call["key"] == payload.key and "tool_use_id" in payload.fields
        if has_our_id and call["command"] == command and not (is_old or call["by_shell"]):
            same = call
        elif has_our_id or (is_old and call["command"] is None):
            abandon(call)
    return same


def _begin(payload: Payload, command: str, earlier: Row | None) -> Line:
    """A call that comes twice stays one line, and is judged by the files as they are now."""
    earlier_id = earlier["line"] if earlier else None
    line = Line.open(LineRequest(command, payload.cwd, session=payload.session, by_hook=True, takes_over=earlier_id))
    if earlier:
        (calls.drop if earlier["line"] == line.context.id else abandon)(earlier)
    return line


def _shell_came(payload: Payload) -> bool:
    """Claude Code and Codex ignore a bad setting without a word, so what happened last counts for more."""
    if (came := calls.shell_came_last_time(payload.harness, payload.session)) is not None:
        return came
    shell = os.environ.get("CLAUDE_CODE_SHELL", "")
    return payload.harness == "claude" and shell.endswith("/safeexec-bash") and os.access(shell, os.X_OK)


def _let_run(payload: Payload, line: Line) -> str:
    if line.refused:
        line.close(REFUSED)
        return "\n".join(line.remarks)
    if not line.context.id:
        raise StateError("\n".join(line.remarks).removeprefix("safeexec: "))
    approvals = " ".join(line.reserved_approvals)
    details = {"line": line.context.id, "remarks": log.storable("\n".join(line.remarks)), "approvals": approvals}
    calls.announce(payload.harness, payload.session, payload.key, payload.command, **details)
    return ""


def after_call(payload: Payload) -> list[str]:
    """The remarks for the model."""
    call = calls.find_open(payload.session, payload.key)
    remarks = _finish(payload, call) if call else []
    return remarks + events_for(payload.session)


def _finish(payload: Payload, call: Row) -> list[str]:
    if not call["line"] and not call["by_shell"] and _goes_on(payload):
        return []  # Its shell may not have started yet.
    if not call["line"] and not call["by_shell"] and _never_ran(payload):
        calls.drop(call)
    if not calls.end(call) or call["by_shell"]:
        return []
    if not call["line"]:
        return _log_missed(payload)
    for approval in call["approvals"].split():
        use_approval(approval, call["line"])
    if not (line := Line.resume(call["line"])):
        return []
    remarks = line.close(payload.status or 0).remarks
    if payload.status is None:
        connect().run("UPDATE lines SET status = NULL WHERE id = ? AND status = 0", line.id)
    return [call["remarks"], *remarks] if call["remarks"] else remarks


def _goes_on(payload: Payload) -> bool:
    response = payload.fields.get("tool_response")
    return bool(payload.input.get("run_in_background")) or (
        isinstance(response, dict) and "backgroundTaskId" in response
    )


def _never_ran(payload: Payload) -> bool:
    return payload.event == "PostToolUseFailure" and not str(payload.fields.get("error")).startswith("Exit code")


def _log_missed(payload: Payload) -> list[str]:
    _begin(payload, payload.command or "", None).close(payload.status or 0)
    return [
        "safeexec: that line did not come through safeexec's shell. From now on the hook judges each line by its text. "
        "A person can find out why with: safeexec doctor"
    ]
