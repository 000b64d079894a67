"""A job's processes: a group of their own, which does not outlive a killed runner."""

import os
import signal

from safeexec.state.caller import LINE_VARIABLE
from safeexec.system import processes

# It reads a pipe from the runner. Otherwise a job that is reported killed could still be at work.
_WATCHDOG = 'trap "" TERM HUP INT; read -r group || exit; read -r _ || kill -s KILL -- "-$group"'
# A shell starts its background commands with some of these ignored, and a job should not depend on how it was started.
_DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM)


class JobProcesses:
    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        (orders, self._watchdog), (self.output, writing) = os.pipe(), os.pipe()
        os.posix_spawn(
            "/bin/sh", ["sh", "-c", _WATCHDOG], {}, file_actions=[(os.POSIX_SPAWN_DUP2, orders, 0)], setpgroup=0
        )
        to_pipe = [(os.POSIX_SPAWN_DUP2, writing, fd) for fd in (1, 2)]
        self.group = os.posix_spawn(argv[0], argv, env, file_actions=to_pipe, setpgroup=0, setsigdef=_DEFAULT_SIGNALS)
        os.write(self._watchdog, b"%d\n" % self.group)
        os.close(orders)
        os.close(writing)
        self._status: int | None = None
        self._known: set[int] = set()

    def status(self) -> int | None:
        """The line's, or minus the signal that ended it. None while it runs."""
        if self._status is None and (ended := os.waitpid(self.group, os.WNOHANG))[0]:
            self._status = os.waitstatus_to_exitcode(ended[1])
        return self._status

    def dismiss_watchdog(self) -> None:
        try:
            os.write(self._watchdog, b"\n")
        except BrokenPipeError:
            pass

    def terminate(self) -> None:
        """A proxy that has started its shell would pass the signal on, and a second one cuts an EXIT trap short."""
        family = self._family()
        children = (processes.environment_of(one.pid) or {} for one in family if one.parent == self.group)
        if any(LINE_VARIABLE in environment for environment in children):
            _send(signal.SIGTERM, [one.pid for one in family if one.pid != self.group])
        else:
            _send(signal.SIGTERM, [-self.group, *(one.pid for one in family if one.group != self.group)])

    def kill(self) -> None:
        _send(signal.SIGKILL, [-self.group, *(one.pid for one in self._family())])

    def any_alive(self) -> bool:
        """A zombie does not count: in a container, nobody may ever reap an orphan."""
        return self.status() is None or any(one.state != "Z" for one in self._family())

    def _family(self) -> list[processes.Process]:
        """The group and its descendants, outermost first, so that no shell sees its child die and goes on.

        Those seen earlier are remembered, since they lose their parents on the way.
        """
        everyone = processes.every_process()
        members = {one.pid for one in everyone if one.group == self.group or one.pid in self._known}
        family = [one for one in everyone if one.pid in members and one.parent not in members]
        for member in family:
            family += [one for one in everyone if one.parent == member.pid and one not in family]
        self._known = {one.pid for one in family}
        return family


def _send(number: int, targets: list[int]) -> None:
    for target in targets:
        try:
            os.kill(target, number)
        except (ProcessLookupError, PermissionError):
            pass
