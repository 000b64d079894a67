"""Take turns at leases, first come first served.

A lease is held by the process that asked for it, and so by the program which that process becomes. Nothing releases
it but that process's end.
"""

import os
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from safeexec.leases import queue
from safeexec.leases.pipelines import are_joined, are_written_as_stages
from safeexec.store.database import transaction
from safeexec.store.redaction import storable
from safeexec.store.turns import Turn, add_turn, all_turns, delete_turn, start_turn
from safeexec.system import locks, processes

TURNS_VARIABLE = "SAFEEXEC_TURNS"
# The end of the turn ahead wakes a waiter. It checks this often besides, since a nested step can change the order.
_RECHECK_SECONDS = 0.5
# An interpreter and its options may come before the program's name.
_MOST_WORDS_BEFORE = 4


@dataclass(frozen=True)
class TurnRequest:
    """A step that asks for a turn.

    `pid` is the process that the turn is for, and `ancestors` are the pids above it. `behind` is the leased command, if
    that process only wraps it. `later` are leases that steps inside it may ask for.
    """

    session: str
    line: str
    command: str
    ancestors: Collection[int]
    pid: int
    behind: list[str]
    later: Collection[str] = ()


class TurnRefused(Exception):
    """A step did not get its turn. `ahead` were in the way. With `deadlock`, that is one holder which waits for it."""

    def __init__(self, ahead: list[Turn], deadlock: bool) -> None:
        self.ahead, self.deadlock = ahead, deadlock


@dataclass(frozen=True)
class LeaseUser:
    """A step that holds a lease or waits for it, and since when."""

    session: str
    line: str
    command: str
    since: float


@dataclass(frozen=True)
class Lease:
    """A lease with its holders and waiters.

    If there are several holders, they are nested in each other. A name that starts with "git:" is the index in that git
    directory.
    """

    name: str
    holders: list[LeaseUser]
    waiters: list[LeaseUser]


def current_leases() -> list[Lease]:
    """Return the leases that are held or waited for, with their waiters in order."""
    turns = [turn for turn in all_turns() if _is_alive(turn)]

    def places(name: str, holding: bool) -> list[LeaseUser]:
        chosen = (turn for turn in turns if name in turn.leases and bool(turn.started) == holding)
        return [LeaseUser(turn.session, turn.line, turn.command, turn.started or turn.asked) for turn in chosen]

    names = sorted({name for turn in turns for name in turn.leases})
    return [Lease(name, places(name, True), places(name, False)) for name in names]


def take(names: Collection[str], seconds: float, request: TurnRequest, on_wait: Callable[[list[Turn]], None]) -> None:
    """Wait until this process holds all of `names`, or raise TurnRefused. `on_wait` is told once who is ahead."""
    deadline, number, told = time.monotonic() + seconds, _enqueue(names, request), False
    while True:
        ahead, failure = _try_to_start(number, last_chance=time.monotonic() >= deadline)
        if failure:
            raise failure
        if not ahead:
            os.environ[TURNS_VARIABLE] = f"{os.environ.get(TURNS_VARIABLE, '')} {_token(number, request.line)}".strip()
            return
        if not told:
            on_wait(ahead)
            told = True
        last = max(ahead, key=lambda turn: (not turn.started, turn.n))
        if locks.is_held_by_process(_lock(last.n)):
            locks.wait_for_process_lock(_lock(last.n), min(_RECHECK_SECONDS, deadline - time.monotonic()))
        elif _is_alive(last):
            time.sleep(0.03)


def _enqueue(names: Collection[str], request: TurnRequest) -> int:
    """Add a turn to the queue, take the lock that shows it to be alive, and return its number."""
    command = storable(request.command)
    with transaction():
        within = {n for turn in all_turns() if _is_part_of(turn, request) for n in (turn.n, *turn.within)}
        turn = Turn(
            n=0,
            leases=frozenset(names),
            later=frozenset(request.later),
            within=frozenset(within),
            session=request.session,
            line=request.line,
            command=command,
            pid=request.pid,
            birth=processes.birth_of(request.pid),
            behind=command_signature(request.behind),
            asked=time.time(),
            started=None,
        )
        number = add_turn(turn)
        locks.hold_for_process(_lock(number))
    return number


def _is_part_of(turn: Turn, request: TurnRequest) -> bool:
    """Say whether the requesting step runs inside that turn's step, or in one pipeline with it."""
    if _token(turn.n, turn.line) in os.environ.get(TURNS_VARIABLE, "").split():
        return True
    # A tool may have cleared the environment, and an orphan has lost its ancestors.
    is_above = bool(turn.started) and turn.pid in (request.pid, *request.ancestors)
    return turn.line == request.line and (is_above or _in_one_pipeline(turn, request))


def _in_one_pipeline(turn: Turn, request: TurnRequest) -> bool:
    if processes.HAS_PROC:
        return are_joined(turn.pid, request.pid)
    return are_written_as_stages(request.line, turn.command, request.command)


def _try_to_start(number: int, last_chance: bool) -> tuple[list[Turn], TurnRefused | None]:
    """Start a turn if nobody is ahead. Return those who are, and the refusal if it must give up.

    It leaves the queue in the same transaction, so that a deadlock costs only one step.
    """
    with transaction():
        recorded = all_turns()
        own = next(turn for turn in recorded if turn.n == number)
        turns = []
        for turn in recorded:
            if turn is own or (turn.n in own.within and turn.pid == os.getpid()) or _is_alive(turn):
                turns.append(turn)
            else:
                _remove(turn.n)
        if not (ahead := queue.blockers(own, turns)):
            start_turn(number)
        elif (holder := queue.deadlocked_with(own, turns)) or last_chance:
            _remove(number)
            return ahead, TurnRefused([holder] if holder else ahead, deadlock=bool(holder))
    return ahead, None


def _is_alive(turn: Turn) -> bool:
    # A few programs, such as ssh, close every descriptor and so drop the lock. Their process is still to be seen.
    if locks.is_held_by_process(_lock(turn.n)) or (turn.birth and processes.birth_of(turn.pid) == turn.birth):
        return True
    return bool(turn.started and turn.behind) and _is_still_running(turn.behind, _token(turn.n, turn.line))


def _remove(number: int) -> None:
    delete_turn(number)
    locks.remove_process_lock(_lock(number))


def _lock(number: int) -> str:
    return f"turn-{number}"


def _token(number: int, line: str) -> str:
    """Return what marks a turn in the environment. The line's id keeps it from meaning a turn in another state home."""
    return f"{number}@{line}"


def command_signature(argv: list[str]) -> str:
    """Return a digest of a command's words. It ignores where arguments end, since ps does not show that."""
    return locks.lock_name("run", "\0".join([os.path.basename(argv[0]), *" ".join(argv[1:]).split()])) if argv else ""


def _is_still_running(wanted: str, token: str) -> bool:
    """Say whether some process has that signature, and a turn's `token` in its environment."""
    for pid, argv in processes.every_argv().items():
        if any(command_signature(argv[at:]) == wanted for at in range(_MOST_WORDS_BEFORE)):
            values = (processes.environment_of(pid) or {}).values()
            # A daemon that was only forked has the program's arguments too.
            if any(token in value.split() for value in values) and not processes.is_only_forked(pid):
                return True
    return False
