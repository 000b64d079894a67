"""A stream can be read only once, so each send of a create is given a copy."""

import os
import tempfile
from typing import IO

from safeexec.errors import StateError, UsageError
from safeexec.wording import printable, size

_MOST_BYTES = 10_000_000


def read_all(source: int | str, name: str) -> bytes:
    """From a path, or from a descriptor, which stays open."""
    with open(source, "rb", closefd=isinstance(source, str)) as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise UsageError(f"nothing was sent: {printable(name)} holds over {size(_MOST_BYTES)}, the most for a create")
    return data


def copy_of(data: bytes) -> IO[bytes]:
    """A nameless file, which children inherit."""
    try:
        copy = tempfile.TemporaryFile()  # noqa: SIM115  # it lives as long as this process
        copy.write(data)
        copy.flush()
    except OSError as error:
        raise StateError(f"nothing was sent: cannot keep a copy of the text: {error.strerror}") from error
    os.set_inheritable(copy.fileno(), True)
    return copy
