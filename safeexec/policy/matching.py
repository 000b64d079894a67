"""Whether a rule concerns a step. Pure functions."""

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from safeexec.policy.arguments import Arguments
from safeexec.policy.patterns import Term, is_option

_HELP = ["--help", "-help"]
_OPTION_PREFIX = re.compile(r"--[\w-]+=|-[a-zA-Z](?=\S)")
_LITERAL_OR_COMMENT = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`|(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))""", re.DOTALL
)


def matches(selector: Mapping[str, Any], argv: list[str], cwd: str, home: str) -> bool:
    """`selector` is a compiled rule or create. Wrappers are the caller's to take off."""
    program = os.path.basename(argv[0])
    commands = [terms for names, *terms in selector["commands"] if any(fnmatchcase(program, name) for name in names)]
    if not commands:
        return False
    arguments = Arguments(program, argv[1:])
    return (
        any(_fits(terms, arguments, []) and not _only_asks_for_help(program, terms, arguments) for terms in commands)
        and (not selector["with"] or arguments.has(selector["with"]))
        and not arguments.has(selector["unless"])
        and (not selector["paths"] or _leads_to(selector["paths"], arguments, cwd, home))
        and (not selector["statement"] or _states(selector["statement"], argv[1:]))
    )


def _fits(terms: list[Term], arguments: Arguments, operands: list[Term]) -> bool:
    """The word after an option in a rule is read both as that option's value and as an operand."""
    if not terms:
        return arguments.start_with(operands)
    first, *rest = terms
    if not any(map(is_option, first)):
        return _fits(rest, arguments, [*operands, first])
    if rest and arguments.has_value(first, rest[0]) and _fits(rest[1:], arguments, operands):
        return True
    return arguments.has(first) and _fits(rest, arguments, operands)


def _only_asks_for_help(program: str, terms: list[Term], arguments: Arguments) -> bool:
    """A script, or a program that is ruled out whole, may well ignore `--help` and do its work."""
    asked = any(option.name in _HELP for option in arguments.options)
    return asked and bool(terms) and "." not in program and not any(word in _HELP for term in terms for word in term)


def _leads_to(paths: list[str], arguments: Arguments, cwd: str, home: str) -> bool:
    wanted = [_names(home + path[1:] if path.startswith("~") else path) for path in paths]
    given = (_names(os.path.join(cwd, operand.text)) for operand in arguments.operands if operand.text)
    return any(
        len(names) == len(globs) and (names == globs or all(map(fnmatchcase, names, globs)))
        for names in given
        for globs in wanted
    )


def _names(path: str) -> list[str]:
    return [name for name in os.path.normpath(path).split("/") if name]


def _states(pattern: str, args: list[str]) -> bool:
    wanted = re.compile(pattern, re.IGNORECASE | re.DOTALL)
    return any(wanted.search(statement) for word in args for statement in _statements(word))


def _statements(word: str) -> Iterator[str]:
    """With comments dropped and quoted text emptied, so that `SELECT 'drop table'` drops nothing."""
    prefix = _OPTION_PREFIX.match(word)
    code = _LITERAL_OR_COMMENT.sub(
        lambda found: " " if found["comment"] else "''", word[prefix.end() if prefix else 0 :]
    )
    return (statement.strip() for statement in code.split(";"))
