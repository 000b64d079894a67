"""The syntax of a rule's `command`, `with` and `unless`."""

import os
import shlex

Term = list[str]  # the spellings of one word, each a glob

_MOST_WORDS = 16
_OPERATORS = ("|", "||", "&&", "&", ";", ">", ">>", "<")


def parse_command(text: str) -> list[Term]:
    """The program's names, without their folders, and then its words. Raises ValueError."""
    try:
        # A no-break space, pasted from a web page, would make a rule that never matches.
        words = shlex.split("".join(" " if char.isspace() else char for char in text))
    except ValueError:
        raise ValueError("a quote or a backslash is left open") from None
    if operator := next((word for word in words if word in _OPERATORS), None):
        raise ValueError(f"a rule names one program and its words, so it cannot hold `{operator}`")
    if not 0 < len(words) <= _MOST_WORDS:
        raise ValueError(f"it must have from 1 to {_MOST_WORDS} words")
    program, *terms = map(parse_term, words)
    names = [os.path.basename(name) for name in program]
    if not all(name[:1].isalnum() or name[:1] == "_" for name in names) or "=" in words[0]:
        raise ValueError("it must start with the name of a program")
    return [names, *terms]


def parse_term(word: str) -> Term:
    spellings = word.split("|")
    if not all(spellings):
        raise ValueError(f"`{word}` has an empty alternative. Write `a|b`, with no spaces")
    return spellings


def parse_phrase(text: str) -> list[Term]:
    """An entry of `with` or `unless`: one word, or several that are read as a command's are."""
    if len(words := text.split()) > _MOST_WORDS:
        raise ValueError(f"it must have from 1 to {_MOST_WORDS} words")
    return [parse_term(word) for word in words]


def is_option(spelling: str) -> bool:
    return spelling.startswith("-") and spelling != "-"
