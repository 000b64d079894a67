"""Find secrets that are given to a program as arguments, or echoed into it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from safeexec.audit.secret_signs import (
    ATTACHED_PASSWORD,
    PASSWORD_OPTIONS,
    READS_SECRET,
    SETTERS,
    TAKES_TOKEN,
    is_secret_name,
    named_option,
)
from safeexec.audit.secret_values import QUOTED, Span, is_message, literal_span

_Word = re.Match[str]

_TOKEN = re.compile(rf"""(?P<end>[;&|\n()`])|<<<|\\\n|(?:{QUOTED}|[^\s'";&|()`<>\\]|\\[^"\n])++""")
_QUOTED = re.compile(QUOTED)
_DEEPEST_QUOTING = 3


def option_secrets(text: str) -> Iterator[Span]:
    for start, end in _candidates(text, 0, len(text), _DEEPEST_QUOTING):
        yield from literal_span(text, start, end)


def _candidates(text: str, start: int, end: int, depth: int) -> Iterator[Span]:
    previous: list[_Word] = []
    for words in _commands(text, start, end):
        yield from _by_name(words)
        yield from _by_program(words)
        yield from _fed(previous, words)
        previous = words
    # A quoted string may be a command for ssh or `sh -c`.
    for quoted in _QUOTED.finditer(text, start, end) if depth else ():
        if " " in quoted[0]:
            found = _candidates(text, quoted.start() + 1, quoted.end() - 1, depth - 1)
            # In a message, the word after `--password` is most often just the next word.
            is_prose = is_message(text, quoted.start())
            yield from (span for span in found if not is_prose or any(map(str.isdigit, text[slice(*span)])))


def _commands(text: str, start: int, end: int) -> Iterator[list[_Word]]:
    words: list[_Word] = []
    for token in _TOKEN.finditer(text, start, end):
        if not token["end"]:
            words += [token] if token[0] != "\\\n" else []
        elif words:
            yield words
            words = []
    yield words


def _by_name(words: list[_Word]) -> Iterator[Span]:
    """`--password VALUE`, and `config set api_key VALUE`."""
    before = ""
    for name, value in pairwise(words):
        is_option = name[0].startswith("-") and not value[0].startswith(("-", "<<<"))
        is_named = (is_option or before in SETTERS) and "=" not in name[0] and not name[0].endswith(("'", '"'))
        if is_named and not value[0].startswith(("=", "id=")) and is_secret_name(name[0].rpartition(":")[2]):
            yield value.span()
        before = name[0]


def _by_program(words: list[_Word]) -> Iterator[Span]:
    options: tuple[str, ...] = ()
    program = before = ""
    for index, word in enumerate(words):
        name = word[0].rpartition("/")[2]
        if known := PASSWORD_OPTIONS.get(name) or PASSWORD_OPTIONS.get(f"{before} {name}"):
            program, options = name, known
        elif name in ATTACHED_PASSWORD:
            program, options = name, ("-p",)
        elif option := named_option(word[0], options):
            start = word.start() + len(option) + (option.startswith("--") and "=" in word[0])
            if start < word.end():
                yield from _secret_part(word.string, option, start, word.end())
            elif program not in ATTACHED_PASSWORD and index + 1 < len(words):
                yield from _secret_part(word.string, option, *words[index + 1].span(), program=program)
            # The rest of the words are another program's.
            options = () if program == "sshpass" else options
        elif program == "sshpass" and name in ("ssh", "scp", "sftp", "rsync"):
            options = ()
        if f"{before} {name}" in TAKES_TOKEN:
            yield from (token.span() for token in words[index + 1 : index + 2] if not token[0].startswith("-"))
        before = name
    if len(words) > 3 and words[0][0] == "htpasswd" and words[1][0].startswith("-") and "b" in words[1][0]:
        yield words[-1].span()


def _secret_part(text: str, option: str, start: int, end: int, program: str = "") -> Iterator[Span]:
    """Of `USER:PASSWORD`, the password; or the user, where that is a key with no password."""
    value = text[start:end]
    if program == "curl" and option == "-b" and "=" not in value:
        return
    if not option.endswith(("u", "U", "user")):
        yield start, end
    elif ":" in value:
        quoted = value[0] in "'\"" and value[-1] == value[0]
        colon = start + value.index(":")
        yield (colon + 1, end - quoted) if colon + 1 < end - quoted else (start + quoted, colon)


def _fed(previous: list[_Word], words: list[_Word]) -> Iterator[Span]:
    """`echo VALUE | docker login --password-stdin`, and the same with a here-string."""
    spaced = f" {' '.join(word[0] for word in words)} "
    if not any(f" {sign} " in spaced for sign in READS_SECRET):
        return
    yield from (value.span() for operator, value in pairwise(words) if operator[0] == "<<<")
    if len(previous) > 1 and previous[0][0] in ("echo", "printf"):
        between = words[0].string[previous[-1].end() : words[0].start()]
        if between.strip(" \t\n\\") == "|":
            yield previous[-1].span()
