"""The verbs that read the log: review, log, show and sessions."""

import json
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from safeexec import wording
from safeexec.cli.fleet import Fleet, read_fleet, ship_own_rows
from safeexec.cli.options import Json
from safeexec.errors import SafeexecError, UsageError
from safeexec.harnesses.registry import folder_variables, settings_patterns
from safeexec.policy.verdicts import VERDICTS
from safeexec.review.log import follow_log, latest_session, list_sessions, read_log
from safeexec.review.selection import REFUSED, Selection, select
from safeexec.review.views import SessionView
from safeexec.system import caller
from safeexec.wording import count, quote, say, size

MOST = 10**12
_OFFERED = 200


def session_ids(incomplete: str) -> list[str]:
    """Complete a session's id. The shell pastes it as it is, so one that would need quoting is left out."""
    try:
        found = [one.id for one in reversed(list_sessions(Selection(), _OFFERED))]
    except SafeexecError:
        return []
    return [one for one in found if one.startswith(incomplete) and quote(one) == one]


def line_ids(incomplete: str) -> list[str]:
    try:
        return [line.id for line in read_log(Selection(), _OFFERED) if line.id.startswith(incomplete)][::-1]
    except SafeexecError:
        return []


def verdict_names(incomplete: str) -> list[str]:
    return [one for one in (*VERDICTS, REFUSED) if one.startswith(incomplete)]


def print_json(records: Iterable[object]) -> int:
    """Print one JSON object a line, and return how many."""
    number = 0
    for record in records:
        print(json.dumps(record, default=vars))
        number += 1
    return number


Repository = Annotated[
    str | None, typer.Option("--repo", "--repository", metavar="FOLDER", help="Only in the repository at this folder.")
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="From this time on: 2h, 3d, yesterday, 2026-03-01.")]
Everything = Annotated[bool, typer.Option("--all", "-a", help="No limit.")]


def review_command(
    session: Annotated[
        str | None,
        typer.Argument(metavar="[SESSION]", autocompletion=session_ids, help="By default, the latest here."),
    ] = None,
    since: Since = None,
    repository: Repository = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 while anything needs attention.")] = False,
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Write a page that stands alone.")] = None,
    dismiss: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", autocompletion=line_ids, help="Accept a line's concerns, or `all`. For a person."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", "-a", help="Cut no list short.")] = False,
    as_json: Json = False,
    fleet: Fleet = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a job summary or a comment.")
    ] = False,
) -> None:
    """Say what a session ran, risked, lost and made, starting with what needs attention.

    With --since, it takes all sessions.
    """
    from safeexec.review import summary
    from safeexec.review.settings_changes import WatchedSettings

    if markdown and (as_json or html == "-"):
        raise UsageError("--markdown cannot share the output with --json or --html -")
    cwd, watched = caller.working_folder(), WatchedSettings(settings_patterns(), folder_variables())
    if fleet and dismiss:
        raise UsageError("--dismiss cannot be used with --fleet. Dismiss a concern on the machine that ran its line")
    if fleet:
        ship_own_rows()
        session = _read_fleet_for_review(session, repository, since)
    selection = summary.with_default(select(session, repository, since=since), cwd)
    if dismiss:
        dismissed = summary.dismiss_concerns(dismiss, selection, watched)
        rows = [wording.printable(f"Dismissed {one.line}: {one.title}") for one in dismissed]
        (wording.say if as_json or markdown else print)("\n".join(rows) or "Nothing needs attention.")
        if not (check or as_json or html or markdown):
            return
    facts = summary.facts_of(selection)
    review = summary.review_of(facts, selection.session, cwd if html is None else "", watched)
    if html is not None:
        from safeexec.review.page import write_page

        write_page("/dev/stdout" if html == "-" else html, review, facts)
        wording.say(f"Wrote {'the page' if html == '-' else wording.printable(html)}")
    if as_json:
        print_json([review])
    elif markdown:
        from safeexec.review.markdown import as_markdown

        print(as_markdown(review, everything), end="")
    elif html is None:
        from safeexec.review.terminal import print_review

        print_review(review, everything)
    raise typer.Exit(int(check and bool(review.attention)))


