"""The log and the list of sessions, at a terminal."""

import os
import time
from collections.abc import Iterable

from rich.cells import set_cell_size

from safeexec import wording
from safeexec.policy.verdicts import ALLOW, BLOCK, FORBID, SNAPSHOT
from safeexec.review.phrases import from_home
from safeexec.review.records import Line, Session
from safeexec.review.screen import BAD, GOOD, QUIET, STRONG, WARN, Piece, Screen
from safeexec.review.times import stamp

VERDICT_STYLES = {ALLOW: QUIET, SNAPSHOT: WARN, BLOCK: BAD, FORBID: f"{STRONG} {BAD}"}
_SHOWN_OF_A_COMMAND = 2000


def print_log(lines: Iterable[Line]) -> int:
    """Returns how many there were. A heading comes wherever the day, session or worktree changes."""
    screen, heading, number = Screen(), ("", "", ""), 0
    for line in lines:
        number += 1
        if heading != (heading := (stamp(line.started, "%F"), line.session, from_home(line.worktree or line.cwd))):
            screen.row((heading[0], STRONG), "  ", (heading[1], STRONG), "  ", (heading[2], QUIET))
        screen.row(
            f"{line.id}  ",
            (stamp(line.started, "%T  "), QUIET),
            (f"{line.verdict:8} ", VERDICT_STYLES.get(line.verdict, "")),
            _status(line),
            wording.shorten(line.command, _SHOWN_OF_A_COMMAND),
            tail=("  [restored]", GOOD) if 0 < line.lost == line.restored else ("  [lost work]" * bool(line.lost), BAD),
        )
    return number


def _status(line: Line) -> Piece:
    word = "killed" if line.killed else "runs" if line.running else "" if line.status is None else line.status
    return f"{word:>6}  ", QUIET if line.status == 0 else WARN if line.running else BAD


def print_sessions(sessions: list[Session]) -> None:
    screen, listed = Screen(), {one.id for one in sessions}
    names = [
        wording.printable(f"  {one.id.removeprefix(one.parent)}" if one.parent and one.parent in listed else one.id)
        for one in sessions
    ]
    width = min(max(7, *map(len, names)), max(12, screen.width - 44))
    screen.row((f"{'SESSION':{width}}  LINES REFUSED  {'SEEN':10}  WHERE", QUIET))
    for name, one in zip(names, sessions, strict=True):
        if len(name) > width:
            screen.wrapped((name, STRONG))
        place = os.path.basename((one.repository or "").removesuffix("/.git"))
        screen.row(
            (set_cell_size(name * (len(name) <= width), width), STRONG),
            f" {one.lines:6} ",
            (f"{one.refused:7}  ", BAD if one.refused else QUIET),
            f"{wording.ago(time.time() - one.seen):10}  {place or '-'}",
            ("".join(f", {note}" for note in (one.harness, one.ended and "ended") if note), QUIET),
        )
