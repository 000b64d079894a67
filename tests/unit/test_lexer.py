"""The cheap ways to split shell text."""

import itertools
import shlex

import pytest

from safeexec.shell import lexer
from safeexec.shell.lexer import ANY_WORDS, SOME_TEXT, Unproven


def outcome(split, text):
    try:
        return split(text)
    except ValueError:
        return None


def test_split_words_agrees_with_shlex_on_every_short_text():
    texts = ("".join(chars) for length in range(6) for chars in itertools.product("a '\"\\\n", repeat=length))
    assert [text for text in texts if outcome(lexer.split_words, text) != outcome(shlex.split, text)] == []


def test_in_a_git_alias_a_backslash_escapes_anything_within_double_quotes():
    assert lexer.split_words(r""""\-f" '\-f' """, escapes_any=True) == ["-f", r"\-f"]


@pytest.mark.parametrize("value", ["plain/path", "two words", "it's", "$HOME", ""])
def test_a_quoted_word_reads_back(value):
    assert lexer.literal_word(shlex.quote(value)) == value


@pytest.mark.parametrize("text", ["", "a b", "'a' 'b'", '"a"', "$a", "'a';'b'"])
def test_more_than_a_literal_word(text):
    assert lexer.literal_word(text) is None


def test_simple_commands_mark_what_only_running_would_tell():
    assert lexer.simple_commands('x=1 cat "a$(pwd)" $b 2>/dev/null | wc') == [
        ["pwd"],
        ["cat", "a" + SOME_TEXT, ANY_WORDS],
        ["wc"],
    ]


@pytest.mark.parametrize("line", ["echo > f", "echo `id`", "echo 'open", "cat <<E\nE", "echo $((x))"])
def test_simple_commands_give_up(line):
    with pytest.raises(Unproven):
        lexer.simple_commands(line)


def test_rough_splits_look_inside_quotes():
    assert lexer.flat_words("sh -c 'r\\m x'|y>z") == ["sh", "-c", "rm", "x", ";", "y", "z"]
    assert lexer.rough_commands("a &&b 'c;d'>e &\nf") == ["a ", "b 'c", "d'>e &", "f"]
