"""Check what a caller passes, before anything runs."""

import os
import sys
from collections.abc import Mapping

from safeexec.api.result import LEAST_MAX_OUTPUT
from safeexec.errors import SafeexecError
from safeexec.proxy.shims import without_shims
from safeexec.system import caller
from safeexec.system.paths import launcher_folder

Folder = str | os.PathLike[str]


def check_line(line: str) -> None:
    if not isinstance(line, str):
        raise TypeError(f"a line is one str, not {type(line).__name__}. shlex.join makes one from a list of words")
    if b"\0" in os.fsencode(line):
        raise ValueError("a line cannot hold a NUL character")


def check_timeout(timeout: float | None) -> None:
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, or None, not {timeout!r}")


def check_max_output(max_output: int) -> None:
    if not isinstance(max_output, int) or max_output < LEAST_MAX_OUTPUT:
        raise ValueError(f"max_output must be a whole number of bytes from {LEAST_MAX_OUTPUT} up, not {max_output!r}")


def folder(cwd: Folder | None) -> str:
    """Return the working folder as an absolute path, or raise the OSError that says why it cannot be used."""
    path = os.path.abspath(os.getcwd() if cwd is None else cwd)
    os.stat(f"{path}/")  # raises the error that names the cause
    return path


def environment(env: Mapping[str, str] | None, session: str | None) -> dict[str, str]:
    """Return the environment for a line, outside any line that the host itself runs in.

    A refusal ends its whole line, and that would end the host.
    """
    given = dict(os.environ if env is None else env)
    if enclosing := caller.decode_context(given.get(caller.LINE_VARIABLE, "")):
        given.setdefault("SAFEEXEC_SESSION", enclosing.session)
    return without_shims(given) | ({"SAFEEXEC_SESSION": session} if session else {})


def launcher() -> str:
    path = f"{launcher_folder()}/safeexec"
    if not os.access(path, os.X_OK):
        raise SafeexecError(f"{path} is missing. Install safeexec into this Python's environment with pip")
    return path


def isolated_python(module: str) -> list[str]:
    """Return the command that runs a module's `main`.

    That Python ignores the environment, so it is told where our packages and launchers are.
    """
    start = (
        "import sys; sys.argv[0] = sys.argv[1]; sys.path += sys.argv[2:]; "
        f"import safeexec.entry as entry, {module} as module; entry.identify_client(); module.main()"
    )
    folders = dict.fromkeys(filter(os.path.isabs, map(str, sys.path)))
    return [sys.executable, "-I", "-X", "utf8", "-c", start, f"{launcher()}-python", *folders]
