"""Annotated tags, whose message and signature are history even where their commit lives on."""

import os

from safeexec.worktree.files import read_text
from safeexec.worktree.refs import TAGS
from safeexec.worktree.repository import Repository


def unheld_tags(repository: Repository, refs: list[tuple[str, str]], kept: list[str]) -> set[str]:
    """The ids of the annotated tags among `refs` that `kept` lacks.

    git does not record which tags it fetched. In a repository with a remote, another person's are taken to be.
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
    """Our own git calls do not inherit `GIT_COMMITTER_EMAIL`, so git names only the address in its settings."""
    configured = _address(repository.git.value("var", "GIT_COMMITTER_IDENT"))
    return {configured, os.environ.get("GIT_COMMITTER_EMAIL", "")} - {""}


def _address(identity: str) -> str:
    return identity.partition("<")[2].partition(">")[0]


def keeps_message(repository: Repository, old: str, new: str) -> bool:
    """Whether `new` is an annotated tag that says all that the tag `old` did."""
    objects = repository.git.blobs([old, new])
    before, after = (objects.get(oid, b"").partition(b"\n\n")[2].partition(b"-----BEGIN ")[0] for oid in (old, new))
    return objects.get(new, b"").startswith(b"object ") and before in after
