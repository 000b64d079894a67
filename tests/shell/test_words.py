import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safeexec.shell.lexer import MOST_WORDS, rough_words


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cat a>b;dd of=c|(wc)", ["cat", "a", "b", "dd", "of", "c", "wc"]),
        ("rm 'my file.md' my\\ other", ["rm", "my file.md", "my", "file.md", "my other"]),
        ('rm "src"/a.py app/[id].tsx', ["rm", "src/a.py", "app/[id].tsx"]),
        ("python -c \"open('a.txt','w')\"", ["python", "-c", "open('a.txt','w')", "open", "a.txt", "w"]),
        ("rm 'open", ["rm", "open"]),
    ],
)
def test_words_come_in_order(line, words):
    assert rough_words(line) == words


@pytest.mark.parametrize(
    "line",
    [
        "python - <<EOF\nopen('a b.txt','w')\nEOF",
        "# don't keep it\nrm 'a b.txt'",
        'sh -c "rm \\"a b.txt\\""',
    ],
)
def test_a_name_is_found_among_other_quotes(line):
    assert "a b.txt" in rough_words(line)


def test_the_count_is_capped():
    assert len(rough_words("a " * 500_000)) == MOST_WORDS


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("'\"\\ a,=\n\udcff"))
def test_any_text_gives_words(text):
    assert all(rough_words(text))
