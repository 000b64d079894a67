"""Take turns at leases, first come first served.

A lease is held by the process that asked for it, and so by the program which that process becomes. Nothing releases
it but that process's end.
"""

import json
import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from safeexec.leases import queue
from safeexec.leases.queue import Turn
from safeexec.store.database import connect
from safeexec.store.log import find_line, storable
from safeexec.system import process_lock, processes
from safeexec.system.locks import lock_name

TURNS_VARIABLE = "SAFEEXEC_TURNS"
# The end of the turn ahead wakes a waiter. It looks this often besides, since a nested step can change the order.
_LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class TurnRequest:
    """`ancestors` are the pids above it. `pid` is the process that the turn is for.

    `behind` is the leased command, if that process only wraps it. `later` are leases that steps inside may ask for.
    """

    session: str
    line: str
    command: str
    ancestors: Collection[int]
    pid: int
    behind: list[str]
    later: Collection[str] = ()


class TurnRefused(Exception):
    """`ahead` were in the way. With `deadlock`, that is one holder, which waits for the asker."""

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
    """Several holders are nested in each other. A name that starts with "git:" is the index in that git directory."""

    name: str
    holders: list[LeaseUser]
    waiters: list[LeaseUser]


def current_leases() -> list[Lease]:
    """The leases that are held or waited for, with their waiters in order."""
    turns = [turn for turn in _recorded() if _is_alive(turn)]

    def places(name: str, holding: bool) -> list[LeaseUser]:
        chosen = (turn for turn in turns if name in turn.leases and bool(turn.started) == holding)
        return [LeaseUser(turn.session, turn.line, turn.command, turn.started or turn.asked) for turn in chosen]

    names = sorted({name for turn in turns for name in turn.leases})
    return [Lease(name, places(name, True), places(name, False)) for name in names]


def take(names: Collection[str], seconds: float, asker: TurnRequest, on_wait: Callable[[list[Turn]], None]) -> None:
    """Return holding all of `names`, or raise NoTurn. `on_wait` hears once who is ahead, if anyone is."""
    deadline, number, told = time.monotonic() + seconds, _enqueue(names, asker), False
    while True:
        ahead, failure = _try_to_start(number, last_chance=time.monotonic() >= deadline)
        if failure:
            raise failure
        if not ahead:
            os.environ[TURNS_VARIABLE] = f"{os.environ.get(TURNS_VARIABLE, '')} {_token(number, asker.line)}".strip()
            return
        if not told:
            on_wait(ahead)
            told = True
        last = max(ahead, key=lambda turn: (not turn.started, turn.n))
        if process_lock.is_held(_lock(last.n)):
            process_lock.wait_until_free(_lock(last.n), min(_LOOK_SECONDS, deadline - time.monotonic()))
        elif _is_alive(last):
            time.sleep(0.03)


def _enqueue(names: Collection[str], asker: TurnRequest) -> int:
    command = storable(asker.command)
    with connect() as database:
        within = sorted({n for turn in _recorded() if _is_part_of(turn, asker) for n in (turn.n, *turn.within)})
        number = database.insert(
            "turns",
            leases=json.dumps(sorted(names)),
            later=json.dumps(sorted(asker.later)),
            within=json.dumps(within),
            session=asker.session,
            line=asker.line,
            command=command,
            pid=asker.pid,
            birth=processes.birth_of(asker.pid),
            behind=command_signature(asker.behind),
            asked=time.time(),
        )
        process_lock.hold(_lock(number))
    return number


def _is_part_of(turn: Turn, asker: TurnRequest) -> bool:
    """Whether the asker runs inside that turn's step, or in one pipeline with it."""
    if _token(turn.n, turn.line) in os.environ.get(TURNS_VARIABLE, "").split():
        return True
    # A tool may have cleared the environment, and an orphan has lost its ancestors.
    is_above = bool(turn.started) and turn.pid in (asker.pid, *asker.ancestors)
    return turn.line == asker.line and (is_above or _in_one_pipeline(turn, asker))


def _in_one_pipeline(turn: Turn, asker: TurnRequest) -> bool:
    if processes.HAS_PROC:
        return are_joined(turn.pid, asker.pid)
    return are_written_as_stages(asker.line, turn.command, asker.command)


