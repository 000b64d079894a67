"""Decide whose turn is next. These are pure functions over the turns of living processes."""

from collections.abc import Callable, Iterable

from safeexec.store.turns import Turn

# A git step's turn at an index is a lease of this prefix, which no policy can name.
GIT_PREFIX = "git:"


def _is_for_git(turn: Turn) -> bool:
    return any(name.startswith(GIT_PREFIX) for name in turn.leases)


def blockers(turn: Turn, turns: list[Turn]) -> list[Turn]:
    """Return the turns that must go first: the holders of this turn's leases, and those who asked earlier.

    A waiter that cannot go until this turn has gone is left out.
    """
    others = _competitors(turn, turns)
    if not turn.within:
        return others
    return [other for other in others if other.started or not _reaches(other, turn, lambda one: _awaited(one, turns))]


def deadlocked_with(turn: Turn, turns: list[Turn]) -> Turn | None:
    """Return a holder that this turn waits for, and that waits for it in return.

    A git step stops waiting by itself, so it never causes a deadlock.
    """

    def unavoidable(one: Turn) -> list[Turn]:
        if one.started:
            return _awaited(one, turns)
        return [] if _is_for_git(one) else [other for other in _competitors(one, turns) if other.started]

    holders = [other for other in _competitors(turn, turns) if other.started and turn.within]
    return next((holder for holder in holders if _reaches(holder, turn, unavoidable)), None)


def _competitors(turn: Turn, turns: list[Turn]) -> list[Turn]:
    """Return the running or earlier turns that cannot run beside this one."""
    others = (other for other in turns if other.n != turn.n and other.n not in turn.within)
    ahead = [other for other in others if other.started or other.n < turn.n]
    return [other for other in ahead if other.leases & turn.leases or _could_deadlock(turn, other, ahead)]


def _could_deadlock(turn: Turn, other: Turn, ahead: list[Turn]) -> bool:
    """Say whether, with both turns running, their inner steps could come to wait for each other in a cycle."""

    def needed_by(one: Turn) -> list[Turn]:
        return [holder for holder in (*ahead, turn) if one.later & holder.leases]

    return not turn.within and bool(turn.later & other.leases) and _reaches(other, turn, needed_by)


def _awaited(turn: Turn, turns: list[Turn]) -> list[Turn]:
    """Return the turns that a turn waits for. A holder waits for the steps inside it."""
    return [other for other in turns if turn.n in other.within] if turn.started else _competitors(turn, turns)


def _reaches(start: Turn, goal: Turn, following: Callable[[Turn], Iterable[Turn]]) -> bool:
    seen, pending = {start.n}, [start]
    while pending:
        for other in following(pending.pop()):
            if other.n not in seen:
                seen.add(other.n)
                pending.append(other)
    return goal.n in seen
