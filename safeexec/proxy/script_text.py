"""Read the start of a script or of stdin, without taking any input away from the program that it is meant for."""

import ctypes
import os
import select
import socket
import stat

_MOST_BYTES = 65_536
_WAIT_SECONDS = 0.1


def script_text(script: list[str]) -> str:
    """Return the start of the named file, or of stdin if none is named. Return nothing if it cannot be read."""
    try:
        if not script:
            return os.fsdecode(_peek_at_stdin())
        if os.path.isfile(script[0]):
            with open(script[0], "rb") as file:
                return os.fsdecode(file.read(_MOST_BYTES))
    except OSError:
        pass
    return ""


def finished_input() -> str:
    """Return stdin if it is a here-document, or a pipe whose writer has finished. Never wait for it.

    Of a long input, only the whole statements at its start are returned.
    """
    try:
        about, poll = os.fstat(0), select.poll()
        poll.register(0, select.POLLIN)
        is_closed_pipe = stat.S_ISFIFO(about.st_mode) and any(events & select.POLLHUP for _, events in poll.poll(0))
        is_here_document = stat.S_ISREG(about.st_mode) and not about.st_nlink
        data = _peek_at_stdin() if is_closed_pipe or is_here_document else b""
    except OSError:
        return ""
    return os.fsdecode(data if len(data) < _MOST_BYTES else data.rpartition(b";\n")[0])


def _peek_at_stdin() -> bytes:
    mode = os.fstat(0).st_mode
    if stat.S_ISREG(mode):
        return os.pread(0, _MOST_BYTES, os.lseek(0, 0, os.SEEK_CUR))
    if not select.select([0], [], [], _WAIT_SECONDS)[0]:
        return b""
    if stat.S_ISSOCK(mode):
        with socket.socket(fileno=os.dup(0)) as stream:
            return stream.recv(_MOST_BYTES, socket.MSG_PEEK)
    tee = getattr(ctypes.CDLL(None), "tee", None)  # Linux only
    if not stat.S_ISFIFO(mode) or not tee:
        return b""
    reading, writing = os.pipe()
    try:
        copied = tee(0, writing, ctypes.c_size_t(_MOST_BYTES), os.SPLICE_F_NONBLOCK)
        return os.read(reading, copied) if copied > 0 else b""
    finally:
        os.close(reading)
        os.close(writing)