def _try_to_start(number: int, last_chance: bool) -> tuple[list[Turn], TurnRefused | None]:
    """Start the turn if nobody is ahead. Leaving is part of the transaction, so a deadlock costs only one step."""
    with connect() as database:
        recorded = _recorded()
        own = next(turn for turn in recorded if turn.n == number)
        turns = []
        for turn in recorded:
            if turn is own or (turn.n in own.within and turn.pid == os.getpid()) or _is_alive(turn):
                turns.append(turn)
            else:
                _remove(turn.n)
        if not (ahead := queue.blockers(own, turns)):
            database.run("UPDATE turns SET started = ? WHERE n = ?", time.time(), number)
        elif (holder := queue.deadlocked_with(own, turns)) or last_chance:
            _remove(number)
            return ahead, TurnRefused([holder] if holder else ahead, deadlock=bool(holder))
    return ahead, None


def _recorded() -> list[Turn]:
    rows = connect().rows("SELECT * FROM turns ORDER BY n")
    for row in rows:
        row.update({name: frozenset(json.loads(row[name])) for name in ("leases", "later", "within")})
    return [Turn(**row) for row in rows]


def _is_alive(turn: Turn) -> bool:
    # A few programs, such as ssh, close every descriptor and so drop the lock. Their process is still to be seen.
    if process_lock.is_held(_lock(turn.n)) or (turn.birth and processes.birth_of(turn.pid) == turn.birth):
        return True
    return bool(turn.started and turn.behind) and _is_still_running(turn.behind, _token(turn.n, turn.line))


def _remove(number: int) -> None:
    connect().run("DELETE FROM turns WHERE n = ?", number)
    process_lock.forget(_lock(number))


def _lock(number: int) -> str:
    return f"turn-{number}"


def _token(number: int, line: str) -> str:
    """The line's id keeps it from meaning a turn in another state home."""
    return f"{number}@{line}"


# An interpreter and its options may come before the program's name.
_MOST_BEFORE = 4


def command_signature(argv: list[str]) -> str:
    """Name a command by its words, since ps does not show where an argument ends."""
    return lock_name("run", "\0".join([os.path.basename(argv[0]), *" ".join(argv[1:]).split()])) if argv else ""


def _is_still_running(wanted: str, token: str) -> bool:
    """Whether a process has that signature, and a turn's `token` in its environment."""
    for pid, argv in processes.every_argv().items():
        if any(command_signature(argv[at:]) == wanted for at in range(_MOST_BEFORE)):
            values = (processes.environment_of(pid) or {}).values()
            # A daemon that was only forked has the program's arguments too.
            if any(token in value.split() for value in values) and not processes.is_only_forked(pid):
                return True
    return False


def are_joined(one: int, other: int) -> bool:
    """Whether what either process writes reaches the other's stdin, through any stages between."""
    if not any(_pipe(writer, 1) and _pipe(reader, 0) for writer, reader in ((one, other), (other, one))):
        return False
    stages = {(_pipe(each.pid, 0), _pipe(each.pid, 1)) for each in processes.every_process()}
    return _pipe(other, 0) in _fed_by(one, stages) or _pipe(one, 0) in _fed_by(other, stages)


def are_written_as_stages(line_id: str, one: str, other: str) -> bool:
    """Whether a line's text has these commands' programs in two stages of one pipeline. ps does not show pipes."""
    # The parser is slow to load, and only a system without /proc needs it here.
    from safeexec.shell import grammar, syntax

    def walk(statement: syntax.Statement) -> Iterator[syntax.Statement]:
        yield statement
        match statement:
            case syntax.Group(parts) | syntax.Pipeline(parts) | syntax.Choice(parts):
                for part in parts:
                    yield from walk(part)
            case syntax.Chain(links):
                for _, link in links:
                    yield from walk(link)
            case syntax.Loop(_, _, body):
                yield from walk(body)

    def stages_with(command: str, pipeline: syntax.Pipeline) -> set[int]:
        program = os.path.basename(command.partition(" ")[0])
        return {
            at
            for at, stage in enumerate(pipeline.stages)
            for part in walk(stage)
            if isinstance(part, syntax.Command) and program in map(os.path.basename, part.words)
        }

    try:
        row = find_line(line_id)
        parts = list(walk(syntax.parse_script(row.command))) if row else []
    except grammar.Unparsable:
        return False
    found = ((stages_with(one, part), stages_with(other, part)) for part in parts if isinstance(part, syntax.Pipeline))
    return any(first and second and len(first | second) > 1 for first, second in found)


def _fed_by(pid: int, stages: set[tuple[str, str]]) -> set[str]:
    found, newest = set[str](), {_pipe(pid, 1)}
    while newest := newest - found - {""}:
        found |= newest
        newest = {output for source, output in stages if source in newest}
    return found


def _pipe(pid: int, fd: int) -> str:
    target = processes.open_file(pid, fd)
    return target if target.startswith("pipe:") else ""
