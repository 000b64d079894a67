"""Define what `--json` prints.

These fields are public, and docs/schemas/ is generated from them and their docstrings. Times are seconds since the
epoch, and paths are absolute.
"""

from dataclasses import dataclass, field


@dataclass
class LineView:
    """One line of the log."""

    id: str
    kind: str
    """`shell`, `edit` (an edit tool), `step` (one that outlived its line), `turn` (a prompt), or a verb's name."""
    parent: str | None
    """The line that this one ran within."""
    session: str
    """A subagent's is `PARENT/AGENT`."""
    harness: str | None
    started: float
    ended: float | None
    cwd: str
    repository: str | None
    """git's common directory, which linked worktrees share."""
    worktree: str | None
    command: str
    """Redacted, and cut after 65,536 characters."""
    read_only: bool
    """It was proved unable to change a file, so it has no checkpoint."""
    verdict: str
    """The strictest of its steps': `allow`, `snapshot`, `block` or `forbid`."""
    effects: list[str]
    rules: list[str]
    status: int | None
    """The exit status. Null while it runs, if it was killed, and where a harness's hook did not report one."""
    running: bool
    killed: bool
    """Its proxy died before it ended."""
    lost: int
    """How many files, staged versions and refs it lost."""
    restored: int
    """How many of those `safeexec undo` has put back."""


@dataclass
class SessionView:
    """One agent, or one subagent."""

    id: str
    parent: str | None
    harness: str | None
    repository: str | None
    """That of its latest line in one."""
    started: float
    seen: float
    """When its latest line started or ended."""
    ended: float | None
    """Null unless the harness has reported an end."""
    lines: int
    refused: int
    """How many of its lines had a step refused."""


@dataclass
class Way:
    """A command to copy."""

    purpose: str
    command: str


@dataclass
class Concern:
    """Something that needs attention."""

    kind: str
    """`bypass`, `lost`, `discarded`, `stashed`, `waiting`, `unknown`, `incomplete`, `duplicate`, `settings`,
    `killed` or `unprotected`."""
    line: str
    session: str
    at: float
    title: str
    command: str
    """The line's, or the refused step's."""
    details: list[str]
    """Rows for a person to read."""
    settle: list[Way]
    """The likeliest first."""


@dataclass
class LossView:
    """A version of a file, a staged version or a ref that a line took away."""

    line: str
    kind: str
    """`file`, `staged` or `ref`."""
    worktree: str
    name: str
    """The path within the worktree, or the ref."""
    fate: str
    """`lost`, `unsaved`, `own`, `other-writer`, `discarded`, `replaced` or `kept`."""
    detail: str
    saved: bool
    """Whether a snapshot still holds it."""
    restored: bool
    """It is back in its own place: by a `safeexec undo` that still stands, or because the file is as it was."""
    copied_to: str | None = None
    """The path or ref of the side copy that an undo left, because the place itself had changed."""


@dataclass
class RemoteView:
    """What one line did about one remote write."""

    intent: str
    line: str
    kind: str
    summary: str
    state: str
    """The intent's, now."""
    url: str
    duplicates: list[str]
    attempts: int
    """This line's sends."""
    prevented: int
    """How often this line was given the object that existed, in place of a second."""


@dataclass
class RefusalView:
    """A step that did not run."""

    line: str
    session: str
    at: float
    command: str
    verdict: str
    effect: str | None
    rule: str | None
    outcome: str
    """`waiting` for a person, `approved`, `bypassed` by another route, or plain `refused`."""
    approval: str | None
    """The id for `safeexec approve`, while it waits."""


@dataclass
class RemarkView:
    """What the agent was told about a step that ran, such as a commit that took in the person's changes."""

    line: str
    command: str
    text: str


@dataclass
class ChangedFile:
    """What the lines did to a file in all, without what a pull, a person or another session did to it."""

    worktree: str
    name: str
    change: str
    """`added`, `edited`, `deleted`, `renamed`, or `mode` if only that changed."""
    added: int | None
    """Lines of text. Null for a file that is ignored, binary or large."""
    removed: int | None
    lines: list[str]
    """The ids of the lines that changed it."""
    renamed_from: str | None = None
    modes: list[str] | None = None
    """Its modes before and after, in octal, if they differ."""
    guessed: bool = False
    """For some of the change, the only evidence is that a line was running at the time."""


@dataclass
class StartView:
    """A repository as the first line that could change it found it."""

    worktree: str
    branch: str | None
    """Null for a detached HEAD."""
    commit: str | None
    """Null before the first commit."""
    subject: str
    uncommitted: int
    """How many files had uncommitted changes."""


