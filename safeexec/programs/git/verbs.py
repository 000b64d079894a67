"""The table of git's verbs. Both the judge and the fast test in git's shim are made from it."""

from safeexec.programs.affected_changes import AffectedChanges
from safeexec.programs.base import Plan, Risk
from safeexec.programs.git import (
    checkout,
    clean,
    fetch,
    index,
    paths,
    push,
    refs,
    reset,
    secret_files,
    sparse_checkout,
    squash,
)
from safeexec.programs.git.argv import GitCall
from safeexec.records import Record
from safeexec.startup import Callable


class Verb(Record, frozen=True):
    """What safeexec knows about one of git's verbs.

    The shim hands over a verb with `plans`, `remote_risks` or `harms`, unless `harmless_if` succeeds. It hands over one
    with `picks_up` while another session shares the worktree, if `picks_up_if` succeeds. Both tests are bash, in which
    `$1` is the verb and `$words` holds its arguments, each after a space.
    """

    # What it would write in the repository.
    plans: Callable[[GitCall], list[Plan]] | None = None
    # What it would drop from a remote.
    remote_risks: Callable[[GitCall], list[Risk]] | None = None
    # The uncommitted changes that it would stage, commit, stash or move.
    picks_up: Callable[[GitCall], list[AffectedChanges]] | None = None
    # What harm it would do without losing anything.
    harms: Callable[[GitCall], list[Risk]] | None = None
    harmless_if: str = ""
    picks_up_if: str = ""
    writes_index: bool = False
    # Not every git has this verb, and one that lacks it lets an alias take the name.
    may_be_alias: bool = False

    @property
    def can_lose_work(self) -> bool:
        return bool(self.plans or self.remote_risks)


# Scripts call these in loops.
COMMON_READERS = ["rev-parse", "rev-list", "log", "show", "diff", "ls-files", "ls-tree", "cat-file", "config"]
COMMON_READERS += ["describe", "grep"]
_OTHER_HARMLESS = """
status ls-remote blame remote clone init shortlog show-ref symbolic-ref for-each-ref merge-base merge-tree merge-file
diff-tree diff-index diff-files hash-object commit-tree mktree check-ignore check-attr check-ref-format name-rev archive
bisect bundle cherry count-objects format-patch fsck help notes patch-id range-diff var version verify-commit credential
""".split()  # noqa: SIM905
_ONLY_CREATES_A_BRANCH = "[[ $# == 3 && $2 == -[bc] ]]"
_ORDINARY_FETCH = '_se_is_ordinary_fetch "$@"'
_SEQUENCER = Verb(
    reset.operation,
    picks_up=index.operation,
    harmless_if=r"[[ $words != *\ --[as]* ]]",
    picks_up_if="[[ ${2-} == --c* ]]",
    writes_index=True,
)

VERBS = {
    **dict.fromkeys((*COMMON_READERS, *_OTHER_HARMLESS), Verb()),
    "lfs": Verb(may_be_alias=True),
    # The worktree and the index.
    **dict.fromkeys(("apply", "write-tree"), Verb(writes_index=True)),
    **dict.fromkeys(
        ("add", "stage"),
        Verb(picks_up=index.add, harms=secret_files.add, harmless_if='_se_adds_no_secret "$@"', writes_index=True),
    ),
    "update-index": Verb(picks_up=index.update_index, writes_index=True),
    "commit": Verb(
        picks_up=index.commit, harms=secret_files.commit, harmless_if='_se_commits_no_more "$@"', writes_index=True
    ),
    "checkout": Verb(
        checkout.checkout, picks_up=checkout.moves_head, harmless_if=_ONLY_CREATES_A_BRANCH, writes_index=True
    ),
    "switch": Verb(
        checkout.switch, picks_up=checkout.moves_head, harmless_if=_ONLY_CREATES_A_BRANCH, writes_index=True
    ),
    "restore": Verb(paths.restore, writes_index=True),
    "checkout-index": Verb(paths.checkout_index),
    "rm": Verb(paths.git_rm, picks_up=index.untrack, writes_index=True),
    "mv": Verb(paths.git_mv, picks_up=index.move, harmless_if=r"[[ $words != *\ -*f* ]]", writes_index=True),
    "reset": Verb(reset.reset, harms=squash.undoes_merged_work, writes_index=True),
    "read-tree": Verb(reset.read_tree, writes_index=True),
    **dict.fromkeys(("merge", "rebase"), Verb(reset.operation, picks_up=index.operation, writes_index=True)),
    **dict.fromkeys(("am", "cherry-pick", "revert"), _SEQUENCER),
    "stash": Verb(
        refs.stash,
        picks_up=index.stash,
        harmless_if="[[ ${2-} != drop && ${2-} != clear ]]",
        picks_up_if="[[ ${2-} != list && ${2-} != show && ${2-} != create ]]",
        writes_index=True,
    ),
    "clean": Verb(clean.clean),
    "worktree": Verb(clean.worktree, harmless_if="[[ ${2-} == list ]]"),
    "submodule": Verb(clean.submodule),
    "sparse-checkout": Verb(
        sparse_checkout.sparse_checkout,
        harmless_if="[[ ${2-} == list || ${2-} == check-rules || ${2-} == disable ]]",
        writes_index=True,
    ),
    # Refs.
    "branch": Verb(refs.branch, harmless_if=r"[[ $words != *\ -*[DMCf]* ]]"),
    "tag": Verb(refs.tag, harmless_if=r"[[ $words != *\ -*[df]* ]]"),
    "update-ref": Verb(refs.update_ref),
    "reflog": Verb(refs.reflog, harmless_if="[[ ${2-} != expire && ${2-} != delete && ${2-} != drop ]]"),
    "history": Verb(refs.rewrite, may_be_alias=True),
    "refs": Verb(refs.refs_verb, may_be_alias=True),
    **dict.fromkeys(("gc", "prune", "repack", "maintenance"), Verb(refs.collect_garbage)),
    # Remotes.
    "fetch": Verb(fetch.fetch, harmless_if=_ORDINARY_FETCH),
    "pull": Verb(fetch.fetch, picks_up=index.operation, harmless_if=_ORDINARY_FETCH, writes_index=True),
    **dict.fromkeys(("push", "send-pack"), Verb(remote_risks=push.push_risks)),
}
BUILT_IN_VERBS = frozenset(name for name, verb in VERBS.items() if not verb.may_be_alias)
