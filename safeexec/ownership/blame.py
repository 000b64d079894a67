"""Keep track of who wrote each line of a file's uncommitted changes, from one version to the next."""

from bisect import bisect_left, bisect_right
from itertools import groupby

from safeexec.ownership.authors import SESSION, Author
from safeexec.records import NamedTuple, Record, cached_property, field
from safeexec.startup import Callable
from safeexec.worktree import diff
from safeexec.worktree.diff import Hunk
from safeexec.worktree.reformatting import differ_only_in_style, matching_runs

_MOST_CUT_LINES = 2000


class Region(NamedTuple):
    """One author's part of a hunk: it took out HEAD's lines at `old`, and put in the file's lines at `new`."""

    author: Author
    old: range
    new: range


class Removal(NamedTuple):
    """A line that is gone, and the index in the present version at which it would be."""

    place: int
    text: bytes
    author: Author


class Written(NamedTuple):
    """A line of uncommitted text, and who wrote it."""

    text: bytes
    author: Author


class Blame(Record):
    """The authors of one version's `lines`, compared with HEAD's, the `base`.

    `written` and `removals` record every edit so far, so they stay right when HEAD moves. `latest` wrote the version,
    and so owns a change that has no lines, such as a new mode or an empty file. `cut` are uncommitted lines that were
    removed, and may come back. `reworked` is work that lives on in lines which now have another author.
    """

    base: list[bytes]
    lines: list[bytes]
    latest: Author
    written: dict[int, Author] = field(default_factory=dict)
    removals: list[Removal] = field(default_factory=list)
    cut: list[Written] = field(default_factory=list)
    reworked: list[Written] = field(default_factory=list)

    @cached_property
    def hunks(self) -> list[Hunk]:
        return diff.hunks_between(self.base, self.lines)

    @cached_property
    def added(self) -> dict[int, Author]:
        """Map the index in `lines` of each added line to its author.

        Among equal lines, the diff may pick one that nobody wrote. That one gets its neighbours' author.
        """
        found = {}
        for hunk in self.hunks:
            author = next((self.written[at] for at in hunk.new if at in self.written), None)
            author = author or (self.removed[hunk.old.start] if hunk.old else self.latest)
            for at in hunk.new:
                found[at] = author = self.written.get(at, author)
        return found

    @cached_property
    def removed(self) -> dict[int, Author]:
        """Map the index in `base` of each removed line to whoever removed such a line nearest to there."""
        by_text: dict[bytes, list[Removal]] = {}
        for removal in sorted(self.removals, key=lambda one: one.place):
            by_text.setdefault(removal.text, []).append(removal)
        found = {}
        for hunk in self.hunks:
            otherwise = next((self.written[at] for at in hunk.new if at in self.written), self.latest)
            for at in hunk.old:
                alike = by_text.get(diff.without_ending(self.base[at]))
                found[at] = _nearest(alike, hunk.new).author if alike else otherwise
        return found

    def regions(self) -> list[Region]:
        """Return the whole change, cut into parts that have one author each."""
        found = [region for hunk in self.hunks for region in self._parts(hunk)]
        return found or [Region(self.latest, range(0), range(0))]

    def _parts(self, hunk: Hunk) -> list[Region]:
        """Cut a hunk by author. A run of removed lines goes with the next run that its author added, if any."""
        gone, put, at = _runs(hunk.old, self.removed), _runs(hunk.new, self.added), hunk.new.start
        old_at, found = hunk.old.start, []
        while gone or put:
            paired = bool(gone and put) and gone[0][0][:2] == put[0][0][:2]
            takes_old = paired or not put or (bool(gone) and all(gone[0][0][:2] != one[:2] for one, _ in put))
            author, old = gone.pop(0) if takes_old else (put[0][0], range(old_at, old_at))
            author, new = put.pop(0) if paired or not takes_old else (author, range(at, at))
            found.append(Region(author, old, new))
            old_at, at = old.stop, new.stop
        return found

    def uncommitted_lines(self) -> list[Written]:
        """Return the lines that someone wrote, and that the file has more often than HEAD's version does."""
        surplus: dict[bytes, int] = {}
        for lines, step in ((self.lines, 1), (self.base, -1)):
            for line in lines:
                surplus[line] = surplus.get(line, 0) + step
        return [Written(self.lines[at], self.written[at]) for at in sorted(self.written) if surplus[self.lines[at]] > 0]

    def then(
        self,
        lines: list[bytes],
        latest: Author,
        author_of: Callable[[Hunk], Author] | None = None,
        brought_in: Callable[[list[bytes]], list[Written]] = lambda _: [],
    ) -> "Blame":
        """Return the blame of the next version. A line that was only reformatted or moved keeps its author.

        `brought_in` is given the new lines, and returns work from elsewhere that they may be.
        """
        edits = diff.hunks_ignoring_spacing(self.lines, lines)
        result = Blame(self.base, lines, latest, removals=[_shifted(one, edits) for one in self.removals])
        for old, new in diff.unchanged_stretches(edits, len(self.lines)):
            self._carry_stretch(result, old, new)
        for edit in edits:
            author = author_of(edit) if author_of else latest
            result.written |= dict.fromkeys(edit.new, author)
            result.removals += [Removal(edit.new.start, diff.without_ending(self.lines[at]), author) for at in edit.old]
        self._carry_authors(result, edits, brought_in)
        return result

    def _carry_stretch(self, result: "Blame", old: range, new: range) -> None:
        """Keep the authors of lines that changed in spacing at most. A respaced committed line is new work."""
        written, shift = self.written, new.start - old.start
        result.written |= {at + shift: written[at] for at in old if at in written}
        if self.lines[old.start : old.stop] == result.lines[new.start : new.stop]:
            return
        for at in old:
            text = diff.without_ending(self.lines[at])
            if at not in written and text != diff.without_ending(result.lines[at + shift]):
                result.written[at + shift] = result.latest
                result.removals.append(Removal(at + shift, text, result.latest))

    def _carry_authors(
        self, result: "Blame", edits: list[Hunk], brought_in: Callable[[list[bytes]], list[Written]]
    ) -> None:
        """Give the new lines of `result` that hold earlier work back to its authors, and note what was cut."""
        removed = [at for edit in edits for at in edit.old]
        added = [at for edit in edits for at in edit.new]
        texts = [result.lines[at] for at in added]
        elsewhere = [*self.cut, *brought_in(texts)] if added else []
        # What the person types is theirs, even if a session once wrote the same.
        elsewhere = [one for one in elsewhere if one.author.kind != SESSION or result.latest.kind == SESSION]
        sources = [self.lines[at] for at in removed] + [one.text for one in elsewhere]
        authors = [self.written.get(at) for at in removed] + [one.author for one in elsewhere]
        carried: set[int] = set()
        for run in matching_runs(sources, texts) if any(authors) else ():
            known = [author for at in run.old if (author := authors[at])]
            editor = result.written[added[run.new.start]]
            author = min(known, key=lambda one: (one.kind == SESSION, one[:2] == editor[:2]), default=editor)
            is_one_line = len(run.old) == len(run.new) == 1
            if author.kind == SESSION and is_one_line:
                author = author if differ_only_in_style(sources[run.old.start], texts[run.new.start]) else editor
            result.written |= {added[at]: author for at in run.new}
            carried.update(at for at in run.old if (authors[at] or author)[:2] == author[:2])
        left = [
            Written(sources[at], one) for at, one in enumerate(authors[: len(removed)]) if one and at not in carried
        ]
        result.cut = (self.cut + left)[-_MOST_CUT_LINES:]
        words = {word for text in texts for word in diff.words_of(text)}
        if result.lines != self.base:
            result.reworked = self.reworked + [
                one for one in left if one.author[:2] != result.latest[:2] and _is_mostly_among(one.text, words)
            ]


