"""What the verbs that only a person may use have in common."""

import os
from typing import Annotated

import typer

from safeexec.errors import SafeexecError, UsageError

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


def confirm(question: str, yes: bool) -> None:
    """Returns only if the person agrees. An answer that is piped in does not count."""
    if yes:
        return
    if not os.isatty(0):
        raise UsageError("there is no terminal to confirm at, so nothing was changed. Run it at one, or add --yes")
    if not typer.confirm(question, err=True):
        raise SafeexecError("nothing was changed")
