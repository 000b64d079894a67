"""Split shell text into words cheaply. On the start-up path, where the full parser is too slow to load.

`simple_commands` is exact for a small part of bash, and gives up on the rest. `split_words` and `literal_word` only
remove quoting. `rough_words`, `flat_words` and `rough_commands` accept any text and may find words that bash would not,
so they serve only as hints.
"""

# These stand in a word for what only running would tell. Neither can be typed: a line that holds one is unproven.
SOME_TEXT = "\0"  # inside one word, or each of a glob's matches
ANY_WORDS = "\1"  # any number of words; always alone

_DEEPEST = 16
_WORD_ENDS = " \t\n;&|<>()"
_NAME = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_SPECIAL = frozenset(_WORD_ENDS + "'\"\\$`*?[{~")
_REDIRECTIONS = ("<<<", "&>>", "<<", "<>", "<&", ">>", ">&", ">|", "&>", "<", ">")
_OPENERS = frozenset(["if", "then", "elif", "else", "while", "until", "do", "{", "!"])
_CLOSERS = frozenset(["fi", "done", "}"])
# A variable that programs read is in upper case. These only change how output looks.
_HARMLESS_VARIABLES = ("LC_ALL", "LC_COLLATE", "LANG", "TZ", "NO_COLOR", "COLUMNS", "IFS")
_HARMLESS_SETTINGS = ("PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "GIT_OPTIONAL_LOCKS=0")

MOST_WORDS = 2_000
LONGEST_TEXT = 200_000

_LONGEST_WORD = 4_096
_DEEPEST_QUOTING = 4
_SEPARATORS = frozenset(" \t\r\n;&|<>()=`")
# Quoted text may be code in any language.
_INNER_SEPARATORS = _SEPARATORS | frozenset(",[]{}")
_QUOTES = "'\""
_FLATTENING = str.maketrans(dict.fromkeys(";&|()`\n", " ; ") | dict.fromkeys("<>", " ") | dict.fromkeys("'\"\\", ""))


class Unproven(Exception):
    """The text uses more of bash than `simple_commands` can be sure of, or it may write a file."""


def is_exact(word: str) -> bool:
    """Tell whether a word from `simple_commands` holds nothing that only running the line would reveal."""
    return SOME_TEXT not in word and word != ANY_WORDS


def may_be_option(word: str) -> bool:
    """Tell whether a word from `simple_commands` starts with a dash, or may do so once it is expanded."""
    return word.startswith(("-", SOME_TEXT, ANY_WORDS))


def is_own_variable(name: str) -> bool:
    """Tell whether setting this variable leaves programs, the search for them and a harness's wrapper unaffected."""
    is_lower = name.isascii() and name.isidentifier() and name.islower() and not name.startswith("_")
    return is_lower or name in _HARMLESS_VARIABLES


def simple_commands(line: str) -> list[list[str]]:
    """Return the argv of every command in the line, including those in substitutions.

    Raises Unproven for anything that is hard to be sure of, and for any redirection that could write a file.
    """
    if SOME_TEXT in line or ANY_WORDS in line:
        raise Unproven
    # Elsewhere than after a blank, a continuation could join two characters into an operator.
    if line.count("\\\n") != line.count(" \\\n"):
        raise Unproven
    scanner = _Scanner(line)
    scanner.read_list(0)
    return scanner.commands


class _Scanner:
    """Reads a line from left to right, and collects its simple commands."""

    def __init__(self, line: str) -> None:
        self.text = line + "\n"
        self.at = 0
        self.commands: list[list[str]] = []

    def read_list(self, depth: int) -> None:
        """Read commands to the end of the text or, inside parentheses, past the closing one."""
        if depth > _DEEPEST:
            raise Unproven
        text = self.text
        words: list[tuple[str, str]] = []
        while self.at < len(text):
            char = text[self.at]
            if char in " \t":
                self.at += 1
            elif text.startswith("\\\n", self.at):
                self.at += 2
            elif char == "#" and not depth:
                self.at = text.index("\n", self.at)
            elif char in "<>" or text.startswith("&>", self.at):
                words += self.read_redirection(depth)
            elif char in "\n;&|)":
                self.at += 1
                self.add_command(words)
                words = []
                if char == ")":
                    if not depth:
                        raise Unproven
                    return
            elif char == "(":
                if any(source not in _OPENERS for _, source in words):
                    raise Unproven
                self.read_nested(depth)
            else:
                words += self.read_argument(depth)
        if depth or words:
            raise Unproven

    def read_nested(self, depth: int) -> None:
        if self.text.startswith("((", self.at):
            raise Unproven
        self.at += 1
        self.read_list(depth + 1)

    def add_command(self, words: list[tuple[str, str]]) -> None:
        """Record a command without its leading keywords and assignments.

        `words` holds each word's value and its source, since quoting makes a keyword an ordinary word.
        """
        sources = [source for _, source in words]
        start = 0
        while start < len(words) and (sources[start] in _OPENERS or sources[start] in _CLOSERS):
            start += 1
        if sources[start : start + 1] == ["for"]:
            if sources[start + 2 : start + 3] != ["in"] or not is_own_variable(sources[start + 1]):
                raise Unproven
            return
        while start < len(words) and _is_harmless_assignment(sources[start]):
            start += 1
        if start < len(words):
            self.commands.append([value for value, _ in words[start:]])

    def read_argument(self, depth: int) -> list[tuple[str, str]]:
        start = self.at
        value = self.read_word(depth)
        source = self.text[start : self.at]
        if self.text[self.at] in "<>":
            if source.isascii() and source.isdigit() and len(source) == 1:
                return []
            # A descriptor may also be written {NAME}, which assigns to NAME.
            if source.startswith("{") or source.isdigit():
                raise Unproven
        return [(value, source)]

    def read_redirection(self, depth: int) -> list[tuple[str, str]]:
        """Read past a harmless redirection. Only `<(…)`, which is an argument, returns a word."""
        text = self.text
        if text.startswith("<(", self.at):
            if self.at and text[self.at - 1] not in " \t":
                raise Unproven
            self.at += 1
            self.read_nested(depth)
            if text[self.at] not in " \t\n;&|)":
                raise Unproven
            return [("/" + SOME_TEXT, "<()")]
        operator = next(each for each in _REDIRECTIONS if text.startswith(each, self.at))
        self.at += len(operator)
        while text[self.at] in " \t":
            self.at += 1
        if operator == "<" and text.startswith("<(", self.at):
            self.read_redirection(depth)
            return []
        target = self.read_word(depth)
        if operator in ("<&", ">&"):
            harmless = target in ("0", "1", "2", "-", "/dev/null")
        else:
            harmless = operator in ("<", "<<<") or (target == "/dev/null" and not operator.startswith("<"))
        if not harmless:
            raise Unproven
        return []

    def read_word(self, depth: int) -> str:
        text, start = self.text, self.at
        if text[start] in _WORD_ENDS or text[start] == "#":
            raise Unproven
        value = ""
        brace = -1
        while (char := text[self.at]) not in _WORD_ENDS:
            if char not in _SPECIAL:
                value += char
                self.at += 1
                continue
            if char == "{" and brace < 0:
                brace = len(value)
            value += self.read_special(depth, at_start=self.at == start)
        if text[self.at] == "(":
            raise Unproven
        if ANY_WORDS in value:
            return ANY_WORDS
        if brace >= 0 and ("," in value[brace:] or ".." in value[brace:]):
            return value[:brace] + SOME_TEXT if brace else ANY_WORDS
        return "[" if text[start : self.at] == "[" else value

    def read_special(self, depth: int, at_start: bool) -> str:
        text = self.text
        char = text[self.at]
        self.at += 1
        if char == "'":
            return self.read_until("'")
        if char == '"':
            return self.read_double_quoted(depth)
        if char == "\\":
            if text[self.at] == "\n":
                raise Unproven
            self.at += 1
            return text[self.at - 1]
        if char == "$":
            return self.read_dollar(depth, quoted=False)
        if char == "`":
            raise Unproven
        if char == "~":
            if at_start:
                return "/" + SOME_TEXT if text[self.at] in "/ \t\n;" else SOME_TEXT
            return SOME_TEXT if text[self.at - 2] in "=:" else char
        if char == "{":
            return char
        return ANY_WORDS if at_start and text[self.at - 1 : self.at + 1] != "[ " else SOME_TEXT

    def read_until(self, closing: str) -> str:
        start, end = self.at, self.text.find(closing, self.at)
        if end < 0:
            raise Unproven
        self.at = end + 1
        return self.text[start:end]

    def read_double_quoted(self, depth: int) -> str:
        text = self.text
        value = ""
        while self.at < len(text) - 1:
            char = text[self.at]
            self.at += 1
            if char == '"':
                return value
            if char == "`":
                break
            if char == "$":
                value += self.read_dollar(depth, quoted=True)
            elif char == "\\" and text[self.at] in '$`"\\\n':
                value += text[self.at].strip("\n")
                self.at += 1
            else:
                value += char
        raise Unproven

    def read_dollar(self, depth: int, quoted: bool) -> str:
        text = self.text
        char = text[self.at]
        if char == "(":
            self.read_nested(depth)
        elif char == "{":
            self.at += 1
            # Other forms can assign, or evaluate a variable's value as arithmetic, which runs commands.
            if not _is_plain_parameter(self.read_until("}")):
                raise Unproven
        elif char in _NAME:
            while text[self.at] in _NAME:
                self.at += 1
        elif char in "?$#!":
            self.at += 1
        elif char == "'" and not quoted:
            self.at += 1
            if self.read_until("'").endswith("\\"):
                raise Unproven
            return SOME_TEXT
        elif char in "[@*-" or (char == '"' and not quoted):
            raise Unproven
        else:
            return "$"
        return SOME_TEXT if quoted else ANY_WORDS


def _is_plain_parameter(inside: str) -> bool:
    """Tell whether the inside of `${…}` is only a name, perhaps with a simple default or alternative."""
    rest = inside.lstrip(_NAME)
    has_default = rest.removeprefix(":").startswith(("-", "+")) and not rest.strip(_NAME + "./-+:$")
    return rest != inside and (not rest or has_default)


def _is_harmless_assignment(source: str) -> bool:
    name, equals, _ = source.partition("=")
    return bool(equals) and (is_own_variable(name) or source in _HARMLESS_SETTINGS)


def split_words(text: str, escapes_any: bool = False) -> list[str]:
    """Split text at blanks and remove its quoting, as `shlex.split` does without the cost of importing it.

    Within double quotes a backslash escapes only a quote or a backslash, unless it `escapes_any` character, as in a
    git alias. Raises ValueError if a quote or a backslash is left open.
    """
    words: list[list[str]] = []
    quote, in_word, chars = "", False, iter(text)
    for char in chars:
        if not quote and char in " \t\r\n":
            in_word = False
            continue
        if not in_word:
            words.append([])
            in_word = True
        if char == quote or (not quote and char in _QUOTES):
            quote = "" if quote else char
        elif char == "\\" and quote != "'":
            if not (escaped := next(chars, "")):
                raise ValueError("a quote or a backslash is left open")
            words[-1].append(escaped if not quote or escapes_any or escaped in '"\\' else char + escaped)
        else:
            words[-1].append(char)
    if quote:
        raise ValueError("a quote or a backslash is left open")
    return ["".join(word) for word in words]


def literal_word(text: str) -> str | None:
    """Return the value of one plain or single-quoted word, or None if the text is anything more."""
    if len(text) > 1 and text[0] == text[-1] == "'":
        parts = [part for piece in text[1:-1].split("'\"'\"'") for part in piece.split("'\\''")]
        return None if any("'" in part for part in parts) else "'".join(parts)
    return text if text and all(char.isalnum() or char in "_./:=@+,%-" for char in text) else None


def flat_words(text: str) -> list[str]:
    """Split text into words as if nothing were quoted, with `;` for whatever may end a command."""
    return text.replace("\\\n", "").translate(_FLATTENING).split()


def rough_commands(text: str) -> list[str]:
    """Cut text at `&&`, `;`, `|` and newlines, even within quotes. Each piece keeps its quotes and redirections."""
    return text.replace("&&", ";").replace("|", ";").replace("\n", ";").split(";")


def rough_words(line: str) -> list[str]:
    """Return the words that may name files, in order and unquoted. A quoted string gives itself, then its words."""
    words: list[str] = []
    _collect_rough_words(line[:LONGEST_TEXT], 0, words)
    return words[:MOST_WORDS]


def _collect_rough_words(text: str, depth: int, words: list[str]) -> None:
    separators = _INNER_SEPARATORS if depth else _SEPARATORS
    at = 0
    while at < len(text) and len(words) < MOST_WORDS:
        if text[at] in separators:
            at += 1
            continue
        word, quoted, at = _read_rough_word(text, at, separators)
        if word and len(word) <= _LONGEST_WORD:
            words.append(word)
        for inside in quoted if depth < _DEEPEST_QUOTING else ():
            if not _INNER_SEPARATORS.isdisjoint(inside) or "'" in inside or '"' in inside:
                _collect_rough_words(inside, depth + 1, words)
        # In a here-document's code, as in `copy(a,'b')` or `['b']`, the string stands apart from what it touches.
        words += [inside for inside in quoted if inside and inside != word and _touches_code(word)]


def _touches_code(word: str) -> bool:
    return len(word) <= _LONGEST_WORD and any(sign in word for sign in ",[]")


def _read_rough_word(text: str, at: int, separators: frozenset[str]) -> tuple[str, list[str], int]:
    """Return the word at `at`, its quoted parts, and where it ends. A quote that never closes only ends the word."""
    pieces, quoted = [], []
    while at < len(text) and (char := text[at]) not in separators:
        at += 1
        if char == "\\":
            pieces.append(text[at : at + 1].strip("\n"))
            at += 1
        elif char not in _QUOTES:
            pieces.append(char)
        elif (end := _closing_quote(text, at, char)) < 0:
            break
        else:
            inside = text[at:end] if char == "'" else text[at:end].replace('\\"', '"').replace("\\$", "$")
            pieces.append(inside)
            quoted.append(inside)
            at = end + 1
    return "".join(pieces), quoted, at


def _closing_quote(text: str, at: int, quote: str) -> int:
    """Return the index of the closing quote, or -1. An apostrophe in prose, as in a comment, opens nothing."""
    if quote == "'" and text[at - 2 : at - 1].isalpha() and text.startswith(("s ", "t ", "re ", "ll ", "ve "), at):
        return -1
    end = text.find(quote, at)
    while quote == '"' and end > 0 and text[end - 1] == "\\" and text[end - 2] != "\\":
        end = text.find(quote, end + 1)
    return end
