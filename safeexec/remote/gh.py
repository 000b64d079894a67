"""Run a gh command that writes to GitHub. Each branch imports only what it needs, so that reads stay fast."""

import os

from safeexec.errors import StateError
from safeexec.policy.compiled import Policy
from safeexec.remote.github.call import Call, read_call
from safeexec.wording import printable, say


def run_gh(program: str, args: list[str], policy: Policy, line: str, session: str) -> int | None:
    """Run a write, and return its status or minus a signal. Return None, with no input read, if gh can just run."""
    call = read_call(program, args)
    if call is None or not call.writes:
        return None
    if not call.is_checkable:
        return _run_unchecked(call)

    from safeexec.remote.github.config import UnreadableSettings, check_settings
    from safeexec.remote.github.kinds import plan_create
    from safeexec.remote.once import create_once
    from safeexec.store.ledger import open_ledger

    try:
        check_settings()
        create = plan_create(call, policy)
    except UnreadableSettings as error:
        # gh would fail too, so this is the step's own failure and the line goes on.
        say(f"safeexec: {printable(str(error))}. Nothing was sent. Correct the file, and run the command again.")
        return error.status
    if create is None:
        return _run_unchecked(call)
    try:
        return create_once(create, open_ledger(line, session), policy)
    except StateError as error:
        raise StateError(f"did not send {create.wanted.summary}, as it could not be recorded first: {error}") from error


def _run_unchecked(call: Call) -> int | None:
    """Send a write that could not be found afterwards just once, and say so if its failure is unclear."""
    from safeexec.remote import once
    from safeexec.remote.github.failures import sounds_unclear
    from safeexec.remote.github.inputs import replayed
    from safeexec.remote.sending import run_watched

    if call.verb != "api" and call.at_terminal and not call.inputs:
        return None
    args, stdin = replayed(call)
    if stdin:
        os.dup2(stdin.fileno(), 0)
    status, errors = run_watched(call.program, ["gh", *args])
    if status < 0 or (status and sounds_unclear(errors)):
        once.may_have_happened()
    return status
