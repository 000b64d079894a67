"""The further leases that a leased step may come to ask for, going by the words of what it runs."""

import os
import re

from safeexec.effects.step import Step
from safeexec.policy.deciding import leases_for
from safeexec.process import find_programs
from safeexec.proxy.leased import policies_with_leases
from safeexec.proxy.recipes import recipes_of
from safeexec.shelltext.scripts import read_start

_WORD = re.compile(r"[\w./+@-]+")
_MOST_WORDS, _MOST_MENTIONS = 20, 200


def later_leases(step: Step, program: str, taken: set[str]) -> set[str]:
    """A miss or a false find costs no safety, only a retry or a wait."""
    found: set[str] = set()
    for policy in policies_with_leases(step):
        if policy.leases.keys() - taken:
            mentions = [
                words[at : at + _MOST_WORDS]
                for words in map(_WORD.findall, _rows(step, program))
                for at, word in enumerate(words)
                if policy.needs_shim(os.path.basename(word))
            ]
            for argv in mentions[:_MOST_MENTIONS]:
                found |= {match.selector["id"] for match in leases_for(policy, argv, step.cwd, step.line.home)}
    return found - taken


def _rows(step: Step, program: str) -> list[str]:
    """Its arguments, its recipes, and its own text or that of a script which it is given."""
    texts = [" ".join(step.argv[1:]), *(recipe.text for recipe in recipes_of(step.argv, step.cwd, step.env))]
    files = [program or next(iter(find_programs(step.program)), ""), *step.argv[1:3]]
    texts += [read_start(os.path.join(step.cwd, name)) or "" for name in files]
    return [row for text in texts if "\0" not in text for row in text.split("\n") if not row.lstrip().startswith("#")]
