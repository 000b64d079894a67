"""Which rules, creates and leases of a policy concern a step. Pure functions."""

import os
import re
from typing import Any, NamedTuple

from safeexec.policy.compiled import Policy
from safeexec.policy.matching import matches
from safeexec.policy.verdicts import VERDICTS
from safeexec.shelltext.runners import unwrap
from safeexec.shelltext.scripts import shell_call

_INTERPRETER = re.compile(r"(?:python|pypy|ruby|perl|php)[\d.]*|node")
_TAKES_VALUE = ("-W", "-X", "-I", "-r", "--require", "--import")
_TAKES_CODE = ("-c", "-m", "-e", "-E", "-p", "--eval", "--print")


class Match(NamedTuple):
    """`argv` is the command that matched, which may stand behind wrappers."""

    selector: dict[str, Any]
    argv: list[str]


def strictest_rule(policy: Policy, argv: list[str], cwd: str, home: str) -> Match | None:
    found = _matching(policy, "rule", argv, cwd, home)
    return max(found, key=lambda match: VERDICTS.index(match.selector["verdict"]), default=None)


def create_for(policy: Policy, argv: list[str], cwd: str, home: str) -> Match | None:
    return next(iter(_matching(policy, "create", argv, cwd, home)), None)


def leases_for(policy: Policy, argv: list[str], cwd: str, home: str) -> list[Match]:
    """Each selector has the lease's name as `id`, and its `wait_seconds`."""
    return _matching(policy, "lease", argv, cwd, home)


def _matching(policy: Policy, kind: str, argv: list[str], cwd: str, home: str) -> list[Match]:
    return [
        Match(selector, form)
        for form in forms(argv)
        for selector in policy.selectors(os.path.basename(form[0]))
        if selector["kind"] == kind and matches(selector, form, cwd, home)
    ]


def forms(argv: list[str]) -> list[list[str]]:
    """The step, the commands behind its wrappers, and the script that an interpreter among them is given."""
    commands = [argv, *unwrap(argv)]
    return commands + [script for command in commands if (script := _script(command))]


def _script(argv: list[str]) -> list[str]:
    if call := shell_call(argv):
        return call.args if call.file else []
    if not _INTERPRETER.fullmatch(os.path.basename(argv[0])):
        return []
    rest = argv[1:]
    while rest and rest[0].startswith("-"):
        if rest[0] in _TAKES_CODE or rest[0] == "-":
            return []
        rest = rest[2 if rest[0] in _TAKES_VALUE else 1 :]
    return rest
