from typing import Annotated

import typer

from safeexec.harnesses.hook import run_hook
from safeexec.harnesses.payloads import HARNESSES


def command(
    harness: Annotated[str, typer.Argument(help=f"One of {', '.join(HARNESSES)}.")],
    wait: Annotated[bool, typer.Option("--wait", hidden=True)] = False,
) -> None:
    """Answer a harness's hook: JSON on stdin, JSON on stdout. `safeexec setup` puts this in its settings."""
    raise typer.Exit(run_hook(harness, wait))
