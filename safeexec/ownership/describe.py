"""Put sessions, holds and ranges of lines into words."""

import os
import time

from safeexec import wording
from safeexec.ownership.blame import Region
from safeexec.ownership.holds import Holds

_MOST_SPANS = 4


def session(name: str) -> str:
    return f"session {wording.printable(name)}"


def holder(holds: Holds, name: str) -> str:
    return f"{session(name)}, last active {wording.ago(time.time() - holds.active[name])}"


def lines(regions: list[Region]) -> str:
    return spans([(region.new.start + 1, len(region.new)) for region in regions if region.old or region.new])


def spans(places: list[tuple[int, int]]) -> str:
    """Return text like `lines 3-7, 12`, from first lines and lengths. A removal goes by the line that follows it."""
    joined: list[list[int]] = []
    for first, length in sorted(places):
        last = first + max(length, 1) - 1
        if joined and first <= joined[-1][1] + 1:
            joined[-1][1] = max(last, joined[-1][1])
        else:
            joined.append([first, last])
    if not joined:
        return "the whole file"
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in joined[:_MOST_SPANS]]
    plural = len(joined) > 1 or joined[0][1] > joined[0][0]
    return f"line{'s' * plural} {', '.join(shown)}{', …' * (len(joined) > _MOST_SPANS)}"


def path(absolute: str, cwd: str) -> str:
    """Return a path as it would be typed in `cwd`."""
    relative = os.path.relpath(absolute, cwd) if cwd else absolute
    if relative.startswith("../../.."):
        return absolute
    return f"./{relative}" if relative.startswith("-") else relative


def when_holds_end(holds: Holds) -> str:
    minutes = holds.policy.sessions["idle_minutes"]
    return f"A hold ends when its owner commits, runs `safeexec release`, ends, or is idle for {minutes:g} min."
