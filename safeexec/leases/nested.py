"""The further leases that a leased step may come to ask for, going by the words of what it runs."""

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
    """A miss or a false find costs no safety, only a retry or a wait."""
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
    """The words of its arguments, its recipes, its own text, and the scripts that any of these name."""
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