@dataclass
class CommitView:
    """A commit that a line made."""

    worktree: str
    commit: str
    subject: str
    line: str
    state: str
    """`local`, `pushed`, or `dropped` if no ref reaches it any more."""
    guessed: bool
    """Another session or a person is as likely to have made it."""


@dataclass
class BranchView:
    """A local branch that the lines changed."""

    worktree: str
    name: str
    change: str
    """`created`, `moved` or `deleted`."""
    commit: str | None
    """Where it is now."""
    line: str
    """The one that created it, or else the last that changed it."""


@dataclass
class WorktreeView:
    """A linked worktree that a line added, and that is still there."""

    path: str
    branch: str | None
    uncommitted: int
    """How many of its files have uncommitted changes now."""
    line: str


@dataclass
class TurnLineView:
    """A line that ran in a turn."""

    id: str
    command: str
    """Cut after 200 characters."""
    changed: int
    """How many files it changed."""


@dataclass
class TurnView:
    """A prompt, and the lines that followed it."""

    id: str
    session: str
    number: int
    """Its place in the session, from 1."""
    at: float
    prompt: str
    """Its first line, redacted. Empty if the policy keeps prompts out of the log."""
    lines: list[TurnLineView]
    rewind: str
    """The command that takes back this turn and all later ones."""


@dataclass
class Totals:
    lines: int
    read_only: int
    failed: int
    """Lines that ended with a status other than 0, and were not refused."""
    refused: int
    killed: int
    saved_first: int
    """Lines whose verdict is `snapshot`."""


@dataclass
class Review:
    """What a session did, or all sessions in a span of time."""

    session: str | None
    """The one asked for, or chosen as the latest."""
    sessions: list[str]
    """All that ran a line, subagents too."""
    worktrees: list[str]
    started: float | None
    ended: float | None
    attention: list[Concern]
    """The gravest kind first. `--check` fails while this is not empty."""
    made: list[RemoteView]
    """The objects that checked creates made."""
    writes: list[RemoteView]
    """Every other write that was sent to a remote, whatever came of it."""
    duplicates_prevented: list[RemoteView]
    refusals: list[RefusalView]
    losses: list[LossView]
    """All that is or was gone, whether or not it needs attention."""
    decisions: list[LineView]
    """A person's approvals, pauses and trust in that time."""
    files: list[ChangedFile]
    totals: Totals
    remarks: list[RemarkView] = field(default_factory=list)
    started_from: list[StartView] = field(default_factory=list)
    commits: list[CommitView] = field(default_factory=list)
    branches: list[BranchView] = field(default_factory=list)
    worktrees_left: list[WorktreeView] = field(default_factory=list)
    turns: list[TurnView] = field(default_factory=list)
    """Those in which a line ran, where the client reports prompts."""


@dataclass
class AtRiskView:
    effect: str
    kind: str
    """`file`, `staged`, `folder` or `ref`."""
    name: str


@dataclass
class StepView:
    """A program run within a line that had an effect or met a rule. Others are not recorded."""

    at: float
    cwd: str
    command: str
    verdict: str
    effect: str | None
    rule: str | None
    at_risk: list[AtRiskView]
    message: str | None
    """What the caller was told."""


@dataclass
class DiffView:
    worktree: str
    name: str
    added: int | None
    removed: int | None
    rows: list[str]
    """A unified diff without its file headers, redacted."""
    note: str
    """Why rows are left out, if any are."""
    modes: list[str] | None = None
    """The modes before and after, in octal, if they differ."""
    guessed: bool = False
    """The only evidence of who made the change is that the line was running at the time."""


@dataclass
class SnapshotView:
    kind: str
    """`checkpoint` (all uncommitted work), or `step`, `probe` or `late` (what one step put at risk)."""
    at: float
    worktree: str
    files: list[DiffView]
    """From HEAD's version to the saved one."""
    staged: list[DiffView]
    refs: dict[str, str]
    unprotected: dict[str, str]
    """Each path that was left out, and why."""


@dataclass
class AttemptView:
    """One event in the life of a remote write."""

    at: float
    intent: str
    event: str
    detail: str


@dataclass
class DetailView:
    """One line in full."""

    line: LineView
    warning: str | None
    """Why a worktree had no checkpoint."""
    children: list[LineView]
    steps: list[StepView]
    losses: list[LossView]
    changes: list[DiffView]
    """From before the line to after it."""
    snapshots: list[SnapshotView]
    remote: list[RemoteView]
    attempts: list[AttemptView]
