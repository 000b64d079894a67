"""A call of a harness's write or edit tool, as a line of its own. On the start-up path."""

from __future__ import annotations

import os

from safeexec import wording
from safeexec.harnesses.payloads import FILE_FIELDS, Payload, text_in
from safeexec.ownership.edits import check_edit
from safeexec.policy.verdicts import BLOCK
from safeexec.proxy.line import Line, LineRequest
from safeexec.store import log
from safeexec.worktree.files import read_content
from safeexec.worktree.repository import find_repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KIND = "edit"
_MOST_BYTES = 16_000_000


def begin_edit(payload: Payload) -> Line:
    """Open a line for the edit, and refuse it if it would overwrite another session's work."""
    files = {_absolute(name, payload.cwd): new for name, new in _files(payload).items() if "\0" not in name}
    cwd = _starting_folder(list(files), payload.cwd)
    inside = cwd.rstrip("/") + "/"
    text = wording.command([payload.tool, *(path.removeprefix(inside) for path in files)])
    line = Line.open(LineRequest(text, cwd, kind=KIND, whole=False, session=payload.session, by_hook=True))
    for path, new in files.items() if line.context.id else ():
        if refusal := check_edit(payload.session, path, new, line.policy, payload.cwd):
            log.record_step(line.context.id, text, payload.cwd, BLOCK, effect="foreign", message=refusal, told=True)
            line.refuse(refusal)
            break
    return line


def _starting_folder(files: list[str], cwd: str) -> str:
    """The line belongs to the worktree that it edits, wherever the client was started."""
    here, there = find_repository(cwd), find_repository(os.path.dirname(files[0])) if files else None
    return there.top if there and there.top and (not here or here.top != there.top) else cwd


def _absolute(name: str, cwd: str) -> str:
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(name)))


def _files(payload: Payload) -> dict[str, bytes | None]:
    """Each file that the call names, with what it will hold. None where that cannot be worked out."""
    fields = payload.input
    if "*** Begin Patch" in (patch := text_in(fields, "command", "patchText", "input", "patch") or ""):
        from safeexec.harnesses.patches import patched_files

        return patched_files(patch, lambda name: _content(name, payload.cwd))
    if (name := text_in(fields, *FILE_FIELDS)) is None:
        names = fields["paths"] if isinstance(fields.get("paths"), list) else []
        return dict.fromkeys(name for name in names if isinstance(name, str))
    name = name.removeprefix("@") if payload.harness == "pi" else name
    if (content := text_in(fields, "content")) is not None:
        return {name: _encoded(content)}
    new = _content(name, payload.cwd)
    for edit in fields["edits"] if isinstance(fields.get("edits"), list) else [fields]:
        new = None if new is None else _replaced(new, edit)
    return {name: new}


def _content(name: str, cwd: str) -> bytes | None:
    """Empty for a file that is not there, and None for one that cannot be read."""
    if "\0" in name:
        return None
    path = _absolute(name, cwd)
    return read_content(path, _MOST_BYTES) if os.path.exists(path) else b""


def _replaced(content: bytes, edit: Any) -> bytes | None:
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
