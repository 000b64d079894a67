"""Refuse a change to a remote branch that `remote.protected_branches` names."""

from safeexec import wording
from safeexec.policy.compiled import Policy
from safeexec.programs.base import PROTECTED, Risk
from safeexec.worktree.refs import HEADS


def protected_patterns(policies: list[Policy]) -> list[str]:
    return [pattern.removeprefix(HEADS) for policy in policies for pattern in policy.remote["protected_branches"]]


def protected_branch_risks(patterns: list[str], place: str, refs: list[str]) -> list[Risk]:
    """Return a risk if any of the refs that would move is a protected branch."""
    if not patterns:
        return []
    from fnmatch import fnmatchcase  # It imports `re`, which most steps of git never need.

    branches = [ref.removeprefix(HEADS) for ref in refs if ref.startswith(HEADS)]
    hit = [name for name in branches if any(fnmatchcase(name, pattern) for pattern in patterns)]
    if not hit:
        return []
    reason = (
        f"It would change {', '.join(hit)} on {place}, which the policy's remote.protected_branches protects. "
        "Push to another branch, and open a pull request."
    )
    return [Risk(PROTECTED, None, place=place, reason=wording.printable(reason))]
