import json
import time
from typing import Annotated

import typer

from safeexec import wording
from safeexec.cli._consent import Yes, confirm
from safeexec.cli._options import Json
from safeexec.proxy import approvals
from safeexec.proxy.consent import require_person

_LISTED = ("id", "at", "session", "cwd", "command", "reason", "line")


def command(
    approval_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="The id that a refusal gave.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """List the refusals that wait, or allow one of those steps, there, once. For a person to run."""
    if approval_id is None:
        _list(as_json)
        return
    require_person("approve")
    request = approvals.open_request(approval_id)
    when = wording.ago(time.time() - request["at"])
    print(f"Refused {when}, in {wording.printable(request['cwd'])}:")
    print(f"  {wording.printable(request['command'])}")
    print("\n".join(map(wording.printable, request["explanation"].split("\n"))))
    if request["unsaved"]:
        print("If you allow it, what cannot be saved is lost for good.")
    confirm("Allow it, once?", yes)
    approvals.grant(request)
    print(f"Approved. It can run once, there, within {request['minutes']:g} min, unless more is at risk by then.")


def _list(as_json: bool) -> None:
    waiting = approvals.waiting()
    if as_json:
        print(json.dumps([{name: request[name] for name in _LISTED} for request in waiting]))
        return
    for request in waiting:
        when = wording.ago(time.time() - request["at"])
        print(f"{request['id']}  {wording.shorten(wording.printable(request['command']), 72)}")
        print(f"        {request['reason']}, {when}, in {wording.printable(request['cwd'])}")
    print("To see one, and allow it: safeexec approve ID" if waiting else "No refusal is waiting.")
