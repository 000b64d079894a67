"""Whether a rule concerns a step. Pure functions."""

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from safeexec.policy.arguments import Arguments
from safeexec.policy.dialects import Dialect
from safeexec.policy.patterns import Term, is_option

_HELP = ["--help", "-help"]
_OPTIONS_ALONE = re.compile(r"--?[\w-]+")
# The second is for a cluster, as in `-Ne'drop table t'`.
_OPTION_PREFIXES = (re.compile(r"^(?:--[\w-]+=|-[a-zA-Z](?=\S))"), re.compile(r"^-[a-zA-Z]+?[ce]"))
_LITERAL_OR_COMMENT = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`|(?<![Dd][Oo]\s)\$\$.*?\$\$|(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))""",
    re.DOTALL,
)


def matches(
    selector: Mapping[str, Any], argv: list[str], cwd: str, home: str, env: Mapping[str, str] | None = None
) -> bool:
    """`selector` is a compiled rule or create. Wrappers are the caller's to take off."""
    program = os.path.basename(argv[0])
    commands = [terms for names, *terms in selector["commands"] if any(fnmatchcase(program, name) for name in names)]
    if not commands:
        return False
    arguments = Arguments(program, argv[1:])
    return (
        any(
            _fits(terms, arguments, []) and not _only_asks_for_help(program, argv[1:], terms, arguments)
            for terms in commands
        )
        and (not selector["with"] or _has_any(selector["with"], arguments))
        and not _has_any(selector["unless"], arguments)
        and not (env and _is_set(selector["unless"], env, argv))
        and (not selector["paths"] or _leads_to(selector["paths"], arguments, cwd, home))
        and (not selector["statement"] or _states(selector["statement"], argv[1:], arguments.dialect))
    )


def _has_any(phrases: list[list[Term]], arguments: Arguments) -> bool:
    return any(arguments.has(terms[0]) if len(terms) == 1 else _fits(terms, arguments, []) for terms in phrases)


def _is_set(phrases: list[list[Term]], env: Mapping[str, str], argv: list[str]) -> bool:
    """`RAILS_ENV=test rails db:reset` is `rails db:reset RAILS_ENV=test`. An argument outweighs the environment."""
    given = {word.partition("=")[0] for word in argv}
    wanted = (word.partition("=") for first, *rest in phrases if not rest for word in first)
    return any(
        equals and name in env and name not in given and fnmatchcase(env[name], value) for name, equals, value in wanted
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


def _only_asks_for_help(program: str, args: list[str], terms: list[Term], arguments: Arguments) -> bool:
    """A script, or a program that is ruled out whole, may well ignore `--help` and do its work."""
    asked = any(option.name in _HELP for option in arguments.options)
    asked = asked or (
        arguments.dialect.short_help and ("-h", None, False) in arguments.options[-1:] and args[-1] == "-h"
    )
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


def _states(pattern: str, args: list[str], dialect: Dialect) -> bool:
    wanted = re.compile(pattern, re.IGNORECASE | re.DOTALL)
    words = [word for before, word in zip(["", *args], args, strict=False) if before not in dialect.valued]
    texts = {
        prefix.sub("", word) for word in words if not _OPTIONS_ALONE.fullmatch(word) for prefix in _OPTION_PREFIXES
    }
    return any(wanted.search(statement) for text in texts for statement in _statements(text))


def _statements(text: str) -> Iterator[str]:
    """With comments dropped and quoted text emptied, so that `SELECT 'drop table'` drops nothing."""
    code = _LITERAL_OR_COMMENT.sub(lambda found: " " if found["comment"] else "''", text)
    return (statement.strip() for statement in code.split(";"))
