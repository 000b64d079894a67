from typing import Annotated

import typer

from safeexec import wording
from safeexec.proxy.discarding import discard
from safeexec.proxy.loss_messages import shown
from safeexec.system import caller


def command(files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, never folders.")]) -> None:
    """Save, then drop, the uncommitted changes in files named one by one. A file that HEAD lacks is removed."""
    cwd = caller.working_folder()
    line, changed = discard(files)
    for path in changed:
        print(f"discarded  {wording.printable(shown(path, cwd))}")
    print(f"It was saved first. To put it back: safeexec undo {line}" if line else "Nothing to discard: no changes.")
