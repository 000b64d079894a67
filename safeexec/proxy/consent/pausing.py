"""A pause: for a while, what would be blocked is saved and then run, in every repository."""

import time

from safeexec.errors import StateError, UsageError
from safeexec.proxy.consent.person import record_act
from safeexec.state.database import connect

LONGEST_HOURS = 24
_PIECE = r"(\d+(?:\.\d+)?)\s*(d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?\s*"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse_duration(text: str) -> float:
    """In seconds. `off` and `0` are none."""
    import re

    word = text.strip().lower()
    if word in ("off", "0"):
        return 0
    if not word or re.sub(_PIECE, "", word):
        raise UsageError(f"{text!r} is not a length of time. Write it as 30m, 1h or 1h30m, or `off` to end a pause")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PIECE, word))
    if seconds > LONGEST_HOURS * 3600:
        raise UsageError(f'a pause lasts at most {LONGEST_HOURS}h. For a lasting change, set `profile = "relaxed"`')
    return seconds


def pause(seconds: float, typed: str) -> float:
    """Takes the place of any earlier pause. Returns when it ends."""
    ends = time.time() + seconds
    connect().insert("pauses", line=record_act("pause", f"safeexec pause {typed}"), ends=ends)
    return ends


def paused_until() -> float | None:
    try:
        ends = connect().value("SELECT ends FROM pauses ORDER BY n DESC LIMIT 1")
    except StateError:
        return None
    return float(ends) if ends and ends > time.time() else None
