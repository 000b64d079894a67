"""Tell whether two steps are stages of one pipeline. Those must share a lease, or each would wait for the other."""

import os
from collections.abc import Iterator

from safeexec.store.log import find_line
from safeexec.system import processes


def are_joined(one: int, other: int) -> bool:
    """Say whether what either process writes reaches the other's stdin, through any stages between."""
    if not any(_pipe(writer, 1) and _pipe(reader, 0) for writer, reader in ((one, other), (other, one))):
        return False
    stages = {(_pipe(each.pid, 0), _pipe(each.pid, 1)) for each in processes.every_process()}
    return _pipe(other, 0) in _fed_by(one, stages) or _pipe(one, 0) in _fed_by(other, stages)


def are_written_as_stages(line_id: str, one: str, other: str) -> bool:
    """Say whether a line's text has these programs in two stages of one pipeline. ps does not show pipes."""
    # The parser is slow to load, and only a system without /proc needs it here.
    from safeexec.shell import grammar, syntax

    def walk(statement: syntax.Statement) -> Iterator[syntax.Statement]:
        yield statement
        match statement:
            case syntax.Group(parts) | syntax.Pipeline(parts) | syntax.Choice(parts):
                for part in parts:
                    yield from walk(part)
            case syntax.Chain(links):
                for _, link in links:
                    yield from walk(link)
            case syntax.Loop(_, _, body):
                yield from walk(body)

    def stages_with(command: str, pipeline: syntax.Pipeline) -> set[int]:
        program = os.path.basename(command.partition(" ")[0])
        return {
            at
            for at, stage in enumerate(pipeline.stages)
            for part in walk(stage)
            if isinstance(part, syntax.Command) and program in map(os.path.basename, part.words)
        }

    try:
        row = find_line(line_id)
        parts = list(walk(syntax.parse_script(row.command))) if row else []
    except grammar.Unparsable:
        return False
    found = ((stages_with(one, part), stages_with(other, part)) for part in parts if isinstance(part, syntax.Pipeline))
    return any(first and second and len(first | second) > 1 for first, second in found)


def _fed_by(pid: int, stages: set[tuple[str, str]]) -> set[str]:
    """Return the pipes that a process's output flows into, directly or through later stages."""
    found, newest = set[str](), {_pipe(pid, 1)}
    while newest := newest - found - {""}:
        found |= newest
        newest = {output for source, output in stages if source in newest}
    return found


def _pipe(pid: int, fd: int) -> str:
    target = processes.open_file(pid, fd)
    return target if target.startswith("pipe:") else ""
