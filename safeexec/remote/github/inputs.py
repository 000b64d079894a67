"""Read once what gh would read, from a file or a stream, and give every send the same bytes."""

import os
from typing import IO

from safeexec.remote.github.call import Call, InputCopy
from safeexec.remote.sending import copy_of, read_all
from safeexec.shell.argv import Option


class NotACreate(Exception):
    """Raised when gh will prompt, or fail, or make something that we could not find again."""


def read_input(call: Call, value: Option, skip: int = 0) -> str:
    """Return the text of the file that `value` names after its first `skip` characters, and keep a copy."""
    path = value.text[skip:]
    try:
        data = read_all(0, "stdin") if path == "-" else read_all(path, path)
    except OSError:
        raise NotACreate from None
    call.inputs.append(InputCopy(value.index, value.offset + skip, path == "-", copy_of(data)))
    return data.decode(errors="replace")


def read_body(call: Call, option: str = "body") -> str:
    """Return the text from `--OPTION-file` or `--OPTION`."""
    files = call.options.all(f"{option}-file")
    return read_input(call, files[-1]) if files and files[-1].text else call.options.text(option)


def replayed(call: Call) -> tuple[list[str], IO[bytes] | None]:
    """Return gh's arguments and stdin, with our copies in place of what we have read."""
    args, stdin = list(call.args), None
    for each in call.inputs:
        os.lseek(each.copy.fileno(), 0, os.SEEK_SET)
        if each.is_stdin:
            stdin = stdin or each.copy
        else:
            args[each.index] = f"{args[each.index][: each.offset]}/dev/fd/{each.copy.fileno()}"
    return args, stdin
