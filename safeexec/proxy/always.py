"""Work out the narrowest standing exceptions for a refusal, and add them to the person's own policy."""

import os
from typing import Any

import tomlkit

from safeexec.errors import PolicyError, SafeexecError
from safeexec.policy.load import decode_policy, read_policy
from safeexec.policy.sources import read_source
from safeexec.policy.verdicts import BLOCK
from safeexec.proxy.enforce import MOST_LISTED
from safeexec.proxy.exceptions import repository_name
from safeexec.store import log
from safeexec.store.approvals import Approval
from safeexec.system import paths
from safeexec.wording import printable
from safeexec.worktree.files import is_within
from safeexec.worktree.gitignore import literal_pattern
from safeexec.worktree.repository import Repository, find_repository, policy_for

Entry = dict[str, Any]


def exceptions_for(request: Approval) -> list[Entry]:
    """Return the `[[exceptions]]` entries that would let a refused step run, and as little else as can be."""
    repository = find_repository(request.cwd) if os.path.isdir(request.cwd) else None
    steps = [one for one in log.steps_of(request.line) if (one.verdict, one.command) == (BLOCK, request.command)]
    if not repository:
        raise _only_once(request, "an exception is for one repository, and this step was not in one")
    if request.unsaved:
        raise _only_once(request, "this step's files could not be saved, and an exception always saves them first")
    if not steps:
        raise _only_once(request, "the log no longer has this step")
    at_risk, reasons = log.at_risk_of(steps[-1]), request.reason.split(", ")
    if len(at_risk) >= MOST_LISTED:
        raise _only_once(request, "too many files are at risk to list. Write an `[[exceptions]]` entry with a pattern")
    verdicts = policy_for(repository).effects
    effects = [one["effect"] for one in at_risk if one["effect"] in reasons or verdicts.get(one["effect"]) == BLOCK]
    if steps[-1].effect in reasons and steps[-1].effect not in effects:
        raise _only_once(request, "this refusal names no path or ref to narrow an exception to")
    entries: list[Entry] = [{"rule": steps[-1].rule}] if f"rule {steps[-1].rule}" in reasons else []
    entries += [_for_effect(effect, at_risk, repository) for effect in dict.fromkeys(effects)]
    if not entries:
        raise _only_once(request, "neither an effect nor a rule refused this step")
    return [{"repository": repository_name(repository), **entry} for entry in entries]


def _only_once(request: Approval, why: str) -> SafeexecError:
    return SafeexecError(f"{why}. To allow it once: safeexec approve {request.id}")


def _for_effect(effect: str, at_risk: list[dict[str, str]], repository: Repository) -> Entry:
    lists: dict[str, list[str]] = {"paths": [], "outside": [], "refs": []}
    for one in (one for one in at_risk if one["effect"] == effect):
        if one["kind"] == "ref":
            lists["refs"].append(one["name"])
        elif repository.top and is_within(one["name"], repository.top):
            lists["paths"].append(literal_pattern(repository.name(one["name"])))
        else:
            lists["outside"].append(one["name"])
    return {"effect": effect} | {key: sorted(set(names)) for key, names in lists.items() if names}


def as_policy_text(entries: list[Entry]) -> str:
    return tomlkit.dumps({"exceptions": entries})


def add_to_user_policy(entries: list[Entry]) -> None:
    """Add the entries that the file lacks. Its comments, line endings and mode stay, and so does a link to it."""
    path, content = read_source(os.path.realpath(paths.user_policy()))
    if isinstance(content, str):
        raise PolicyError(printable(f"{path}: {content}."))
    old = content or b""
    read_policy(old, path, is_users=True)
    document = tomlkit.parse(decode_policy(old, path))
    present = document.unwrap().get("exceptions", [])
    for entry in (entry for entry in entries if entry not in present):
        if "exceptions" in document:
            document["exceptions"].append(entry)
        else:
            document["exceptions"] = [entry]
    try:
        new = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
        read_policy(new, path, is_users=True)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        paths.write_atomically(path, new, 0o600 if content is None else os.stat(path).st_mode & 0o777)
    except (OSError, UnicodeEncodeError) as error:
        raise SafeexecError(printable(f"cannot write {path}: {getattr(error, 'strerror', error)}")) from error
