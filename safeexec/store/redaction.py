"""Take secrets out of text, and bound its length, before it is written anywhere.

On the start-up path: the regular expressions are imported only for text that shows a sign of needing them.
"""

from __future__ import annotations

import os

from safeexec.store.secret_hints import MARK, is_placeholder, is_secret_name, may_hold_secret, random_words
from safeexec.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SHORTEST_VALUE = 6
_LONGEST_WORD = 10
_SHORTEST_START = 3
_MOST_LEARNED = 50
# Replacing one secret can expose the edge of another, so the search repeats until it finds nothing.
_MOST_PASSES = 8


def redact(text: str, patterns: list[str] | None = None, known: list[str] | None = None) -> str:
    """Replace each secret, and each match of a regular expression in `patterns`, with `[redacted]`.

    The values in `known` go wherever they stand, even cut short by an ellipsis. Those found here are added to it.
    """
    known = [] if known is None else known
    for _ in range(_MOST_PASSES):
        spans = []
        if patterns or may_hold_secret(text):
            from safeexec.store.secret_search import find_secrets

            spans = find_secrets(text, patterns or [])
        unnamed = random_words(text)
        found = dict.fromkeys([*(text[start:end] for start, end in spans), *unnamed])
        known += [value for value in found if _is_telling(value) and value not in known][:_MOST_LEARNED]
        for value in (*known, *unnamed, *_environment_secrets(text), *_fleet_passwords()):
            spans += _occurrences(text, value) + _cut_short(text, value)
        redacted = _replace(text, spans) if spans else text
        if redacted == text:
            break
        text = redacted
    return text


def _is_telling(value: str) -> bool:
    """Say whether a secret is distinct enough to redact everywhere. `postgres` is an ordinary word too."""
    is_word = value.islower() and value.replace("-", "").replace("_", "").isalpha()
    return len(value) >= _SHORTEST_VALUE and not is_word and MARK not in value and value not in MARK


def _environment_secrets(text: str) -> list[str]:
    """Return the values of this process's secret-looking variables that may appear in `text`."""
    return [
        value
        for name, padded in os.environ.items()
        if len(value := padded.strip()) >= _SHORTEST_VALUE
        and value[:_SHORTEST_START] in text
        and is_secret_name(name)
        and not is_placeholder(value)
    ]


def _fleet_passwords() -> list[str]:
    """Return the password in the fleet's URL, as it is written there and as it is meant."""
    if not (url := paths.fleet_url()):
        return []
    before_host = url.partition("://")[2].rpartition("@")[0].partition(":")[2]
    as_parameter = url.partition("password=")[2].partition("&")[0].partition(" ")[0]
    found = [before_host, as_parameter]
    for first, *escaped in [written.split("%") for written in found if "%" in written]:
        try:  # urllib would bring in `re`.
            rest = b"".join(bytes.fromhex(part[:2]) + os.fsencode(part[2:]) for part in escaped)
        except ValueError:
            continue
        found.append(first + os.fsdecode(rest))
    # One that is an ordinary word, such as `postgres`, is redacted only where it stands as a password.
    return [one for one in found if _is_telling(one) or len(one) > _LONGEST_WORD]


def _occurrences(text: str, value: str) -> list[tuple[int, int]]:
    spans = []
    start = text.find(value)
    while start >= 0:
        spans.append((start, start + len(value)))
        start = text.find(value, start + len(value))
    return spans


def _cut_short(text: str, value: str) -> list[tuple[int, int]]:
    """Find where a value is cut off by an ellipsis, as in a message that shortens the command it quotes."""
    if "…" not in text:
        return []
    starts = (start for start, _ in _occurrences(text, value[:_SHORTEST_START]))
    spans = ((start, text.find("…", start + _SHORTEST_START, start + len(value))) for start in starts)
    return [(start, end) for start, end in spans if end > 0 and value.startswith(text[start:end])]


def _replace(text: str, spans: list[tuple[int, int]]) -> str:
    """Replace the spans with marks. Those that overlap each other, or an earlier mark, become one."""
    pieces = []
    done = 0
    for start, end in sorted(spans + _occurrences(text, MARK)):
        if start == end:
            continue
        if start >= done:
            pieces += [text[done:start], MARK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


MOST_CHARACTERS = 65_536
# What lies this far past the cut is searched too, since a cut could leave half of a secret that no pattern knows.
_MARGIN = 8192
_MOST_REMEMBERED = 100
_sources: list[Callable[[], list[str]]] = []
# A secret that a command gave away by its option or name may come again, bare, in a message about that command.
_remembered: list[str] = []


def redact_also(patterns: list[str]) -> None:
    """Make `storable` redact these patterns in place of the user's policy's."""
    redact_by(lambda: patterns)


def redact_by(patterns: Callable[[], list[str]]) -> None:
    """Do as `redact_also`, but load the patterns only when they are needed. A process may never write."""
    _sources[:] = [patterns]


def storable(text: str) -> str:
    """Return the text as it may be stored: redacted, and cut after `MOST_CHARACTERS`."""
    searched = text[: MOST_CHARACTERS + _MARGIN]
    kept = redact(searched, _sources[0]() if _sources else _users_patterns(), _remembered)
    del _remembered[:-_MOST_REMEMBERED]
    if len(searched) == len(text) and len(kept) <= MOST_CHARACTERS:
        return kept
    end = min(MOST_CHARACTERS, max(0, len(kept) - _MARGIN * (len(searched) < len(text))))
    return f"{kept[:end]}… [{len(kept) - end + len(text) - len(searched):,} more characters]"


def _users_patterns() -> list[str]:
    from safeexec.policy.compiled import load_policy

    return list(load_policy().log.get("redact", []))
