from typing import Annotated

import typer

from safeexec import wording
from safeexec.ownership import describe
from safeexec.ownership.claims import claim
from safeexec.system import caller


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders. They need not exist yet.")],
    session: Annotated[str | None, typer.Option("--for", metavar="SESSION", help="For another session.")] = None,
) -> None:
    """Give files one owner up front. No other session may then edit, stage, commit or discard them."""
    owner, claimed = claim(paths, session)
    for path in claimed:
        shown = wording.printable(describe.path(path, caller.working_folder()))
        print(f"claimed  {shown}  for {describe.session(owner)}")
