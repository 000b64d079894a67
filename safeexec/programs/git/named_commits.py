"""Recognise a line whose commits can hold only files that it names. On the start-up path.

git's shim lets such a commit run unjudged, so that the commonest way to commit starts no second Python.
"""

import os

from safeexec.shell.lexer import rough_commands

NAMED_COMMITS_VARIABLE = "SAFEEXEC_NAMED_COMMITS"
_STAGE_NOTHING = ("commit", "status", "diff", "log", "show", "push")


def stages_only_named_files(text: str, cwd: str) -> bool:
    """Say whether a line commits, stays in its folder, and has git stage nothing but plain files that it names."""
    commands = [command.split() for command in rough_commands(text)] if "git commit" in text else []
    for words in commands:
        if "cd" in words or "pushd" in words:
            return False
        if words[:2] == ["git", "add"]:
            if not all(word == "--" or _is_plain_file(word, cwd) for word in words[2:]):
                return False
        elif any(word.endswith("git") for word in words[:2]) and words[1:2] not in ([one] for one in _STAGE_NOTHING):
            return False
    return bool(commands)


def _is_plain_file(word: str, cwd: str) -> bool:
    is_plain = not word.startswith("-") and all(char.isalnum() or char in "._-/" for char in word)
    return is_plain and "." in os.path.basename(word) and not os.path.isdir(os.path.join(cwd, word))
