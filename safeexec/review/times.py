"""Parse and format moments and spans of time, as people type and read them. All are local."""

import re
import time
from datetime import date, datetime, timedelta
from datetime import time as time_of_day

from safeexec.errors import UsageError
from safeexec.wording import printable, shorten

_UNITS = {
    name: seconds
    for seconds, names in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}
_PART = r"(\d{1,12}(?:\.\d{1,9})?) ?([a-z]+) ?"
_DAYS_BACK = {"today": 0, "yesterday": 1}


def parse_moment(text: str) -> float:
    """Return the seconds since the epoch for `2h`, `1d12h`, `yesterday`, `09:30`, or a date and optional time."""
    words = text.strip().lower().removesuffix(" ago")
    if re.fullmatch(f"(?:{_PART})+", words):
        parts = re.findall(_PART, words)
        if all(unit in _UNITS for _, unit in parts):
            return max(0, time.time() - sum(float(number) * _UNITS[unit] for number, unit in parts))
    try:
        if words in _DAYS_BACK:
            return datetime.combine(date.today() - timedelta(_DAYS_BACK[words]), time_of_day()).timestamp()
        if re.fullmatch(r"\d?\d:\d\d(:\d\d)?", words):
            moment = datetime.combine(date.today(), time_of_day.fromisoformat(words.zfill(words.count(":") * 3 + 2)))
            return (moment - timedelta(moment > datetime.now())).timestamp()
        return datetime.fromisoformat(words.upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"'{printable(shorten(text, 60))}' is not a time. "
            "Give a span (90m, 2h, 3d), a date (2026-03-01, 2026-03-01T09:30), a time of day, today or yesterday"
        ) from None


def stamp(moment: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(form, time.localtime(moment))


def period(start: float, end: float) -> str:
    same_day = stamp(start, "%F") == stamp(end, "%F")
    clock = "%T" if end - start < 120 else "%H:%M"
    return f"{stamp(start, f'%F {clock}')} to {stamp(end, clock if same_day else f'%F {clock}')}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(0, seconds) * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(int(seconds // 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
