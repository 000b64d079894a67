"""Install safeexec into a client, or remove it. Every change is planned first, and only then are they made."""

import difflib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from safeexec import wording
from safeexec.errors import SafeexecError
from safeexec.harnesses import settings_files
from safeexec.harnesses.base import Harness
from safeexec.harnesses.client_setup import ClientSetup
from safeexec.harnesses.settings_files import SCRIPTS_FOLDER_MARK, Receipt, SettingEdit
from safeexec.proxy.shell import real_bash
from safeexec.store.redaction import redact
from safeexec.system import caller, paths
from safeexec.system.run import Captured, find_programs
from safeexec.worktree.repository import find_repository

_RECEIPTS = TypeAdapter(dict[Path, Receipt])
_MOST_BYTES = 1_000_000


@dataclass
class PlannedWrite:
    """A file's text before and after. None stands for no file."""

    path: Path
    before: str | None
    after: str | None

    def diff(self) -> str:
        """Return the changed rows. They have no context and are redacted, because settings files hold keys."""
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        rows = [row for row in list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:] if not row.startswith("@@")]
        return "\n".join(wording.printable(redact(row).expandtabs(4)) for row in rows)


@dataclass
class InstallPlan:
    """The `changes` to one client's files and to our `scripts` for it. `errors` name the files left alone."""

    name: str
    receipts: dict[Path, Receipt]
    changes: list[PlannedWrite] = field(default_factory=list)
    scripts: list[PlannedWrite] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def setup_for(harness: Harness, project: bool = False) -> ClientSetup:
    """Describe a client's setup for the user, or for the project here: the repository, or else the working folder."""
    cwd = caller.working_folder() or "/"
    repository = find_repository(cwd)
    top = Path(repository.top if repository and repository.top else cwd)
    setup = ClientSetup(harness.name, harness.title, top, project)
    harness.settings(setup)
    return setup


def setups_in_use(harness: Harness) -> list[ClientSetup]:
    """Return the user's setup and this project's, in that order, as far as they have been made."""
    users, projects = setup_for(harness), setup_for(harness, project=True)
    setups = [users] if users.files == projects.files else [users, projects]
    return [setup for setup in setups if any(map(_is_marked, setup.files))]


def notes_after(setup: ClientSetup) -> list[str]:
    """Return what a user should know about a client that has just been set up."""
    notes = list(setup.notes)
    shell = os.path.basename(os.environ.get("SHELL") or setup.account_shell)
    if setup.shell_setting and shell not in ("bash", "sh", "safeexec-bash", ""):
        bash = real_bash()
        version = Captured([bash, "-c", 'echo "${BASH_VERSION%%(*}"'], {}).finish(10).text
        notes.append(
            f"Your shell is {shell}, but the agent's lines will run in bash {version} ({bash}), "
            f"without the aliases and functions of {shell}."
        )
    if not setup.shell_setting and not find_programs("safeexec"):
        notes.append(
            "Put `safeexec` on the PATH that the agent gets: refusals tell it to run `safeexec undo` and the like."
        )
    return notes


def has_receipt(name: str, path: Path) -> bool:
    return path in _receipts(name)


def _is_marked(path: Path) -> bool:
    """Return whether the file names one of our scripts."""
    try:
        return SCRIPTS_FOLDER_MARK in (_read(path) or "")
    except SafeexecError:
        return False


def plan_setup(setup: ClientSetup, open_sandbox: bool) -> InstallPlan:
    """Plan a client's setup. Raises if any file cannot be edited, so that a client is never half set up."""
    plan, users_bash_env = InstallPlan(setup.name, _receipts(setup.name)), ""
    for path, edits in setup.edits.items():
        before = _read(path)
        receipt = _receipt_for(plan, path, before)
        edits = [edit for edit in edits if open_sandbox or not edit.opens_sandbox]
        with _editing(path):
            for edit in (edit for edit in edits if edit.place[-1] == "BASH_ENV"):
                document = settings_files.parse_settings(str(path), before or "")
                users_bash_env = settings_files.displaced_value(document, edit, receipt) or ""
            after = settings_files.apply_edits(str(path), before or "", edits, receipt)
        _add_change(plan.changes, path, before, after)
    for path, text in setup.plugins.items():
        if (before := _read(path)) and SCRIPTS_FOLDER_MARK not in before:
            raise SafeexecError(f"{path} was not written by safeexec, and was left alone. Move it, and try again")
        _receipt_for(plan, path, before)
        _add_change(plan.changes, path, before, text)
    for path, text in setup.scripts(str(users_bash_env)).items():
        _add_change(plan.scripts, path, _read(path) if os.access(path, os.X_OK) else None, text)
    return plan


