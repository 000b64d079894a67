"""Stage, commit or discard only the caller's own lines, even in files that hold others' work (`safeexec mine`)."""

import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from safeexec import wording
from safeexec.errors import UNKNOWN, SafeexecError, UsageError
from safeexec.ownership import claims, describe, patches
from safeexec.ownership.authors import PERSON
from safeexec.ownership.blame import Blame, Region
from safeexec.ownership.conflicts import regions_missing_from
from safeexec.ownership.holds import Holds, enclosing
from safeexec.ownership.suggestions import options_as_words
from safeexec.programs.git.index import COMMIT_OPTIONS
from safeexec.shell.argv import parse
from safeexec.snapshots import losses
from safeexec.snapshots.discard import rewrite
from safeexec.store.handoffs import HandoffFile
from safeexec.store.log import DISCARD
from safeexec.system import caller
from safeexec.system.git import Git, split_nul
from safeexec.system.locks import poll_until
from safeexec.system.run import find_programs, run_attached
from safeexec.worktree import diff
from safeexec.worktree.files import is_folder, lstat_or_none, read_content
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import CONFLICTED, IGNORED, Change, Scan

_LOCK_SECONDS = 10


class IndexBusy(SafeexecError):
    """Another git has kept the index locked for too long."""

    status = UNKNOWN


class _FilesWithOwnLines:
    """The changed files at or under some paths that have work of the caller's.

    `whole` have no other work, and `shared` do. A claim makes all of a file the caller's, except for the person's lines
    if `spare_persons` is set.
    """

    def __init__(self, repository: Repository, names: list[str], spare_persons: bool = False) -> None:
        self.repository, self.holds, self._spare_persons = repository, claims.holds_in(repository), spare_persons
        wanted = set(names or [""])
        self.changes: dict[str, Change] = {
            name: change
            for name, change in Scan(repository, self.holds.policy.files["disposable"]).changes.items()
            if change.origin not in (IGNORED, CONFLICTED) and not wanted.isdisjoint(enclosing(name))
        }
        self.holds.blames.prepare(list(self.changes))
        own = {name: list(map(self.is_own(name), self.blame(name).regions())) for name in self.changes}
        self.whole = [name for name in own if all(own[name])]
        self.shared = [name for name in own if any(own[name]) and not all(own[name])]
        if not self.whole and not self.shared:
            raise SafeexecError("no change there is known to be this session's. `safeexec status` shows whose they are")

    def blame(self, name: str) -> Blame:
        return self.holds.blames.of(name)

    def is_own(self, name: str) -> Callable[[Region], bool]:
        return lambda region: (
            self.holds.is_callers(name, region.author) and not (self._spare_persons and region.author.kind == PERSON)
        )

    def paths(self) -> list[str]:
        return [self.repository.path(name) for name in sorted(self.whole + self.shared)]


def with_only(blame: Blame, wanted: Callable[[Region], bool]) -> bytes:
    """Return HEAD's version of a file with only the wanted regions applied."""
    lines, at = [], 0
    for region in filter(wanted, blame.regions()):
        lines += blame.base[at : region.old.start] + blame.lines[region.new.start : region.new.stop]
        at = region.old.stop
    return _joined(lines + blame.base[at:])


def without(blame: Blame, unwanted: Callable[[Region], bool]) -> bytes:
    """Return a file with the unwanted regions taken back. Restored lines get the file's own line endings."""
    converts = all(line.endswith(b"\r\n") for line in blame.lines[:1]) and b"\r\n" not in b"".join(blame.base[:1])
    lines, at = [], 0
    for region in filter(unwanted, blame.regions()):
        back = blame.base[region.old.start : region.old.stop]
        lines += blame.lines[at : region.new.start]
        lines += [line.replace(b"\n", b"\r\n") for line in back] if converts and blame.lines else back
        at = region.new.stop
    return _joined(lines + blame.lines[at:])


def _joined(lines: list[bytes]) -> bytes:
    """Join lines, adding the line ending that one may lack because it used to be the last."""
    return b"".join([*(line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1]), *lines[-1:]])


def add(words: list[str]) -> list[str]:
    """Stage the caller's lines at or under some paths, and return the files."""
    repository, names = claims.locate(words)
    with _locked_index(repository) as git:
        files = _FilesWithOwnLines(repository, names)
        _stage_whole(git, files.whole)
        for name in files.shared:
            _stage(git, files, name, _added_to_index(files, name))
    return files.paths()


def _added_to_index(files: _FilesWithOwnLines, name: str) -> bytes:
    """Return a file's staged version with the caller's lines added to it."""
    blame, staged = files.blame(name), files.holds.blames.blob(files.changes[name].index) or b""
    unstaged, is_own = regions_missing_from(blame, diff.split_lines(staged)), files.is_own(name)
    change = HandoffFile(name, b"".join(blame.base), with_only(blame, is_own))
    data, is_clean = patches.merge_change(change, staged)
    return data if is_clean and data else with_only(blame, lambda region: is_own(region) or region not in unstaged)


