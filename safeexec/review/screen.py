"""Write to a terminal or a pipe. All text is escaped here, so none can act as markup or drive the terminal."""

import os
import sys

from rich.console import Console
from rich.text import Text

from safeexec.wording import printable

Piece = str | tuple[str, str]
BAD, WARN, GOOD, QUIET, PASTE, STRONG = "red", "yellow", "green", "dim", "cyan", "bold"
_PIPE_WIDTH = 80
_NARROWEST = 40


class Screen:
    """Prints pieces, each a text or a text with its style.

    In a pipe nothing is styled, and nothing is cut unless COLUMNS is set.
    """

    def __init__(self) -> None:
        terminal, columns = sys.stdout.isatty(), os.environ.get("COLUMNS", "").isdigit()
        self._styled = terminal and not os.environ.get("NO_COLOR")
        self._console = Console(force_terminal=terminal, soft_wrap=True)
        self._cuts = terminal or columns
        self.width = max(_NARROWEST, self._console.width) if self._cuts else _PIPE_WIDTH

    def whole(self, *pieces: Piece, indent: int = 0) -> None:
        """Print a row neither cut nor wrapped, so that it can be copied."""
        self._write(_text(" " * indent, *pieces))

    def row(self, *pieces: Piece, indent: int = 0, tail: Piece = "") -> None:
        """Print one row, cut to leave room for `tail`."""
        text, end = _text(" " * indent, *pieces), _text(tail)
        if self._cuts:
            text.truncate(self.width - end.cell_len, overflow="ellipsis")
        self._write(text + end)

    def wrapped(self, *pieces: Piece, indent: int = 0, label: Piece = "", most_rows: int | None = None) -> None:
        """Print wrapped text. Later rows hang under the first, clear of the label."""
        lead = _text(" " * indent, label)
        rows = list(_text(*pieces).wrap(self._console, self.width - lead.cell_len))
        if most_rows and len(rows) > most_rows:
            rows = rows[:most_rows]
            rows[-1].append(" " * self.width)
            rows[-1].truncate(self.width - lead.cell_len, overflow="ellipsis")
            rows[-1] = Text(rows[-1].plain[:-1].rstrip() + "…", spans=rows[-1].spans)
        for number, row in enumerate(rows):
            self._write((Text(" " * lead.cell_len) if number else lead) + row)

    def heading(self, title: str, style: str = STRONG) -> None:
        self.whole()
        self.wrapped((title, style))

    def _write(self, text: Text) -> None:
        text.rstrip()
        if self._styled:
            self._console.print(text)
        else:
            print(text.plain)


def _text(*pieces: Piece) -> Text:
    return Text.assemble(*(printable(one) if isinstance(one, str) else (printable(one[0]), one[1]) for one in pieces))
