"""Stages of one pipeline must run together, or each would wait for the other. Needs /proc."""

import os

from safeexec.state import procfs


def are_joined(one: int, other: int) -> bool:
    """Whether what either process writes reaches the other's stdin, through any stages between."""
    if not any(_pipe(writer, 1) and _pipe(reader, 0) for writer, reader in ((one, other), (other, one))):
        return False
    stages = {(_pipe(pid, 0), _pipe(pid, 1)) for pid in procfs.every_pid()}
    return _pipe(other, 0) in _fed_by(one, stages) or _pipe(one, 0) in _fed_by(other, stages)


def _fed_by(pid: int, stages: set[tuple[str, str]]) -> set[str]:
    found, newest = set[str](), {_pipe(pid, 1)}
    while newest := newest - found - {""}:
        found |= newest
        newest = {output for source, output in stages if source in newest}
    return found


def _pipe(pid: int, fd: int) -> str:
    try:
        target = os.readlink(f"{procfs.folder_of(pid)}/fd/{fd}")
    except OSError:
        return ""
    return target if target.startswith("pipe:") else ""