def plan_removal(harness: Harness, setups: list[ClientSetup], everywhere: bool) -> InstallPlan:
    """Plan the removal of these setups. `everywhere` adds all other files that setup wrote, in other projects too."""
    name, users = harness.name, setup_for(harness)
    plan = InstallPlan(name, _receipts(name))
    edits = [edit for listed in users.edits.values() for edit in listed]
    files = [path for setup in setups for path in setup.files]
    for path in dict.fromkeys([*files, *(plan.receipts if everywhere else ())]):
        try:
            before = _read(path)
            _add_change(plan.changes, path, before, _reverted(path, before, edits, plan.receipts.get(path, Receipt())))
            gone = plan.receipts.pop(path, Receipt())
            for left in plan.receipts.values():
                left.folders = sorted({*left.folders, *gone.folders})
        except SafeexecError as error:
            plan.errors.append(str(error))
    # Settings that still name the scripts would leave the harness with no shell.
    changed = {change.path for change in plan.changes}
    others = [path for setup in setups_in_use(harness) for path in setup.files]
    still_used = any(_is_marked(path) for path in {*others, *plan.receipts} - changed)
    if not still_used and not plan.errors and os.path.isdir(paths.harness_folder(name)):
        plan.receipts = {}
        plan.scripts = [PlannedWrite(path, "", None) for path in users.scripts()]
    return plan


def _reverted(path: Path, text: str | None, edits: list[SettingEdit], receipt: Receipt) -> str | None:
    if not text or (SCRIPTS_FOLDER_MARK not in text and not receipt.added and not receipt.sources):
        return text
    if path.suffix in (".js", ".ts"):
        return None
    with _editing(path):
        return settings_files.revert_edits(str(path), text, edits, receipt)


def apply_plans(plans: list[InstallPlan]) -> None:
    """Make the planned changes, unless a file has changed since, and remove the folders of ours that are empty."""
    made = [folder for plan in plans for receipt in _receipts(plan.name).values() for folder in receipt.folders]
    for change in (change for plan in plans for change in plan.changes):
        if _read(change.path) != change.before:
            raise SafeexecError(f"{change.path} has changed meanwhile, so nothing was done. Try again")
    try:
        for plan in plans:
            _apply(plan)
    except OSError as error:
        raise SafeexecError(f"cannot write {error.filename}: {error.strerror}") from error
    for folder in sorted({*made, *(os.path.dirname(paths.harness_folder(plan.name)) for plan in plans)}, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)


def _apply(plan: InstallPlan) -> None:
    """Write the scripts and receipts before any setting names them, and remove them after the last one that did."""
    adding = [script for script in plan.scripts if script.after is not None]
    for script in adding:
        _write(script, 0o700)
    if any(settings_files.is_ours(change.after) for change in plan.changes):
        _write_receipts(plan)
    for change in plan.changes:
        _write(change, 0o600)
    if len(adding) < len(plan.scripts):
        shutil.rmtree(paths.harness_folder(plan.name))
    elif plan.receipts:
        _write_receipts(plan)


@contextmanager
def _editing(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise SafeexecError(f"{path} was left alone, because it cannot be parsed: {error}") from None


def _add_change(changes: list[PlannedWrite], path: Path, before: str | None, after: str | None) -> None:
    if before == after:
        return
    if before is not None and not os.access(path, os.W_OK):
        raise SafeexecError(f"{path} was left alone, because it is read-only")
    changes.append(PlannedWrite(path, before, after))


def _read(path: Path) -> str | None:
    try:
        if not path.exists():
            return None
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise SafeexecError(
                f"{path} was left alone, because it is not a file of at most {wording.size(_MOST_BYTES)}"
            )
        with _editing(path):
            return path.read_bytes().decode()
    except OSError as error:
        raise SafeexecError(f"cannot read {path}: {error.strerror}") from error


def _write(change: PlannedWrite, new_mode: int) -> None:
    """Write or remove a file. A link is followed, since it may lead into a folder of dotfiles."""
    target = change.path.resolve()
    if change.after is None:
        target.unlink(missing_ok=True)
        return
    mode = new_mode if change.before is None else target.stat().st_mode & 0o7777
    target.parent.mkdir(parents=True, exist_ok=True)
    paths.write_atomically(str(target), os.fsencode(change.after), mode)


def _receipt_for(plan: InstallPlan, path: Path, text: str | None) -> Receipt:
    """Return the plan's receipt for a file, starting a new one if there is none or the file is gone."""
    if text is None or path not in plan.receipts:
        missing = [str(folder) for folder in (*path.parents, *_receipts_file(plan.name).parents) if not folder.exists()]
        plan.receipts[path] = Receipt(existed=text is not None, folders=missing)
    return plan.receipts[path]


def _receipts_file(name: str) -> Path:
    return Path(paths.harness_folder(name), "receipts.json")


def _receipts(name: str) -> dict[Path, Receipt]:
    """Read a client's receipts. Without them a removal still works, but cannot put back a displaced value."""
    try:
        return _RECEIPTS.validate_json(_receipts_file(name).read_bytes())
    except (OSError, ValidationError):
        return {}


def _write_receipts(plan: InstallPlan) -> None:
    paths.write_atomically(str(_receipts_file(plan.name)), _RECEIPTS.dump_json(plan.receipts, indent=2))
