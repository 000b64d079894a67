"""Options and prompts that several verbs share."""

import json
import os
from typing import Annotated

import typer

from safeexec.errors import SafeexecError, UsageError
from safeexec.policy.compiled import Policy
from safeexec.system import caller
from safeexec.worktree.repository import policy_at

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Say what would happen, and change nothing.")]


Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


def confirm(question: str, yes: bool) -> None:
    """Returns only if the person agrees. An answer that is piped in does not count."""
    if yes:
        return
    if not os.isatty(0):
        raise UsageError("there is no terminal to confirm at, so nothing was changed. Run it at one, or add --yes")
    if not typer.confirm(question, err=True):
        raise SafeexecError("nothing was changed")


Timeout = Annotated[
    float | None,
    typer.Option(min=0, metavar="SECONDS", help="Wait no longer than this, then exit 75."),
]


def policy_here() -> Policy:
    return policy_at(caller.working_folder())


def print_json_error(message: str) -> None:
    """Print what `check --json` gives in place of a verdict. The message goes to stderr as well, as it always does."""
    print(json.dumps({"verdict": None, "error": message}))
