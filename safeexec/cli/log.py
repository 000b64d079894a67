from typing import Annotated

import typer

from safeexec.cli._options import Json
from safeexec.cli._reading import MOST, Everything, Repository, Since, print_json, session_ids, verdict_names
from safeexec.errors import UsageError
from safeexec.review.log import follow_log, read_log
from safeexec.review.selection import Selection, select
from safeexec.wording import count, say, size

_LIMIT, _JSON_LIMIT = 50, 1000


def command(
    session: Annotated[
        str | None,
        typer.Option("--session", "-s", metavar="ID", autocompletion=session_ids, help="With its subagents."),
    ] = None,
    repository: Repository = None,
    verdict: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", autocompletion=verdict_names, help="allow, snapshot, block, forbid, or refused for both."
        ),
    ] = None,
    since: Since = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Before this time.")] = None,
    path: Annotated[
        str | None, typer.Option("--path", metavar="PATH", help="Lines that named, changed or risked a file or folder.")
    ] = None,
    text: Annotated[str | None, typer.Option("--text", "--grep", help="Commands that hold this, in any case.")] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=0, max=MOST, metavar="N", help="Only the latest N.")
    ] = None,
    everything: Everything = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on, and print each line as it ends.")] = False,
    as_json: Json = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove lines past the limits, as happens by itself.")] = False,
) -> None:
    """List the lines that have run, oldest first.

    Without --session, --since or a limit, it lists the latest 50, or 1,000 as JSON.
    """
    selection = select(session, repository, verdict, since, until, path, text)
    if prune:
        if selection != Selection() or follow or limit is not None:
            raise UsageError("--prune takes no filter. The limits are keep_days and keep_mb, under [log] in the policy")
        _prune(as_json)
        return
    by_default = limit is None and not (everything or session or since)
    most = (_JSON_LIMIT if as_json else _LIMIT) if by_default else limit
    lines = (follow_log if follow else read_log)(selection, most)
    if as_json:
        number = print_json(lines)
    else:
        from safeexec.review.terminal import print_log

        number = print_log(lines)
        if not number and most != 0:
            say("No lines yet." if selection == Selection() else "No line matches.")
    if by_default and number == most:
        say(f"These are the latest {most:,}. For more: --limit N, --since TIME or --all")


def _prune(as_json: bool) -> None:
    from safeexec.review.retention import prune_log

    pruned = prune_log()
    if as_json:
        print_json([pruned])
    else:
        print(f"Removed {count(pruned.lines, 'line')}, leaving {size(pruned.bytes_kept)}.")
