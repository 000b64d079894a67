"""A step's arguments, read as options and operands without a full grammar of its program."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from safeexec.policy.dialects import dialect_of
from safeexec.policy.patterns import Term, is_option

SHORTEST_ABBREVIATION = len("--fo")
_OFF = ("false", "none", "no", "off")
# `make ENV=prod deploy`, `cargo +nightly publish`
_ASIDE = re.compile(r"\w+=|\+\w")


class Option(NamedTuple):
    name: str
    value: str | None  # what is attached to it, or else the word after it if that could be its value
    attached: bool


class Operand(NamedTuple):
    text: str
    certain: bool  # False where it may be the value of the option before it


class Arguments:
    def __init__(self, program: str, args: list[str]) -> None:
        self.dialect = dialect_of(program)
        self.options: list[Option] = []
        self.operands: list[Operand] = []
        self._read(args)

    def _read(self, args: list[str]) -> None:
        ended = False
        before = ""  # the option that may take this word
        for word in args:
            if before in self.dialect.valued or before in self.dialect.prose:
                self.options[-1] = Option(before, word, attached=False)
                before = ""
            elif self._is_option(word) and (not ended or word[1:].isdigit()):
                ended = ended or word == "--"
                self.options += self._split(word)
                last = self.options[-1]
                before = "" if last.attached or self._is_switch(last.name) else last.name
            else:
                if before:
                    self.options[-1] = Option(before, word, attached=False)
                self.operands.append(Operand(word, certain=not before and not _ASIDE.match(word)))
                before = ""

    def _is_option(self, word: str) -> bool:
        return is_option(word) and (self._takes_value(word[:2]) or not re.search(r"\s", word.partition("=")[0]))

    def _is_switch(self, name: str) -> bool:
        return name == "--" or name in self.dialect.switches or name.startswith("--no-")

    def _takes_value(self, name: str) -> bool:
        return name in self.dialect.valued or name in self.dialect.prose

    def _split(self, word: str) -> list[Option]:
        """`-am` is `-a -m`. Since `-destroy` may be one option, the whole word stands for itself too."""
        name, equals, value = word.partition("=")
        whole = Option(name, value if equals else None, bool(equals))
        if word.startswith("--") or len(name) == 2:
            return [whole]
        for at, letter in enumerate(word[1:], start=1):
            if not letter.isalpha():
                break
            if self._takes_value(f"-{letter}"):
                rest = word[at + 1 :]
                return [*_letters(word[1:at]), Option(f"-{letter}", rest or None, bool(rest))]
        return [*_letters(word[1:]), whole] if word[1:].isalpha() else [whole]

    def _same(self, text: str, spelling: str) -> bool:
        if self.dialect.folds_case:
            text, spelling = text.lower(), spelling.lower()
        return text == spelling or fnmatchcase(text, spelling)

    def _named(self, name: str) -> list[Option]:
        def abbreviates(given: str) -> bool:
            return self.dialect.abbreviates and len(given) >= SHORTEST_ABBREVIATION and name.startswith(given)

        return [o for o in self.options if fnmatchcase(o.name, name) or (o.name[:2] == "--" and abbreviates(o.name))]

    def values(self, term: Term) -> list[str]:
        """The values given to an option."""
        return [option.value for name in term for option in self._named(name) if option.value is not None]

    def has_value(self, option: Term, value: Term) -> bool:
        return any(self._same(text, spelling) for text in self.values(option) for spelling in value)

    def has(self, term: Term) -> bool:
        """Whether the word stands anywhere, other than in prose."""
        return any(self._has_option(word) if is_option(word) else self._has_word(word) for word in term)

    def _has_word(self, spelling: str) -> bool:
        values = [o.value for o in self.options if o.value is not None and o.name not in self.dialect.prose]
        return any(self._same(text, spelling) for text in [*(operand.text for operand in self.operands), *values])

    def _has_option(self, spelling: str) -> bool:
        name, equals, value = spelling.partition("=")
        if equals:
            return self.has_value([name], [value])
        if found := self._named(name):
            later = self.options[self.options.index(found[-1]) :]
            turned_off = (found[-1].value or "").lower() in _OFF or any(o.name == f"--no-{name[2:]}" for o in later)
            return not turned_off
        return len(name) > 2 and name[1:].isalpha() and all(self._named(option.name) for option in _letters(name[1:]))

    def start_with(self, terms: list[Term]) -> bool:
        """Whether the operands can be read as starting with these words."""
        reached = {0}  # how many of the words may have been seen so far
        for operand in self.operands:
            if not reached or len(terms) in reached:
                break
            taken = {at + 1 for at in reached if any(self._same(operand.text, word) for word in terms[at])}
            reached = taken if operand.certain and not self.dialect.tasks else taken | reached
        return len(terms) in reached


def _letters(letters: str) -> list[Option]:
    return [Option(f"-{letter}", None, attached=False) for letter in letters]
