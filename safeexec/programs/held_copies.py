"""Whether a version that a step would overwrite is held anywhere else."""

from safeexec.programs.base import OTHER, Plan, Step
from safeexec.records import cached_property
from safeexec.worktree import commits, copies, diff
from safeexec.worktree.copies import Copies, named_copies
from safeexec.worktree.files import parents, read_content, read_text, real_location
from safeexec.worktree.refs import REMOTES, STASH, refs_holding_commits, stashes
from safeexec.worktree.scan import IGNORED, Change

_MOST_BYTES = 64_000_000
_NAMES_AT_ONCE = 500
_UNREAD = "unread"
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "SQUASH_MSG")
_MARKERS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")


class Holding:
    """`victims` are the files that the plan overwrites, and `doomed` every path that the whole step does."""

    def __init__(self, step: Step, plan: Plan, victims: list[str], doomed: list[str], places: list[str]) -> None:
        self._plan, self._victims, self._doomed, self._places = plan, set(victims), doomed, places
        self._repository, self._git = plan.repository, plan.repository.git
        self._changes = step.scan(plan.repository).changes
        self._staged = [name for name in plan.index if name in self._changes and self._changes[name].staged]

    def files_at_risk(self) -> list[str]:
        """The cheap tests come first, so that git is asked only about what is left."""
        left = {}
        for name in sorted(self._victims):
            data = read_content(self._repository.path(name), _MOST_BYTES)
            oid = _UNREAD if data is None else diff.blob_id(data, self._object_format)
            if data != b"" and oid not in self._stays(name) and not (data and self._has_copy(name, data)):
                left[name] = {oid}
        readable = [name for name, oids in left.items() if oids != {_UNREAD} and self._changes[name].origin != IGNORED]
        for name, oid in self._as_git_would_store(readable):
            left[name].add(oid)
        stored = self._stored({oid for oids in left.values() for oid in oids} - {_UNREAD})
        return [
            name
            for name, oids in left.items()
            if oids.isdisjoint(self._stays(name))
            and not self._in_commits(name, oids & stored)
            and not self._in_a_patch(name)
        ]

    def _stored(self, oids: set[str]) -> set[str]:
        """Searching history can take a second, and is no use for what git has never stored."""
        # A partial clone would ask its remote for each.
        if "promisor" in read_text(f"{self._repository.common_dir}/config"):
            return oids
        return set(self._git.resolve_many([f"{oid}^{{blob}}" for oid in oids]))

    def staged_at_risk(self) -> list[str]:
        oids = {name: self._changes[name].index for name in self._staged}
        left = [name for name, oid in oids.items() if oid not in self._stays(name) and not self._file_stays_as(name)]
        blobs = self._git.blobs([oids[name] for name in left], _MOST_BYTES)
        return [name for name in left if not self._staged_is_held(name, oids[name], blobs.get(oids[name]))]

    def _file_stays_as(self, name: str) -> bool:
        return name not in self._victims and not self._changes[name].edited

    def _staged_is_held(self, name: str, oid: str, data: bytes | None) -> bool:
        if data is not None:
            file = b"" if name in self._victims else read_content(self._repository.path(name), _MOST_BYTES)
            if diff.lines_of(data) <= diff.lines_of(file or b"") or self._has_copy(name, data):
                return True
        return self._in_commits(name, {oid}, data)

    def _stays(self, name: str) -> set[str]:
        """Blobs that this path's file, index entry or HEAD holds afterwards."""
        change = self._changes[name]
        committed = change.head if not self._plan.destroys else ""
        return {self._plan.files.get(name, ""), self._plan.index.get(name, change.index), committed}

    @cached_property
    def _object_format(self) -> str:
        return self._repository.object_format()

    def _as_git_would_store(self, names: list[str]) -> list[tuple[str, str]]:
        """Line endings and filters make the blob differ from the file."""
        found: list[tuple[str, str]] = []
        for at in range(0, len(names), _NAMES_AT_ONCE):
            some = names[at : at + _NAMES_AT_ONCE]
            found += zip(some, self._git.attempt("hash-object", "--", *some).text.split(), strict=False)
        return found

    @cached_property
    def _copies(self) -> Copies:
        return Copies([self._repository.path(name) for name in self._changes], self._doomed)

    @cached_property
    def _other_tops(self) -> list[str]:
        return [other.top for other in self._repository.worktrees()[1:]]

    def _has_copy(self, name: str, data: bytes) -> bool:
        return self._copies.hold(
            data, [*(f"{top}/{name}" for top in self._other_tops), *named_copies(self._places, name)]
        )

    @cached_property
    def _patched(self) -> dict[str, set[bytes]]:
        """What the patches that the line names would add."""
        paths = [real_location(place) for place in self._places if place.endswith((".patch", ".diff"))]
        spared = [path for path in paths if set(self._doomed).isdisjoint([path, *parents(path)])]
        return copies.added_by(b"\n".join(read_content(path, _MOST_BYTES) or b"" for path in spared))

    def _in_a_patch(self, name: str) -> bool:
        data = read_content(self._repository.path(name), _MOST_BYTES) if name in self._patched else None
        if data is None or self._plan.destroys:
            return False
        held = self._git.blobs(list(self._stays(name) - {OTHER}), _MOST_BYTES).values()
        return diff.lines_of(data) <= self._patched[name].union(*map(diff.lines_of, held))

    @cached_property
    def _refs(self) -> dict[str, str]:
        refs = refs_holding_commits(self._repository)
        return {name: oid for name, oid in refs.items() if name.startswith(REMOTES) or not self._plan.destroys}

    @cached_property
    def _names(self) -> list[str]:
        return sorted({*self._victims, *self._staged})

    @cached_property
    def _at_tips(self) -> dict[str, set[str]]:
        # Until someone edits it, what a merge wrote can be made again by merging again.
        merged = ["AUTO_MERGE"] if self._repository.has(*_UNDER_WAY) else []
        return commits.versions_at(self._git, merged + commits.trees_of(self._refs), self._names)

    @cached_property
    def _in_history(self) -> set[str]:
        under_way = [name for name in _UNDER_WAY[:-1] if self._repository.has(name)]
        names = [name for name in self._names if self._changes[name].origin != IGNORED]
        return commits.in_history(self._git, [*self._refs.values(), *under_way], names[:_NAMES_AT_ONCE])

    @cached_property
    def _in_head(self) -> set[str]:
        return set() if self._plan.destroys else commits.in_head(self._git)

    def holds_blob(self, name: str, oid: str) -> bool:
        return oid in self._at_tips[name] or oid in self._in_history

    def _in_commits(self, name: str, oids: set[str], data: bytes | None = None) -> bool:
        if any(self.holds_blob(name, oid) or oid in self._in_head for oid in oids):
            return True
        change = self._changes[name]
        if not change.sides and not self._stashed[name]:
            return False
        data = read_content(self._repository.path(name), _MOST_BYTES) if data is None else data
        return data is not None and self._came_from_commits(name, change, data)

    @cached_property
    def _stashed(self) -> dict[str, set[str]]:
        kept = {} if self._plan.destroys else {STASH + oid: oid for oid in stashes(self._repository)}
        found = commits.versions_at(self._git, commits.trees_of(kept), self._names if kept else [])
        return {name: found.get(name, set()) - {self._changes[name].head} for name in self._names}

    def _came_from_commits(self, name: str, change: Change, data: bytes) -> bool:
        """An untouched conflict, or a stash applied to a file that has moved on, has only lines that commits hold."""
        lines = diff.lines_of(data)
        if change.sides and not any(line.startswith(_MARKERS[0]) for line in lines):
            return False
        sources = [oid for oid in change.sides if self.holds_blob(name, oid)] + list(self._stashed[name])
        blobs = self._git.blobs([change.head, *sources], _MOST_BYTES)
        added = {line for line in lines - diff.lines_of(blobs.get(change.head, b"")) if not line.startswith(_MARKERS)}
        return bool(added) and added <= set().union(*map(diff.lines_of, blobs.values()))
