"""The verbs that write, show and try a policy: init, check and policy."""

import json
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from safeexec import wording
from safeexec.cli.options import Json, Yes, confirm, print_json_error
from safeexec.errors import NO_POLICY, REFUSED, PolicyError, SafeexecError, UsageError
from safeexec.policy.layers import Layers, apply_file
from safeexec.policy.listing import Listing, list_policy
from safeexec.policy.load import REPOSITORY, TRUSTED, LoadedPolicy, is_repository_policy, load_layers, validate_file
from safeexec.policy.reference import json_schema
from safeexec.policy.schema import PolicyFile
from safeexec.policy.shipped import shipped, starter_policy, suggest_packs, summary
from safeexec.policy.sources import Source, read_sources
from safeexec.policy.trust import (
    PolicyChange,
    as_toml,
    describe_exception,
    describe_lease,
    describe_selector,
    policy_changes,
    store_trusted,
)
from safeexec.policy.verdicts import refuses
from safeexec.proxy import loss_messages
from safeexec.proxy.check import CheckedLine, CheckedStep, check_line
from safeexec.proxy.consent import record_act, repository_here, require_person
from safeexec.proxy.enforce import at_risk
from safeexec.proxy.idle_entries import idle_entries
from safeexec.system import caller, paths
from safeexec.system.git import split_nul
from safeexec.wording import count, printable, say
from safeexec.worktree.repository import Repository, find_repository


