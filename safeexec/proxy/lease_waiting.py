"""Make a step wait for its leases, and for its turn at git's index."""

import json
import os
import select
import time
from dataclasses import replace

from safeexec import wording
from safeexec.errors import StateError
from safeexec.leases import turns
from safeexec.leases.git_index import take_git_turn
from safeexec.leases.nested import later_leases
from safeexec.leases.turns import TurnRefused, TurnRequest
from safeexec.policy.compiled import Match
from safeexec.programs.base import Step
from safeexec.programs.git.argv import WouldFail
from safeexec.programs.git.program import GitProgram
from safeexec.store.turns import Turn
from safeexec.system import processes
from safeexec.system.caller import LineContext


def wait_for_leases(step: Step, needed: list[Match], program: str) -> bool:
    """Take a step's leases, or say why it must not run and return False. `program` is the file that it would run."""
    waits = {match.selector["id"]: match.selector["wait_seconds"] for match in needed}
    behind = next((match.argv for match in needed if match.argv != step.argv), [])
    asker = _asker(step.line, wording.command(step.argv), os.getpid(), behind)
    return _take(waits, replace(asker, later=later_leases(step, program, set(waits))))


def wait_for_index(step: Step) -> None:
    # With an index of its own, it is a tool's private work or a commit's hook.
    if "GIT_INDEX_FILE" in step.env:
        return
    git = GitProgram(step)
    try:
        if git.writes_index:
            take_git_turn(git.call.worktree.git_dir, _asker(step.line, wording.command(step.argv), os.getpid(), []))
    except (WouldFail, StateError):
        pass


def hold_for_shell(line: LineContext, shell: int, request: str) -> None:
    """Hold leases until a shell ends, for a step in it that nothing can catch. Prints shell text for it to run.

    That text fails if the line must not go on. The holder is a child, which the shell does not wait for.
    """
    if os.fork():
        return
    argv, waits = json.loads(request)
    is_held = _take(waits, _asker(line, wording.command(argv), shell, argv))
    token = wording.quote(os.environ.get(turns.TURNS_VARIABLE, ""))
    os.write(1, os.fsencode(f"export {turns.TURNS_VARIABLE}={token}" if is_held else "false"))
    os.closerange(0, 3)
    if is_held:
        _outlive(shell)


def _outlive(pid: int) -> None:
    try:
        select.select([os.pidfd_open(pid)], [], [])
    except (AttributeError, OSError):
        while processes.exists(pid):
            time.sleep(0.02)


def _asker(line: LineContext, command: str, pid: int, behind: list[str]) -> TurnRequest:
    return TurnRequest(line.session, line.id, command, [one.pid for one in processes.ancestors()], pid, behind)


def _take(waits: dict[str, float], asker: TurnRequest) -> bool:
    seconds, command = min(waits.values()), wording.printable(wording.shorten(asker.command, 100))

    def standing(ahead: list[Turn]) -> str:
        holders = [turn for turn in ahead if turn.started]
        first, waiters = (holders or ahead)[0], len(ahead) - len(holders)
        wanted = sorted(first.leases.intersection(waits) or first.leases.intersection(asker.later))
        how = f"held for {time.time() - first.started:.0f} s by" if first.started else "next due to"
        queue = f", with {wording.count(waiters, 'step')} waiting ahead" if waiters and holders else ""
        return f"the lease {' and '.join(wanted)}, {how} {first}{queue}"

    def announce(ahead: list[Turn]) -> None:
        wording.say(f"safeexec: waiting up to {seconds:g} s for {standing(ahead)}.")

    try:
        turns.take(waits, seconds, asker, announce)
    except TurnRefused as refusal:
        if refusal.deadlock:
            wording.say(
                f"safeexec: `{command}` did not run. It needs {standing(refusal.ahead)}, which is itself waiting for a"
                " lease that this line holds.\nThat one goes first. Run this line again."
            )
        else:
            wording.say(
                f"safeexec: `{command}` did not run. It waited {seconds:g} s for {standing(refusal.ahead)}.\n"
                "Run it again later. To see who holds and who waits: safeexec status"
            )
        return False
    except StateError as error:
        wording.say(f"safeexec: `{command}` runs without its lease: {error}")
    return True
