from typing import Annotated

import typer

from safeexec.cli._options import Json
from safeexec.cli._reading import line_ids, print_json


def command(
    line: Annotated[str, typer.Argument(metavar="ID", autocompletion=line_ids, help="A line, refusal or create.")],
    everything: Annotated[bool, typer.Option("--all", "-a", help="Print the diff of every saved file.")] = False,
    as_json: Json = False,
) -> None:
    """Show one line in full: its steps, rules, snapshots, diff and remote attempts."""
    from safeexec.review.detail import detail_of
    from safeexec.review.terminal import print_detail

    if as_json:
        print_json([detail_of(line)])
    else:
        print_detail(detail_of(line), everything)
