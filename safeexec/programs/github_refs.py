"""Judge a ref that gh would move or delete on GitHub, as the same push would be judged."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from safeexec import wording
from safeexec.programs.base import OVERWRITE_REMOTE, Risk, Step
from safeexec.programs.git.push import dropped_commits
from safeexec.programs.protected_branches import protected_branch_risks, protected_patterns
from safeexec.remote.create import CannotTell
from safeexec.remote.github.call import Call
from safeexec.remote.github.config import UnreadableSettings
from safeexec.remote.github.repository import parse_repository
from safeexec.remote.github.unchecked import api_host
from safeexec.remote.http import mutation_in
from safeexec.worktree.refs import HEADS, NOTES, TAGS
from safeexec.worktree.repository import find_repository

_REF_ENDPOINT = re.compile(r"(?:^|/)(repos/[^/]+/[^/]+|repositories/\d+)/git/(refs/[^?#]+?)/?(?:[?#]|$)")
_REF_MUTATION = re.compile(r"\b(deleteRef|updateRefs?)\s*\(")
_FORCED_OR_DELETED = re.compile(r"force\W+true|force\s*:\s*\$|0{40}")
_SECONDS = 20


@dataclass(frozen=True)
class _RefChange:
    """A change to one ref of the repository at an API path. `new` is "" for a deletion."""

    host: str
    path: str
    ref: str
    new: str
    can_drop: bool

    @property
    def place(self) -> str:
        return self.path.removeprefix("repos/")


def ref_risks(step: Step, call: Call) -> list[Risk]:
    """Return what a call of `gh api` or `gh repo sync` would drop from a remote, or change on a protected branch."""
    patterns = protected_patterns(step.policies())
    try:
        if call.verb == "repo sync":
            change = _synced(step, call) if patterns or call.options.on("force") else None
        else:
            change = _requested(step, call)
        if not change:
            return []
        protected = protected_branch_risks(patterns, change.place, [change.ref])
        return protected or (_dropped(step, call, change) if change.can_drop else [])
    except UnreadableSettings:
        return []  # gh will not start
    except CannotTell as why:
        reason = f"It would force or delete a ref on GitHub, and what that drops cannot be checked: {why}."
        is_forced = call.verb == "api" or call.options.on("force")
        return [Risk(OVERWRITE_REMOTE, None, reason=wording.printable(reason))] if is_forced else []


def _requested(step: Step, call: Call) -> _RefChange | None:
    endpoint = unquote(call.operands[0])
    if endpoint.rpartition("/")[2] == "graphql":
        body = _body(step, call)
        document, text = str(body.get("query")), json.dumps(body)
        match = _REF_MUTATION.search(document) if mutation_in(document) is not None else None
        if match and (match[1] == "deleteRef" or _FORCED_OR_DELETED.search(text)):
            raise CannotTell("GraphQL names the ref by an id. Use git push, or the REST API")
        return None
    match = _REF_ENDPOINT.search(endpoint)
    if not match or call.method not in ("PATCH", "POST", "DELETE"):
        return None
    ref = match[2]
    if "{branch}" in ref and (here := find_repository(step.cwd)):
        ref = ref.replace("{branch}", here.git.value("symbolic-ref", "-q", "HEAD").removeprefix(HEADS))
    if call.method == "DELETE":
        return _RefChange(api_host(call), match[1], ref, "", can_drop=True)
    body = _body(step, call)
    is_forced = body.get("force") in (True, "true") or "force=true" in endpoint
    return _RefChange(api_host(call), match[1], ref, str(body.get("sha", "")), is_forced)


def _body(step: Step, call: Call) -> dict[str, Any]:
    def read(path: str) -> bytes:
        return step.read_input(path if path == "-" else os.path.join(step.cwd, path)) or b""

    fields = {}
    for option in call.options.all("raw-field", "field"):
        name, _, text = option.text.partition("=")
        fields[name] = os.fsdecode(read(text[1:])) if option.name == "field" and text.startswith("@") else text
    try:
        given = json.loads(read(call.options.text("input"))) if call.options.text("input") else {}
    except (ValueError, RecursionError):
        return fields
    return fields | given if isinstance(given, dict) else fields


def _synced(step: Step, call: Call) -> _RefChange | None:
    if not (target := parse_repository(call.operands[0])):
        return None
    host, path = target.host, f"repos/{target}"
    source = parse_repository(call.options.text("source")) or _get(step, call, host, path, ".parent.full_name")
    if not source:
        raise CannotTell(f"{target} has no parent to sync from")
    branch = call.options.text("branch") or _get(step, call, host, f"repos/{source}", ".default_branch")
    new = _get(step, call, host, f"repos/{source}/git/ref/heads/{quote(branch)}", ".object.sha")
    if not new:
        raise CannotTell(f"{source} has no branch {branch}")
    return _RefChange(host, path, HEADS + branch, new, call.options.on("force"))


def _dropped(step: Step, call: Call, change: _RefChange) -> list[Risk]:
    def get(below: str, field: str) -> str:
        return _get(step, call, change.host, change.path + quote(below), field)

    def holds(tip: str, commit: str) -> bool:
        return tip == commit or get(f"/compare/{commit}...{tip}", ".status") in ("ahead", "identical")

    if not change.ref.startswith((HEADS, TAGS, NOTES)) or not (branch := get("", ".default_branch")):
        return []
    default, old = HEADS + branch, get(f"/git/ref/{change.ref.removeprefix('refs/')}", ".object.sha")
    if not old and change.ref == default:
        raise CannotTell(f"GitHub does not show {branch}")
    if not old or (change.new and holds(change.new, old)):
        return []
    if change.ref != default and holds(branch, old):
        return []
    repository = find_repository(step.cwd) if step.cwd else None
    if repository and repository.git.resolve(f"{old}^{{object}}"):
        new = change.new and repository.git.resolve(f"{change.new}^{{object}}")
        risks = dropped_commits(repository, change.place, {change.ref: old}, default, {change.ref: new})
        return [risk.replace(advice=[], reason=_drops(change, old)) if risk.advice else risk for risk in risks]
    return [Risk(OVERWRITE_REMOTE, None, place=change.place, reason=_drops(change, old))]


def _drops(change: _RefChange, old: str) -> str:
    return wording.printable(
        f"It would drop commits from {change.ref} on {change.place}, which is now at {old}. "
        "They are on its default branch, or were made elsewhere. Fetch them, and look first."
    )


def _get(step: Step, call: Call, host: str, path: str, field: str) -> str:
    """Read one field through gh, which fills in `{owner}` and `{repo}`. Return "" if there is no such object."""
    argv = [call.program, "api", "--hostname", host, path, "--jq", f'{field} // ""']
    try:
        done = subprocess.run(
            argv, cwd=step.cwd or None, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        raise CannotTell("GitHub did not answer") from None
    if done.returncode and b"HTTP 404" not in done.stderr:
        raise CannotTell(f"gh could not read {path}")
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
