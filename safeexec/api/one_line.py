"""Provide `safeexec.run`, which runs one line through `safeexec -c`."""

import math
import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import IO

from safeexec.api import arguments
from safeexec.api.result import DEFAULT_MAX_OUTPUT, TIMED_OUT, OutputBuffer, Result, time_out_remark, with_remarks
from safeexec.system import processes

# Linux takes no longer argument.
_LONGEST_ARGUMENT = 131_000
_TICK = 0.05
# Each signal, and how long the proxy then has to close the line.
_STOPPING = ((signal.SIGTERM, 2), (signal.SIGKILL, 30))


def run(
    line: str,
    *,
    cwd: arguments.Folder | None = None,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    session: str | None = None,
    input: str | bytes = b"",
    merge_stderr: bool = False,
    max_output: int = DEFAULT_MAX_OUTPUT,
) -> Result:
    """Run one line in a new guarded bash. A failure, a refusal and a time-out are all results, not exceptions."""
    arguments.check_line(line)
    arguments.check_timeout(timeout)
    arguments.check_max_output(max_output)
    with ExitStack() as files:
        stdin = _holding(input, files) if input else files.enter_context(open(os.devnull, "rb"))
        args, passed = ["-c", line], []
        if len(os.fsencode(line)) > _LONGEST_ARGUMENT:
            args, passed = [], [stdin.fileno()]
            stdin = _holding(f"{{ {line}\n\n}} <&{stdin.fileno()}\n", files)
        proxy = subprocess.Popen(
            [arguments.launcher(), *(args or ["-s"])],
            cwd=arguments.folder(cwd),
            env=arguments.environment(env, session),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
            pass_fds=passed,
            start_new_session=True,
        )
    with proxy, selectors.DefaultSelector() as pipes:
        out, err = OutputBuffer(max_output), OutputBuffer(max_output)
        for pipe, output in ((proxy.stdout, out), (proxy.stderr, err)):
            if pipe:
                os.set_blocking(pipe.fileno(), False)
                pipes.register(pipe, selectors.EVENT_READ, output)
        try:
            ended = _collect(proxy, pipes, timeout or math.inf)
        finally:
            if proxy.poll() is None:
                _stop(proxy, pipes)
            _leave_to_background_jobs(pipes)
    truncated, texts = out.truncated or err.truncated, [out.take(), err.take()]
    status = proxy.returncode if proxy.returncode >= 0 else 128 - proxy.returncode
    if timeout and not ended:
        status, texts[not merge_stderr] = TIMED_OUT, with_remarks(texts[not merge_stderr], [time_out_remark(timeout)])
    return Result(status=status, stdout=texts[0], stderr=texts[1], timed_out=not ended, truncated=truncated)


def _holding(data: str | bytes, files: ExitStack) -> IO[bytes]:
    file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.write(os.fsencode(data))
    file.seek(0)
    return file


def _collect(proxy: subprocess.Popen[bytes], pipes: selectors.BaseSelector, seconds: float) -> bool:
    """Read until the proxy exits, and say whether it did. A background job may hold the pipes for longer."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if pipes.get_map():
            ended = proxy.poll() is not None
            for key, _ in pipes.select(min(left, _TICK)):
                if not key.data.drain(key.fd):
                    pipes.unregister(key.fileobj)
            if ended:
                return True
        else:
            try:
                proxy.wait(min(left, 60))
                return True
            except subprocess.TimeoutExpired:
                pass
    return False


def _stop(proxy: subprocess.Popen[bytes], pipes: selectors.BaseSelector) -> None:
    """End all that the line started, but let the proxy say what was lost."""
    family = {proxy.pid}
    for number, seconds in _STOPPING:
        found = processes.family_of(family, session=proxy.pid)
        family |= {one.pid for one in found}
        processes.send_signal([one for one in found if one.pid != proxy.pid], number)
        if number == signal.SIGTERM and len(found) < 2:
            proxy.terminate()  # it has not started bash yet
        _collect(proxy, pipes, seconds)
    proxy.kill()


def _leave_to_background_jobs(pipes: selectors.BaseSelector) -> None:
    """Start a reader for each pipe that a background job still holds. The job would die if it wrote to none."""
    for key in pipes.get_map().values():
        if key.data.drain(key.fd):
            os.set_blocking(key.fd, True)
            reader = ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 &"]
            quiet = subprocess.DEVNULL
            subprocess.run(reader, stdin=key.fd, stdout=quiet, stderr=quiet, cwd="/", env={}, start_new_session=True)
