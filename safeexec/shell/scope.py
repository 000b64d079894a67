"""Track a shell's variables, functions and directory through a line, and mark what cannot be known."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from safeexec.shell.grammar import Unparsable
from safeexec.shell.syntax import Statement

_FIRST_STAND_IN = 0x100000
_STAND_IN = re.compile("[\U00100000-\U0010fffd]")
_MOST_WORK = 20_000_000


class Unknowns:
    """Replaces text that only running would reveal with one private-use character, to survive quoting and `eval`."""

    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}
        self._sources: dict[int, str] = {}

    def stand_in(self, source: str) -> str:
        if source not in self._stand_ins:
            code = _FIRST_STAND_IN + len(self._sources) % 0xFFFE
            self._stand_ins[source], self._sources[code] = chr(code), self.as_source(source)
        return self._stand_ins[source]

    def as_source(self, text: str) -> str:
        return text if text.isascii() else text.translate(self._sources)


def is_known(text: str) -> bool:
    return not _STAND_IN.search(text)


class Budget:
    """Limits the characters handled for one line, since loops, functions and variables can multiply a short text."""

    def __init__(self) -> None:
        self._left = _MOST_WORK

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise Unparsable("the line expands to more than safeexec will follow")


@dataclass
class Scope:
    """The state of one shell at one point in a line."""

    cwd: str
    variables: dict[str, list[str]]
    """A plain variable is a list of one; `@` holds the positional parameters."""
    inherited: frozenset[str]
    exported: frozenset[str] = frozenset()
    """The names that the line itself has put in the environment."""
    functions: dict[str, Statement] = field(default_factory=dict)
    pushed: tuple[str, ...] = ()
    cwd_known: bool = True
    cwd_after_failure: str | None = None
    """Where the shell still is, once the `&&` list that holds a failing `cd` is over."""
    stops_on_error: bool = False
    at_exit: str | None = None

    def copy(self) -> "Scope":
        return replace(self, variables=dict(self.variables), functions=dict(self.functions))

    def value(self, name: str) -> str | None:
        return "".join(self.variables[name][:1]) if name in self.variables else None

    def assign(self, name: str, values: list[str], export: bool = False) -> None:
        self.variables[name] = values
        if export or name in self.inherited:
            self.exported |= {name}

    def line_env(self) -> dict[str, str]:
        return {name: value for name in sorted(self.exported) if (value := self.value(name)) is not None}

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, name))

    def subshell(self) -> "Scope":
        return replace(self.copy(), at_exit=None, cwd_after_failure=None)

    def new_shell(self, args: list[str]) -> "Scope":
        """Return the scope of a shell started from this one. `args` starts with its `$0`."""
        passed = self.inherited | self.exported
        variables = {name: values for name, values in self.variables.items() if name in passed}
        variables |= {"0": args[:1], "BASH_SOURCE": args[:1], "@": args[1:]}
        return Scope(self.cwd, variables, self.inherited, self.exported, dict(self.functions), cwd_known=self.cwd_known)

    @contextmanager
    def restoring(self, names: list[str]) -> Iterator[None]:
        """Restore these variables when the block ends."""
        before = {name: self.variables[name] for name in names if name in self.variables}
        unexported = set(names) - self.exported
        yield
        self.put_back(before, names)
        self.exported -= unexported

    def put_back(self, before: dict[str, list[str]], names: list[str]) -> None:
        for name in names:
            if name in before:
                self.variables[name] = before[name]
            else:
                self.variables.pop(name, None)

    def become_one_of(self, outcomes: list["Scope"], unknowns: Unknowns) -> None:
        """Merge the scopes of several branches, keeping what they agree on and marking the rest unknown."""
        first = outcomes[0]
        self.cwd_known = all(each.cwd_known and each.cwd == first.cwd for each in outcomes)
        if self.cwd_known:
            self.cwd, self.pushed = first.cwd, first.pushed
        for each in outcomes:
            self.functions |= each.functions
            self.exported |= each.exported
            self.at_exit = each.at_exit or self.at_exit
        self.variables = {
            name: first.variables[name]
            if all(each.variables.get(name) == first.variables.get(name) for each in outcomes)
            else [unknowns.stand_in(f"${name}")]
            for name in {name for each in outcomes for name in each.variables}
        }


DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")


def apply_builtin(argv: list[str], scope: Scope, unknowns: Unknowns, files_unchanged: bool) -> None:
    """Change the scope as a builtin such as `cd`, `set` or `unset` would.

    `files_unchanged` says that no earlier step can have made a folder, so a `cd` to a missing one fails.
    """
    program, args = argv[0], argv[1:]
    operands = [word for word in args if word == "-" or not word.startswith("-")]
    match program:
        case "cd":
            _change_directory(scope, operands, unknowns, files_unchanged)
        case "pushd" if operands and not operands[0].startswith("+"):
            scope.pushed += (scope.cwd if scope.cwd_known else unknowns.stand_in("$PWD"),)
            _change_directory(scope, operands, unknowns, files_unchanged)
        case "popd" if scope.pushed and not args:
            enter(scope, scope.pushed[-1])
            scope.pushed = scope.pushed[:-1]
        case "pushd" | "popd":
            scope.cwd_known = False
        case "exit" | "return":
            scope.cwd_after_failure = None
        case "set":
            _set(scope, args)
        case "shift" if "@" in scope.variables and all(map(is_known, scope.variables["@"][:1])):
            count = "".join(args) or "1"
            known = count.isascii() and count.isdigit()
            scope.variables["@"] = scope.variables["@"][int(count[:9]) :] if known else [unknowns.stand_in("$@")]
        case "trap" if {"EXIT", "0"} & set(operands[1:]):
            scope.at_exit = None if operands[0] == "-" else operands[0]
        case "unset":
            for name in operands:
                (scope.functions if "-f" in args else scope.variables).pop(name, None)
        case "read" | "mapfile" | "readarray" | "getopts" | "let":
            forget(scope, [word.partition("=")[0].strip("+-") for word in operands], unknowns)
        case "printf" if args[:1] == ["-v"]:
            forget(scope, args[1:2], unknowns)


def forget(scope: Scope, names: list[str], unknowns: Unknowns) -> None:
    """Mark these variables as unknown."""
    for name in filter(str.isidentifier, names):
        scope.assign(name, [unknowns.stand_in(f"${name}")])


def enter(scope: Scope, directory: str) -> None:
    """Change the scope's directory. If the new one is unknown, `cwd` stays the last one that was known."""
    if is_known(directory) and (scope.cwd_known or os.path.isabs(directory)):
        scope.cwd, scope.cwd_known = scope.path(directory), True
    else:
        scope.cwd_known = False


def _change_directory(scope: Scope, operands: list[str], unknowns: Unknowns, files_unchanged: bool) -> None:
    target = scope.value("HOME") if not operands else scope.value("OLDPWD") if operands == ["-"] else operands[0]
    before = scope.cwd if scope.cwd_known else None
    enter(scope, unknowns.stand_in("") if target is None else target)
    scope.variables["OLDPWD"] = [before or unknowns.stand_in("$OLDPWD")]
    if files_unchanged and scope.cwd_known and not scope.stops_on_error and not os.path.isdir(scope.cwd):
        scope.cwd_after_failure = scope.cwd_after_failure or before


def _set(scope: Scope, args: list[str]) -> None:
    if "--" in args:
        scope.variables["@"] = args[args.index("--") + 1 :]
    elif args and not args[0].startswith(("-", "+")):
        scope.variables["@"] = args
    elif "errexit" in args or any(word.startswith(("-", "+")) and "e" in word for word in args):
        scope.stops_on_error = args[0].startswith("-")
