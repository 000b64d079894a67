from typing import Annotated

import typer

from safeexec import wording
from safeexec.ownership import describe
from safeexec.ownership.claims import release
from safeexec.system import caller


def command(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH...]", show_default=False)] = None,
    session: Annotated[str | None, typer.Option("--for", metavar="SESSION", help="For another session.")] = None,
) -> None:
    """End this session's claims and holds on files, or in the whole worktree. No file is changed."""
    owner, released = release(paths or [], session)
    for path in released:
        print(f"released  {wording.printable(describe.path(path, caller.working_folder()))}")
    if not released:
        print(f"No file was held there by {describe.session(owner)}.")
