"""Small pieces that messages are made of. On the start-up path."""

import os

_PLAIN = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-")
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def say(text: str) -> None:
    """Write to stderr. A closed stderr must not change a line's outcome."""
    data = os.fsencode(text + "\n")
    try:
        while data:
            data = data[os.write(2, data) :]
    except OSError:
        pass


def printable(text: str) -> str:
    """One line with no control characters, so that a user's text cannot drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(char: str) -> str:
    return _ESCAPES.get(char) or "".join(f"\\x{byte:02x}" for byte in os.fsencode(char))


def quote(word: str) -> str:
    """A word as it can be pasted into bash."""
    if word and _PLAIN.issuperset(word):
        return word
    if word.isprintable():
        return "'" + word.replace("'", "'\\''") + "'"
    return "$'" + printable(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def command(argv: list[str]) -> str:
    return " ".join(map(quote, argv))


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(byte_count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if byte_count >= scale:
            return f"{byte_count / scale:.1f}".removesuffix(".0") + f" {unit}"
    return count(int(byte_count), "byte")


def ago(seconds: float) -> str:
    for unit, scale in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= scale:
            return f"{int(seconds // scale)} {unit} ago"
    return "just now"
