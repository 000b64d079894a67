"""Brace and file-name expansion, on text in which a backslash marks each quoted character."""

import fnmatch
import os
import re
from collections.abc import Iterator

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
    """The leftmost pair that expands, and what it expands to."""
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
    """The matching paths, in order, and how many directory entries that took."""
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