def init_command() -> None:
    """Write a short policy for this repository, with the packs that its files call for."""
    repository = repository_here()
    if not repository:
        raise UsageError(f"this is not inside a repository. Your own policy goes in {printable(paths.user_policy())}")
    files = split_nul(repository.git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard").out)
    suggested = suggest_packs(files)
    path = paths.repository_policy(repository.top)
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(starter_policy(suggested))
    except FileExistsError:
        packs = f" This repository's files call for the packs {', '.join(suggested)}." if suggested else ""
        raise SafeexecError(f"{printable(path)} exists already, and was left as it is.{packs}") from None
    except OSError as error:
        raise SafeexecError(f"cannot write {printable(path)}: {error.strerror}") from error
    print(f"Wrote {printable(path)}. It applies from the next line on.")
    for pack, sign in suggested.items():
        print(f"  {pack}, for {printable(sign)}\n    {summary(pack)}")
    print("Commit it. After `safeexec policy trust`, it stays in force even if an agent edits or removes it.")


_OUTCOMES = {
    "allow": "it would run",
    "snapshot": "what is at risk would be saved, and then it would run",
    "block": "it would be refused",
    "forbid": "it would be refused, and cannot be approved",
}


def check_command(
    line: Annotated[str, typer.Argument(help="The line, as one quoted word.")], as_json: Json = False
) -> None:
    """Say what would happen to a line, and run nothing. Exits 77 if it would be refused."""
    cwd = caller.working_folder()
    try:
        checked = check_line(line, cwd)
    except Exception as error:
        if as_json:
            print_json_error(str(error) if isinstance(error, SafeexecError) else f"internal error ({error!r})")
        raise
    print(json.dumps(_as_data(checked)) if as_json else "\n".join(_as_text(checked, cwd)))
    raise typer.Exit(REFUSED if refuses(checked.verdict) else 0)


def _as_data(checked: CheckedLine) -> dict[str, Any]:
    steps = [
        {
            "argv": one.step.argv,
            "cwd": one.step.cwd,
            "verdict": one.decision.verdict,
            "effect": one.decision.effect,
            "rule": one.decision.rule_id,
            "certain": one.certain,
            "at_risk": at_risk(one.decision),
        }
        for one in checked.steps
    ]
    return {
        "verdict": checked.verdict,
        "read_only": checked.read_only,
        "steps": steps,
        "overwrites": checked.overwrites,
    }


def _as_text(checked: CheckedLine, cwd: str) -> list[str]:
    rows = [f"{checked.verdict}: {_OUTCOMES[checked.verdict]}{' (read-only)' * checked.read_only}"]
    for one in checked.steps:
        if one.explanation or not one.certain:
            rows += _step_rows(one)
    overwritten = [wording.printable(loss_messages.shown(path, cwd)) for path in checked.overwrites]
    return rows + [
        f"It would overwrite uncommitted work in {name}, which the checkpoint saves first." for name in overwritten
    ]


def _step_rows(one: CheckedStep) -> list[str]:
    text = wording.shorten(wording.command(one.step.argv), 200)
    effect = f" ({one.decision.reason})" if one.decision.reason else ""
    caveat = ["This may differ when it runs: it depends on earlier steps, or on words not known yet."] * (
        not one.certain
    )
    return [f"`{text}`: {one.decision.verdict}{effect}", *(f"  {row}" for row in one.explanation + caveat)]


policy_command = typer.Typer(help="Check, show and trust policy files.", no_args_is_help=True, rich_markup_mode=None)

_WIDTH = 80


def _sources(repository: Repository | None) -> tuple[Source, Source, Source]:
    return read_sources(repository.top, repository.common_dir) if repository else read_sources("", "")


@policy_command.command()
def check(file: Annotated[Path | None, typer.Argument(help="By default, the files that apply here.")] = None) -> None:
    """Validate policy files, and warn of entries that can do nothing. Exits 78 if one is broken."""
    if file:
        valid = validate_file(str(file))
        print(f"{printable(str(file))}: valid")
        _print_warnings(str(file), valid)
        return
    assembly = load_layers(_sources(repository_here()))
    for layer, reading in assembly.files.items():
        if reading.error:
            say(reading.error)
        elif reading.file:
            print(f"{printable(reading.path)}: valid")
            if layer != TRUSTED:
                _print_warnings(reading.path, reading.file)
    if not any(reading.file or reading.error for reading in assembly.files.values()):
        print("No policy file applies here, so the default is in force. `safeexec init` writes one.")
    _print_waiting(assembly.waiting)
    raise typer.Exit(NO_POLICY if assembly.errors else 0)


@policy_command.command()
def show(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """Show each value in force here, and where it came from."""
    assembly = load_layers(_sources(repository_here()))
    listing = list_policy(assembly)
    if as_json:
        print(listing.model_dump_json())
    else:
        _print_files(assembly)
        _print_values(listing)
        _print_rules(assembly)
        _print_waiting(listing.waiting)
    raise typer.Exit(0 if assembly.usable else NO_POLICY)


@policy_command.command()
def trust(yes: Yes = False) -> None:
    """Put all of this repository's policy in force, as it is now. For a person to run."""
    require_person("policy trust")
    repository = repository_here()
    if not repository:
        raise UsageError("this is not inside a repository")
    sources = _sources(repository)
    (_, _), (_, trusted), (path, content) = sources
    assembly = load_layers(sources)
    if error := assembly.files[REPOSITORY].error:
        raise PolicyError(f"a broken file cannot be trusted.\n{error}")
    if content is None and trusted is None:
        raise UsageError(f"there is no {printable(path)}. `safeexec init` writes one")
    if content == trusted:
        print(f"{printable(path)} is trusted already.")
        return
    changes = policy_changes(assembly.as_trusted, assembly.if_trusted)
    against = "the trusted copy" if assembly.files[TRUSTED].file else "the policy without it"
    print(f"{printable(path)}{' has been removed' if content is None else ''}. Compared with {against}:")
    _print_changes(changes)
    confirm("Forget the trusted copy?" if content is None else "Trust it?", yes)
    store_trusted(repository.common_dir, content if isinstance(content, bytes) else None)
    record_act("trust", "\n# ".join(["safeexec policy trust", *(printable(change.text) for change in changes)]))
    print("Forgotten." if content is None else "Trusted. This copy stays in force if the file is edited or removed.")


@policy_command.command()
def schema() -> None:
    """Print the JSON Schema of a policy file, for editors."""
    print(json_schema(), end="")


def _print_warnings(path: str, file: PolicyFile) -> None:
    is_users = not is_repository_policy(path)
    under = apply_file(Layers(), shipped("default"), "") if is_users else load_layers(_sources(None)).users
    repository = repository_here() if is_users else find_repository(str(Path(path).absolute().parent.resolve()))
    for warning in idle_entries(file, under, repository, is_users):
        print("  warning: " + "\n    ".join(map(printable, warning.split("\n"))))


def _print_changes(changes: list[PolicyChange]) -> None:
    for change in sorted(changes, key=lambda change: not change.loosens):
        print(f"  {'loosens' if change.loosens else 'tightens':9} {printable(change.text)}")
    if not changes:
        print("  no value differs")


def _print_files(assembly: LoadedPolicy) -> None:
    for layer, reading in assembly.files.items():
        if reading.error:
            state = "its last good version is in force" if reading.file else "it has had no good version"
            print(f"{layer}: {printable(reading.path)} is broken, and {state}")
            say(reading.error)
        elif reading.file:
            print(f"{layer}: {printable(reading.path)}")


def _print_values(listing: Listing) -> None:
    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for value in listing.values:
        grouped[value.key, value.origin].append(printable(as_toml(value.value)))
    for (key, origin), values in grouped.items():
        setting = f"{key} = {', '.join(values)}"
        rows = textwrap.wrap(
            setting, _WIDTH - 15, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
        print("\n".join([f"{rows[0]:44}  # {origin}", *rows[1:]]))


def _print_rules(assembly: LoadedPolicy) -> None:
    for rule, origin, pack in assembly.in_force.rules:
        print(f"{f'rule {rule.id} = {as_toml(rule.verdict)}':44}  # {origin}")
        if not pack:
            print(f"    {printable(describe_selector(rule))}")
    for exception, origin in assembly.in_force.exceptions:
        print(f"{printable(describe_exception(exception)):44}  # {origin}")
    for create, origin in assembly.in_force.creates:
        print(f"{f'create {create.id}':44}  # {origin}\n    {printable(describe_selector(create))}")
    for lease, origin in assembly.in_force.leases.values():
        print(f"{f'lease {printable(describe_lease(lease))}':44}  # {origin}")


def _print_waiting(waiting: list[str]) -> None:
    if waiting:
        print(f"\n{count(len(waiting), 'change')} will wait until a person runs `safeexec policy trust`:")
        print("\n".join(f"  {printable(text)}" for text in waiting))
