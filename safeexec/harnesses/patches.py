"""Work out what a patch in the `apply_patch` format would leave in each file. Nothing is written."""

from collections.abc import Callable

_HEADERS = (b"*** Add File: ", b"*** Update File: ", b"*** Delete File: ")
_MOVE = b"*** Move to: "


def patched_files(patch: str, read: Callable[[str], bytes | None]) -> dict[str, bytes | None]:
    """None stands for a file that is removed, or a result that cannot be worked out."""
    files: dict[str, bytes | None] = {}
    for header, rows in _sections(patch.encode("utf-8", "replace").splitlines()):
        name = _name(header)
        if header.startswith(b"*** Add"):
            files[name] = b"".join(row[1:] + b"\n" for row in rows if row.startswith(b"+"))
        elif header.startswith(b"*** Delete"):
            files[name] = None
        else:
            old = files[name] if name in files else read(name)
            files[name] = None if old is None else _updated(old, rows)
            if rows and rows[0].startswith(_MOVE):
                files[name], files[_name(rows[0])] = None, files[name]
    return files


def _name(header: bytes) -> str:
    return header.partition(b": ")[2].strip().decode()


def _sections(rows: list[bytes]) -> list[tuple[bytes, list[bytes]]]:
    sections: list[tuple[bytes, list[bytes]]] = []
    for row in rows:
        if row.startswith(_HEADERS):
            sections.append((row, []))
        elif row.startswith(b"*** End Patch"):
            break
        elif sections:
            sections[-1][1].append(row)
    return sections


def _hunks(rows: list[bytes]) -> list[tuple[bytes, list[bytes]]]:
    """Each with the line that it comes after, if it names one."""
    hunks: list[tuple[bytes, list[bytes]]] = [(b"", [])]
    for row in rows:
        if row.startswith(b"@@"):
            hunks.append((row[2:].strip(), []))
        elif not row.startswith(b"***"):
            hunks[-1][1].append(row or b" ")
    return hunks


def _updated(content: bytes, rows: list[bytes]) -> bytes | None:
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    old, new, at = content.splitlines(), [], 0
    bare = [line.strip() for line in old]
    for anchor, hunk in _hunks(rows):
        wanted = [row[1:].strip() for row in hunk if not row.startswith(b"+")]
        start = _find(bare, [anchor], at) if anchor else at
        if start is not None and hunk:
            start = _find(bare, wanted, start) if wanted else len(old)
        if start is None:
            return None
        new += old[at:start]
        at = start
        for row in hunk:
            new += [row[1:]] if row.startswith(b"+") else old[at : at + (not row.startswith(b"-"))]
            at += not row.startswith(b"+")
    return b"".join(line + newline for line in new + old[at:])


def _find(lines: list[bytes], wanted: list[bytes], start: int) -> int | None:
    places = (at for at in range(start, len(lines)) if lines[at] == wanted[0])
    return next((at for at in places if lines[at : at + len(wanted)] == wanted), None)
