import time
from typing import Annotated

import typer

from safeexec.cli._consent import Yes, confirm
from safeexec.proxy.consent import parse_duration, pause, paused_until, require_person


def command(
    duration: Annotated[str | None, typer.Argument(help="Such as 30m or 1h; `off` ends a pause.")] = None,
    yes: Yes = False,
) -> None:
    """For a while, save and then run what would be refused. For a person to run."""
    if duration is None:
        ends = paused_until()
        print(f"Paused until {_clock(ends)}. To end it: safeexec pause off" if ends else "Not paused.")
        return
    require_person("pause")
    seconds = parse_duration(duration)
    if not seconds:
        pause(0, "off")
        print("Not paused: refusals are in force.")
        return
    print(f"Until {_clock(time.time() + seconds)}, in every repository, blocked steps will be saved and then run.")
    print("That includes rules: no snapshot can undo what those steps do elsewhere. What is forbidden stays so.")
    confirm("Pause?", yes)
    print(f"Paused until {_clock(pause(seconds, duration))}. To end it sooner: safeexec pause off")


def _clock(moment: float) -> str:
    return time.strftime("%a %H:%M", time.localtime(moment))
