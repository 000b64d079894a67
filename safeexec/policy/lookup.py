"""Which rules, creates and leases of a policy concern a step. Pure functions."""

from __future__ import annotations

import os

from safeexec.policy.compiled import Policy
from safeexec.policy.triggers import fires
from safeexec.policy.verdicts import VERDICTS
from safeexec.records import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WRAP_NOTHING = ("git", "gh", "rm")


class Match(Record):
    """`argv` is the command that matched, which may stand behind wrappers."""

    selector: dict[str, Any]
    argv: list[str]


def strictest_rule(
    policy: Policy, argv: list[str], cwd: str, home: str, env: dict[str, str] | None = None
) -> Match | None:
    found = _matching(policy, "rule", argv, cwd, home, env)
    return max(found, key=lambda match: VERDICTS.index(match.selector["verdict"]), default=None)


def create_for(policy: Policy, argv: list[str], cwd: str, home: str) -> Match | None:
    return next(iter(_matching(policy, "create", argv, cwd, home)), None)


def leases_for(policy: Policy, argv: list[str], cwd: str, home: str) -> list[Match]:
    """Each selector has the lease's name as `id`, and its `wait_seconds`."""
    return _matching(policy, "lease", argv, cwd, home)


def _matching(
    policy: Policy, kind: str, argv: list[str], cwd: str, home: str, env: dict[str, str] | None = None
) -> list[Match]:
    # Most steps are these, and should not pay for importing the matcher.
    program = os.path.basename(argv[0])
    if program in _WRAP_NOTHING and not fires(policy.triggers(program), argv[1:]):
        return []
    from safeexec.policy.rules import assigned, forms, matches

    return [
        Match(selector, form)
        for form in forms(argv)
        for selector in policy.selectors(os.path.basename(form[0]))
        if selector["kind"] == kind and matches(selector, form, cwd, home, (env or {}) | assigned(argv, form))
    ]
