"""Read what a step would read from stdin or a file, and leave it there for the step."""

import os
import stat
import tempfile

_MOST_BYTES = 16_000_000


def read_input(source: str) -> bytes | None:
    if source in ("-", "/dev/stdin"):
        return _read_descriptor(0)
    folder, _, number = source.rpartition("/")
    if folder in ("/dev/fd", "/proc/self/fd") and number.isdigit():
        return _read_descriptor(int(number))
    try:
        if not stat.S_ISREG(os.stat(source).st_mode):
            return None
        with open(source, "rb") as file:
            return file.read(_MOST_BYTES)
    except OSError:
        return b""


def _read_descriptor(fd: int) -> bytes | None:
    """Read a descriptor to its end, and put a file with the same bytes in its place. A pipe can be read only once."""
    try:
        with open(fd, "rb", closefd=False) as stream:
            data = stream.read()
    except OSError:
        return b""
    with tempfile.TemporaryFile() as copy:
        copy.write(data)
        copy.seek(0)
        os.dup2(copy.fileno(), fd)
    return data
