"""Find secrets by their own shape, or by the name they are given.

Every expression takes linear time: it starts only at the edge of a word, and never scans a stretch twice.
"""

import re
from collections.abc import Iterator
from functools import cache

from safeexec.audit.secret_options import option_secrets
from safeexec.audit.secret_signs import TOKEN_SHAPES, is_secret_name
from safeexec.audit.secret_values import QUOTED, WORD, Span, is_message, literal_span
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
_LOOK_BEHIND = 40
_COMPUTED = re.compile(r""""?(?:\$\(|`|\$\{(?!\w++\}))|(?<!=)\{""")
_EXPRESSION = re.compile(r"[A-Za-z_][\w.]{0,80}+[,)(\[]")
_ENTRY_END = re.compile(r"""[ \t]*+(?:$|[\r\n,}#'"]|\\n)""")

_SCHEME = r"(?:\\ )?(?i:(?:bearer|basic|token|digest|negotiate|apikey|bot)\\?[ \t]++)?"
_HEADER = rf"""{_SCHEME}((?:[^'"\n\\]|(?<==)\\?"[^\s"\\]*+\\?")*+)"""
_BARE_HEADER = rf"""{_SCHEME}((?:[^\s'"\\;]|; (?=[\w-]++=))*+)"""
# Inside quotes the shell's operators are ordinary characters, unless another pair follows.
_IN_QUOTES = r"""(?:[^\s'"\\&;]|[&;](?![\s&]|[\w.-]++=))++"""
_DEFAULT = r"[-=]([^\s{}]*+)"
# These two are prose or code unless they end the entry.
_LONE_WORD = r"""[^\s'"\\,;(){}\[][^\s'"\\,(){}\[]*+"""
_PHRASE = rf"{_LONE_WORD}(?: [^\s'\"\\,(){{}}\[=|#:]++(?!:))*+"

_INTO_ENV_FILE = (
    r"""(?:>|\btee (?:-a )?) ?["']?[\w./~${}-]{0,200}\.env(?:\.(?!example|sample|template)\w++)?(?![\w./])"""
)
_ENV_ENTRY = rf"""(?m)(?:^|["']|\\n|\becho )(?:export )?[A-Z][A-Z\d_]*+=((?=["'][^\s>]){QUOTED}|[^\s'"\\>]++)"""


def find_secrets(text: str, patterns: list[str]) -> list[Span]:
    """Where the secrets are. Spans may overlap, and come in no order."""
    return [*_shaped(text), *_named(text), *option_secrets(text), *_for_env_file(text), *_by_policy(text, patterns)]


def _shaped(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for sign, shape in _SHAPES:
        if sign in lowered:
            for match in re.finditer(shape, text):
                yield from literal_span(text, *match.span(1))


def _for_env_file(text: str) -> Iterator[Span]:
    """Whatever a line writes into a `.env` file is that file's contents, under any name."""
    if ".env" in text and re.search(_INTO_ENV_FILE, text):
        for entry in re.finditer(_ENV_ENTRY, text):
            yield from literal_span(text, *entry.span(1))


def _by_policy(text: str, patterns: list[str]) -> Iterator[Span]:
    for pattern in patterns:
        try:
            yield from (match.span() for match in re.finditer(pattern, text))
        except re.error as error:
            raise PolicyError(f"the redaction pattern {pattern!r} is not a regular expression: {error}") from error


def _named(text: str) -> Iterator[Span]:
    """The values of assignments, headers, and JSON or YAML pairs."""
    is_secret = cache(is_secret_name)
    position = 0
    while pair := _NAMED.search(text, position):
        position = pair.end()
        shape = _value_shape(text, pair) if is_secret(pair[1]) else None
        if shape and (value := re.compile(shape).match(text, position)):
            position = value.end()
            if shape not in (_LONE_WORD, _PHRASE) or _ENTRY_END.match(text, position):
                yield from literal_span(text, *value.span(value.lastindex or 0))


def _value_shape(text: str, pair: re.Match[str]) -> str | None:
    """How the value after this name is written. None where there is no value, or only code."""
    name, closing_quote, separator = pair.groups()
    before = text[max(pair.start() - _LOOK_BEHIND, 0) : pair.start()]
    quote = before[-1] if before.endswith(("'", '"')) and not closing_quote else ""
    if before.endswith("${"):
        return _DEFAULT if separator == ":" else None
    if _COMPUTED.match(text, pair.end()) or (separator == "= " and name.isupper()):
        return None
    if text.startswith(("'", '"', '\\"', "$'"), pair.end()):
        return None if text[pair.end()] == quote else WORD if separator == "=" else QUOTED
    if separator != "=":
        return _entry_shape(pair, before, bool(quote))
    if quote:
        return f"[^{quote}\\n]*+" if before[:-1].endswith(("-e ", "--env ")) else _IN_QUOTES
    is_argument = before.rstrip().endswith(("(", ",")) and _EXPRESSION.match(text, pair.end())
    return None if is_argument else WORD


def _entry_shape(pair: re.Match[str], before: str, in_quotes: bool) -> str | None:
    """For `name: value` and `name = value`, with no quotes around the value."""
    name, closing_quote, separator = pair[1].lower(), pair[2], pair[3]
    if pair[1] == "PASS" or (in_quotes and is_message(pair.string, pair.start() - 1)):
        return None
    if ":" in separator and (name.endswith(("authorization", "cookie")) or name.startswith("x-")):
        return _HEADER if in_quotes else _BARE_HEADER
    if separator == ":" and not (in_quotes or closing_quote or "-" in name):
        return None
    starts_line = in_quotes or before.rstrip(" \t").endswith(("\n", "\\n"))
    return _PHRASE if starts_line and ":" in separator and name.endswith(("password", "passphrase")) else _LONE_WORD
