from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from safeexec import wording
from safeexec.ownership import describe, own_lines
from safeexec.system import caller

app = typer.Typer(help="Stage, commit or discard only this session's lines, in shared files too.", no_args_is_help=True)

Paths = Annotated[list[str], typer.Argument(metavar="PATH...")]


class _KeepsDashes(TyperCommand):
    """The arguments are git's, and `--` among them has a meaning."""

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        return super().parse_args(context, args if args in (["-h"], ["--help"]) else ["--", *args])


@app.command()
def add(paths: Paths) -> None:
    """Stage this session's lines."""
    _report("staged your lines of", own_lines.add(paths))


@app.command(cls=_KeepsDashes)
def commit(
    words: Annotated[list[str] | None, typer.Argument(metavar="[GIT-COMMIT-OPTION...] [-- PATH...]")] = None,
) -> None:
    """Commit this session's lines, staged or not, and nothing else. With no PATH, all of them."""
    raise typer.Exit(own_lines.commit(words or []))


@app.command()
def discard(paths: Paths) -> None:
    """Save, then take back, this session's lines in files named one by one."""
    line, changed = own_lines.discard(paths)
    _report("discarded your lines of", changed)
    print(f"It was saved first. To put it back: safeexec undo {line}")


def _report(done: str, paths: list[str]) -> None:
    for path in paths:
        print(f"{done}  {wording.printable(describe.path(path, caller.working_folder()))}")
