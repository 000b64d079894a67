"""The verb that reads and settles the ledger of remote writes: remote."""

import json
import time
from typing import Annotated

import typer

from safeexec.cli.fleet import Fleet, ship_own_rows
from safeexec.errors import UNKNOWN, UsageError
from safeexec.policy.compiled import load_policy
from safeexec.remote import once
from safeexec.remote.check import check_intent, forget_intent, worth_checking
from safeexec.remote.create import CannotTell
from safeexec.store.ledger import Intent, Ledger, LocalLedger, open_ledger, refresh_local_copies
from safeexec.system import caller
from safeexec.wording import ago, printable, say

remote_command = typer.Typer(help="The ledger of writes to remotes.", no_args_is_help=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object per intent.")]
_JSON_FIELDS = ("id", "state", "kind", "place", "summary", "url", "duplicates", "attempts", "started", "resolved")


@remote_command.command("list")
def list_intents(
    unresolved: Annotated[bool, typer.Option("--unresolved", help="Only those whose outcome is unknown.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10**9, help="The most to show.")] = 50,
    as_json: AsJson = False,
    fleet: Fleet = False,
) -> None:
    """Show the latest intents, newest last."""
    if fleet:
        ship_own_rows()
    refresh_local_copies()
    ledger = open_ledger() if fleet else LocalLedger()
    intents = ledger.unresolved()[:limit] if unresolved else ledger.latest(limit)
    for intent in reversed(intents):
        _show(intent, as_json)
    if not intents and not as_json:
        say("No unresolved intents." if unresolved else "No intents yet.")


@remote_command.command()
def check(
    intent_id: Annotated[str | None, typer.Argument(metavar="[ID]", show_default=False)] = None, as_json: AsJson = False
) -> None:
    """Read the remote to learn what became of an intent, and send nothing.

    With no ID, check those that are unresolved or were sent twice. Exits 75 if any stays unknown.
    """
    policy, ledger = load_policy(), _ledger()
    intents = [_intent_with_id(intent_id)] if intent_id else worth_checking(ledger, policy)
    status = 0
    for intent in intents:
        try:
            intent = check_intent(intent, ledger, policy)
        except CannotTell as why:
            say(printable(f"safeexec: cannot check {intent.id}: {why}."))
            status = UNKNOWN
        _show(intent, as_json)
        once.report_duplicates(intent)
    if not intents and not as_json:
        say("Nothing needs checking.")
    raise typer.Exit(status)


@remote_command.command()
def forget(intent_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Let the same write be sent again as a new one. Nothing remote changes."""
    intent = forget_intent(_intent_with_id(intent_id), _ledger(), load_policy())
    print(printable(f"Forgot {intent.summary}. The same command will now make a new one."))


def _intent_with_id(intent_id: str) -> Intent:
    if intent := open_ledger().with_id(intent_id):
        return intent
    raise UsageError(f"the ledger has no intent {printable(intent_id)}. See: safeexec remote list")


def _ledger() -> Ledger:
    line = caller.current_line()
    return open_ledger(line.id if line else "", caller.session())


def _show(intent: Intent, as_json: bool) -> None:
    if as_json:
        print(json.dumps({name: getattr(intent, name) for name in _JSON_FIELDS}))
        return
    urls = " ".join([intent.url, *intent.duplicates])
    row = f"{intent.id}  {ago(time.time() - intent.started):10}  {intent.state:10}  {intent.summary}  {urls}"
    print(printable(row.rstrip()))
