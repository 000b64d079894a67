"""List the steps that a package script would run. npm starts them from node_modules/.bin, where no shim sees them."""

import os
from collections.abc import Iterator
from dataclasses import replace

from safeexec.leases.recipes import package_recipes
from safeexec.policy.triggers import PACKAGE_RUNNERS
from safeexec.shell.grammar import Unparsable
from safeexec.shell.parser import ParsedStep, parse_steps

_MOST_SCRIPTS = 50


def script_steps(argv: list[str], cwd: str, env: dict[str, str]) -> Iterator[ParsedStep]:
    """Yield the steps of the script that a command starts, and of the scripts that those start in turn.

    Each step's `env` is its whole environment. A step that a script file may skip is left out.
    """
    pending, seen = [(argv, cwd, env)], set[tuple[str, str]]()
    while pending and len(seen) < _MOST_SCRIPTS:
        argv, cwd, env = pending.pop(0)
        for recipe in package_recipes(argv, cwd):
            if (recipe.text, recipe.cwd) in seen:
                continue
            seen.add((recipe.text, recipe.cwd))
            try:
                steps = parse_steps(recipe.text, recipe.cwd, env)
            except Unparsable:
                continue
            for step in (step for step in steps if not step.conditional):
                yield replace(step, env=env | step.env)
                if os.path.basename(step.argv[0]) in PACKAGE_RUNNERS and step.cwd_known:
                    pending.append((step.argv, step.cwd, env | step.env))
