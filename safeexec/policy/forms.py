"""The commands that one step amounts to."""

import os
import re

from safeexec.shelltext.runners import unwrap
from safeexec.shelltext.scripts import shell_call

_INTERPRETER = re.compile(r"(?:python|pypy|ruby|perl|php)[\d.]*|node")
_TAKES_VALUE = ("-W", "-X", "-I", "-r", "--require", "--import")
_TAKES_CODE = ("-c", "-m", "-e", "-E", "-p", "--eval", "--print")


def forms(argv: list[str]) -> list[list[str]]:
    """The step, the commands behind its wrappers, and the script that an interpreter among them is given."""
    commands = [argv, *unwrap(argv)]
    return commands + [script for command in commands if (script := _script(command))]


def assigned(argv: list[str], form: list[str]) -> dict[str, str]:
    """The variables that wrappers such as `env` and `docker exec -e` give to a form of the step."""
    pairs = (word.partition("=") for word in argv[: len(argv) - len(form)])
    return {name: value for name, equals, value in pairs if equals}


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
