import pytest

from tests.ownership.team import FUNCTIONS, status, way, with_values

EXTRA = "def four():\n    value = 4\n    return 4\n\n\n"


def test_an_overlapping_edit_is_refused_with_the_owner_and_the_ways_forward(checkout, ann, edit):
    ann.sets("one", 1)
    refusal = edit("bob", with_values(2))
    (draft,) = status(checkout)["handoffs"]
    assert refusal == (
        "safeexec: refused the edit of src/shared.py (foreign). The file was not changed.\n"
        "It overlaps uncommitted work of another session:\n"
        "  line 2: session ann, last active just now\n"
        "An edit that leaves those lines as they are goes through. Read the file again first.\n"
        "A hold ends when its owner commits, runs `safeexec release`, ends, or is idle for 30 min.\n"
        f"To send this edit to its owner, who can apply it:  safeexec handoff {draft['id']}\n"
        "To see who holds what:  safeexec status"
    )
    assert edit("bob", with_values(2)) == refusal
    assert edit("ann", with_values(2)) is None


def test_only_the_held_lines_are_in_the_way(checkout, ann, edit):
    held = with_values(1).replace("def three():\n    value = 0\n", "def three():\n") + EXTRA
    (checkout.root / "new").write_text(held)
    ann.does("cp ../new src/shared.py")
    free = {
        "another function": held.replace("two():\n    value = 0", "two():\n    value = 2"),
        "the next line": held.replace("= 1\n    return value", "= 1\n    return -value"),
        "a line before": held.replace("    value = 1\n", "    pass\n    value = 1\n"),
        "a like function after": held + EXTRA.replace("four", "five"),
        "a like function before": held.replace("def four", EXTRA.replace("four", "five") + "def four"),
        "a line at a removal": held.replace("def three():\n", "def three():\n    other = 5\n"),
        "line endings": held.replace("\n", "\r\n"),
        "a byte order mark": "\ufeff" + held,
    }
    overlapping = {
        "a stale copy": FUNCTIONS,
        "within an addition": held.replace("four():\n", "four():\n    pass\n"),
        "a removed line back": held.replace("def three():\n", "def three():\n    value = 0\n"),
        "indentation": held.replace("    value = 1", "\tvalue = 1"),
        "emptied": "",
        "removed": None,
        "binary": b"\0",
    }
    assert {name for name, new in (free | overlapping).items() if edit("bob", new)} == set(overlapping)


def test_new_files_are_held_and_ignored_ones_are_not(checkout, ann, edit):
    ann.does("echo a > new.txt; echo A=1 > .env; ln -s new.txt link")
    assert edit("bob", "b\n", "new.txt") and edit("bob", "b\n", "link") and edit("bob", "b\n", "src/../new.txt")
    assert edit("bob", "a\nb\n", "new.txt") is None
    assert edit("bob", "A=2\n", ".env") is None
    assert edit("bob", "x", "not/yet/there") is None
    assert edit("bob", "x", "../outside") is None


@pytest.mark.slow
def test_a_pause_lets_it_through(checkout, ann, edit):
    ann.sets("one", 1)
    checkout.sh("safeexec pause 1h --yes")
    assert edit("bob", with_values(2)) is None


def test_a_refused_edit_reaches_its_owner_and_is_merged(checkout, ann, bob, edit):
    ann.sets("one", 1)
    refusal = edit("bob", with_values(2))
    ann.sets("three", 3)
    assert "to session ann" in bob.does(way(refusal) + " -m 'needs to be 2'").stdout
    assert status(checkout)["handoffs"][0]["waits_for"] == "ann"
    told = ann.does("safeexec inbox").stdout
    assert "needs to be 2" in told
    assert "-    value = 1\n+    value = 2\n" in ann.does(way(told.replace("\n  ", "\n"), "To read")).stdout
    apply = way(told.replace("\n  ", "\n"), "To apply")
    assert bob.line(apply).returncode == 77
    ann.does(apply)
    assert checkout.read("src/shared.py") == with_values(2, 0, 3)
    assert "applied your hand-off" in bob.does("safeexec inbox").stdout
    assert "applied already" in ann.line(apply).stderr
    ann.does("safeexec undo")
    assert checkout.read("src/shared.py") == with_values(1, 0, 3)
