"""Find the work of other sessions that a step would discard, stage, commit or move."""

from safeexec import wording
from safeexec.ownership import describe
from safeexec.ownership.authors import PERSON, UNKNOWN
from safeexec.ownership.blame import Blame, Region
from safeexec.ownership.holds import Holds, enclosing
from safeexec.programs.affected_changes import DISCARD, POP, STASH_AWAY, AffectedChanges, Part
from safeexec.programs.base import FOREIGN, REVERT, Risk, Step
from safeexec.programs.git.argv import GitCall
from safeexec.startup import Iterator
from safeexec.worktree import diff
from safeexec.worktree.refs import STASH, stashes
from safeexec.worktree.scan import IGNORED

# Stands in place of a session's name for work that a person did before any session came.
THE_PERSON = ""


class OwnershipConflict(Risk):
    """The risk that a step takes work which other sessions hold.

    `held` gives each file's holders with their regions, and `commits` each commit's or stash's holder. Of the files
    that the step would take, `own` have the caller's work and no other session's, `mixed` have both, and `unclear` have
    only work of unknown origin.
    """

    def __init__(self, step: Step, taking: AffectedChanges, holds: Holds, call: GitCall | None) -> None:
        super().__init__(FOREIGN, taking.repository)
        self.step, self.taking, self.holds, self.call = step, taking, holds, call
        self.held: dict[str, dict[str, list[Region]]] = {}
        self.commits: dict[str, str] = {}
        self.own: list[str] = []
        self.mixed: list[str] = []
        self.unclear: list[str] = []
        # A tool that parks edits and puts them back is judged as for its reverts.
        self.cause = taking.plan.effect if taking.plan else REVERT if taking.act in (STASH_AWAY, POP) else ""
        self.asks = bool(taking.plan and taking.plan.asks)

    @property
    def holders(self) -> list[str]:
        return list(dict.fromkeys([*(one for owners in self.held.values() for one in owners), *self.commits.values()]))

    def rows(self, cwd: str) -> tuple[str, list[tuple[str, str]]]:
        """Return the opening sentence of the refusal, and the rows of its table."""
        whose = "another live session" if len(self.holders) == 1 else "other live sessions"
        if self.commits:
            kind = "stash" if any(name.startswith(STASH) for name in self.commits) else "commit"
            return f"It would {self.taking.act} a {kind} of {whose}:", list(map(self._commit_row, self.commits))
        if THE_PERSON in self.holders:
            whose = "the person" if len(self.holders) == 1 else "the person and of another live session"
        rows = [
            (describe.path(self.holds.repository.path(name), cwd), self._detail(name, owner, regions))
            for name, owners in self.held.items()
            for owner, regions in owners.items()
        ]
        return f"It would {self.taking.act} work of {whose}:", rows

    def closing_rows(self) -> list[str]:
        return [] if self.holders == [THE_PERSON] else [describe.when_holds_end(self.holds)]

    def _detail(self, name: str, owner: str, regions: list[Region]) -> str:
        if owner == THE_PERSON:
            return f"{describe.lines(regions)}: the person's, from before any session"
        how = "claimed by" if self.holds.claim_on(name) else f"{describe.lines(regions)}:"
        return f"{how} {describe.holder(self.holds, owner)}"

    def _commit_row(self, name: str) -> tuple[str, str]:
        repository, oid = self.holds.repository, self.taking.refs[name]
        subject = repository.git.value("log", "-1", "--no-show-signature", "--format=%s", oid, "--")
        listed = stashes(repository) if name.startswith(STASH) else []
        label = f"stash@{{{listed.index(oid)}}}" if oid in listed else oid[:8]
        holder = describe.holder(self.holds, self.commits[name])
        return label, f'"{wording.printable(wording.shorten(subject, 60))}": {holder}'


def find_conflicts(
    step: Step, takings: list[AffectedChanges], call: GitCall | None, persons_too: bool = False
) -> Iterator[OwnershipConflict]:
    """Yield a conflict for each set of affected changes in which another session holds something.

    With `persons_too`, the person's work counts as held wherever another session is live.
    """
    for taking in takings:
        holds = Holds(taking.repository, step.policy, step.line.session)
        found = OwnershipConflict(step, taking, holds, call)
        if taking.repository.top and holds.others_here:
            _classify_files(found, persons_too and not holds.is_alone)
        for name, oid in taking.refs.items():
            if holder := holds.against("", holds.author_of_commit(oid)):
                found.commits[name] = holder
                found.refs[name if name.startswith(STASH) else "HEAD"] = found.refs.get("HEAD", oid)
        if found.held or found.commits:
            yield found


def _classify_files(found: OwnershipConflict, persons_too: bool) -> None:
    """Sort the affected files into the conflict's `held`, `own`, `mixed` and `unclear`."""
    holds, taking = found.holds, found.taking
    changes = found.step.scan(taking.repository).changes
    # Every session's tests write to the same ignored files. Only a claim holds one.
    parts = [p for p in taking.parts if holds.claim_on(p.name) or getattr(changes.get(p.name), "origin", "") != IGNORED]
    holds.blames.prepare_parts(parts)
    own, unclear = {}, {}
    for part in parts:
        for region in affected_regions(holds, part):
            holder = holds.against(part.name, region.author)
            if holder is None and persons_too and region.author.kind == PERSON:
                holder = THE_PERSON
            if holder is not None:
                regions = found.held.setdefault(part.name, {}).setdefault(holder, [])
                regions += [region] * (region not in regions)
            elif holds.is_callers(part.name, region.author):
                own[part.name] = True
            elif region.author.kind == UNKNOWN:
                unclear[part.name] = True
    for path in taking.removed:
        within = (claim for claim in holds.claims.values() if path in enclosing(claim.name))
        for name, claim in [(path, holds.claim_on(path)), *((claim.name, claim) for claim in within)]:
            if claim and not holds.is_own(claim.session):
                found.held.setdefault(name, {claim.session: []})
    found.files = [name for name in found.held if name in changes]
    found.staged = [name for name in found.files if changes[name].staged and taking.act == DISCARD]
    # A staged version may be all the caller's own while the file is not.
    found.mixed = [name for name in own if name in found.held or _has_others_work(holds, name)]
    found.own = [name for name in own if name not in found.mixed]
    found.unclear = [name for name in unclear if name not in found.held and name not in own]


def _has_others_work(holds: Holds, name: str) -> bool:
    return any(holds.against(name, region.author) for region in holds.blames.of(name).regions())


def affected_regions(holds: Holds, part: Part) -> list[Region]:
    """Return the regions of a file that the step would take."""
    blame = holds.blames.of(part.name) if part.version is None else holds.blames.of_blob(part.name, part.version)
    if part.spared is None or not blame.hunks:
        return blame.regions()
    return regions_missing_from(blame, diff.split_lines(holds.blames.blob(part.spared)))


def regions_missing_from(blame: Blame, version: list[bytes]) -> list[Region]:
    """Return the regions that another version of the file lacks."""
    edits = diff.hunks_between(version, blame.lines)

    def differs(region: Region) -> bool:
        if region.new:
            return any(edit.new.start < region.new.stop and region.new.start < edit.new.stop for edit in edits)
        removed = {diff.without_ending(blame.base[at]) for at in region.old}
        near = (edit for edit in edits if edit.new.start <= region.new.start <= edit.new.stop)
        return any(diff.without_ending(version[at]) in removed for edit in near for at in edit.old)

    return blame.regions() if edits == blame.hunks else list(filter(differs, blame.regions()))
