"""Treat a call of a client's write, edit or patch tool as a line, and work out what it would write.

On the start-up path.
"""

from __future__ import annotations

import os

from safeexec import wording
from safeexec.harnesses.base import FILE_FIELDS, HookEvent, text_in
from safeexec.ownership.edits import check_edit
from safeexec.policy.verdicts import BLOCK
from safeexec.proxy.line import Line, LineRequest
from safeexec.store import log
from safeexec.worktree.files import read_content
from safeexec.worktree.repository import find_repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_MOST_BYTES = 16_000_000
_PATCH_HEADERS = (b"*** Add File: ", b"*** Update File: ", b"*** Delete File: ")
_PATCH_MOVE = b"*** Move to: "


def begin_edit(event: HookEvent) -> Line:
    """Open a line for the edit, and refuse it if it would overwrite another session's work."""
    files = {_absolute(name, event.cwd): new for name, new in _edited_files(event).items() if "\0" not in name}
    cwd = _starting_folder(list(files), event.cwd)
    inside = cwd.rstrip("/") + "/"
    text = wording.command([event.tool, *(path.removeprefix(inside) for path in files)])
    line = Line.open(LineRequest(text, cwd, kind=log.EDIT, whole=False, session=event.session, by_hook=True))
    for path, new in files.items() if line.context.id else ():
        if refusal := check_edit(event.session, path, new, line.policy, event.cwd):
            log.record_step(line.context.id, text, event.cwd, BLOCK, effect="foreign", message=refusal, told=True)
            line.refuse(refusal)
            break
    return line


def _starting_folder(files: list[str], cwd: str) -> str:
    """Return the line's folder. It belongs to the worktree that it edits, wherever the client was started."""
    here, there = find_repository(cwd), find_repository(os.path.dirname(files[0])) if files else None
    return there.top if there and there.top and (not here or here.top != there.top) else cwd


def _absolute(name: str, cwd: str) -> str:
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(name)))


def _edited_files(event: HookEvent) -> dict[str, bytes | None]:
    """Return each file that the call names, with what it will hold, or None where that cannot be worked out."""
    fields = event.input
    if "*** Begin Patch" in (patch := text_in(fields, "command", "patchText", "input", "patch") or ""):
        return patched_files(patch, lambda name: _content(name, event.cwd))
    if (name := text_in(fields, *FILE_FIELDS)) is None:
        names = fields["paths"] if isinstance(fields.get("paths"), list) else []
        return dict.fromkeys(name for name in names if isinstance(name, str))
    if (content := text_in(fields, "content")) is not None:
        return {name: _encoded(content)}
    new = _content(name, event.cwd)
    for edit in fields["edits"] if isinstance(fields.get("edits"), list) else [fields]:
        new = None if new is None else _replaced(new, edit)
    return {name: new}


def _content(name: str, cwd: str) -> bytes | None:
    """Return a file's content: empty if it is not there, and None if it cannot be read."""
    if "\0" in name:
        return None
    path = _absolute(name, cwd)
    return read_content(path, _MOST_BYTES) if os.path.exists(path) else b""


def _replaced(content: bytes, edit: Any) -> bytes | None:
    """Return the content after one replacement of old text by new, or None if it does not apply."""
    texts = text_in(edit, "old_string", "oldString", "oldText"), text_in(edit, "new_string", "newString", "newText")
    if texts[0] is None or texts[1] is None:
        return None
    old, new = _encoded(texts[0]), _encoded(texts[1])
    if b"\r\n" in content and b"\r" not in old + new:
        old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
    if not old:
        return new
    every = any(edit.get(name) for name in ("replace_all", "replaceAll", "allow_multiple"))
    return content.replace(old, new, -1 if every else 1) if old in content else None


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def patched_files(patch: str, read: Callable[[str], bytes | None]) -> dict[str, bytes | None]:
    """Return what a patch in the `apply_patch` format would leave in each file. Nothing is written.

    None stands for a file that is removed, or a result that cannot be worked out.
    """
    files: dict[str, bytes | None] = {}
    for header, rows in _patch_sections(patch.encode("utf-8", "replace").splitlines()):
        name = _name_in_header(header)
        if header.startswith(b"*** Add"):
            files[name] = b"".join(row[1:] + b"\n" for row in rows if row.startswith(b"+"))
        elif header.startswith(b"*** Delete"):
            files[name] = None
        else:
            old = files[name] if name in files else read(name)
            files[name] = None if old is None else _with_hunks(old, rows)
            if rows and rows[0].startswith(_PATCH_MOVE):
                files[name], files[_name_in_header(rows[0])] = None, files[name]
    return files


def _name_in_header(header: bytes) -> str:
    return header.partition(b": ")[2].strip().decode()


def _patch_sections(rows: list[bytes]) -> list[tuple[bytes, list[bytes]]]:
    sections: list[tuple[bytes, list[bytes]]] = []
    for row in rows:
        if row.startswith(_PATCH_HEADERS):
            sections.append((row, []))
        elif row.startswith(b"*** End Patch"):
            break
        elif sections:
            sections[-1][1].append(row)
    return sections


def _hunks(rows: list[bytes]) -> list[tuple[bytes, list[bytes]]]:
    """Split a file's rows into hunks, each with the line that it comes after, if it names one."""
    hunks: list[tuple[bytes, list[bytes]]] = [(b"", [])]
    for row in rows:
        if row.startswith(b"@@"):
            hunks.append((row[2:].strip(), []))
        elif not row.startswith(b"***"):
            hunks[-1][1].append(row or b" ")
    return hunks


def _with_hunks(content: bytes, rows: list[bytes]) -> bytes | None:
    """Return the content after a patch's hunks, or None if one does not match. Indentation is ignored in matching."""
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    old, new, at = content.splitlines(), [], 0
    bare = [line.strip() for line in old]
    for anchor, hunk in _hunks(rows):
        wanted = [row[1:].strip() for row in hunk if not row.startswith(b"+")]
        start = _find_lines(bare, [anchor], at) if anchor else at
        if start is not None and hunk:
            start = _find_lines(bare, wanted, start) if wanted else len(old)
        if start is None:
            return None
        new += old[at:start]
        at = start
        for row in hunk:
            new += [row[1:]] if row.startswith(b"+") else old[at : at + (not row.startswith(b"-"))]
            at += not row.startswith(b"+")
    return b"".join(line + newline for line in new + old[at:])


def _find_lines(lines: list[bytes], wanted: list[bytes], start: int) -> int | None:
    places = (at for at in range(start, len(lines)) if lines[at] == wanted[0])
    return next((at for at in places if lines[at : at + len(wanted)] == wanted), None)
