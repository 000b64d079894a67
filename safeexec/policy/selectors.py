"""Rules and creates as plain data, each with the cheap test that a step must pass before they are worth loading."""

import re
from os.path import normpath
from typing import Any

from safeexec.policy.rules import SHORTEST_ABBREVIATION, Term, dialect_of, is_option, parse_command, parse_phrase
from safeexec.policy.schema import Selector
from safeexec.policy.triggers import Trigger


def compile_selector(selector: Selector) -> dict[str, Any]:
    """What `matching.matches` reads."""
    return {
        "id": selector.id,
        "commands": [parse_command(command) for command in selector.command],
        "with": list(map(parse_phrase, selector.with_any)),
        "unless": list(map(parse_phrase, selector.unless)),
        "paths": selector.paths,
        "statement": selector.statement,
    }


def triggers_of(compiled: dict[str, Any]) -> list[tuple[str, Trigger]]:
    """For each program named, what its arguments must at least look like."""
    paths = ["~" * path.startswith("~") + _stars(normpath(path).removeprefix("~")) for path in compiled["paths"]]
    also = [word for first, *_ in compiled["with"] for word in first]
    return [
        (_stars(name), (_groups(name, [*terms, also] if also else terms), paths))
        for names, *terms in compiled["commands"]
        for name in names
    ]


def _groups(program: str, terms: list[Term]) -> list[list[str]]:
    dialect = dialect_of(program)
    if dialect.folds_case:
        return []
    return [sorted({_glob(word, dialect.abbreviates) for word in term}) for term in terms]


def _glob(spelling: str, abbreviates: bool) -> str:
    if not is_option(spelling):
        return _stars(f"*{spelling} *")
    name = spelling.partition("=")[0]
    if name.startswith("--"):
        whole = _stars(name)
        return _stars(f"* {whole[:SHORTEST_ABBREVIATION] if abbreviates else whole}*")
    # A letter may stand anywhere in a cluster.
    return f"* -*{name[1]}*" if name[1:].isalpha() else _stars(f"* {name}*")


def _stars(glob: str) -> str:
    """A glob that takes in at least as much, with `*` as its only wildcard and nothing that a shell would quote."""
    return re.sub(r"(?:\[.+?\]|[^\w ./=:,@%+-])+", "*", glob, flags=re.ASCII)
