"""`safeexec hook HARNESS`: answer one call of a client's hook. On the start-up path, so `json` is not imported."""

from __future__ import annotations

import os
import sys

from safeexec import wording
from safeexec.errors import SafeexecError, UsageError
from safeexec.harnesses.base import AFTER, BEFORE, IDLE, LOAD, SESSION_END, SUBAGENT_END, Harness, HookEvent
from safeexec.harnesses.registry import HARNESSES, LIBRARY_CLIENTS, load_harness
from safeexec.startup import parse_json, quote_json
from safeexec.system import caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.harnesses.base import Fields

_MOST_BYTES = 64_000_000
_WAKE_UP = 2  # the exit status with which a background hook wakes an idle session


def run_hook(name: str, wait: bool) -> int:
    """Read a hook's input and print its answer. The status is 0 even after a fault: some clients deny on any other."""
    if name not in (*HARNESSES, *LIBRARY_CLIENTS):
        raise UsageError(f"unknown harness {wording.printable(name)}. Choose from {', '.join(HARNESSES)}")
    harness = load_harness(name) if name in HARNESSES else Harness(name)
    caller.identify_client_with(lambda: harness)
    if os.environ.get("BASH_ENV", "").endswith(f"/safeexec/harnesses/{name}/bash-env"):
        del os.environ["BASH_ENV"]  # If it were taken for the user's own, no line could be proved read-only.
    fields = _read_input()
    reply: Fields = {}
    try:
        if (event := harness.parse(fields)) and not wait:
            reply = _answer(harness, event)
        elif event and event.moment == IDLE and not event.within_a_line:
            return _wait(harness, event)
    except Exception as error:
        from safeexec.store.fault_log import describe_fault

        cause = error if isinstance(error, SafeexecError) else describe_fault(error)
        wording.say(message := f"safeexec: the hook could not do its work: {cause}")
        reply = {"systemMessage": message}
    print(_as_json(reply))
    return 0


def _read_input() -> Fields:
    data = sys.stdin.buffer.read(_MOST_BYTES + 1) if sys.stdin else b""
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
    if event.moment in (BEFORE, AFTER):
        from safeexec.harnesses.tool_calls import after_call, before_call

        message = before_call(harness, event) if event.moment == BEFORE else "\n".join(after_call(event))
    elif not event.within_a_line:
        from safeexec.harnesses import lifecycle

        if event.moment == LOAD:
            return {"shims": lifecycle.shims_for(event)}
        if event.moment == IDLE:
            message = "\n".join(lifecycle.going_idle(event))
        elif event.moment == SUBAGENT_END and event.agent:
            lifecycle.subagent_ended(event)
        elif event.moment == SESSION_END:
            lifecycle.session_ended(event.session)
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
