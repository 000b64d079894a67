"""Run a gh command that writes to GitHub. Each branch imports only what it needs, so that reads stay fast."""

import os

from safeexec.policy.compiled import Policy
from safeexec.remote.github.call import Call, read_call
from safeexec.startup import Callable
from safeexec.system.run import run_attached
from safeexec.wording import printable, say

ReadInput = Callable[[str], bytes | None]


def run_gh(program: str, args: list[str], policy: Policy, line: str, session: str, read_input: ReadInput) -> int | None:
    """Run a write, and return its status or minus a signal. Return None, with its input intact, if gh can run."""
    call = read_call(program, args)
    if call is None or not call.writes:
        return None
    if not call.is_checkable:
        return _run_unchecked(call, policy, line, session, read_input)

    from safeexec.remote.github.config import UnreadableSettings, check_settings
    from safeexec.remote.github.kinds import plan_create
    from safeexec.remote.once import run_create

    try:
        check_settings()
        create = plan_create(call, policy)
    except UnreadableSettings as error:
        # gh would fail too, so this is the step's own failure and the line goes on.
        say(f"safeexec: {printable(str(error))}. Nothing was sent. Correct the file, and run the command again.")
        return error.status
    if create is None:
        return _run_unchecked(call, policy, line, session, read_input)
    return run_create(create, policy, line, session)


def _run_unchecked(call: Call, policy: Policy, line: str, session: str, read_input: ReadInput) -> int | None:
    """Record a write that could not be found afterwards, and send it once unless it is held."""
    from safeexec.remote.commands import ClientRun
    from safeexec.remote.github.config import UnreadableSettings
    from safeexec.remote.github.failures import sounds_unclear
    from safeexec.remote.github.inputs import replayed
    from safeexec.remote.github.unchecked import describe_write

    if call.is_checkable and call.verb != "api" and call.at_terminal and not call.inputs:
        return None
    args, stdin = replayed(call)
    if stdin:
        os.dup2(stdin.fileno(), 0)
    run = ClientRun(call.program, ["gh", *args], policy, line, session, read_input)
    replay = Call(call.program, call.verb, args)
    try:
        write = describe_write(replay, run)
    except UnreadableSettings:
        write = None  # gh will say so itself
    if write:
        return run.send(write, sounds_unclear)
    return run_attached(call.program, run.argv, dict(os.environ)) if call.inputs else None
