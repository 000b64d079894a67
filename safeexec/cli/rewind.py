"""Define the verbs that show a session's changes and take them back: diff and rewind."""

import os
import sys
from typing import Annotated

import typer

from safeexec import wording
from safeexec.cli.audit import line_ids, session_ids
from safeexec.cli.options import DryRun, Yes, confirm, policy_here
from safeexec.cli.saved_work import describe_restored
from safeexec.proxy.consent import require_own_session
from safeexec.proxy.line import close_killed_lines
from safeexec.proxy.loss_messages import shown
from safeexec.review.patch import session_patch
from safeexec.review.points import session_and_start
from safeexec.review.remote_remains import remote_remains
from safeexec.snapshots.restore import restore
from safeexec.snapshots.rewind import RewindPlan, plan_rewind
from safeexec.snapshots.session_work import SessionWork
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import REWIND
from safeexec.store.log_reader import open_log_reader
from safeexec.system import caller
from safeexec.worktree.files import real_location

_SESSION_HELP = "By default, the latest here, or an agent's own."
_POINT_HELP = "a line's id, a turn's id or number, or a time such as 20m or 09:30."


def diff_command(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SESSION] [-- PATH...]", autocompletion=session_ids, help=_SESSION_HELP),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="LINE|TIME", autocompletion=line_ids, help=f"From this on: {_POINT_HELP}")
    ] = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only count each file's changes.")] = False,
) -> None:
    """Print what a session changed, committed or not, as a patch.

    It leaves out what a pull, a person or another session brought, and ignored files.
    """
    words, cwd = words or [], caller.working_folder()
    # The option parser drops `--` without saying where it stood.
    after_dashes = len(sys.argv) - 1 - sys.argv.index("--") if "--" in sys.argv else 0
    has_session = len(words) > after_dashes
    work = SessionWork(*session_and_start(words[0] if has_session else None, since, cwd))
    patch, left = session_patch(work, cwd, [real_location(word, cwd) for word in words[has_session:]], stat)
    if sys.stdout.isatty():
        rows = os.fsdecode(patch).expandtabs().split("\n")
        print("\n".join(map(wording.printable, rows)), end="")
    else:
        sys.stdout.buffer.write(patch)
        sys.stdout.flush()
    for row in [f"left out {shown(path, cwd)}: {why}" for path, why in left.items()] + _unwatched(work):
        wording.say(wording.printable(f"safeexec: {row}"))


def rewind_command(
    session: Annotated[
        str | None, typer.Argument(metavar="[SESSION]", autocompletion=session_ids, help=_SESSION_HELP)
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(metavar="LINE|TURN|TIME", autocompletion=line_ids, help=f"To just before this: {_POINT_HELP}"),
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Take a session's changes back, and leave everyone else's.

    It rewinds files, the index, commits, branches, stashes and HEAD. It saves first, and changes nothing remote.
    """
    cwd = caller.working_folder()
    session, since = session_and_start(session, to, cwd)
    require_own_session("rewind", session)
    for worktree in open_log_reader().worktrees(LineFilter(session=session)):
        close_killed_lines(worktree, policy_here())
    work = SessionWork(session, since)
    plan = plan_rewind(work)
    preview = restore(plan.wanted, "", dry_run=True)[1]
    _print([_heading(work, since is None) if preview else f"Nothing to rewind in session {session}."])
    if dry_run or not yes:
        _print([f"  {describe_restored(one, cwd, True)}" for one in preview] + _what_stays(work, plan, cwd))
    if dry_run:
        return
    line, results = "", preview
    if preview:
        confirm("Rewind?", yes)
        command = wording.command(["safeexec", "rewind", session, "--to", work.first_line])
        line, results = restore(plan.wanted, command, False, REWIND, _announce)
    if yes or any(one.failed or one.is_side_copy for one in results):
        _print([f"  {describe_restored(one, cwd, False)}" for one in results] + _what_stays(work, plan, cwd) * yes)
    if line:
        print(f"To take this back: safeexec undo {line}")
    raise typer.Exit(int(bool(plan.files_left) or any(one.failed or one.is_side_copy for one in results)))


def _announce(line: str) -> None:
    print(f"Saving first, as line {line}.")


def _print(rows: list[str]) -> None:
    for row in rows:
        print(wording.printable(row))


def _heading(work: SessionWork, to_start: bool) -> str:
    if to_start or not work.lines:
        return f"Rewinding session {work.session} to {'its start' if to_start else 'that time'}:"
    first = work.lines[0]
    return f"Rewinding session {work.session} to just before {first.id}: {wording.shorten(first.command, 80)}"


def _what_stays(work: SessionWork, plan: RewindPlan, cwd: str) -> list[str]:
    left = {shown(path, cwd): why for path, why in plan.files_left.items()} | plan.refs_left
    sections = {
        "Not taken back:": [f"{what}: {why}" for what, why in left.items()] + _unwatched(work),
        "These stay, because a rewind changes nothing remote:": remote_remains(work),
    }
    return [row for title, rows in sections.items() if rows for row in (title, *(f"  {one}" for one in rows))]


def _unwatched(work: SessionWork) -> list[str]:
    lines = wording.count(len(work.unwatched), "line")
    return [f"what {lines} changed is unknown: no checkpoint was taken, or it has been pruned"] * bool(work.unwatched)
