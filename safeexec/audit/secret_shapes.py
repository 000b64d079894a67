"""Find secrets by their own shape, or by the name they are given.

Every expression takes linear time: it starts only at the edge of a word, and never scans a stretch twice.
"""

import re
from collections.abc import Iterator

from safeexec.audit.secret_options import option_secrets
from safeexec.audit.secret_signs import TOKEN_SHAPES, is_secret_name
from safeexec.audit.secret_values import QUOTED, WORD, Span, literal_span
from safeexec.errors import PolicyError

# In the text of a `printf`, a word also starts after the two characters \n.
_EDGE = r"(?:(?<![\w.-])(?!(?<=\\)n)|(?<=\\n))"
_TOKENS = "|".join(f"(?:{'|'.join(map(re.escape, prefixes))}){rest}" for prefixes, rest in TOKEN_SHAPES.items())

# Text that a shape cannot do without, which spares compiling it; and the shape, whose one group is the secret.
_SHAPES = [
    ("", rf"{_EDGE}({_TOKENS})"),
    (
        "private key",
        r"(?s)(-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----).)*+-----END [A-Z\d ]{0,50}-----|(?:(?:\s|\\n)++[A-Za-z\d+/=]{16,}+)++))",
    ),
    ("://", r"""://[^\s/:'"]*+:((?:[^\s/@'"]*+@(?=[^\s/@'"]*+@))*+[^\s/@'"]*+)@"""),
    ("://", r"""://[^\s/:@'"]*+:(?!\d*+/)([^\s:@'"]++)@"""),
    ("://", r"https?://((?=[\w-]{0,40}\d)[\w-]{20,}+)(?::[\w-]*+)?@"),
    ("hooks.slack.com/", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})"),
    ("/api/webhooks/", r"/api/webhooks/\d+/([\w-]{20,})"),
    ("=", r"(?i)[?&](?:sig|(?:x-amz-|x-goog-)?signature|key)=([\w%+/=.-]{16,})"),
    ("bearer ", r"(?i)\bbearer ((?=[\w.~+/-]{0,40}\d)[\w.~+/-]{12,}+=*)"),
    ("identified ", r"(?i)\bidentified (?:with \w+ )?by '([^'\n]+)'"),
    ("password '", r"(?i)\b(?:with|encrypted|login|(?:user|role) \w+) password '([^'\n]+)'"),
    ("machine", r"machine\s++\S{1,255}+\s++login\s++\S{1,255}+\s++password\s++([^\s'\"\\]+)"),
]

_NAMED = re.compile(rf"""{_EDGE}([\w.-]++)(\\?["']\]?)?([ \t]*+(?::=|=>|=(?!=)|:(?!:))[ \t]*+)""")
_SCHEME = r"(?i:(?:bearer|basic|token|digest|negotiate|apikey|bot)[ \t]++)?"
_HEADER = rf"""{_SCHEME}((?:[^'"\n\\]|(?<==)\\?"[^\s"\\]*+\\?")*+)"""
_BARE_HEADER = rf"""{_SCHEME}((?:[^\s'"\\;]|; (?=[\w-]++=))*+)"""
# Inside quotes the shell's operators are ordinary characters, unless another pair follows.
_IN_QUOTES = r"""(?:[^\s'"\\&;]|[&;](?![\s&]|[\w.-]++=))++"""
_LONE_WORD = r"""[^\s'"\\,;(){}\[][^\s'"\\,(){}\[]*+"""
_AFTER_LONE_WORD = r"""[ \t]*+(?:$|[\r\n,}#'"]|\\n)"""
_DEFAULT = r"[^\s{}]*+"


def find_secrets(text: str, patterns: list[str]) -> list[Span]:
    """Where the secrets are. Spans may overlap, and come in no order."""
    return [*_shaped(text), *_named(text), *option_secrets(text), *_by_policy(text, patterns)]


def _shaped(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for sign, shape in _SHAPES:
        if sign in lowered:
            for match in re.finditer(shape, text):
                yield from literal_span(text, *match.span(1))


def _by_policy(text: str, patterns: list[str]) -> Iterator[Span]:
    for pattern in patterns:
        try:
            yield from (match.span() for match in re.finditer(pattern, text))
        except re.error as error:
            raise PolicyError(f"the redaction pattern {pattern!r} is not a regular expression: {error}") from error


def _named(text: str) -> Iterator[Span]:
    """The values of assignments, headers, and JSON or YAML pairs."""
    position = 0
    while pair := _NAMED.search(text, position):
        position = pair.end()
        if not is_secret_name(pair[1]):
            continue
        shape, must_end = _value_shape(text, pair)
        if shape and (value := re.compile(shape).match(text, position)):
            position = value.end()
            if not must_end or re.compile(_AFTER_LONE_WORD).match(text, position):
                yield from literal_span(text, *value.span(value.lastindex or 0))


def _value_shape(text: str, pair: re.Match[str]) -> tuple[str | None, bool]:
    """How the value after this name is written; and whether it is prose or code unless it ends the entry."""
    name, closing_quote, separator = pair.groups()
    before = text[max(pair.start() - 2, 0) : pair.start()]
    after = text[pair.end() : pair.end() + 3]
    in_quotes = before.endswith(("'", '"')) and not closing_quote
    if before == "${":
        return (f"[-=]({_DEFAULT})" if separator == ":" else None), False
    if after.lstrip('"').startswith(("$(", "`", "${")) or (after.startswith("{") and separator != "="):
        return None, False
    if separator == "= " and name.isupper():
        return None, False
    if after.startswith(("'", '"', '\\"', "$'")):
        if in_quotes and after[0] == before[-1]:
            return None, False
        return (WORD if separator == "=" else QUOTED), False
    if separator == "=":
        return (_IN_QUOTES if in_quotes else WORD), False
    if ":" in separator and name.lower().endswith(("authorization", "cookie")):
        return (_HEADER if in_quotes else _BARE_HEADER), False
    if separator == ":" and not in_quotes and not closing_quote and "-" not in name:
        return None, False
    return _LONE_WORD, not name.lower().startswith("x-")
