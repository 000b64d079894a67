"""Where a value ends, and whether it is a secret itself or only refers to one."""

import re
from collections.abc import Iterator

from safeexec.audit.secret_signs import is_placeholder

Span = tuple[int, int]

QUOTED = r"""(?:\$?'[^']*+'|"(?:[^"\\]|\\[\s\S])*+"|\\"(?:[^"\\]|\\[^"])*+\\")"""
_BARE = r"""(?:[^\s'"`;&|<>()\\]|\\[^n"\n])"""
# A quote that is followed by a gap closes a string that began before the value did.
WORD = rf"""{QUOTED}(?=,)|(?:{QUOTED}|{_BARE}|['"](?=\S))(?:(?=['"][^\s;&|<>),}}]){QUOTED}|{_BARE})*+"""

_REFERENCE = re.compile(r"""(?:["']|\$(?:[A-Za-z_]\w*+|\d(?!\w)|\{[^{}]*+\})|%s|<[\w -]++>|\*{3,}+)++""")


def is_message(text: str, quote: int) -> bool:
    """Whether the string that opens at this offset is a commit's or an issue's prose."""
    return text.endswith((" -m ", " -am ", " -qm ", " --message ", " --title ", " --body "), 0, quote)


def literal_span(text: str, start: int, end: int) -> Iterator[Span]:
    """The value's span inside its quotes. Nothing, where it is a variable's name or a placeholder."""
    value = text[start:end]
    for quote in ("'", '"', '\\"'):
        inside = value[len(quote) : -len(quote)]
        if len(value) >= 2 * len(quote) and value.startswith(quote) and value.endswith(quote) and quote not in inside:
            if quote == "'" and inside.startswith("$") and inside[1:2].islower():
                yield start + 1, end - 1
                return
            value, start, end = inside, start + len(quote), end - len(quote)
            break
    if not (is_placeholder(value) or value == "$" or value.startswith(("$(", "${{")) or _REFERENCE.fullmatch(value)):
        yield start, end