def _is_mostly_among(line: bytes, words: set[bytes]) -> bool:
    """Say whether a third or more of a line's words are among these, so that it was edited and not just removed.

    What is not text may always have been edited.
    """
    if not diff.is_text(line):
        return bool(words)
    own = diff.words_of(line)
    return bool(own) and 3 * sum(word in words for word in own) >= len(own)


def _shifted(removal: Removal, edits: list[Hunk]) -> Removal:
    """Return a removal with its place as it is after some edits."""
    if not (passed := bisect_left(edits, removal.place, key=lambda edit: edit.old.start)):
        return removal
    edit = edits[passed - 1]
    return Removal(edit.new.stop + max(0, removal.place - edit.old.stop), removal.text, removal.author)


def _nearest(removals: list[Removal], span: range) -> Removal:
    """Return the removal nearest to a span, from a list sorted by place. Of several at one place, the latest."""
    after = bisect_right(removals, span.stop, key=lambda one: one.place)
    candidates = removals[max(0, after - 1) : after + 1]
    return min(candidates, key=lambda one: max(span.start - one.place, one.place - span.stop, 0))


def _runs(span: range, authors: dict[int, Author]) -> list[tuple[Author, range]]:
    runs = [list(run) for _, run in groupby(span, key=lambda at: authors[at][:2])]
    return [(max(authors[at] for at in run), range(run[0], run[-1] + 1)) for run in runs]
