"""How sessions, regions and holds are put into words."""

import os
import time

from safeexec import wording
from safeexec.coordination.blame import Region
from safeexec.coordination.holds import Holds

_MOST_SPANS = 4


def session(name: str) -> str:
    return f"session {wording.printable(name)}"


def holder(holds: Holds, name: str) -> str:
    return f"{session(name)}, last active {wording.ago(time.time() - holds.active[name])}"


def lines(regions: list[Region]) -> str:
    """Like `lines 3-7, 12`. A removal goes by the line that now follows it."""
    spans: list[list[int]] = []
    for region in (region for region in regions if region.old or region.new):
        first, last = region.new.start + 1, max(region.new.stop, region.new.start + 1)
        if spans and first <= spans[-1][1] + 1:
            spans[-1][1] = max(last, spans[-1][1])
        else:
            spans.append([first, last])
    if not spans:
        return "the whole file"
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in spans[:_MOST_SPANS]]
    plural = len(spans) > 1 or spans[0][1] > spans[0][0]
    return f"line{'s' * plural} {', '.join(shown)}{', …' * (len(spans) > _MOST_SPANS)}"


def path(absolute: str, cwd: str) -> str:
    """As it would be typed in `cwd`."""
    relative = os.path.relpath(absolute, cwd) if cwd else absolute
    if relative.startswith("../../.."):
        return absolute
    return f"./{relative}" if relative.startswith("-") else relative


def when_holds_end(holds: Holds) -> str:
    minutes = holds.policy.sessions["idle_minutes"]
    return f"A hold ends when its owner commits, runs `safeexec release`, ends, or is idle for {minutes:g} min."
