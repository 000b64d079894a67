"""List the files that some lines left changed, with a deletion and an addition joined where they are a rename."""

from dataclasses import dataclass, replace

from safeexec.review.diffs import MOST_FILE_BYTES, diffs_of, holds_secrets
from safeexec.review.facts import LineFacts
from safeexec.review.views import ChangedFile
from safeexec.snapshots.changes import net_changes
from safeexec.snapshots.versions import UNKNOWN_BLOB, Contents, VersionPair
from safeexec.worktree.diff import distinct_lines, is_text
from safeexec.worktree.repository import blob_id, object_format_of, repository_at

# With more candidates than this, only files with the very same contents count as renamed.
_MOST_COMPARED = 200


@dataclass
class NetChange:
    """A file from before the first of some `lines` to after the last."""

    versions: VersionPair
    lines: list[str]
    renamed_from: str | None = None

    @property
    def word(self) -> str:
        one = self.versions
        if not one.before or not one.after:
            return "deleted" if one.before else "added"
        return "renamed" if self.renamed_from else "mode" if one.before == one.after != UNKNOWN_BLOB else "edited"


def changed_files(facts: LineFacts) -> list[ChangedFile]:
    changes = net_with_renames(facts)
    diffs = diffs_of([one.versions for one in changes], facts.present, with_rows=False)
    return [
        ChangedFile(
            worktree=diff.worktree,
            name=diff.name,
            change=one.word,
            added=diff.added,
            removed=diff.removed,
            lines=one.lines,
            renamed_from=one.renamed_from,
            modes=diff.modes,
            guessed=diff.guessed,
        )
        for one in changes
        for diff in [diffs[one.versions]]
    ]


def net_with_renames(facts: LineFacts) -> list[NetChange]:
    net = {pair: NetChange(pair, lines) for pair, lines in net_changes(facts.changes).items()}
    order = {line: number for number, line in enumerate(facts.changes)}
    public = [
        one for one in net if not (one.ignored or holds_secrets(one.name) or UNKNOWN_BLOB in (one.before, one.after))
    ]
    for worktree in {one.worktree for one in public}:
        for old, new in _renames(worktree, [one for one in public if one.worktree == worktree]):
            lines = sorted({*net.pop(old).lines, *net[new].lines}, key=order.__getitem__)
            net[new] = NetChange(replace(old.then(new), name=new.name), lines, old.name)
    return list(net.values())


def _renames(worktree: str, changes: list[VersionPair]) -> list[tuple[VersionPair, VersionPair]]:
    """Pair deleted files with added ones that have the same contents, or else at least half of the same lines."""
    deleted: dict[str, list[VersionPair]] = {}
    for one in changes:
        if not one.after and one.before != blob_id(b"", object_format_of(one.before)):
            deleted.setdefault(one.before, []).append(one)
    found, added = [], []
    for one in (one for one in changes if not one.before):
        if deleted.get(one.after):
            found.append((deleted[one.after].pop(0), one))
        else:
            added.append(one)
    gone = [one for same in deleted.values() for one in same]
    if gone and added and len(gone) + len(added) <= _MOST_COMPARED and (repository := repository_at(worktree)):
        found += _similar(Contents(repository), gone, added)
    return found


def _similar(
    contents: Contents, gone: list[VersionPair], added: list[VersionPair]
) -> list[tuple[VersionPair, VersionPair]]:
    """Pair files that share at least half of their lines, the most alike first."""
    lines = {}
    for one in (*gone, *added):
        data = contents.read(one.name, one.before or one.after) or b""
        lines[one] = distinct_lines(data) if len(data) <= MOST_FILE_BYTES and is_text(data) else set()
    likeness = {
        (old, new): len(lines[old] & lines[new]) / max(len(lines[old]), len(lines[new]), 1)
        for old in gone
        for new in added
    }
    found: dict[VersionPair, VersionPair] = {}
    for old, new in sorted((pair for pair in likeness if likeness[pair] >= 0.5), key=lambda pair: -likeness[pair]):
        if old not in found and new not in found.values():
            found[old] = new
    return list(found.items())
