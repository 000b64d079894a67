"""Gathers the verbs. `cli/VERB.py` defines either a function `command` or, for sub-verbs, a Typer `app`."""

import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from safeexec import __version__, cli
from safeexec.store.redaction import redact_by
from safeexec.system import caller


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"safeexec {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A command proxy between coding agents and the shell. `safeexec -c LINE` runs a line as bash would, guarded."""


def build_app(only: str = "") -> typer.Typer:
    """With the name of a verb in `only`, the others are not imported."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    verbs = sorted(module.name for module in pkgutil.iter_modules(cli.__path__) if not module.name.startswith("_"))
    for verb in [only] if only in verbs else verbs:
        module = importlib.import_module(f"safeexec.cli.{verb}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=verb)
        else:
            app.command(verb)(module.command)
    return app


def _patterns_here() -> list[str]:
    from safeexec.policy.compiled import load_policy
    from safeexec.worktree.repository import find_repository

    here = find_repository(caller.working_folder())
    return list((load_policy(here.top, here.common_dir) if here else load_policy()).log.get("redact", []))


def run_verb(args: list[str]) -> int:
    redact_by(_patterns_here)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # keeps stdout and stderr in order in one pipe
    try:
        build_app(args[0] if args else "")(args, prog_name="safeexec")
    except SystemExit as done:
        return done.code if isinstance(done.code, int) else int(bool(done.code))
    return 0
