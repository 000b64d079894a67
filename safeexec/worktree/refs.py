"""Read the refs that keep commits alive: branches, tags, notes, stashes and a detached HEAD. On the start-up path."""

import os

from safeexec.system.git import checked, join_lines
from safeexec.system.run import Captured
from safeexec.worktree.files import changed_since, lstat_or_none, read_text
from safeexec.worktree.repository import Repository

# A stash has no lasting name, so it goes by this prefix and its commit id.
STASH = "stash:"
# A branch or tag that a push dropped from a remote goes by this prefix and its full name there.
ON_REMOTE = "remote:"
HEADS, TAGS, NOTES, REMOTES = "refs/heads/", "refs/tags/", "refs/notes/", "refs/remotes/"
_AUTOSTASH_FILES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")


def start_reading_refs(repository: Repository, *more: str) -> Captured:
    """Start git listing the local refs and any under `more`, so that other work can go on meanwhile."""
    places = ("refs/heads", "refs/tags", "refs/notes", "refs/stash", *more)
    return repository.git.start("for-each-ref", "--format=%(refname) %(objectname)", *places)


def finish_reading_refs(repository: Repository, running: Captured) -> dict[str, str]:
    rows = checked(running.finish(), "for-each-ref").text.split("\n")
    refs = {name: oid for name, _, oid in (row.partition(" ") for row in rows if row)}
    if refs.pop("refs/stash", None):
        refs.update((STASH + oid, oid) for oid in stashes(repository))
    refs.update((STASH + oid, oid) for oid in autostashes(repository))
    if head := detached_head(repository):
        refs["HEAD"] = head
    return refs


def read_refs(repository: Repository, *more: str) -> dict[str, str]:
    """Map each local ref, stash and detached HEAD to its object, with any refs under `more`."""
    return finish_reading_refs(repository, start_reading_refs(repository, *more))


def stashes(repository: Repository) -> list[str]:
    """Return the commits on the stash list, newest first."""
    if log := read_text(f"{repository.common_dir}/logs/refs/stash"):
        return [row.split(" ", 2)[1] for row in reversed(log.split("\n")) if " " in row]
    if not any(os.path.exists(f"{repository.common_dir}/{name}") for name in ("reftable", "refs/stash")):
        return []
    return repository.git.value("rev-list", "-g", "refs/stash", "--").split()


def autostashes(repository: Repository) -> list[str]:
    """Return the stash that a stopped rebase or merge will apply when it ends. It is not on the stash list."""
    found = [read_text(f"{repository.git_dir}/{name}") for name in _AUTOSTASH_FILES]
    if repository.has("MERGE_HEAD") and os.path.exists(f"{repository.common_dir}/reftable"):
        found.append(repository.git.resolve("MERGE_AUTOSTASH"))
    return [oid for oid in found if oid]


def head_ref(repository: Repository) -> str:
    """Return the full name of the branch that is checked out, or "HEAD" if none is."""
    head = read_text(f"{repository.git_dir}/HEAD")
    if head.endswith("/.invalid"):  # reftable
        return repository.git.value("symbolic-ref", "-q", "HEAD") or "HEAD"
    return head.removeprefix("ref: ") if head.startswith("ref: ") else "HEAD"


def detached_head(repository: Repository) -> str:
    return repository.git.resolve("HEAD") if head_ref(repository) == "HEAD" else ""


def refs_holding_commits(repository: Repository) -> dict[str, str]:
    """Return the local refs, with the remote branches and other worktrees' HEADs, which undo never restores."""
    found = read_refs(repository, REMOTES.rstrip("/"))
    for other in repository.worktrees():
        if other.top != repository.top and (head := detached_head(other)):
            found[f"HEAD:{other.top}"] = head
    return found


def range_input(tips: list[str], kept: list[str]) -> bytes:
    """Return the input for git's `--stdin` that selects what `tips` reach and `kept` do not.

    git reads it on meeting that option, so `--ignore-missing` must come first.
    """
    return join_lines([*tips, *(f"^{oid}" for oid in set(kept))])


def commits_only_in(repository: Repository, tips: list[str], kept: list[str]) -> list[str]:
    """Return the commits that `tips` reach and `kept` do not, newest first."""
    if not tips:
        return []
    return repository.git.run("rev-list", "--ignore-missing", "--stdin", stdin=range_input(tips, kept)).text.split()


def refs_changed_since(repository: Repository, moment: float) -> bool:
    """Say whether any ref may have moved, without starting git.

    git moves a ref by renaming a lock file, which shows in the time of the ref's folder.
    """
    common = repository.common_dir
    if any(changed_since(lstat_or_none(path), moment) for path in (f"{repository.git_dir}/HEAD", f"{common}/refs")):
        return True
    paths = [f"{common}/{name}" for name in ("packed-refs", "logs/refs/stash", "reftable")]
    paths += [folder for kind in ("heads", "tags", "notes") for folder, _, _ in os.walk(f"{common}/refs/{kind}")]
    return any(changed_since(info, moment) for info in map(lstat_or_none, paths) if info)


def short_name(ref: str) -> str:
    """Name a ref as a message should, such as `branch main`."""
    if ref.startswith(STASH):
        return f"stash {ref.removeprefix(STASH)[:8]}"
    if ref.startswith(ON_REMOTE):
        return f"remote {short_name(ref.removeprefix(ON_REMOTE))}"
    for prefix, kind in ((HEADS, "branch"), (TAGS, "tag"), (NOTES, "notes"), (REMOTES, "remote branch")):
        if ref.startswith(prefix):
            return f"{kind} {ref.removeprefix(prefix)}"
    return "detached HEAD" if ref == "HEAD" else ref


def unique_tags(repository: Repository, refs: list[tuple[str, str]], kept: list[str]) -> set[str]:
    """Return the ids of the user's own annotated tags among `refs` that `kept` lacks.

    git does not record which tags it fetched. In a repository with a remote, another person's are taken to be fetched.
    """
    held = set(kept)
    objects = repository.git.blobs([oid for name, oid in refs if name.startswith(TAGS) and oid not in held])
    tags = {oid: data for oid, data in objects.items() if data.startswith(b"object ")}
    if not tags or "[remote " not in read_text(f"{repository.common_dir}/config"):
        return set(tags)
    own = _own_addresses(repository)
    return {
        oid for oid, data in tags.items() if not own or _address(os.fsdecode(data).partition("\ntagger ")[2]) in own
    }


def _own_addresses(repository: Repository) -> set[str]:
    """Return the user's email addresses. Our git calls do not inherit `GIT_COMMITTER_EMAIL`, so it is added."""
    configured = _address(repository.git.value("var", "GIT_COMMITTER_IDENT"))
    return {configured, os.environ.get("GIT_COMMITTER_EMAIL", "")} - {""}


def _address(identity: str) -> str:
    return identity.partition("<")[2].partition(">")[0]


def keeps_message(repository: Repository, old: str, new: str) -> bool:
    """Say whether `new` is an annotated tag that says all that the tag `old` did."""
    objects = repository.git.blobs([old, new])
    before, after = (objects.get(oid, b"").partition(b"\n\n")[2].partition(b"-----BEGIN ")[0] for oid in (old, new))
    return objects.get(new, b"").startswith(b"object ") and before in after
