"""`safeexec hook HARNESS`: answer one call of a client's hook. On the start-up path, so `json` is not imported."""

from __future__ import annotations

import os
import sys

from safeexec import wording
from safeexec.errors import SafeexecError, UsageError
from safeexec.harnesses.base import AFTER, BEFORE, IDLE, LOAD, PROMPT, SESSION_END, SUBAGENT_END, Harness, HookEvent
from safeexec.harnesses.registry import HARNESSES, LIBRARY_CLIENTS, load_harness
from safeexec.startup import parse_json, quote_json
from safeexec.store import hook_files
from safeexec.system import caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.harnesses.base import Fields
    from safeexec.harnesses.open_call import OpenCall

_MOST_BYTES = 64_000_000
_INPUT_VARIABLE = b"_SAFEEXEC_INPUT"  # what bin/safeexec-hook has taken from stdin, if it ran
_WAKE_UP = 2  # the exit status with which a background hook wakes an idle session


def run_hook(name: str, wait: bool) -> int:
    """Read a hook's input and print its answer. The status is 0 even after a fault: some clients deny on any other."""
    if name not in (*HARNESSES, *LIBRARY_CLIENTS):
        raise UsageError(f"unknown harness {wording.printable(name)}. Choose from {', '.join(HARNESSES)}")
    harness = load_harness(name) if name in HARNESSES else Harness(name)
    caller.identify_client_with(lambda: harness)
    if os.environ.get("BASH_ENV", "").endswith(f"/safeexec/harnesses/{name}/bash-env"):
        harness.has_bash_env = True
        del os.environ["BASH_ENV"]  # If it were taken for the user's own, no line could be proved read-only.
    read_already = os.environb.pop(_INPUT_VARIABLE, None)
    fields = _parse_input((read_already or b"") + (sys.stdin.buffer.read(_MOST_BYTES + 1) if sys.stdin else b""))
    reply: Fields = {}
    open_call = None
    try:
        if (event := harness.parse(fields)) and not wait:
            open_call = _fork_for_call(harness, event) if read_already else None
            reply = _answer(harness, event)
        elif event and event.moment == IDLE and not event.within_a_line:
            return _wait(harness, event)
    except Exception as error:
        event, reply = None, _fault_reply(error)
    print(_as_json(reply))
    if open_call and event and not reply:
        _answer_after_call(harness, event, open_call)
    return 0


def _fault_reply(error: Exception) -> Fields:
    from safeexec.store.fault_log import describe_fault

    cause = error if isinstance(error, SafeexecError) else describe_fault(error)
    wording.say(message := f"safeexec: the hook could not do its work: {cause}")
    return {"systemMessage": message}


def _fork_for_call(harness: Harness, event: HookEvent) -> OpenCall | None:
    """Prepare to stay for the hook after the call, if this hook opens a line that no shell will close."""
    opens_line = event.edits or (event.command is not None and not harness.announces_lines)
    stem = hook_files.stem_of(event.harness, event.session, event.call_id or "")
    if event.moment != BEFORE or not opens_line or not stem:
        return None
    from safeexec.harnesses.open_call import OpenCall

    try:
        return OpenCall(stem)
    except OSError:
        return None


def _answer_after_call(harness: Harness, before: HookEvent, open_call: OpenCall) -> None:
    """Wait for the hook after the call, and answer it. Any other input gets no reply, and so a process of its own."""
    if not (data := open_call.wait()):
        return
    event = harness.parse(_parse_input(data))
    if event and (event.moment, event.session, event.key) == (AFTER, before.session, before.key):
        try:
            reply = _answer(harness, event)
        except Exception as error:
            reply = _fault_reply(error)
        open_call.reply(_as_json(reply))


def _parse_input(data: bytes) -> Fields:
    if len(data) > _MOST_BYTES:
        raise SafeexecError(f"the hook's input is over {_MOST_BYTES // 1_000_000} MB")
    try:
        fields = parse_json(os.fsdecode(data).removeprefix("\ufeff").strip())
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise SafeexecError("the hook's input is not a JSON object. A harness sends one on stdin")
    return fields


def _answer(harness: Harness, event: HookEvent) -> Fields:
    """Do what the moment calls for. Each kind of moment loads only its own code."""
    message = ""
    if event.mcp and event.moment in (BEFORE, AFTER):
        from safeexec.harnesses.mcp_calls import answer_mcp_call

        message = answer_mcp_call(event, event.mcp)
    elif event.moment in (BEFORE, AFTER):
        from safeexec.harnesses.tool_calls import after_call, before_call

        message = before_call(harness, event) if event.moment == BEFORE else "\n".join(after_call(event))
    elif not event.within_a_line:
        from safeexec.harnesses import lifecycle

        if event.moment == LOAD:
            return {"shims": lifecycle.shims_for(event)}
        if event.moment == IDLE:
            message = "\n".join(lifecycle.going_idle(event))
        elif event.moment == PROMPT and not event.agent:
            lifecycle.turn_started(event)
        elif event.moment == SUBAGENT_END and event.agent:
            lifecycle.subagent_ended(event)
        elif event.moment == SESSION_END:
            lifecycle.session_ended(event.session)
            hook_files.forget_session(event.harness, event.session)
    return harness.render(event, message) if message else {}


def _wait(harness: Harness, event: HookEvent) -> int:
    from safeexec.harnesses.lifecycle import wait_while_idle

    if not (reason := wait_while_idle(harness, event)):
        return 0
    wording.say(reason)
    return _WAKE_UP


def _as_json(value: Fields | str) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{name}": {_as_json(member)}' for name, member in value.items()) + "}"
    # Codex rejects the lone surrogates that stand for bytes of a file name.
    return quote_json(value.encode("utf-8", "replace").decode())
