"""Open and close one line of a Shell. Each gets a fork of the keeper, whose locks and caches end with the line."""

import os
import sys
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe

from safeexec.api import arguments
from safeexec.errors import FAULT, SafeexecError
from safeexec.proxy import shims
from safeexec.proxy.line import Line, LineRequest
from safeexec.proxy.upgrades import finish_line, was_upgraded
from safeexec.store.fault_log import describe_fault

# These two act on a whole bash process, which here outlives the line.
_FOR_ONE_LINE_SHELLS = (shims.EXEC_VARIABLE, shims.HOLD_VARIABLE)


@dataclass
class Opened:
    """The recorder's answer on opening a line. It is pickled between releases, so its name and fields must stay.

    With a `refused` status the line must not run. `start_file` defines what catches calls that miss PATH. `hold` is a
    command that waits for the leases which the whole line needs.
    """

    refused: int = 0
    variables: dict[str, str] = field(default_factory=dict)
    shims: str = ""
    start_file: str = ""
    hold: list[str] = field(default_factory=list)


class Recorder:
    """Opens a line in a child process. `path` is the shell's PATH, and `whole` says that the text shows all."""

    def __init__(self, text: str, cwd: str, path: str, whole: bool) -> None:
        self._pipe, theirs = Pipe()
        if not (pid := os.fork()):
            try:
                self._pipe.close()
                _start(theirs)
            finally:
                os._exit(0)
        theirs.close()
        self._pid = pid
        try:
            self._pipe.send((text, cwd, path, whole))
            self.opened: Opened = self._pipe.recv()
        except (EOFError, OSError):
            self.opened = Opened(FAULT)

    def close(self, status: int) -> tuple[int, list[str]]:
        try:
            self._pipe.send(status)
            status, remarks = self._pipe.recv()
        except (EOFError, OSError):
            remarks = ["safeexec: this line's recorder was killed. The next line checks what it changed."]
        self._pipe.close()
        os.waitpid(self._pid, 0)
        return status, remarks


def _start(keeper: Connection) -> None:
    """Record the line, in the new release if there has been an upgrade. So what the pipe carries must not change."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if was_upgraded():
        os.dup2(keeper.fileno(), 0)
        os.execv(sys.executable, arguments.isolated_python("safeexec.api.recorder"))
    _record(keeper)


def main() -> None:
    _record(Connection(0))


def _record(keeper: Connection) -> None:
    text, cwd, path, whole = keeper.recv()
    try:
        if os.path.isdir(cwd):
            os.chdir(cwd)
        # What the shell can find needs a shim, and safeexec still needs git.
        os.environ["PATH"] = shims.without_shims({"PATH": f"{os.environ.get('PATH', os.defpath)}:{path}"})["PATH"]
        line = Line.open(LineRequest(text, os.path.realpath(cwd) if os.path.isdir(cwd) else "", whole=whole))
        line.check()
        folder = shims.shim_folder(line.policy)
        line.hand_to(os.getppid())
    except Exception as error:
        cause = str(error) if isinstance(error, SafeexecError) else describe_fault(error)
        keeper.send(Opened(getattr(error, "status", FAULT)))
        keeper.send((keeper.recv(), [f"safeexec: this did not run: {cause}"]))
        return
    variables = {name: value for name, value in line.variables.items() if name not in _FOR_ONE_LINE_SHELLS}
    # This process ends with the line, so it stands for the shell that holds a whole line's leases.
    hold = (
        [f"{folder}/{shims.CAUGHT}", str(os.getpid()), wanted]
        if (wanted := line.variables.get(shims.HOLD_VARIABLE))
        else []
    )
    variables["BASH_ENV"] = shims.with_shims(dict(os.environ), folder)["BASH_ENV"]
    keeper.send(Opened(line.refused, variables, folder, f"{folder}/{shims.OWN_BASH_ENV}", hold))
    outcome = finish_line(line, keeper.recv(), line.context.session)
    keeper.send((outcome.status, line.remarks + outcome.remarks))
