"""Take secrets out of text before it is written anywhere.

On the start-up path: the regular expressions are imported only for text that shows a sign of needing them.
"""

import os

from safeexec.audit.secret_signs import MARK, is_placeholder, is_secret_name, may_hold_secret

_SHORTEST_VARIABLE = 6
# Replacing one secret can expose the edge of another, so the search repeats until it finds nothing.
_MOST_PASSES = 8


def redact(text: str, patterns: list[str] | None = None) -> str:
    """`text` with each secret, and each match of a regular expression in `patterns`, replaced by `[redacted]`."""
    for _ in range(_MOST_PASSES):
        spans = [span for value in _environment_secrets(text) for span in _occurrences(text, value)]
        if patterns or may_hold_secret(text):
            from safeexec.audit.secret_shapes import find_secrets

            spans += find_secrets(text, patterns or [])
        redacted = _replace(text, spans) if spans else text
        if redacted == text:
            break
        text = redacted
    return text


def _environment_secrets(text: str) -> list[str]:
    """The values of this process's secret-looking variables that appear in `text`."""
    return [
        value
        for name, padded in os.environ.items()
        if len(value := padded.strip()) >= _SHORTEST_VARIABLE
        and value in text
        and is_secret_name(name)
        and not is_placeholder(value)
    ]


def _occurrences(text: str, value: str) -> list[tuple[int, int]]:
    spans = []
    start = text.find(value)
    while start >= 0:
        spans.append((start, start + len(value)))
        start = text.find(value, start + len(value))
    return spans


def _replace(text: str, spans: list[tuple[int, int]]) -> str:
    """Spans that overlap each other, or an earlier mark, become one mark."""
    pieces = []
    done = 0
    for start, end in sorted(spans + _occurrences(text, MARK)):
        if start == end:
            continue
        if start >= done:
            pieces += [text[done:start], MARK]
        done = max(done, end)
    return "".join(pieces) + text[done:]
