"""Guess which further leases a leased step will ask for, from the words of what it runs."""

import os
import re

from safeexec.leases.needed import policies_with_leases
from safeexec.leases.recipes import recipes_of
from safeexec.policy.compiled import leases_for
from safeexec.programs.base import Step
from safeexec.shell.runners import read_start

_WORD = re.compile(r"[\w./+@-]+")
_MOST_WORDS, _MOST_MENTIONS, _MOST_FILES = 20, 200, 10


def later_leases(step: Step, program: str, taken: set[str]) -> set[str]:
    """Return the leases, besides those taken, that the commands inside a step may ask for.

    A wrong guess costs no safety, only a retry or a wait.
    """
    found: set[str] = set()
    for policy in policies_with_leases(step):
        if policy.leases.keys() - taken:
            mentions = [
                words[at : at + _MOST_WORDS]
                for words in _rows(step, program)
                for at, word in enumerate(words)
                if policy.needs_shim(os.path.basename(word))
            ]
            for argv in mentions[:_MOST_MENTIONS]:
                found |= {match.selector["id"] for match in leases_for(policy, argv, step.cwd, step.line.home)}
    return found - taken


def _rows(step: Step, program: str) -> list[list[str]]:
    """Return, row by row, the words of a step's arguments, recipes and program, and of the scripts that they name."""
    recipes = recipes_of(step.argv, step.cwd, step.env)
    rows = _words("\n".join([" ".join(step.argv[1:]), *(recipe.text for recipe in recipes)]))
    files = [program, *step.argv[1:2], *_scripts_in(rows)]
    for at, name in enumerate(files):
        if at == _MOST_FILES:
            break
        more = _words(read_start(os.path.join(step.cwd, name)) or "")
        rows += more
        files += [one for one in _scripts_in(more) if one not in files]
    return rows


def _words(text: str) -> list[list[str]]:
    rows = [] if "\0" in text else os.path.expandvars(text).split("\n")
    return [_WORD.findall(row) for row in rows if not row.lstrip().startswith("#")]


def _scripts_in(rows: list[list[str]]) -> list[str]:
    return list(dict.fromkeys(word for row in rows for word in row if word.endswith(".sh") or word.startswith("./")))
