"""Find the secrets in a text: by their shape, by the name they are given, or by the option that takes them.

Every expression takes linear time: it starts only at the edge of a word, and never scans a stretch twice.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from safeexec.errors import PolicyError
from safeexec.store.secret_hints import (
    ATTACHED_PASSWORD,
    PASSWORD_OPTIONS,
    READS_SECRET,
    SETTERS,
    TAKES_TOKEN,
    TOKEN_SHAPES,
    is_placeholder,
    is_secret_name,
    named_option,
)

Span = tuple[int, int]

QUOTED = r"""(?:\$?'[^']*+'|"(?:[^"\\]|\\[\s\S])*+"|\\"(?:[^"\\]|\\[^"])*+\\")"""
_BARE = r"""(?:[^\s'"`;&|<>()\\]|\\[^n"\n])"""
# A quote that is followed by a gap closes a string that began before the value did.
WORD = rf"""{QUOTED}(?=,)|(?:{QUOTED}|{_BARE}|['"](?=\S))(?:(?=['"][^\s;&|<>),}}]){QUOTED}|{_BARE})*+"""

_REFERENCE = re.compile(r"""(?:["']|\$(?:[A-Za-z_]\w*+|\d(?!\w)|\{[^{}]*+\})|%s|<[\w -]++>|\*{3,}+)++""")


def is_message(text: str, quote: int) -> bool:
    """Say whether the string that opens at this offset is a commit's or an issue's prose."""
    return text.endswith((" -m ", " -am ", " -qm ", " --message ", " --title ", " --body "), 0, quote)


def literal_span(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the value's span inside its quotes, unless it is a variable's name or a placeholder."""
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
    """Find the secrets in `--password VALUE` and `config set api_key VALUE`."""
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
    """Yield the password of `USER:PASSWORD`, or the user where that is a key with no password."""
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
    """Find the secret in `echo VALUE | docker login --password-stdin`, or in the same with a here-string."""
    spaced = f" {' '.join(word[0] for word in words)} "
    if not any(f" {sign} " in spaced for sign in READS_SECRET):
        return
    yield from (value.span() for operator, value in pairwise(words) if operator[0] == "<<<")
    if len(previous) > 1 and previous[0][0] in ("echo", "printf"):
        between = words[0].string[previous[-1].end() : words[0].start()]
        if between.strip(" \t\n\\") == "|":
            yield previous[-1].span()


# In the text of a `printf`, a word also starts after the two characters \n.
_EDGE = r"(?:(?<![\w.-])(?!(?<=\\)n)|(?<=\\n))"
_TOKENS = "|".join(f"(?:{'|'.join(map(re.escape, prefixes))}){rest}" for prefixes, rest in TOKEN_SHAPES.items())
_PGPASS_FIELD = r"[\w.*/${}@-]{1,255}+"
_PGPASS_ROW = (
    rf"""(?:(?<![^\s'"])|(?<=\\n)){_PGPASS_FIELD}:PORT:{_PGPASS_FIELD}:{_PGPASS_FIELD}:"""
    r"""((?:[^\s'"\\>]|\\[^n"\s]| (?=[\w ]{1,80}+['"])|['">](?=\w))++)"""
)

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
    ("identified ", r"""(?i)\bidentified (?:with \w+ )?by \\?"([^"\\\n]+)"""),
    ("", r"""(?:\n|\\n|['"])[ \t]{0,40}+(?:requirepass|masterauth) ++([^\s'"\\]++)"""),
    # A row of .pgpass is HOST:PORT:DATABASE:USER:PASSWORD. Where the file is not named, the port must be a usual one.
    ("pgpass", _PGPASS_ROW.replace("PORT", r"(?:\*|\d{2,5}+|\$[\w{}]{1,40}+)")),
    (":", _PGPASS_ROW.replace("PORT", r"(?:\*|\d?[56]43\d)")),
]

_NAME = r"(?P<name>[\w.:-]{1,100}+)"
_QUOTE = r"""(?:\\?["'])"""
_CONTENT = r"\s*+(?:<!\[CDATA\[(?P<data>[^\]]{1,500}+)|(?P<text>[^<\s](?:\s*+[^<\s]){0,500}+)\s*+</)"
_LABEL = rf"(?i:\b(?:name|key)){_QUOTE}?[ \t]*+[=:][ \t]*+{_QUOTE}?{_NAME}{_QUOTE}?"
_PLAIN = r"""[^\s'"\\,}]++"""
# Ways to pair a name with a value, other than by `=` or `:`. The last group that matches is the value.
_PAIRS = [
    # define("DB_PASSWORD", "x") and setPassword("x")
    ("(", rf"\w ?\(\s*+{_QUOTE}{_NAME}{_QUOTE}\s*+,\s*+({QUOTED})"),
    ("(", rf"(?<![\w-])(?P<name>(?:set|with)\w{{1,40}}+|(?<=\.)password|PASSWORD)\(\s*+({QUOTED})\s*+\)"),
    # <password>x</password>, <entry key="password">x</entry> and <key>Password</key><string>x</string>
    ("</", rf"<{_NAME}(?:\s[^<>]{{0,300}}+)?>{_CONTENT}"),
    ("</", rf"{_LABEL}\s*+>(?:\s*+<value>)?{_CONTENT}"),
    ("</", rf"<(?:key|name)>{_NAME}</\w++>\s*+<(?:string|value)>{_CONTENT}"),
    # <add key="Password" value="x"/>, and the same as a record of YAML or JSON
    ("value", rf"""{_LABEL}(?:[\s,]|\\n)++{_QUOTE}?(?i:value){_QUOTE}?[ \t]*+[=:][ \t]*+({QUOTED}|{_PLAIN})"""),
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
    searches = (_shaped, _named, _paired, option_secrets, _for_env_file)
    return [*(span for search in searches for span in search(text)), *_by_policy(text, patterns)]


def _paired(text: str) -> Iterator[Span]:
    lowered, is_secret = text.lower(), cache(is_secret_name)
    for shape in (shape for sign, shape in _PAIRS if sign in lowered):
        for match in re.finditer(shape, text):
            if is_secret(match["name"].removeprefix("with")):
                yield from literal_span(text, *match.span(match.lastindex or 0))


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
