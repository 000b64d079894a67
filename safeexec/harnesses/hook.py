"""`safeexec hook HARNESS`: answer one call of a harness's hook. On the start-up path."""

import os
import sys

from safeexec import wording
from safeexec.errors import SafeexecError, UsageError
from safeexec.harnesses import payloads
from safeexec.harnesses.payloads import Payload
from safeexec.system import caller

_WAKE_UP = 2


def run_hook(harness: str, wait: bool) -> int:
    """The status is 0 even after a fault, because to some clients any other is a refusal."""
    if harness not in (*payloads.HARNESSES, "gptme"):
        raise UsageError(f"unknown harness {wording.printable(harness)}. Choose from {', '.join(payloads.HARNESSES)}")
    caller.pin_harness(harness)
    if os.environ.get("BASH_ENV", "").endswith("/safeexec/harnesses/gemini/bash-env"):
        del os.environ["BASH_ENV"]  # With a user's own, no line could be proved read-only.
    fields = payloads.parse(sys.stdin.buffer.read(payloads.MOST_BYTES + 1) if sys.stdin else b"")
    reply = "{}"
    try:
        if not payloads.is_from_another_client(harness, fields):
            payload = Payload(harness, fields)
            payload.check()
            if not wait:
                reply = _answer(payload)
            elif payload.moment == payloads.IDLE and not payload.within_a_line:
                return _wait(payload)
    except Exception as error:
        from safeexec.store.fault_log import describe_fault

        cause = error if isinstance(error, SafeexecError) else describe_fault(error)
        wording.say(message := f"safeexec: the hook could not do its work: {cause}")
        reply = payloads.warning(message)
    print(reply)
    return 0


def _answer(payload: Payload) -> str:
    if payload.moment in (payloads.BEFORE, payloads.AFTER):
        from safeexec.harnesses.tool_calls import after_call, before_call

        if payload.moment == payloads.AFTER:
            return payloads.context(payload, after_call(payload))
        reason = before_call(payload)
        return payloads.refusal(payload, reason) if reason else "{}"
    if payload.within_a_line:
        return "{}"
    from safeexec.harnesses import lifecycle

    if payload.moment == payloads.LOAD:
        return payloads.shims(lifecycle.shims_for(payload))
    if payload.moment == payloads.IDLE:
        return payloads.stay_awake(payload, lifecycle.going_idle(payload))
    if payload.moment == payloads.SUBAGENT_END and payload.agent:
        lifecycle.subagent_ended(payload)
    elif payload.moment == payloads.SESSION_END:
        lifecycle.session_ended(payload.session)
    return "{}"


def _wait(payload: Payload) -> int:
    from safeexec.harnesses.lifecycle import wait_while_idle

    if not (reason := wait_while_idle(payload)):
        return 0
    wording.say(reason)
    return _WAKE_UP
