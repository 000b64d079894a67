"""The verbs by which a person lets a refused step run: approve and pause."""

import json
import time
from typing import Annotated

import typer

from safeexec import wording
from safeexec.cli.options import Json, Yes, confirm
from safeexec.errors import UsageError
from safeexec.proxy import approvals
from safeexec.proxy.consent import parse_duration, pause, paused_until, require_person
from safeexec.review.summary import unsettled_approvals
from safeexec.store.approvals import Approval
from safeexec.system import paths

_LISTED = ("id", "at", "session", "cwd", "command", "reason", "line")


def approve_command(
    approval_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="The id that a refusal gave.")] = None,
    yes: Yes = False,
    as_json: Json = False,
    always: Annotated[bool, typer.Option("--always", help="Write a standing exception to your own policy.")] = False,
) -> None:
    """List the refusals that wait, or allow one of those steps, there, once. For a person to run."""
    if approval_id is None:
        if always:
            raise UsageError("--always needs the id of a refusal. `safeexec approve` lists them")
        _list(as_json)
        return
    require_person("approve")
    request = approvals.open_request(approval_id)
    when = wording.ago(time.time() - request.at)
    print(f"Refused {when}, in {wording.printable(request.cwd)}:")
    print(f"  {wording.printable(request.command)}")
    print("\n".join(map(wording.printable, request.explanation.split("\n"))))
    if always:
        _allow_always(request, yes)
        return
    if request.unsaved:
        print("If you allow it, what cannot be saved is lost for good.")
    confirm("Allow it, once?", yes)
    approvals.grant(request)
    print(f"Approved. It can run once, there, within {request.minutes:g} min, unless more is at risk by then.")


def _allow_always(request: Approval, yes: bool) -> None:
    from safeexec.proxy.always import add_to_user_policy, as_policy_text, exceptions_for

    entries, path = exceptions_for(request), wording.printable(paths.user_policy())
    print("\nWith this exception, such a step is saved first and then runs:\n")
    print("\n".join(map(wording.printable, as_policy_text(entries).split("\n"))))
    if any("rule" in entry for entry in entries):
        print("It lifts the whole rule in this repository, and no snapshot can undo what a step does elsewhere.")
    confirm(f"Add it to {path}?", yes)
    add_to_user_policy(entries)
    approvals.grant(request, always=True)
    print(f"Added to {path}. It applies from the next line on.")
    print("To share it, commit it in .safeexec.toml without `repository`. There it waits for `safeexec policy trust`.")


def _list(as_json: bool) -> None:
    waiting = unsettled_approvals()
    if as_json:
        print(json.dumps([{name: getattr(request, name) for name in _LISTED} for request in waiting]))
        return
    for request in waiting:
        when = wording.ago(time.time() - request.at)
        print(f"{request.id}  {wording.shorten(wording.printable(request.command), 72)}")
        print(f"        {request.reason}, {when}, in {wording.printable(request.cwd)}")
    print("To see one, and allow it: safeexec approve ID" if waiting else "No refusal is waiting.")


def pause_command(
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
