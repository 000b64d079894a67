from typing import Annotated

import typer

from safeexec.cli._options import Json
from safeexec.cli._reading import MOST, Everything, Repository, Since, print_json
from safeexec.review.log import list_sessions
from safeexec.review.selection import select
from safeexec.wording import say


def command(
    repository: Repository = None,
    since: Since = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=MOST, metavar="N", help="Only the latest N.")] = 50,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """List sessions and their subagents, the latest last."""
    found = list_sessions(select(repository=repository, since=since), None if everything else limit)
    if as_json:
        print_json(found)
    elif found:
        from safeexec.review.terminal import print_sessions

        print_sessions(found)
    else:
        say("No session matches." if repository or since else "No sessions yet.")
    if len(found) == limit and not everything:
        say(f"These are the latest {limit:,}. For more: --limit N or --all")
