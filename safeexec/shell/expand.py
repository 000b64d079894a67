"""Expand words as bash would, as far as that can be known without running anything."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from safeexec.shell.grammar import DEEPEST, BadSyntax, TooDeep, is_one_substitution
from safeexec.shell.scope import Budget, Scope, Unknowns, is_known

# Marks where quotes were, since "" is a word and an empty variable is none. No word can hold it.
_QUOTES = "\0"
_LONGEST_TRIMMED = 1_000

_PLAIN = re.compile(r"""[^\\'"$`<>]+""")
_QUOTED_SPECIAL = re.compile(r"""[\\"$`]|\Z""")
_ANSI_C = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_ANSI_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|u([\da-fA-F]{1,4})|(.))", re.DOTALL)
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*|[\d@*#?$!-])", re.ASCII)
_PARAMETER = re.compile(r"(\w+|[@*])(?:\[([@*]|\d{1,9})\])?(?:(:?[-=+?]|##?|%%?)(.*))?", re.DOTALL | re.ASCII)
_BRACKETS = re.compile(r"""\\.|'[^']*+'|[(){}]""", re.DOTALL)
_CLOSING = re.compile(r"\)")
_FIELD = re.compile(r"(?:[^\\ \t\n]|\\.)++", re.DOTALL)
_TILDE = re.compile(r"~([\w+-]*)(?=/|$)")


@dataclass
class Expander:
    """Expands words in a scope. Until the last stage, each character that was quoted keeps a backslash before it."""

    scope: Scope
    unknowns: Unknowns
    budget: Budget
    run_substitution: Callable[[str], None]
    depth: int = 0

    def words(self, source: str) -> list[str]:
        fields = _FIELD.findall(self._read(source))
        try:
            fields = [each for field in fields for each in expand_braces(field) if each]
            words = [word for field in fields for word in self._glob(self._tilde(field))]
        except TooMany:
            self.budget.spend(100 * MOST_WORDS)
            return [self.unknowns.stand_in(source)]
        self.budget.spend(sum(len(word) + 20 for word in words))
        return words

    def text(self, source: str) -> str:
        """Expand an assignment's value or a here-string, which is not split or matched against files."""
        return _plain(self._tilde(self._read(source, splits=False)))

    def here_document(self, body: str) -> str:
        return _plain(self._read_quoted(body, 0, closing="")[0])

    def _read(self, source: str, splits: bool = True) -> str:
        pieces = []
        at = 0
        while at < len(source):
            piece, at = self._read_piece(source, at, splits)
            self.budget.spend(len(piece) + 10)
            pieces.append(piece)
        return "".join(pieces)

    def _read_piece(self, source: str, at: int, splits: bool) -> tuple[str, int]:
        char = source[at]
        if plain := _PLAIN.match(source, at):
            return plain[0], plain.end()
        if char == "\\":
            return ("" if source.startswith("\n", at + 1) else "\\" + (source[at + 1 : at + 2] or "\\")), at + 2
        if char == "'" and (end := source.find("'", at + 1)) > 0:
            return _QUOTES + escape(source[at + 1 : end]), end + 1
        if source.startswith(('"', '$"'), at):
            return self._read_quoted(source, source.index('"', at) + 1, closing='"')
        if ansi := _ANSI_C.match(source, at):
            return _QUOTES + escape(_ANSI_ESCAPE.sub(_ansi_character, ansi[1])), ansi.end()
        if source.startswith(("<(", ">("), at):
            return self._substitution(source, at)
        values, end = self._dollar(source, at)
        return (self._unquoted(values) if splits else escape(" ".join(values))), end

    def _unquoted(self, values: list[str]) -> str:
        """Prepare an unquoted variable's value, which is split and matched against files but has no braces or tildes
        expanded.
        """
        text = " ".join(values)
        separators = self.scope.value("IFS")
        if separators not in (None, " \t\n"):
            return "".join(" " if char in (separators or "") else escape(char) for char in text)
        return re.sub(r"[\\{},~]", r"\\\g<0>", text)

    def _read_quoted(self, source: str, at: int, closing: str) -> tuple[str, int]:
        pieces = []
        empty_list = False
        while at < len(source) and (char := source[at]) != closing:
            if char == "\\" and (escaped := source[at + 1 : at + 2]) and escaped in f"$`\\\n{closing}":
                piece, at = escape(escaped.strip("\n")), at + 2
            elif char in "$`":
                values, at = self._dollar(source, at)
                piece = f"{_QUOTES} {_QUOTES}".join(map(escape, values))
                empty_list = not values
            else:
                end = next(_QUOTED_SPECIAL.finditer(source, at + 1)).start()
                piece, at = escape(source[at:end]), end
            self.budget.spend(len(piece) + 10)
            pieces.append(piece)
        text = "".join(pieces)
        return "" if empty_list and not text else _QUOTES + text, at + 1

    def _dollar(self, source: str, at: int) -> tuple[list[str], int]:
        """Return the values of the expansion that starts at `at`, or the character itself if none does, and where it
        ends.
        """
        if ticks := _BACKTICKS.match(source, at):
            self.run_substitution(re.sub(r"\\([$`\\])", r"\1", ticks[1]))
            return [self.unknowns.stand_in(ticks[0])], ticks.end()
        if source.startswith("$((", at) and source.startswith("))", (end := _past_brackets(source, at + 1)) - 2):
            self._inner().here_document(source[at + 3 : end - 2])
            return [self.unknowns.stand_in(source[at:end])], end
        if source.startswith("$(", at):
            stand_in, end = self._substitution(source, at)
            return [stand_in], end
        if source.startswith("${", at):
            end = _past_brackets(source, at + 1)
            return self._inner()._parameter(source[at:end]), end
        if variable := _VARIABLE.match(source, at):
            return self._or_unknown(self._lookup(variable[1]), variable[0]), variable.end()
        return [source[at]], at + 1

    def _inner(self) -> "Expander":
        if self.depth >= DEEPEST:
            raise TooDeep
        return Expander(self.scope, self.unknowns, self.budget, self.run_substitution, self.depth + 1)

    def _substitution(self, source: str, at: int) -> tuple[str, int]:
        end = self._substitution_end(source, at)
        self.run_substitution(source[at + 2 : end - 1])
        return self.unknowns.stand_in(source[at:end]), end

    def _substitution_end(self, source: str, at: int) -> int:
        """Find where a substitution ends.

        Counting brackets is not enough, since a here-document or `case` may hold a lone one.
        """
        counted = _closing_bracket(source, at + 1)
        for end in chain([counted] if counted else [], (each.end() for each in _CLOSING.finditer(source, at))):
            self.budget.spend(2 * (end - at) + 200)
            if is_one_substitution("$" + source[at + 1 : end]):
                return end
        # The grammar may have stumbled on something that is mended when the inside is parsed by itself.
        return _past_brackets(source, at + 1)

    def _lookup(self, name: str, index: str | None = None) -> list[str] | None:
        if name == "PWD":
            return [self.scope.cwd] if self.scope.cwd_known else None
        if name in ("@", "*"):
            name, index = "@", name
        elif name.isdigit() and name != "0":
            name, index = "@", str(int(name[:9]) - 1)
        values = self.scope.variables.get(name)
        if values is None or index == "@":
            return values
        if index == "*":
            return [" ".join(values)]
        position = int(index or 0)
        return values[position : position + 1] or ([""] if all(map(is_known, values)) else None)

    def _or_unknown(self, values: list[str] | None, source: str) -> list[str]:
        """Return the values, or a stand-in.

        An unknown variable is shown as spelled here, and a parameter as its argument was.
        """
        is_opaque = values is not None and len("".join(values)) == 1 and not is_known("".join(values))
        is_parameter = not any(map(str.isalpha, source))
        return [self.unknowns.stand_in(source)] if values is None or (is_opaque and not is_parameter) else values

    def _parameter(self, source: str) -> list[str]:
        """Expand `${…}`."""
        parts = _PARAMETER.fullmatch(source[2:-1])
        if not parts:
            self.here_document(source[2:-1])
            return [self.unknowns.stand_in(source)]
        name, index, operator, operand = parts.groups()
        values = self._lookup(name, index)
        if not operator or operator.endswith("?"):
            return self._or_unknown(values, source)
        if operator[0] in "#%":
            pattern = self._read(operand).replace(_QUOTES, "")
            if values is None or not is_known("".join(values) + pattern) or len("".join(values)) > _LONGEST_TRIMMED:
                return [self.unknowns.stand_in(source)]
            return [_trim(value, operator, pattern) for value in values]
        if values and not is_known("".join(values)):
            self.text(operand)
            return [self.unknowns.stand_in(source)]
        is_set = values is not None and (any(values) or not operator.startswith(":"))
        if is_set != operator.endswith("+"):
            return values or [""]
        chosen = self.text(operand)
        if operator.endswith("="):
            self.scope.assign(name, [chosen])
        return [chosen]

    def _tilde(self, field: str) -> str:
        tilde = _TILDE.match(field)
        if not tilde:
            return field
        variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(tilde[1])
        home = self._or_unknown(self._lookup(variable), tilde[0])[0] if variable else os.path.expanduser(tilde[0])
        return escape(home) + field[tilde.end() :]

    def _glob(self, field: str) -> list[str]:
        pattern = field.replace(_QUOTES, "")
        if not is_pattern(pattern) or not is_known(pattern):
            return [unescape(pattern)]
        if not self.scope.cwd_known and not pattern.startswith("/"):
            return [self.unknowns.stand_in(unescape(pattern))]
        paths, entries = expand_glob(pattern, self.scope.cwd)
        self.budget.spend(20 * entries)
        return paths or [unescape(pattern)]


def _plain(text: str) -> str:
    return unescape(text).replace(_QUOTES, "")


def _closing_bracket(source: str, start: int) -> int | None:
    opening = source[start]
    depth = 0
    for part in _BRACKETS.finditer(source, start):
        depth += (part[0] == opening) - (part[0] == {"(": ")", "{": "}"}[opening])
        if not depth:
            return part.end()
    return None


def _past_brackets(source: str, start: int) -> int:
    if end := _closing_bracket(source, start):
        return end
    raise BadSyntax(f"{source[start - 1 : start + 1]!r} is never closed")


def _trim(value: str, operator: str, pattern: str) -> str:
    lengths = range(len(value), -1, -1) if len(operator) == 2 else range(len(value) + 1)
    for length in lengths:
        cut = length if operator[0] == "#" else len(value) - length
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if matches(removed, pattern):
            return kept
    return value


def _ansi_character(escaped: re.Match[str]) -> str:
    octal, byte, code_point, letter = escaped.groups()
    if letter:
        return _ANSI_LETTERS.get(letter, escaped[0])
    if code_point:
        return chr(int(code_point, 16))
    return os.fsdecode(bytes([int(octal, 8) % 256 if octal else int(byte, 16)]))


MOST_WORDS = 10_000
_MOST_ENTRIES = 100_000

_SPECIAL = re.compile(r"[\\*?\[\]{},.~!^\s-]")
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_BRACE_PARTS = re.compile(r"\\.|[{},]", re.DOTALL)
_RANGE = re.compile(r"(?:(-?\d{1,18})\.\.(-?\d{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?(\d{1,18}))?")
_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z", "space": " \t\n"}


class TooMany(Exception):
    pass


def escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(r"\1", text)


def expand_braces(word: str) -> list[str]:
    done: list[str] = []
    pending = [word]
    work = 0
    while pending:
        text = pending.pop()
        if found := _first_braces(text):
            start, end, choices = found
            work += len(choices) * (1 + len(text) // 100)
            if work > MOST_WORDS:
                raise TooMany
            pending += (text[:start] + choice + text[end:] for choice in reversed(choices))
        else:
            done.append(text)
    return done


def _first_braces(text: str) -> tuple[int, int, list[str]] | None:
    """Return where the leftmost pair of braces that expands starts and ends, and what it expands to."""
    opened: list[list[int]] = []
    best = None
    for part in _BRACE_PARTS.finditer(text):
        if part[0] == "{":
            opened.append([part.start()])
        elif part[0] == "," and opened:
            opened[-1].append(part.start())
        elif part[0] == "}" and opened:
            cuts = [*opened.pop(), part.start()]
            expands = len(cuts) > 2 or _RANGE.fullmatch(text, cuts[0] + 1, cuts[1])
            if expands and (best is None or cuts[0] < best[0]):
                best = cuts
    if best is None:
        return None
    choices = [text[start + 1 : end] for start, end in zip(best, best[1:], strict=False)]  # noqa: RUF007
    span = _RANGE.fullmatch(choices[0]) if len(choices) == 1 else None
    return best[0], best[-1] + 1, _sequence(span) if span else choices


def _sequence(span: re.Match[str]) -> list[str]:
    first, last = (int(span[1]), int(span[2])) if span[1] else (ord(span[3]), ord(span[4]))
    direction = 1 if first <= last else -1
    numbers = range(first, last + direction, (int(span[5] or 1) or 1) * direction)
    if len(numbers) > MOST_WORDS:
        raise TooMany
    if not span[1]:
        return [escape(chr(number)) for number in numbers]
    padded = any(re.match(r"-?0\d", end) for end in span.group(1, 2))
    width = max(len(span[1]), len(span[2])) if padded else 0
    return [str(number).zfill(width) for number in numbers]


def is_pattern(text: str) -> bool:
    bare = _ESCAPED.sub("", text)
    return "*" in bare or "?" in bare or "]" in bare.partition("[")[2]


def matches(name: str, pattern: str) -> bool:
    pattern = re.sub(r"\[:(\w+):\]", lambda named: _CLASSES.get(named[1], ""), pattern.replace("[^", "[!"))
    return fnmatch.fnmatchcase(
        name, _ESCAPED.sub(lambda each: f"[{each[1]}]" if each[1] in "*?[" else each[1], pattern)
    )


def expand_glob(pattern: str, cwd: str) -> tuple[list[str], int]:
    """Return the matching paths in order, and how many directory entries were read to find them."""
    paths = [""]
    seen = 0
    for index, part in enumerate(pattern.split("/")):
        folders = [f"{path}/" for path in paths] if index else paths
        if not is_pattern(part):
            paths = [folder + unescape(part) for folder in folders]
            continue
        paths = []
        for folder, name in _entries(cwd, folders):
            seen += 1
            if (not name.startswith(".") or unescape(part).startswith(".")) and matches(name, part):
                paths.append(folder + name)
            if seen > _MOST_ENTRIES or len(paths) > MOST_WORDS:
                raise TooMany
    return sorted(path for path in paths if os.path.lexists(os.path.join(cwd, path))), seen


def _entries(cwd: str, folders: list[str]) -> Iterator[tuple[str, str]]:
    for folder in folders:
        try:
            with os.scandir(os.path.join(cwd, folder)) as entries:
                yield from ((folder, entry.name) for entry in entries)
        except (OSError, ValueError):
            continue
