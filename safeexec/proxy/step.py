"""Take a step over from a shim. Whatever goes wrong from here on, the step does not run unjudged."""

from safeexec.errors import FleetError
from safeexec.proxy import ancestry
from safeexec.proxy.shims import HOLD_VARIABLE
from safeexec.system import caller, paths
from safeexec.system.run import find_programs, replace_with
from safeexec.wording import printable, say


def run_step(words: list[str]) -> int:
    state_home, config_home, shims, program, argv0, *args = words
    paths.pin(state_home, config_home)
    if program == HOLD_VARIABLE:
        return _hold(*args)
    # A word that bash caught may be a bare name.
    program = program if "/" in program else next(iter(find_programs(program)), program)
    # Build tools record the path of git. Outside any line, a shim is just the program.
    if not (line := ancestry.enclosing_line()):
        replace_with(program, [argv0, *args])
    try:
        from safeexec.proxy.step_runner import ShimCall, run_guarded

        return run_guarded(ShimCall(shims, program, argv0, args), line)
    except FleetError as error:  # A guarded write was not sent. That is no refusal, and a later try may work.
        say(printable(f"safeexec: {error}. Run the same command again once that database can be used."))
        return error.status
    except Exception as error:
        from safeexec.proxy.abort import stop_unjudged

        return stop_unjudged([argv0, *args], line, error)


def _hold(shell: str, request: str) -> int:
    from safeexec.proxy.lease_waiting import hold_for_shell

    if line := caller.current_line():
        hold_for_shell(line, int(shell), request)
    return 0
