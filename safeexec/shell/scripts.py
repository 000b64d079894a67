"""Find the shell text that a step would run: `bash -c`, a script file, or what a shell is fed."""

import os
import re
import stat
from dataclasses import dataclass

from safeexec.shell.argv import parse_shell

LARGEST_SCRIPT = 64_000

SHELLS = ("bash", "sh", "dash", "zsh", "ksh", "ash", "safeexec-bash")
_SHEBANG = re.compile(rf"#![^\n]*[/ ](?:{'|'.join(SHELLS)})\s")


@dataclass(frozen=True)
class ShellCall:
    """With neither `text` nor `file`, the shell reads its input."""

    args: list[str]
    """Starts with the shell's `$0`."""
    text: str | None = None
    file: str | None = None
    stops_on_error: bool = False


def shell_call(argv: list[str]) -> ShellCall | None:
    """None unless `argv` is a shell that will run something."""
    if os.path.basename(argv[0]) not in SHELLS:
        return None
    options = parse_shell(argv[1:])
    letters, rest = options.on, argv[1 + options.operands_at :]
    stops = "e" in letters
    if options.only_informs or "n" in letters or ("c" in letters and not rest):
        return None
    if "c" in letters:
        return ShellCall(rest[1:] or argv[:1], text=rest[0], stops_on_error=stops)
    if rest and "s" not in letters:
        return ShellCall(rest, file=rest[0], stops_on_error=stops)
    return ShellCall([argv[0], *rest], stops_on_error=stops)


def is_shell_script(text: str) -> bool:
    """bash runs a file with no `#!` itself, unless it is binary."""
    return bool(_SHEBANG.match(text)) if text.startswith("#!") else "\0" not in text


def read_start(path: str) -> str | None:
    """A regular file's text, up to just past the largest script. Opening a FIFO would wait."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb") as file:
            return file.read(LARGEST_SCRIPT + 1).decode(errors="surrogateescape")
    except (OSError, ValueError):
        return None