def commit(args: list[str]) -> int:
    """Commit the caller's lines, and return git's status. A private index lets what others have staged stay staged."""
    given = parse(COMMIT_OPTIONS, args)
    if given.on("all", "include", "only", "patch", "interactive", "pathspec-from-file"):
        raise UsageError("`mine commit` chooses the lines itself, and takes none of git's options for that")
    options = options_as_words(given, COMMIT_OPTIONS, ())
    repository, names = claims.locate(given.operands)
    if repository.has("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
        raise SafeexecError("a merge is under way, and its commit must take the whole index")
    with _locked_index(repository) as git, tempfile.TemporaryDirectory(dir=repository.git_dir) as scratch:
        files, head = _FilesWithOwnLines(repository, names), repository.git.resolve("HEAD")
        if head and given.on("amend") and not caller.current_line():
            _require_own_commit(files.holds, head)
        private = repository.git.with_env(GIT_INDEX_FILE=f"{scratch}/index")
        _copy_index(git.env["GIT_INDEX_FILE"], f"{scratch}/index")
        private.run("read-tree", *(["--reset", head] if head else ["--empty"]))
        _stage_whole(private, files.whole)
        for name in files.shared:
            _stage(private, files, name, with_only(files.blame(name), files.is_own(name)))
        # Through the shim, if there is one: the policy's rules apply to this commit as to any.
        argv = ["git", *([] if _runs_in(repository) else ["-C", repository.top]), "commit", *options]
        status = run_attached(
            shutil.which("git") or find_programs("git", os.defpath)[0],
            argv,
            {**os.environ, "GIT_INDEX_FILE": f"{scratch}/index"},
        )
        if repository.git.resolve("HEAD") != head:
            _update_index_after_commit(git, files)
    return status


def _require_own_commit(holds: Holds, oid: str) -> None:
    """Refuse to amend another session's commit. Outside a line there is no shim to do that."""
    holder = holds.against("", holds.author_of_commit(oid))
    if holder and not claims.may_act_for(holds, holder):
        raise claims.HeldByAnother(f"refused (foreign): it would amend a commit of {describe.holder(holds, holder)}")


def _runs_in(repository: Repository) -> bool:
    try:
        return claims.locate([])[0].top == repository.top
    except SafeexecError:
        return False


def _update_index_after_commit(git: Git, files: _FilesWithOwnLines) -> None:
    """Bring the real index up to date with the new commit, which the next one would otherwise undo."""
    listed = os.fsencode("".join(f":(literal){name}\0" for name in files.whole + files.shared))
    git.run("reset", "-q", "HEAD", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listed)
    for name in (name for name in files.shared if files.changes[name].staged):
        _stage(git, files, name, _added_to_index(files, name))


def discard(words: list[str]) -> tuple[str, list[str]]:
    """Save and then take back the caller's lines. Return the id of the line to undo, and the files."""
    repository, names = claims.locate(words)
    for name in filter(lambda name: is_folder(repository.path(name)), names):
        raise UsageError(f"{wording.quote(name or '.')} is a folder. discard takes files, named one by one")
    files = _FilesWithOwnLines(repository, names, spare_persons=True)
    results: dict[str, tuple[bytes | None, bool | None]] = {}
    for name in files.whole + files.shared:
        path, blame = patches.plain_path(repository, name), files.blame(name)
        if name in files.shared:
            results[name] = (without(blame, files.is_own(name)), None)
        elif files.changes[name].head:
            results[name] = (repository.git.run("cat-file", "--filters", f"HEAD:{name}").out, None)
        elif read_content(path, diff.MOST_TEXT_BYTES) is not None:
            results[name] = (None, None)
    command = wording.command(["safeexec", "mine", "discard", *words])
    with _locked_index(repository) as git:
        line = rewrite(DISCARD, command, repository, results, losses.DISCARDED)
        for name in (name for name in results if files.changes[name].staged):
            staged = files.holds.blames.of_blob(name, files.changes[name].index)
            if results[name][0] is None:
                git.run("update-index", "--force-remove", "--", name)
            else:
                _stage(git, files, name, without(staged, files.is_own(name)))
    return line, files.paths()


def _stage_whole(git: Git, names: list[str]) -> None:
    git.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=os.fsencode("".join(f"{n}\0" for n in names)))


def _stage(git: Git, files: _FilesWithOwnLines, name: str, data: bytes) -> None:
    listed = split_nul(git.run("ls-files", "-s", "-z", "--", f":(literal){name}").out)
    info = lstat_or_none(files.repository.path(name))
    mode = listed[0].split()[0] if listed else "100755" if info and info.st_mode & 0o100 else "100644"
    oid = git.run("hash-object", "-w", "--stdin", f"--path={name}", stdin=data).text
    git.run("update-index", "--add", "--cacheinfo", f"{mode},{oid},{name}")


def _copy_index(index: str, to: str) -> None:
    """Copy an index with its modification time, which git uses to decide which entries to check again."""
    if os.path.exists(index):
        shutil.copy2(index, to)


@contextmanager
def _locked_index(repository: Repository) -> Iterator[Git]:
    """Take git's own lock on the index, and yield a git that works on a copy. On success, the copy replaces it."""
    index = f"{repository.git_dir}/index"
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if not poll_until(lambda: _create_lock_file(f"{index}.lock"), _LOCK_SECONDS):
        raise IndexBusy(f"another git has held {index}.lock for {_LOCK_SECONDS} s. Nothing was changed")
    try:
        with tempfile.TemporaryDirectory(dir=repository.git_dir) as scratch:
            _copy_index(index, f"{scratch}/index")
            yield repository.git.with_env(GIT_INDEX_FILE=f"{scratch}/index")
            if os.path.exists(f"{scratch}/index"):
                os.replace(f"{scratch}/index", index)
    finally:
        os.unlink(f"{index}.lock")


def _create_lock_file(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
    except FileExistsError:
        return False
    except OSError as error:
        raise SafeexecError(f"cannot create {path}: {error.strerror}") from error
    return True
