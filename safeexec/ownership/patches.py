"""Read a patch as whole files before and after, and merge those into files that have changed since."""

import os
import stat
import tempfile
from pathlib import Path

from safeexec import wording
from safeexec.errors import SafeexecError, UsageError
from safeexec.store.handoffs import HandoffFile
from safeexec.system.git import split_nul
from safeexec.worktree import diff
from safeexec.worktree.files import lstat_or_none, read_content, real_location
from safeexec.worktree.merging import git_outside_repository, merge_contents
from safeexec.worktree.repository import Repository

MOST_PATCH_BYTES = 16_000_000


def plain_path(repository: Repository, name: str) -> str:
    """Return the path of a regular or missing file that lies in the worktree with no link on the way, or raise."""
    path = repository.path(name)
    if real_location(path) != path or ".git" in name.lower().split("/") or os.path.islink(path) or os.path.isdir(path):
        raise UsageError(f"{wording.quote(name)} is not a plain file in this worktree. Nothing was changed")
    if (info := lstat_or_none(path)) and info.st_size > diff.MOST_TEXT_BYTES:
        raise UsageError(f"{wording.quote(name)} is over {wording.size(diff.MOST_TEXT_BYTES)}. Nothing was changed")
    return path


def is_piped(fd: int) -> bool:
    """Say whether input comes from a pipe or a file. A harness may pass a socket or terminal that stays silent."""
    return stat.S_IFMT(os.fstat(fd).st_mode) in (stat.S_IFIFO, stat.S_IFREG)


def read_patch(repository: Repository, patch: bytes) -> list[HandoffFile]:
    """Return the files that a patch changes.

    It may have been made against the files as they are, the index or HEAD. Its paths are from the worktree's top.
    """
    if len(patch) > MOST_PATCH_BYTES:
        raise UsageError(f"the patch is over {wording.size(MOST_PATCH_BYTES)}")
    patch = patch.removeprefix(b"\xef\xbb\xbf")
    spellings = list(dict.fromkeys([patch, patch.replace(b"\r\n", b"\n")]))
    prefixed = any(sign in b"\n" + patch for sign in (b"\n+++ b/", b'\n+++ "b/', b"\n--- a/", b"\ndiff --git "))
    options = ["apply", "--whitespace=nowarn", f"-p{int(prefixed)}"]
    with tempfile.TemporaryDirectory() as scratch:
        # A model that writes a patch by hand often miscounts its lines.
        options += ["--recount"] * bool(
            git_outside_repository(Path(scratch)).attempt(*options, "--stat", stdin=spellings[-1]).status
        )
        names = _names(Path(scratch), options, spellings[-1])
        current = [read_content(plain_path(repository, name), diff.MOST_TEXT_BYTES) for name in names]
        bases = [current, *(_blobs_at(repository, [f"{where}:{name}" for name in names]) for where in (":0", "HEAD"))]
        failure = b""
        for base, text in ((base, text) for base in bases for text in spellings):
            folder, before = Path(tempfile.mkdtemp(dir=scratch)), dict(zip(names, base, strict=True))
            _write_files(repository, folder, before)
            applied = git_outside_repository(folder).attempt(*options, stdin=text)
            if not applied.status:
                return [_change(repository, folder, name, data) for name, data in before.items()]
            failure = failure or applied.err
    raise SafeexecError(f"the patch fits neither the files as they are, nor the index, nor HEAD: {_git_error(failure)}")


def _git_error(stderr: bytes) -> str:
    return wording.printable(os.fsdecode(stderr).strip().rpartition("\n")[2].removeprefix("error: "))


def _names(folder: Path, options: list[str], patch: bytes) -> list[str]:
    """Return the paths in a patch. It is also read in reverse, which gives the old names of renamed files."""
    names = []
    for direction in ([], ["-R"]):
        listed = git_outside_repository(folder).attempt(*options, *direction, "--numstat", "-z", stdin=patch)
        if listed.status:
            raise UsageError(f"this is not a patch as `git diff` or `diff -u` writes one: {_git_error(listed.err)}")
        names += [row.split("\t", 2)[-1] for row in split_nul(listed.out)]
    return list(dict.fromkeys(filter(None, names)))


def _blobs_at(repository: Repository, revisions: list[str]) -> list[bytes | None]:
    oids = repository.git.resolve_many(revisions)
    blobs = repository.git.blobs(oids)
    return [blobs.get(oid) for oid in oids]


def _is_executable(path: str | Path) -> bool:
    info = lstat_or_none(str(path))
    return bool(info and info.st_mode & 0o100)


def _write_files(repository: Repository, folder: Path, files: dict[str, bytes | None]) -> None:
    for name, data in files.items():
        if data is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
            (folder / name).chmod(0o755 if _is_executable(repository.path(name)) else 0o644)


def _change(repository: Repository, folder: Path, name: str, before: bytes | None) -> HandoffFile:
    if (folder / name).is_symlink():
        raise UsageError(f"the patch makes {wording.quote(name)} a link, and a hand-off takes only plain files")
    after = (folder / name).read_bytes() if (folder / name).is_file() else None
    executable = _is_executable(folder / name)
    sets_mode = after is not None and executable != _is_executable(repository.path(name))
    return HandoffFile(name, before, after, executable if sets_mode else None)


def merge_change(change: HandoffFile, current: bytes | None) -> tuple[bytes | None, bool]:
    """Return a file with a change merged into it, and whether that went without a conflict."""
    if current in (change.before, change.after):
        return change.after, True
    if current is None or change.before is None or change.after is None:
        return current, False
    merged = merge_contents(current, change.before, change.after)
    return (current, False) if merged is None else (merged, True)


def as_patch(changes: list[HandoffFile]) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        for side in "ab":
            Path(scratch, side).mkdir()
            for change in changes:
                if (data := change.before if side == "a" else change.after) is not None:
                    Path(scratch, side, change.name).parent.mkdir(parents=True, exist_ok=True)
                    Path(scratch, side, change.name).write_bytes(data)
        plain = ("--no-index", "--no-prefix", "--no-color", "--no-ext-diff", "--no-renames", "--binary")
        return git_outside_repository(Path(scratch)).attempt("diff", *plain, "a", "b").out
