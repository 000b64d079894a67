"""Build the command line from the verbs that `cli/__init__.py` lists, and run it."""

import importlib
import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from safeexec import __version__
from safeexec.cli import HELP_SECTIONS, VERBS
from safeexec.cli.options import policy_here, print_json_error
from safeexec.errors import UsageError
from safeexec.store.redaction import redact_by


class _SectionedHelp(TyperGroup):
    """Lists the verbs under headings, where typer would list them all together."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, VERBS))
        for heading, verbs in HELP_SECTIONS.items():
            rows = [(verb.ljust(widest), self.commands[verb].get_short_help_str(limit=200)) for verb in verbs]
            with formatter.section(heading):
                formatter.write_dl(rows)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"safeexec {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A command proxy between coding agents and the shell. `safeexec -c LINE` runs a line as bash would, guarded."""


def build_app(only: str = "") -> typer.Typer:
    """Build the app. With the name of a verb in `only`, other verbs' modules are not imported."""
    app = typer.Typer(
        cls=_SectionedHelp,
        callback=_root,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for verb in [only] if only in VERBS else VERBS:
        command = getattr(importlib.import_module(f"safeexec.cli.{VERBS[verb]}"), f"{verb}_command")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=verb)
        else:
            app.command(verb)(command)
    return app


def run_verb(args: list[str]) -> int:
    redact_by(lambda: list(policy_here().log.get("redact", [])))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # keeps stdout and stderr in order in one pipe
    try:
        build_app(args[0] if args else "")(args, prog_name="safeexec")
    except SystemExit as done:
        if done.code == UsageError.status and args[:1] == ["check"] and "--json" in args:
            print_json_error("`safeexec check` takes the line as one quoted word")
        return done.code if isinstance(done.code, int) else int(bool(done.code))
    return 0
