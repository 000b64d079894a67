"""Work out every change that setting up or removing takes, and only then make them."""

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
from safeexec.harnesses.setup import stubs, wishes
from safeexec.harnesses.setup.routes import Route, route_of
from safeexec.harnesses.setup.wishes import Receipt, Wish
from safeexec.store.redaction import redact
from safeexec.system import paths

_RECEIPTS = TypeAdapter(dict[Path, Receipt])
_MOST_BYTES = 1_000_000


@dataclass
class Change:
    """None stands for no file."""

    path: Path
    before: str | None
    after: str | None

    def diff(self) -> str:
        """Without context, and redacted: settings files hold keys."""
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        rows = [row for row in list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:] if not row.startswith("@@")]
        return "\n".join(wording.printable(redact(row).expandtabs(4)) for row in rows)


@dataclass
class Plan:
    """`changes` are to the harness's files, and `stubs` to safeexec's own. `errors` name the files left alone."""

    name: str
    receipts: dict[Path, Receipt]
    changes: list[Change] = field(default_factory=list)
    stubs: list[Change] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def routes_in_use(name: str) -> list[Route]:
    """Of the user's and this project's, those that setup has written to."""
    users, projects = route_of(name), route_of(name, project=True)
    routes = [users] if _files_of(users) == _files_of(projects) else [users, projects]
    return [one for one in routes if any(map(_is_marked, _files_of(one)))]


def has_receipt(name: str, path: Path) -> bool:
    return path in _receipts(name)


def _files_of(route: Route) -> list[Path]:
    """A .jsonc file may have appeared beside the .json file that was set up."""
    return [
        *route.settings,
        *(path.with_suffix(".json") for path in route.settings if path.suffix == ".jsonc"),
        *route.plugins,
    ]


def _is_marked(path: Path) -> bool:
    try:
        return wishes.MARK in (_read(path) or "")
    except SafeexecError:
        return False


def plan_setup(route: Route, open_sandbox: bool) -> Plan:
    """Raises if any file cannot be edited, so that a harness is never half set up."""
    plan, users_bash_env = Plan(route.name, _receipts(route.name)), ""
    for path, wanted in route.settings.items():
        before = _read(path)
        receipt = _receipt(plan, path, before)
        wanted = [wish for wish in wanted if open_sandbox or not wish.opens_sandbox]
        with _editing(path):
            for wish in (wish for wish in wanted if wish.place[-1] == "BASH_ENV"):
                users_bash_env = wishes.displaced(wishes.parse(str(path), before or ""), wish, receipt) or ""
            after = wishes.grant(str(path), before or "", wanted, receipt)
        _note(plan.changes, path, before, after)
    for path, text in route.plugins.items():
        if (before := _read(path)) and wishes.MARK not in before:
            raise SafeexecError(f"{path} was not written by safeexec, and was left alone. Move it, and try again")
        _receipt(plan, path, before)
        _note(plan.changes, path, before, text)
    for path, text in stubs.files(route.name, str(users_bash_env)).items():
        _note(plan.stubs, path, _read(path) if os.access(path, os.X_OK) else None, text)
    return plan


def plan_removal(name: str, routes: list[Route], everywhere: bool) -> Plan:
    """`everywhere` adds every other file that setup has written to, such as those of other projects."""
    plan = Plan(name, _receipts(name))
    wanted = [wish for listed in route_of(name).settings.values() for wish in listed]
    files = [path for route in routes for path in _files_of(route)]
    for path in dict.fromkeys([*files, *(plan.receipts if everywhere else ())]):
        try:
            before = _read(path)
            _note(plan.changes, path, before, _without_us(path, before, wanted, plan.receipts.get(path, Receipt())))
            gone = plan.receipts.pop(path, Receipt())
            for left in plan.receipts.values():
                left.folders = sorted({*left.folders, *gone.folders})
        except SafeexecError as error:
            plan.errors.append(str(error))
    # Settings that still name the stubs would leave the harness with no shell.
    changed = {change.path for change in plan.changes}
    others = [path for route in routes_in_use(name) for path in _files_of(route)]
    still_used = any(_is_marked(path) for path in {*others, *plan.receipts} - changed)
    if not still_used and not plan.errors and os.path.isdir(paths.harness_folder(name)):
        plan.receipts = {}
        plan.stubs = [Change(path, "", None) for path in stubs.files(name)]
    return plan


def _without_us(path: Path, text: str | None, wanted: list[Wish], receipt: Receipt) -> str | None:
    if not text or (wishes.MARK not in text and not receipt.added):
        return text
    if path.suffix in (".js", ".ts"):
        return None
    with _editing(path):
        return wishes.withdraw(str(path), text, wanted, receipt)


def carry_out(plans: list[Plan]) -> None:
    made = [folder for plan in plans for receipt in _receipts(plan.name).values() for folder in receipt.folders]
    for change in (change for plan in plans for change in plan.changes):
        if _read(change.path) != change.before:
            raise SafeexecError(f"{change.path} has changed meanwhile, so nothing was done. Try again")
    try:
        for plan in plans:
            _carry_out(plan)
    except OSError as error:
        raise SafeexecError(f"cannot write {error.filename}: {error.strerror}") from error
    for folder in sorted({*made, *(os.path.dirname(paths.harness_folder(plan.name)) for plan in plans)}, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)


def _carry_out(plan: Plan) -> None:
    """Stubs and receipts are there before any setting names them, and go after the last one that did."""
    adding = [stub for stub in plan.stubs if stub.after is not None]
    for stub in adding:
        _write(stub, 0o700)
    if any(wishes.is_ours(change.after) for change in plan.changes):
        _write_receipts(plan)
    for change in plan.changes:
        _write(change, 0o600)
    if len(adding) < len(plan.stubs):
        shutil.rmtree(paths.harness_folder(plan.name))
    elif plan.receipts:
        _write_receipts(plan)


@contextmanager
def _editing(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise SafeexecError(f"{path} was left alone, because it cannot be parsed: {error}") from None


def _note(changes: list[Change], path: Path, before: str | None, after: str | None) -> None:
    if before == after:
        return
    if before is not None and not os.access(path, os.W_OK):
        raise SafeexecError(f"{path} was left alone, because it is read-only")
    changes.append(Change(path, before, after))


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


def _write(change: Change, new_mode: int) -> None:
    """Through a link, as into a folder of dotfiles."""
    target = change.path.resolve()
    if change.after is None:
        target.unlink(missing_ok=True)
        return
    mode = new_mode if change.before is None else target.stat().st_mode & 0o7777
    target.parent.mkdir(parents=True, exist_ok=True)
    paths.write_atomically(str(target), os.fsencode(change.after), mode)


def _receipt(plan: Plan, path: Path, text: str | None) -> Receipt:
    if text is None or path not in plan.receipts:
        missing = [str(folder) for folder in (*path.parents, *_receipts_file(plan.name).parents) if not folder.exists()]
        plan.receipts[path] = Receipt(existed=text is not None, folders=missing)
    return plan.receipts[path]


def _receipts_file(name: str) -> Path:
    return Path(paths.harness_folder(name), "receipts.json")


def _receipts(name: str) -> dict[Path, Receipt]:
    """Without them a removal still works, but cannot put back a value that was displaced."""
    try:
        return _RECEIPTS.validate_json(_receipts_file(name).read_bytes())
    except (OSError, ValidationError):
        return {}


def _write_receipts(plan: Plan) -> None:
    paths.write_atomically(str(_receipts_file(plan.name)), _RECEIPTS.dump_json(plan.receipts, indent=2))
