import json
from typing import Annotated

import typer

from safeexec.cli._options import Json
from safeexec.cli._waiting import Timeout, policy_here
from safeexec.errors import UNKNOWN, UsageError
from safeexec.jobs import inbox
from safeexec.system import caller
from safeexec.wording import say


def command(
    wait: Annotated[bool, typer.Option("--wait", help="If there is no event, wait for one.")] = False,
    timeout: Timeout = None,
    history: Annotated[bool, typer.Option("--history", help="Show again the events already delivered.")] = False,
    as_json: Json = False,
) -> None:
    """Deliver this session's events, each once. Those that need a reply come first."""

    def show(events: list[inbox.Event]) -> None:
        for event in events:
            print(json.dumps(vars(event)) if as_json else event, flush=True)

    wait = wait or timeout is not None
    if history and wait:
        raise UsageError("--history shows what is past, so it cannot wait")
    if history:
        show(inbox.told_before(caller.session()))
    elif not inbox.deliver(caller.session(), show, timeout if wait else 0, policy_here().wake["live"]):
        if wait:
            say(f"safeexec: no event came in {timeout:g} s. To wait again: safeexec inbox --wait")
            raise typer.Exit(UNKNOWN)
        if not as_json:
            say("No new events.")
