"""Group a review's lines by turn: by the prompt that each of them followed."""

from bisect import bisect_right

from safeexec import wording
from safeexec.review.facts import LineFacts
from safeexec.review.views import TurnLineView, TurnView
from safeexec.snapshots.git_history import family_of
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import TURN

_SHOWN_OF_A_COMMAND = 200


def turns_of(facts: LineFacts, sessions: list[str]) -> list[TurnView]:
    """Return the turns in which any of the lines ran, oldest first. A subagent's lines go to its parent's turn."""
    by_family: dict[str, list[TurnView]] = {}
    for family in dict.fromkeys(map(family_of, sessions)):
        prompts = facts.log.entries(LineFilter(session=family, kinds=(TURN,)))
        by_family[family] = [
            TurnView(one.id, one.session, number, one.started, one.command, [], f"safeexec rewind --to {one.id}")
            for number, one in enumerate(prompts, 1)
        ]
    for line in facts.log.entries(facts.lines) if any(by_family.values()) else ():
        turns = by_family.get(family_of(line.session), [])
        if passed := bisect_right(turns, line.started, key=lambda turn: turn.at):
            command, changed = wording.shorten(line.command, _SHOWN_OF_A_COMMAND), len(facts.changes.get(line.id, ()))
            turns[passed - 1].lines.append(TurnLineView(line.id, command, changed))
    return sorted((turn for turns in by_family.values() for turn in turns if turn.lines), key=lambda turn: turn.at)
