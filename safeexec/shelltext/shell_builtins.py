"""What the builtins that change a shell's directory, variables or traps do to a scope."""

import os

from safeexec.shelltext.scope import Scope, Unknowns, is_known

DECLARATIONS = ("export", "declare", "typeset", "local", "readonly")


def apply_builtin(argv: list[str], scope: Scope, unknowns: Unknowns, files_unchanged: bool) -> None:
    """`files_unchanged` says that no earlier step can have made a folder, so a `cd` to a missing one fails."""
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
    for name in filter(str.isidentifier, names):
        scope.assign(name, [unknowns.stand_in(f"${name}")])


def enter(scope: Scope, directory: str) -> None:
    """Where the directory is unknown, `cwd` stays the last one that was known."""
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
