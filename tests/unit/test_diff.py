"""The line diff, with git as the judge of the patches that it lays out."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safeexec.worktree import diff
from safeexec.worktree.diff import Hunk

LINES = st.lists(st.sampled_from("abcdef"), max_size=30)


@settings(deadline=None, database=None, derandomize=True)
@given(LINES, LINES)
def test_the_hunks_turn_the_old_lines_into_the_new(old, new):
    hunks, patched = diff.exact_hunks(old, new), list(old)
    for hunk in reversed(hunks):
        patched[hunk.old.start : hunk.old.stop] = new[hunk.new.start : hunk.new.stop]
    assert patched == new
    kept = list(diff.unchanged_lines(hunks, len(old)))
    assert [old[at] for at, _ in kept] == [new[at] for _, at in kept]
    assert len(kept) == len(old) - sum(len(hunk.old) for hunk in hunks)


def test_a_long_file_is_compared_line_by_line():
    old = [b"%d\n" % n if n % 3 else b"\n" for n in range(30_000)]
    new = [b"changed\n" if n % 1000 == 1 else line for n, line in enumerate(old)]
    assert diff.hunks_between(old, new) == [Hunk(range(n, n + 1), range(n, n + 1)) for n in range(1, 30_000, 1000)]
    moved = old[20_000:] + old[:20_000]
    kept = list(diff.unchanged_lines(diff.hunks_between(old, moved), len(old)))
    assert len(kept) > 19_000
    assert all(old[before] == moved[after] for before, after in kept)


def test_endings_and_a_byte_order_mark_are_no_difference_but_indentation_is():
    old = diff.split_lines(b"if x:\n  y\n")
    assert diff.hunks_between(old, diff.split_lines(b"\xef\xbb\xbfif x:\r\n  y")) == []
    indented = diff.split_lines(b"if x :\n\ty\n")
    assert diff.hunks_between(old, indented) == [Hunk(range(2), range(2))]
    assert diff.hunks_ignoring_spacing(old, indented) == []


def test_only_a_line_feed_ends_a_line():
    assert diff.split_lines(b"a\rb\f\r\n\nc") == [b"a\rb\f\r\n", b"\n", b"c"]


def test_what_is_not_text_is_one_line():
    assert diff.split_lines(b"a\0\nb\n") == [b"a\0\nb\n"]
    assert diff.split_lines(None) == diff.split_lines(b"") == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "ab"),
        ("ab", ""),
        ("abcdefghij", "Xabcdefghi"),
        ("abcdefghijklmnop", "abcXefghijYlmnop"),  # six lines apart, so one group
        ("abcdefghijklmnop", "abcXefghijkYmnop"),  # seven, so two
        ("abcdefghijklmnop", "abcdeXYZfghijklmp"),
    ],
)
def test_unified_rows_are_gits(sealed_process, tmp_path, old, new):
    for name, lines in (("old", old), ("new", new)):
        (tmp_path / name).write_text("".join(f"#{line}\n" for line in lines))
    shown = subprocess.run(["git", "diff", "--no-index", "old", "new"], cwd=tmp_path, capture_output=True, check=False)
    rows = diff.unified_rows(diff.exact_hunks(old, new), [f"#{one}" for one in old], [f"#{one}" for one in new])
    assert [sign + text for sign, text in rows] == shown.stdout.decode().splitlines()[4:]


@pytest.mark.parametrize(
    ("base", "data", "summary"),
    [(b"a\nb\n", b"a\nc\nd\n", "+2 -1"), (b"a\nb\n", b"b\na\n", "+0 -0"), (b"a\n", b"a\0", "binary")],
)
def test_a_change_is_summed_up(base, data, summary):
    assert diff.describe_change(data, base) == summary


def test_punctuation_is_new_work_only_where_nothing_else_is():
    assert diff.new_lines(b"old\n  call();\n}\n", b"old\n") == {b"call();"}
    assert diff.new_lines(b"old\n}\n", b"old\n") == {b"}"}


def test_edited_lines_are_not_gone():
    work = {b"total = price * count", b"print(total)"}
    assert diff.is_mostly_gone(work, work, set())
    assert diff.is_mostly_gone(work, work, {b"something else entirely"})
    assert not diff.is_mostly_gone(work, work, {b"total=price*count; print( total )"})
    assert not diff.is_mostly_gone(work | {b"kept"}, {b"print(total)"}, set())


def test_the_lines_that_a_patch_adds():
    patch = b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+  new\n--- a/y\n+++ b/y\t2020\n@@ -0,0 +1 @@\n+more\n"
    assert diff.lines_added_by(patch) == {"x": {b"new"}, "y": {b"more"}}
