"""A review at a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.cells import cell_len

from safeexec import wording
from safeexec.review import phrases, times
from safeexec.review.records import Concern, Remote, Review
from safeexec.review.screen import BAD, GOOD, PASTE, QUIET, STRONG, WARN, Screen

Item = TypeVar("Item")
_CALM = "Nothing needs attention."
_MOST_CONCERNS, _MOST_ROWS = 20, 10
_SHOWN_OF_A_COMMAND = 400
_OUTCOME_STYLES = {"waiting": WARN, "bypassed": BAD, "approved": GOOD}


def print_review(review: Review, everything: bool) -> None:
    screen = Screen()
    if review.started is None or review.ended is None:
        screen.wrapped("Nothing to review: no line has run here, or in that time.")
    elif not any((review.attention, review.made, review.duplicates_prevented, review.refusals, review.losses)):
        screen.whole((_CALM, GOOD), _in_brief(review, screen.width - len(_CALM)))
        if everything:
            _Printer(screen, review, everything).files()
    else:
        screen.wrapped((phrases.title(review), STRONG))
        places = ", ".join(map(phrases.from_home, review.worktrees))
        screen.wrapped(
            (times.period(review.started, review.ended) + f", in {places}" * bool(places), QUIET), most_rows=2
        )
        _Printer(screen, review, everything).sections()


def _in_brief(review: Review, room: int) -> str:
    """The files by name where they fit, and otherwise by number."""
    who, ran = review.session or phrases.title(review), wording.count(review.totals.lines, "line")
    names = ", ".join(one.name for one in review.files)
    if names and cell_len(wording.printable(named := f" {who}: {ran}, changed {names}.")) <= room:
        return named
    rest = f": {ran}" + f", {wording.count(len(review.files), 'file')} changed" * bool(names) + "."
    return f" {wording.shorten(wording.printable(who), max(9, room - len(rest) - 1))}{rest}"


class _Printer:
    def __init__(self, screen: Screen, review: Review, everything: bool) -> None:
        self._screen, self._review, self._everything = screen, review, everything

    def sections(self) -> None:
        screen, review = self._screen, self._review
        if not review.attention:
            screen.heading(_CALM, GOOD)
        for concern in self._section("Needs attention", review.attention, _MOST_CONCERNS, f"{STRONG} {BAD}"):
            self._concern(concern)
        for made in self._section("Made", review.made, _MOST_CONCERNS):
            self._remote(made)
        for prevented in self._section("Duplicates prevented", review.duplicates_prevented):
            self._remote(prevented)
        self._refusals()
        for loss in self._section("Gone, and settled", phrases.settled_losses(review)):
            name = phrases.loss_name(review, loss)
            screen.wrapped(name, (f"  {phrases.fate(loss)}", QUIET), label=f"{loss.line}  ", indent=2)
        for line in self._section("Decided by a person", review.decisions):
            screen.wrapped(
                line.command.partition("\n")[0],
                label=(times.stamp(line.started, "%H:%M   "), QUIET),
                indent=2,
                most_rows=1,
            )
        self.files()
        screen.whole()
        screen.wrapped(phrases.totals(review) + ".")
        screen.wrapped(("One line in full: safeexec show ID", QUIET))

    def _section(
        self, title: str, items: Sequence[Item], most: int = _MOST_ROWS, style: str = STRONG
    ) -> Iterator[Item]:
        """Prints the heading before the items, and after them what was left out."""
        if items:
            self._screen.heading(f"{title} ({len(items):,})", style)
        shown = items if self._everything or len(items) <= most + 1 else items[:most]
        yield from shown
        if len(shown) < len(items):
            self._screen.wrapped((f"and {len(items) - len(shown):,} more, which --all lists", QUIET), indent=2)

    def _concern(self, concern: Concern) -> None:
        screen, review = self._screen, self._review
        whose = concern.session.removeprefix(review.session or "") if len(review.sessions) > 1 else ""
        screen.whole()
        when = f"  {times.stamp(concern.at, '%H:%M')}  {whose}"
        style = BAD if concern.kind in ("bypass", "lost") else WARN
        screen.wrapped((concern.title, f"{STRONG} {style}"), (when, QUIET), label=f"{concern.line}  ", indent=2)
        # A file is too large whichever line came upon it.
        if concern.kind != "unprotected":
            command = wording.shorten(concern.command, _SHOWN_OF_A_COMMAND)
            screen.wrapped(command, label=("$ ", QUIET), indent=10, most_rows=2)
        for row in concern.details:
            screen.wrapped(row, indent=10)
        width = max(len(way.purpose) for way in concern.settle) + 2
        for way in concern.settle:
            purpose = (f"{way.purpose + ':':{width}}", QUIET)
            if 10 + width + len(way.command) <= screen.width:
                screen.whole(purpose, (way.command, PASTE), indent=10)
            else:
                screen.whole(purpose, indent=10)
                screen.whole((way.command, PASTE), indent=max(0, min(12, screen.width - len(way.command))))

    def _remote(self, one: Remote) -> None:
        self._screen.wrapped(one.summary, label=f"{one.line}  ", indent=2)
        if one.url:
            self._screen.whole((one.url, PASTE), indent=max(0, min(10, self._screen.width - len(one.url))))

    def _refusals(self) -> None:
        """An agent may try the same step many times."""
        tries = Counter(one.command for one in self._review.refusals)
        for one in self._section("Refused", list({one.command: one for one in self._review.refusals}.values())):
            notes = (one.rule or one.effect, f"{tries[one.command]} times" * (tries[one.command] > 1))
            self._screen.wrapped(
                wording.shorten(one.command, 100),
                (f"  {', '.join(filter(None, notes))}", QUIET),
                (f", {one.outcome}" * (one.outcome in _OUTCOME_STYLES), _OUTCOME_STYLES.get(one.outcome, "")),
                label=f"{one.line}  ",
                indent=2,
            )

    def files(self) -> None:
        largest = sorted(self._review.files, key=lambda one: -(one.added or 0) - (one.removed or 0))
        for one in self._section("Files changed", largest):
            name = phrases.file_name(self._review, one.worktree, one.name)
            self._screen.wrapped(name, (f"  {phrases.counts(one)}", QUIET), label=(f"{one.change:9} ", QUIET), indent=2)
