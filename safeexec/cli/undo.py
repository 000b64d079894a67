import os
from typing import Annotated

import typer

from safeexec import wording
from safeexec.cli._options import DryRun
from safeexec.proxy.loss_messages import shown
from safeexec.proxy.undo import undo
from safeexec.snapshots import losses
from safeexec.snapshots.restore import INDEX, Restored
from safeexec.store.ids import looks_like_id
from safeexec.system import caller
from safeexec.worktree.refs import short_name


def command(
    words: Annotated[list[str] | None, typer.Argument(metavar="[ID] [PATH...]", show_default=False)] = None,
    dry_run: DryRun = False,
) -> None:
    """Put back what a line lost. With paths, put those files back as they were before it.

    With no ID, it takes the latest line here that lost or replaced uncommitted work.
    """
    words, cwd = words or [], caller.working_folder()
    has_id = bool(words) and _is_meant_as_id(words[0])
    line, own_line, results = undo(words[0] if has_id else None, words[has_id:], dry_run)
    text = wording.printable(wording.shorten(line["command"], 100))
    print(f"{'Would undo' if dry_run else 'Undoing'} line {line['id']}: {text}")
    for result in results:
        print(f"  {wording.printable(_describe(result, cwd, dry_run))}")
    if own_line:
        print(f"To take this back: safeexec undo {own_line}")
    raise typer.Exit(int(any(result.failed for result in results)))


def _is_meant_as_id(word: str) -> bool:
    return not os.path.lexists(word) and (looks_like_id(word) or (word.isalnum() and word[0].isdigit()))


def _describe(result: Restored, cwd: str, dry_run: bool) -> str:
    loss, show = result.loss, short_name if result.loss.kind == losses.REF else lambda path: shown(path, cwd)
    own_place = loss.name if loss.kind == losses.REF else loss.path
    what = show(own_place) + (" (staged)" if loss.kind == losses.STAGED else "")
    if result.failed:
        return f"could not restore {what}: {result.note}"
    if not result.to:
        return f"{what}: {result.note or 'nothing to change'}"
    if result.to in (own_place, INDEX):
        done, planned = ("restored", "would restore") if loss.before else ("removed", "would remove")
        return f"{planned if dry_run else done} {what}"
    if loss.kind == losses.REF and loss.name == "HEAD":
        return f"{what}: its commits {'would be' if dry_run else 'are'} on {show(result.to)}. {result.note}".rstrip()
    why = f"{result.note}, so both {'would be' if dry_run else 'are'} kept. " if result.note else ""
    return f"{what}: {why}The saved version {'would be' if dry_run else 'is'} {show(result.to)}"
