import pytest

from safeexec.ownership.authors import PERSON, SESSION, Author
from safeexec.ownership.blame import Blame

THE_PERSON, ANN = Author(PERSON, at=1), Author(SESSION, "ann", 2)


def owners_after(first, text, second, changed):
    blame = Blame([], [], first).then(text.splitlines(True), first).then(changed.splitlines(True), second)
    return [author.kind for author in blame.added.values()]


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        (b"x = {'a':1}\n", b'x = {"a": 1}\n'),
        (b"f(a, b)\n", b"f(\n    a,\n    b,\n)\n"),
        (b"from m import (\n    a,\n    b,\n)\n", b"from m import a, b\n"),
        (b"one\ntwo\nthree\n", b"three\none\ntwo\n"),
    ],
)
def test_reformatting_and_moving_change_no_owner(text, changed):
    assert set(owners_after(THE_PERSON, text, ANN, changed)) == {PERSON}
    assert set(owners_after(ANN, text, THE_PERSON, changed)) == {SESSION}


@pytest.mark.parametrize("changed", [b"x = (a + b) * c\n", b"x = a - b * c\n"])
def test_a_persons_change_of_punctuation_is_their_work(changed):
    assert owners_after(ANN, b"x = a + b * c\n", THE_PERSON, changed) == [PERSON]
