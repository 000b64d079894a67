"""Prove that a line changes no file, index or ref. On the start-up path.

The proof takes each program to be the usual one of its name, and trusts the user's own configuration of git.
"""

import os

from safeexec.shelltext.readers import only_reads
from safeexec.shelltext.scanner import Unproven, simple_commands

LONGEST_LINE = 10_000

# With one of these set, bash runs code that the line does not show.
_HIDDEN_CODE = ("BASH_ENV", "BASH_FUNC_command_not_found_handle%%")


def is_read_only(line: str) -> bool:
    """True only where that is certain. False says nothing about the line."""
    if len(line) > LONGEST_LINE or any(os.environ.get(name) for name in _HIDDEN_CODE):
        return False
    try:
        commands = simple_commands(line)
    except Unproven:
        return False
    return all(only_reads(argv) for argv in commands)
