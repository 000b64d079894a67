"""Say whose the uncommitted work in a file is: the caller's, the person's, another session's, or unknown."""

from safeexec.ownership import describe
from safeexec.ownership.authors import PERSON, SESSION, UNKNOWN, Author
from safeexec.ownership.conflicts import affected_regions
from safeexec.ownership.holds import Holds
from safeexec.programs.affected_changes import Part
from safeexec.programs.base import Step
from safeexec.records import cached_property
from safeexec.store.log import writing_times
from safeexec.worktree import diff
from safeexec.worktree.files import TICK, birth_time
from safeexec.worktree.repository import Repository
from safeexec.worktree.scan import IGNORED, UNTRACKED

_MOST_FILES_SEARCHED = 50


class Owners:
    """The authors of one worktree's uncommitted work, as the session of a step sees them. Claims do not count."""

    def __init__(self, step: Step, repository: Repository) -> None:
        self._step, self._repository = step, repository
        self.holds = Holds(repository, step.policy, step.line.session)
        self._changes = step.scan(repository).changes
        self._of_files: dict[str, list[Author]] = {}

    @classmethod
    def for_step(cls, step: Step, repository: Repository) -> "Owners":
        """Return the one instance for a step and a worktree. Judging and each part of a refusal all ask."""
        known = step.memo.get((cls, repository.top))
        if not isinstance(known, cls):
            known = step.memo[cls, repository.top] = cls(step, repository)
        return known

    def authors(self, part: Part) -> list[Author]:
        """Return everyone who has a share in some of a file's changes, including in lines that were edited since."""
        blames = self.holds.blames
        blame = blames.of(part.name) if part.version is None else blames.of_blob(part.name, part.version)
        spared = set(diff.split_lines(blames.blob(part.spared or "")))
        found = [region.author for region in affected_regions(self.holds, part)] or [blame.latest]
        found += [one.author for one in blame.uncommitted_lines() if one.text not in spared]
        # A deletion of a committed line is not spared by the line's being in the other version.
        found += [one.author for one in blame.reworked if one.text not in spared or one.text in blame.base]
        if all(map(self.is_own, found)) and self._may_predate_history(part.name):
            found += [Author(UNKNOWN)] * (not self._step.made_by_session(self._repository.path(part.name)))
        return found

    def _may_predate_history(self, name: str) -> bool:
        """Say whether checkpoints may have left a file out, or a line may have moved it in from elsewhere."""
        origin = getattr(self._changes.get(name), "origin", IGNORED)
        edits = self.holds.blames.edits(name) if origin == UNTRACKED else []
        return origin == IGNORED or any("mv" in writer.named.words for writer in edits)

    def of_file(self, name: str) -> list[Author]:
        """Return the authors of all of a file's changes, staged or not."""
        if name not in self._of_files:
            change = self._changes.get(name)
            staged = [Part(name, change.index)] if change and change.staged and change.edited else []
            self._of_files[name] = [author for part in (Part(name), *staged) for author in self.authors(part)]
        return self._of_files[name]

    def is_own(self, author: Author) -> bool:
        """Say whether the caller wrote something, or a subagent that has ended and left it to the caller."""
        if author.kind != SESSION:
            return any(start <= author.at <= end for start, end in self._line_that_made_worktree)
        is_left = author.session.startswith(f"{self.holds.session}/") and author.session not in self.holds.active
        return is_left or self.holds.is_own(author.session)

    @cached_property
    def _line_that_made_worktree(self) -> list[tuple[float, float]]:
        """When the caller's line that added this linked worktree ran, if one did. It could take no checkpoint here."""
        if self._repository.git_dir == self._repository.common_dir:
            return []
        made = birth_time(f"{self._repository.git_dir}/commondir")
        lines = [(self._step.line.id, self._step.line.started, float("inf")), *writing_times(self.holds.session)]
        return [(start - TICK, end) for _, start, end in lines if start - TICK <= made <= end]

    def is_persons(self, author: Author) -> bool:
        """Say whether something is the person's, or is likely to be.

        A change between two lines may be the agent's, by an edit tool that no hook reports. It is taken for the
        person's only if the agent's own changes can be seen.
        """
        is_unexplained = author.kind == UNKNOWN and author.at > 0
        return (author.kind == PERSON or (is_unexplained and self._has_own_work)) and not self.is_own(author)

    @cached_property
    def _has_own_work(self) -> bool:
        names = [name for name, change in self._changes.items() if change.origin != IGNORED][:_MOST_FILES_SEARCHED]
        self.holds.blames.prepare(names)
        return any(self.is_own(region.author) for name in names for region in self.holds.blames.of(name).regions())

    def in_words(self, names: list[str]) -> dict[str, str]:
        """Map each file to a phrase such as "yours and the person's"."""
        self.holds.blames.prepare(names)
        return {name: " and ".join(dict.fromkeys(map(self.whose, self.of_file(name)))) for name in names}

    def whose(self, author: Author) -> str:
        if self.is_own(author):
            return "yours"
        if author.kind == SESSION:
            return f"{describe.session(author.session)}'s"
        return "the person's" if author.kind == PERSON else "of unknown origin (perhaps the person's)"

    def sort(self, names: list[str]) -> tuple[list[str], list[str], list[str]]:
        """Return the files that are all the caller's, those with some lines that are, and those that it edited last."""
        blames = self.holds.blames
        blames.prepare(names)
        own = [name for name in names if all(map(self.is_own, self.of_file(name)))]
        mixed = [name for name in names if name not in own and not blames.of(name).reworked]
        shared = [
            name for name in mixed if {self.is_own(one.author) for one in blames.of(name).regions()} == {True, False}
        ]
        return own, shared, [name for name in names if self.is_own(blames.of(name).latest)]
