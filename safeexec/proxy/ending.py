"""End the rest of a line after a refusal, since its later steps assume that the refused one happened.

Ending only the line's shell would leave scripts, subshells, xargs and make running. Signalling the process group
would end the caller, and earlier background jobs. So the step signals its own ancestors.
"""

import os

from safeexec import wording
from safeexec.errors import StateError
from safeexec.light import signal
from safeexec.proxy import ancestry
from safeexec.proxy.ancestry import Process
from safeexec.state import procfs
from safeexec.state.caller import LineContext
from safeexec.state.locks import line_is_held
from safeexec.worktree.files import read_text

# No script traps this, and bash runs its EXIT trap for it. A Shell's bash traps it, and abandons only its line.
END_SIGNAL = signal.SIGVTALRM


class Ending:
    """`whole_line` is False in a background job, which is all that ends then, and in a person's interactive shell.

    `shell_folder` is where the line's shell is, if that shell will run the next line too.
    """

    def __init__(self, line: LineContext) -> None:
        chain, self.proxy = ancestry.within_line(line)
        self._self, self._at_terminal = ancestry.process(os.getpid()), line.persistent
        lineage = [*chain[::-1], *filter(None, [self._self])]
        self._shell = lineage[0] if self.proxy and chain and _is_interactive(lineage[0], line) else None
        self.shell_folder = _folder_of(self._shell) if self._shell else ""
        job = self._background_job(lineage)
        if job is None and self._shell and not line.persistent and _has_closed(line):
            job = 1
        self.in_background = job is not None or not self.proxy
        self.whole_line = not self.in_background and not line.persistent
        self._doomed = lineage[job or bool(self._shell) : len(chain)]

    def _background_job(self, lineage: list[Process]) -> int | None:
        """Where in `lineage`, which is outermost first, a job begins."""
        # With job control, a job has a group of its own, and not the terminal. timeout(1) makes itself one anyway.
        shell, first = self._shell, lineage[-1] if len(lineage) < 2 else lineage[1]
        has_own_group = shell and first.group not in (shell.group, shell.foreground)
        if has_own_group and (first.name != "timeout" or self._at_terminal):
            return 1
        # Without it, a job starts with SIGINT ignored. Where its parent ignores that too, this tells nothing.
        for at, one in enumerate(lineage[1:], 1):
            if one.ignores(signal.SIGINT) and not lineage[at - 1].ignores(signal.SIGINT):
                # `trap '' INT` and system(3) pass less on to a child. A subshell that is a job may too.
                heir = lineage[min(at + 1, len(lineage) - 1)]
                if _is_deaf(heir) or (one.is_shell and not heir.ignores(signal.SIGINT)):
                    return at
        return None

    def shares_stderr_with_proxy(self) -> bool:
        try:
            theirs = self.proxy and os.stat(f"{procfs.folder_of(self.proxy.pid)}/fd/2")
        except OSError:
            return False
        return bool(theirs and os.path.samestat(os.fstat(2), theirs))

    def tell(self, message: str) -> None:
        """For a refusal that no proxy will print. At a terminal, `2>/dev/null` must not hide it."""
        if self._at_terminal and not os.isatty(2):
            try:
                with open("/dev/tty", "wb") as terminal:
                    terminal.write(os.fsencode(f"{message}\n"))
                return
            except OSError:
                pass
        wording.say(message)

    def end(self) -> None:
        """Outermost first, so that no shell sees its child die and goes on. SIGKILL would skip EXIT traps."""
        siblings = self._siblings()
        if self._shell and not self.in_background:
            ancestry.send_signal([self._shell], signal.SIGINT if self._at_terminal else END_SIGNAL)
        for one in self._doomed + siblings:
            ancestry.send_signal([one], _signal_for(one))

    def _siblings(self) -> list[Process]:
        """The other shells of a pipeline: `refused | { cat; next; }` would go on to `next`."""
        foreground_shell = [self._shell] if self._shell and not self.in_background else []
        found, family = [], {one.pid for one in self._doomed + foreground_shell}
        if not self._self or not family or (self.proxy and self.proxy.ignores(signal.SIGINT)):
            return []
        groups = {one.group for one in (*self._doomed, self._self)}
        for one in sorted(ancestry.every_process(), key=lambda one: one.pid):
            is_job = one.group not in groups or (one.ignores(signal.SIGINT) and not self.in_background)
            if one.parent in family and one.pid not in family and one.is_shell and not is_job:
                found.append(one)
                family.add(one.pid)
        return found


def _signal_for(one: Process) -> int:
    """SIGPIPE where it will do, since no shell reports a child that died of it."""
    if not one.is_shell:
        return signal.SIGTERM
    return END_SIGNAL if one.ignores(signal.SIGPIPE) or one.catches(signal.SIGPIPE) else signal.SIGPIPE


def _is_deaf(one: Process) -> bool:
    return one.ignores(signal.SIGINT) and one.ignores(signal.SIGQUIT)


def _is_interactive(shell: Process, line: LineContext) -> bool:
    """A Shell's bash has these as its last arguments."""
    return line.persistent or read_text(f"{procfs.folder_of(shell.pid)}/cmdline").endswith("\0+m\0-i\0")


def _folder_of(one: Process) -> str:
    try:
        return os.readlink(f"{procfs.folder_of(one.pid)}/cwd")
    except OSError:
        return ""


def _has_closed(line: LineContext) -> bool:
    try:
        return bool(line.id) and not line_is_held(line.id)
    except StateError:
        return False
