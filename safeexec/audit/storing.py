"""Make text fit to be written down: without secrets, and of a bounded length. On the start-up path."""

from __future__ import annotations

from safeexec.audit.redact import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MOST_CHARACTERS = 65_536
# What lies this far past the cut is searched too, since a cut could leave half of a secret that no pattern knows.
_MARGIN = 8192
_MOST_REMEMBERED = 100
_sources: list[Callable[[], list[str]]] = []
# A secret that a command gave away by its option or name may come again, bare, in a message about that command.
_remembered: list[str] = []


def redact_also(patterns: list[str]) -> None:
    redact_by(lambda: patterns)


def redact_by(patterns: Callable[[], list[str]]) -> None:
    """For a process that may never write, and so should not load a policy until it does."""
    _sources[:] = [patterns]


def storable(text: str) -> str:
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
