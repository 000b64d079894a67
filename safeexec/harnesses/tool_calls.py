"""Open a line before a harness's tool runs, and close it afterwards. On the start-up path."""

from __future__ import annotations

import os
import time

from safeexec.errors import REFUSED, StateError
from safeexec.harnesses.payloads import Payload
from safeexec.proxy import calls
from safeexec.proxy.admission import admit
from safeexec.proxy.line import OpenLine, abandon, begin_line, close_line, events_for, line_for_hook, policy_of
from safeexec.shell.words import rough_words
from safeexec.store import log
from safeexec.store.database import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.store.database import Row

# An edit that is still open this long after, when its session makes another call, was denied or failed.
_OLD_SECONDS = 30
# With only these, a line expands nothing, and names no script by its path.
_PLAIN_SIGNS, _LONGEST_PLAIN = " -_.,:+&|;<>\n", 500
# These, and shells, may run a step that has an effect, or one under another repository's policy.
_LEADING_ON = ("git", "rm", "eval", "source", ".", "cd", "pushd", "env")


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

        return _let_run(payload, *begin_edit(payload))
    line = _begin(payload, payload.command, earlier)
    # Given no text, it leaves the rules alone: they are judged below, with the effects.
    admission = admit(
        line.context, "" if line.policy.usable else payload.command, line.cwd, line.policy, line.read_only
    )
    if admission.status:
        return _let_run(payload, line, "\n".join(admission.remarks))
    line.remarks += admission.remarks
    # Codex's model can choose another shell for any line, so its hook checkpoints even where ours is expected.
    if shell_came or not _needs_judging(line, payload.command):
        return _let_run(payload, line, "")
    from safeexec.proxy.foresight.ahead import judge_ahead

    return _let_run(payload, line, *judge_ahead(line.context, payload.command, line.cwd, line.policy))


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


def _begin(payload: Payload, command: str, earlier: Row | None) -> OpenLine:
    """A call that comes twice stays one line, and is judged by the files as they are now."""
    line = line_for_hook(payload.cwd, payload.session)
    begin_line(line, command, opened_by_hook=earlier["line"] if earlier else None)
    if earlier:
        (calls.drop if earlier["line"] == line.context.id else abandon)(earlier)
    return line


def _shell_came(payload: Payload) -> bool:
    """Claude Code and Codex ignore a bad setting without a word, so what happened last counts for more."""
    if (came := calls.shell_came_last_time(payload.harness, payload.session)) is not None:
        return came
    shell = os.environ.get("CLAUDE_CODE_SHELL", "")
    return payload.harness == "claude" and shell.endswith("/safeexec-bash") and os.access(shell, os.X_OK)


def _needs_judging(line: OpenLine, text: str) -> bool:
    """The parser costs more than all the rest, and finds nothing in a line such as `npm test`."""
    words = rough_words(text)
    if any(line.policy.triggers(os.path.basename(word)) for word in words):
        return True
    is_plain = len(text) < _LONGEST_PLAIN and all(char.isalnum() or char in _PLAIN_SIGNS for char in text)
    leads_on = any(word in _LEADING_ON or (word.endswith("sh") and "." not in word) for word in words)
    return not line.read_only and (leads_on or not is_plain)


def _let_run(payload: Payload, line: OpenLine, refusal: str, approvals: str = "") -> str:
    if refusal:
        if line.context.id:
            close_line(line.context.id, REFUSED, line.policy)
        return "\n".join([*line.remarks, refusal])
    if not line.context.id:
        raise StateError("\n".join(line.remarks).removeprefix("safeexec: "))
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
        connect().run("UPDATE approvals SET used_by = ? WHERE id = ? AND used_by IS NULL", call["line"], approval)
    if not (row := log.find_line(call["line"])):
        return []
    remarks = close_line(row.id, payload.status or 0, policy_of(row))[1]
    if payload.status is None:
        connect().run("UPDATE lines SET status = NULL WHERE id = ? AND status = 0", row.id)
    return [call["remarks"], *remarks] if call["remarks"] else remarks


def _goes_on(payload: Payload) -> bool:
    response = payload.fields.get("tool_response")
    return bool(payload.input.get("run_in_background")) or (
        isinstance(response, dict) and "backgroundTaskId" in response
    )


def _never_ran(payload: Payload) -> bool:
    return payload.event == "PostToolUseFailure" and not str(payload.fields.get("error")).startswith("Exit code")


def _log_missed(payload: Payload) -> list[str]:
    line = _begin(payload, payload.command or "", None)
    if line.context.id:
        close_line(line.context.id, payload.status or 0, line.policy)
    return [
        "safeexec: that line did not come through safeexec's shell. From now on the hook judges each line by its text. "
        "A person can find out why with: safeexec doctor"
    ]
