"""The verbs that connect safeexec to a client and test it: setup, doctor, demo, paths, hook and mcp."""

import json
from typing import Annotated

import typer

from safeexec.cli.fleet import ledger_in_force
from safeexec.cli.options import Json
from safeexec.errors import SafeexecError, UsageError
from safeexec.harnesses.client_setup import ClientSetup
from safeexec.harnesses.doctor.report import run_doctor
from safeexec.harnesses.hooks import run_hook
from safeexec.harnesses.install import (
    InstallPlan,
    apply_plans,
    notes_after,
    plan_removal,
    plan_setup,
    setup_for,
    setups_in_use,
)
from safeexec.harnesses.registry import HARNESSES, load_harness, variable_prefixes
from safeexec.proxy.consent import require_person
from safeexec.selftest.demo import run_demo
from safeexec.system import paths
from safeexec.wording import printable, say


def setup_command(
    harness: Annotated[str | None, typer.Argument(help=f"One of {', '.join(HARNESSES)}.", show_default=False)] = None,
    project: Annotated[bool, typer.Option("--project", help="For this project alone, not for the user.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and make none.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to each question.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take safeexec out; with no HARNESS, out of all.")] = False,
) -> None:
    """Put safeexec between a coding client and the shell. With no HARNESS, list those that are found."""
    if harness is not None and harness not in HARNESSES:
        raise UsageError(f"unknown harness {printable(harness)}. Choose from {', '.join(HARNESSES)}")
    if remove:
        _remove(harness, project, dry_run, yes)
    elif harness:
        _set_up(setup_for(load_harness(harness), project), dry_run, yes)
    else:
        _list()


def _list() -> None:
    found = False
    for harness in map(load_harness, HARNESSES):
        if (in_use := setups_in_use(harness)) or setup_for(harness).client_is_installed:
            found = True
            state = "set up" if in_use else f"found. To set it up: safeexec setup {harness.name}"
            print(f"{harness.name:9} {harness.title:12} {state}")
    if not found:
        print(f"No harness was found. `safeexec setup HARNESS` knows {', '.join(HARNESSES)}.")


def _set_up(setup: ClientSetup, dry_run: bool, yes: bool) -> None:
    plan, closed = plan_setup(setup, open_sandbox=False), setup.sandbox_is_closed
    if closed:
        print(f"{setup.title}'s sandbox must be opened for the state home, {printable(paths.state_home())}.")
        print("The log and the snapshots are there, and the agent's lines will then be able to write to it.")
        if dry_run or yes or _agrees("Open it?"):
            plan = plan_setup(setup, open_sandbox=True)
        else:
            print("It stays closed, so only the hook, which sees just the text of a line, can log it and save work.")
    if not plan.changes and not plan.scripts:
        print(f"{setup.title} is already set up.")
    elif _apply([plan], dry_run, yes):
        paths.make_folder(paths.state_home())  # a sandbox opens only a folder that exists
        print(f"{setup.title} is set up.")
    for note in notes_after(setup):
        print(note)
    if not dry_run:
        print(f"Restart {setup.title}, and then check with `safeexec doctor`.")


def _remove(harness: str | None, project: bool, dry_run: bool, yes: bool) -> None:
    if not dry_run:
        require_person("setup --remove")
    everywhere = not harness and not project
    scopes = (False, True) if everywhere else (project,)
    plans = [
        plan_removal(one, [setup_for(one, scope) for scope in scopes], everywhere)
        for one in map(load_harness, [harness] if harness else HARNESSES)
    ]
    errors = [error for plan in plans for error in plan.errors]
    if any(plan.changes or plan.scripts for plan in plans):
        if _apply(plans, dry_run, yes):
            print("Removed. Restart any client that is running. The log and the snapshots are kept.")
    elif not errors:
        print("There is nothing to remove.")
    for error in errors:
        say(f"safeexec: {printable(error)}")
    raise typer.Exit(int(bool(errors)))


def _apply(plans: list[InstallPlan], dry_run: bool, yes: bool) -> bool:
    """Show the changes and make them, if the user agrees. Returns False for a dry run."""
    for plan in plans:
        for change in plan.changes + plan.scripts:
            verb = "remove" if change.after is None else "create" if change.before is None else "change"
            print(f"{verb} {printable(str(change.path))}")
            if change in plan.changes and change.path.suffix not in (".js", ".ts"):
                print(change.diff())
    if dry_run:
        print("Nothing was changed (--dry-run).")
        return False
    if not yes and not _agrees("Make these changes?"):
        raise SafeexecError("nothing was changed. To go ahead without being asked, add --yes")
    apply_plans(plans)
    return True


def _agrees(question: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except (EOFError, RuntimeError):
        print()
        return False


def doctor_command(as_json: Json = False) -> None:
    """Try a refusal, a hook, a create and each client that is set up, and say how to mend what fails."""
    raise typer.Exit(run_doctor(as_json))


def demo_command() -> None:
    """In a throwaway repository, really run a refusal, a loss and its undo, and a create that is made once."""
    run_demo(print, variable_prefixes())


def paths_command(as_json: Json = False) -> None:
    """Show where safeexec keeps its state."""
    places = {
        "state": paths.state_home(),
        "database": paths.database(),
        "ledger": ledger_in_force(),
        "snapshots": paths.store(),
        "shims": paths.shims(),
        "faults": paths.fault_log(),
        "config": paths.config_home(),
        "policies": paths.shipped_policies(),
    }
    if as_json:
        print(json.dumps(places))
        return
    for name, path in places.items():
        print(f"{name:10} {printable(path)}")


def hook_command(
    harness: Annotated[str, typer.Argument(help=f"One of {', '.join(HARNESSES)}.")],
    wait: Annotated[bool, typer.Option("--wait", hidden=True)] = False,
) -> None:
    """Answer a harness's hook: JSON on stdin, JSON on stdout. `safeexec setup` puts this in its settings."""
    raise typer.Exit(run_hook(harness, wait))


def mcp_command() -> None:
    """Serve a guarded shell, check, undo and log as MCP tools, over stdio."""
    from safeexec.harnesses.mcp_server import serve  # the SDK is too slow to import for `safeexec --help`

    serve()
