"""Read once what gh would read, from a file or a stream, and give every send the same bytes."""

import os
import tempfile
from dataclasses import dataclass
from typing import IO

from safeexec.errors import StateError, UsageError
from safeexec.remote.github.call import Call
from safeexec.remote.options import Value
from safeexec.wording import printable, size

_MOST_BYTES = 10_000_000


class NotACreate(Exception):
    """gh will prompt, or fail, or make something that we could not find again."""


@dataclass(frozen=True)
class Input:
    """A copy of the file whose name starts at `offset` in argument number `index`."""

    index: int
    offset: int
    is_stdin: bool
    copy: IO[bytes]


def read_input(call: Call, value: Value, skip: int = 0) -> str:
    """The text of the file that `value` names after its first `skip` characters."""
    path = value.text[skip:]
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError:
        raise NotACreate from None
    if len(data) > _MOST_BYTES:
        source = "stdin" if path == "-" else printable(path)
        raise UsageError(f"nothing was sent: {source} holds over {size(_MOST_BYTES)}, far more than GitHub accepts")
    call.inputs.append(Input(value.index, value.offset + skip, path == "-", _copy_of(data)))
    return data.decode(errors="replace")


def _copy_of(data: bytes) -> IO[bytes]:
    try:
        copy = tempfile.TemporaryFile()  # noqa: SIM115  # it lives as long as this process
        copy.write(data)
        copy.flush()
    except OSError as error:
        raise StateError(f"nothing was sent: cannot keep a copy of the text: {error.strerror}") from error
    os.set_inheritable(copy.fileno(), True)
    return copy


def read_body(call: Call, option: str = "body") -> str:
    """From `--OPTION-file` or `--OPTION`."""
    files = call.options.all(f"{option}-file")
    return read_input(call, files[-1]) if files and files[-1].text else call.options.text(option)


def replayed(call: Call) -> tuple[list[str], IO[bytes] | None]:
    """gh's arguments and stdin, with our copies in place of what we have read."""
    args, stdin = list(call.args), None
    for each in call.inputs:
        os.lseek(each.copy.fileno(), 0, os.SEEK_SET)
        if each.is_stdin:
            stdin = stdin or each.copy
        else:
            args[each.index] = f"{args[each.index][: each.offset]}/dev/fd/{each.copy.fileno()}"
    return args, stdin
