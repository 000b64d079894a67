"""The literal words of a line, roughly, for asking which files it names. On the start-up path."""

MOST_WORDS = 2_000
LONGEST_TEXT = 200_000

_LONGEST_WORD = 4_096
_DEEPEST_QUOTING = 4
_SEPARATORS = frozenset(" \t\r\n;&|<>()=`")
# Quoted text may be code in any language.
_INNER_SEPARATORS = _SEPARATORS | frozenset(",[]{}")
_QUOTES = "'\""


def rough_words(line: str) -> list[str]:
    """In order, without quotes. A quoted string gives itself, then the words inside it."""
    words: list[str] = []
    _collect(line[:LONGEST_TEXT], 0, words)
    return words[:MOST_WORDS]


def _collect(text: str, depth: int, words: list[str]) -> None:
    separators = _INNER_SEPARATORS if depth else _SEPARATORS
    at = 0
    while at < len(text) and len(words) < MOST_WORDS:
        if text[at] in separators:
            at += 1
            continue
        word, quoted, at = _read_word(text, at, separators)
        if word and len(word) <= _LONGEST_WORD:
            words.append(word)
        for inside in quoted if depth < _DEEPEST_QUOTING else ():
            if not _INNER_SEPARATORS.isdisjoint(inside) or "'" in inside or '"' in inside:
                _collect(inside, depth + 1, words)
        # In a here-document's code, as in `copy(a,'b')` or `['b']`, the string stands apart from what it touches.
        words += [inside for inside in quoted if inside and inside != word and _touches_code(word)]


def _touches_code(word: str) -> bool:
    return len(word) <= _LONGEST_WORD and any(sign in word for sign in ",[]")


def _read_word(text: str, at: int, separators: frozenset[str]) -> tuple[str, list[str], int]:
    """The word, its quoted parts, and where it ends. A quote that never closes only ends the word."""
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
    """An apostrophe in prose, as in a comment or a here-document, opens nothing."""
    if quote == "'" and text[at - 2 : at - 1].isalpha() and text.startswith(("s ", "t ", "re ", "ll ", "ve "), at):
        return -1
    end = text.find(quote, at)
    while quote == '"' and end > 0 and text[end - 1] == "\\" and text[end - 2] != "\\":
        end = text.find(quote, end + 1)
    return end
