"""Generated edits by several authors, against a record of who wrote what."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from safeexec.ownership.authors import SESSION, UNKNOWN, Author
from safeexec.ownership.blame import Blame
from safeexec.ownership.own_lines import with_only, without
from safeexec.worktree import diff
from tests.ownership.team import with_values

EDITS = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(0, 20), st.integers(0, 3), st.integers(0, 3)), max_size=8
)


def replay(edits, text):
    """Returns the blame, and who added and who removed each line."""
    lines = [text(f"base {n}") for n in range(12)]
    blame, added, removed = Blame(lines, lines, Author(UNKNOWN)), {}, {}
    for step, (who, at, cut, put) in enumerate(edits):
        new = [text(f"{who} {step} {n}") for n in range(put)]
        added |= dict.fromkeys(new, who)
        removed |= dict.fromkeys(lines[at : at + cut], who)
        lines = [*lines[:at], *new, *lines[at + cut :]]
        blame = blame.then(lines, Author(SESSION, who, step))
    return blame, added, removed


@settings(deadline=None, database=None)
@given(EDITS)
def test_distinct_lines_keep_their_authors(edits):
    blame, added, removed = replay(edits, lambda text: f"{text}\n".encode())
    for region in blame.regions():
        assert {added[blame.lines[at]] for at in region.new} <= {region.author.session}
        assert {removed[blame.base[at]] for at in region.old} <= {region.author.session}
    own = with_only(blame, lambda region: region.author.session == "a").splitlines(keepends=True)
    assert set(own) == {
        *(line for line in blame.lines if added.get(line) == "a"),
        *(line for line in blame.base if removed.get(line) != "a"),
    }


@settings(deadline=None, database=None)
@given(EDITS)
def test_the_regions_are_the_whole_change_even_among_equal_lines(edits):
    blame, _, _ = replay(edits, lambda text: b"%d\n" % (sum(text.encode()) % 3))
    assert with_only(blame, lambda _: True) == b"".join(blame.lines)
    assert without(blame, lambda _: True) == b"".join(blame.base)


def test_equal_lines_keep_their_owners_whichever_parts_have_been_committed():
    def text(*values):
        return diff.split_lines(with_values(*values).encode())

    for committed in product((0, 1), (0, 2), (0, 3)):
        blame = Blame(text(*committed), text(*committed), Author(UNKNOWN)).then(text(), Author(UNKNOWN))
        for who, values in (("1", [1]), ("2", [1, 2]), ("3", [1, 2, 3])):
            blame = blame.then(text(*values), Author(SESSION, who))
        found = [(int(one.author.session), len(one.old), len(one.new)) for one in blame.regions() if blame.hunks]
        assert found == [(value, 1, 1) for value in (1, 2, 3) if value not in committed]
