"""Format quoted words, counts, sizes and times for messages, and print messages. On the start-up path."""

import os

_PLAIN = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-")
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def say(text: str) -> None:
    """Write a line to stderr. Errors are ignored, because a closed stderr must not change a line's outcome."""
    data = os.fsencode(text + "\n")
    try:
        while data:
            data = data[os.write(2, data) :]
    except OSError:
        pass


def printable(text: str) -> str:
    """Escape newlines and control characters, so that a user's text cannot drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(char: str) -> str:
    return _ESCAPES.get(char) or "".join(f"\\x{byte:02x}" for byte in os.fsencode(char))


def quote(word: str) -> str:
    """Quote a word so that it can be pasted into bash."""
    if word and _PLAIN.issuperset(word):
        return word
    if word.isprintable():
        return "'" + word.replace("'", "'\\''") + "'"
    return "$'" + printable(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def command(argv: list[str]) -> str:
    """Join arguments into a command that can be pasted into bash."""
    return " ".join(map(quote, argv))


def shorten(text: str, most: int) -> str:
    """Cut text to at most `most` characters, ending with an ellipsis if anything was cut."""
    return text if len(text) <= most else text[: most - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    """Format a number with its noun, as in "1 file" or "1,200 files"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(byte_count: float) -> str:
    """Format a number of bytes in decimal units, as in "1.5 MB"."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if byte_count >= scale:
            return f"{byte_count / scale:.1f}".removesuffix(".0") + f" {unit}"
    return count(int(byte_count), "byte")


def ago(seconds: float) -> str:
    """Format an age, as in "3 min ago"."""
    for unit, scale in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= scale:
            return f"{int(seconds // scale)} {unit} ago"
    return "just now"