def _read_fleet_for_review(session: str | None, repository: str | None, since: str | None) -> str | None:
    """Copy what the review needs, and return its session. By default that is the fleet's latest, wherever it ran."""

    def latest() -> str | None:
        return latest_session(select(repository=repository).repository)

    if session is None and since is None:
        read_fleet(latest=1, is_enough=_has_found(1, lambda: filter(None, [latest()])), whole_sessions=True)
        session = (latest() or "").partition("/")[0] or None
    if session is not None or since is not None:
        read_fleet(session, since)
    return session


def _has_found(wanted: int, find: Callable[[], Iterable[object]]) -> Callable[[], bool]:
    """Return a test of whether enough of the fleet's log has been copied."""

    def is_enough() -> bool:
        try:
            return len(list(find())) >= wanted
        except UsageError:  # A repository may be known only from older lines.
            return False

    return is_enough


_LIMIT, _JSON_LIMIT = 50, 1000


def log_command(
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
    remote: Annotated[bool, typer.Option("--remote", help="Only the lines that wrote to a remote.")] = False,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=0, max=MOST, metavar="N", help="Only the latest N.")
    ] = None,
    everything: Everything = False,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on, and print each line as it ends.")] = False,
    as_json: Json = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove lines past the limits, as happens by itself.")] = False,
    fleet: Fleet = False,
) -> None:
    """List the lines that have run, oldest first.

    Without --session, --since or a limit, it lists the latest 50, or 1,000 as JSON.
    """

    def chosen() -> Selection:
        return select(session, repository, verdict, since, until, path, text).replace(remote=remote)

    by_default = limit is None and not (everything or session or since)
    most = (_JSON_LIMIT if as_json else _LIMIT) if by_default else limit
    if fleet and (follow or prune):
        raise UsageError("--follow and --prune work on this machine's log, and cannot be used with --fleet")
    if fleet:
        ship_own_rows()
        select(verdicts=verdict, text=text)  # Report a mistake before anything is copied.
        read_fleet(session, since, until, most, _has_found(most or 0, lambda: read_log(chosen(), most)))
    selection = chosen()
    if prune:
        if selection != Selection() or follow or limit is not None:
            raise UsageError("--prune takes no filter. The limits are keep_days and keep_mb, under [log] in the policy")
        _prune(as_json)
        return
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


def show_command(
    line: Annotated[str, typer.Argument(metavar="ID", autocompletion=line_ids, help="A line, refusal or create.")],
    everything: Annotated[bool, typer.Option("--all", "-a", help="Print the diff of every saved file.")] = False,
    as_json: Json = False,
) -> None:
    """Show one line in full: its steps, rules, snapshots, diff and remote attempts."""
    from safeexec.review.detail import detail_of
    from safeexec.review.terminal import print_detail

    if as_json:
        print_json([detail_of(line, everything)])
    else:
        print_detail(detail_of(line, everything), everything)


def sessions_command(
    repository: Repository = None,
    since: Since = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=MOST, metavar="N", help="Only the latest N.")] = 50,
    everything: Everything = False,
    as_json: Json = False,
    fleet: Fleet = False,
) -> None:
    """List sessions and their subagents, the latest last."""
    most = None if everything else limit

    def find() -> list[SessionView]:
        return list_sessions(select(repository=repository, since=since), most)

    if fleet:
        ship_own_rows()
        read_fleet(since=since, latest=most, is_enough=_has_found(limit, find), whole_sessions=True)
    found = find()
    if as_json:
        print_json(found)
    elif found:
        from safeexec.review.terminal import print_sessions

        print_sessions(found)
    else:
        say("No session matches." if repository or since else "No sessions yet.")
    if len(found) == limit and not everything:
        say(f"These are the latest {limit:,}. For more: --limit N or --all")
