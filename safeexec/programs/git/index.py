"""Work out which uncommitted changes `git add`, `commit`, `stash` and similar verbs would pick up.

These verbs lose nothing, but what they pick up may be another session's, the person's, or a secret.
"""

import os

from safeexec.programs.affected_changes import (
    AMEND,
    COMMIT,
    MOVE,
    POP,
    STAGE,
    STASH_AWAY,
    UNTRACK,
    AffectedChanges,
    Part,
)
from safeexec.programs.git import trees
from safeexec.programs.git.argv import PATHSPEC_OPTIONS, GitCall
from safeexec.shell.argv import Option, Options, parse
from safeexec.worktree.refs import STASH
from safeexec.worktree.scan import GITLINK, IGNORED, UNTRACKED, Change

ADD_OPTIONS = (
    "n|dry-run v|verbose i|interactive p|patch e|edit f|force u|update renormalize N|intent-to-add A|all"
    f" ignore-removal refresh ignore-errors ignore-missing sparse chmod= warn-embedded-repo {PATHSPEC_OPTIONS}"
)
COMMIT_OPTIONS = (
    "q|quiet v|verbose F|file= author= date= m|message= c|reedit-message= C|reuse-message= fixup= squash= reset-author"
    " trailer= s|signoff t|template= e|edit cleanup= status S|gpg-sign? a|all i|include interactive p|patch o|only"
    " n|no-verify dry-run short branch ahead-behind porcelain long z|null amend no-post-rewrite u|untracked-files?"
    f" allow-empty allow-empty-message {PATHSPEC_OPTIONS}"
)
STASH_OPTIONS = f"k|keep-index S|staged p|patch q|quiet u|include-untracked a|all m|message= index {PATHSPEC_OPTIONS}"


def _changes(call: GitCall, pathspecs: list[str]) -> dict[str, Change]:
    """Return the changes that git's own pathspec rules pick, or all of them if there is no pathspec."""
    scan = call.step.scan(call.worktree)
    if not pathspecs:
        return scan.changes
    ignored = any(change.origin == IGNORED for change in scan.changes.values()) and call.verb != "commit"
    wanted = ["--cached", "--others", "--exclude-standard", *([f"--with-tree={scan.head}"] if scan.head else [])]
    picked = set(call.list_files(wanted, pathspecs))
    picked.update(map(call.name_of, pathspecs) if ignored else ())
    return {name: change for name, change in scan.changes.items() if name in picked}


def _is_tracked(change: Change) -> bool:
    return change.origin not in (UNTRACKED, IGNORED) and not change.hidden


def _unstaged(changes: dict[str, Change]) -> list[Part]:
    return [Part(name, spared=change.index or None) for name, change in changes.items() if change.edited]


def _staged(call: GitCall) -> list[Part]:
    """Return what is staged in the index that the step would use, which may be a private one."""
    rows = trees.against_index(call.git, call.git.resolve("HEAD") or trees.empty_tree(call.git))
    changes = call.step.scan(call.worktree).changes
    intended = {name for name, change in changes.items() if change.in_index and not change.index and not change.head}
    intended = set() if "GIT_INDEX_FILE" in call.step.env else intended
    return [Part(row.name, row.new) for row in rows if row.name not in intended and row.new_mode != GITLINK]


def add(call: GitCall) -> list[AffectedChanges]:
    options = call.options(ADD_OPTIONS)
    pathspecs = call.pathspecs(options, options.operands)
    everything = options.on("all", "update", "renormalize")
    # A private index is a tool's scratch work. If it is ever committed, that step is judged.
    harmless = options.on("dry-run", "interactive", "patch", "edit", "intent-to-add", "refresh")
    if harmless or not (pathspecs or everything) or _has_private_index(call):
        return []
    origins = () if options.on("update", "renormalize") else (UNTRACKED, *[IGNORED] * options.on("force"))
    changes = _changes(call, pathspecs)
    taken = {name: change for name, change in changes.items() if _is_tracked(change) or change.origin in origins}
    return [AffectedChanges(STAGE, call.worktree, _unstaged(taken), options=options)]


def _has_private_index(call: GitCall) -> bool:
    index = call.step.env.get("GIT_INDEX_FILE", "")
    return bool(index) and not os.path.basename(index).startswith(("index", "next-index"))


def update_index(call: GitCall) -> list[AffectedChanges]:
    options = parse("add remove force-remove replace stdin z g|again chmod= cacheinfo= index-info", call.args)
    if options.unknown or options.on("cacheinfo", "index-info", "again") or _has_private_index(call):
        return []
    words = call.listed("-", options.on("z")) if options.on("stdin") else options.operands
    changes = call.step.scan(call.worktree).changes
    return [
        AffectedChanges(
            STAGE, call.worktree, _unstaged({n: changes[n] for n in map(call.name_of, words) if n in changes})
        )
    ]


def commit(call: GitCall) -> list[AffectedChanges]:
    options = call.options(COMMIT_OPTIONS)
    if options.on("dry-run", "short", "porcelain", "long"):
        return []
    pathspecs = call.pathspecs(options, options.operands)
    changes = _changes(call, pathspecs) if pathspecs or options.on("all") else {}
    parts = [Part(name) for name, change in changes.items() if _is_tracked(change)]
    only = bool(pathspecs) or options.on("only") or (options.value("fixup") or "").startswith("reword:")
    if options.on("include") or not only:
        from_files = {part.name for part in parts}
        parts += [part for part in _staged(call) if part.name not in from_files]
    found = [AffectedChanges(COMMIT, call.worktree, parts, options=options)]
    head = call.git.resolve("HEAD") if options.on("amend") else ""
    return [AffectedChanges(AMEND, call.worktree, refs={head: head}, options=options), *found] if head else found


def stash(call: GitCall) -> list[AffectedChanges]:
    action, args = (call.args[0], call.args[1:]) if call.args and call.args[0][:1] != "-" else ("push", call.args)
    if action not in ("push", "save", "pop", "apply", "branch"):
        return []
    options = call.options(STASH_OPTIONS, args)
    if action in ("push", "save"):
        return _stash_away(call, options, action)
    named = options.operands[action == "branch" :]
    # Applying a stash by its name takes nothing from its owner, and is no slip.
    if action == "apply" and named:
        return []
    word = named[0] if named else "0"
    oid = call.git.resolve(f"refs/stash@{{{word}}}" if word.isdigit() else word)
    return [AffectedChanges(POP, call.worktree, refs={STASH + oid: oid}, options=options)] if oid else []


def _stash_away(call: GitCall, options: Options, action: str) -> list[AffectedChanges]:
    if options.on("patch"):
        return []
    if action == "save" and options.operands:
        options.given.append(Option("message", " ".join(options.operands)))
    changes = _changes(call, call.pathspecs(options, options.operands) if action == "push" else [])
    origins = (UNTRACKED, IGNORED) if options.on("all") else (UNTRACKED,) * options.on("include-untracked")
    if options.on("staged"):
        parts = [part for part in _staged(call) if part.name in changes]
    else:
        parts = [Part(name) for name, change in changes.items() if _is_tracked(change) or change.origin in origins]
    return [AffectedChanges(STASH_AWAY, call.worktree, parts, options=options)]


def move(call: GitCall) -> list[AffectedChanges]:
    options = call.options("v|verbose n|dry-run f|force k sparse")
    sources = [] if options.on("dry-run") else [call.name_of(word) for word in options.operands[:-1]]
    changes = _changes(call, [f":(top,literal){name}" for name in sources]) if sources else {}
    return [AffectedChanges(MOVE, call.worktree, [Part(name) for name in changes], sources)]


def untrack(call: GitCall) -> list[AffectedChanges]:
    """Return the changes that `git rm --cached` affects.

    It leaves the file but stages its deletion, and a stash or a switch may then remove it.
    """
    options = call.options(f"n|dry-run q|quiet cached f|force r ignore-unmatch sparse {PATHSPEC_OPTIONS}")
    pathspecs = call.pathspecs(options, options.operands)
    if not options.on("cached") or options.on("dry-run") or not pathspecs or _has_private_index(call):
        return []
    changes = _changes(call, pathspecs)
    return [
        AffectedChanges(
            UNTRACK, call.worktree, [Part(name) for name, one in changes.items() if one.head and one.in_index]
        )
    ]


def operation(call: GitCall) -> list[AffectedChanges]:
    """Return what a merge, rebase or similar verb picks up: the index with `--continue`, or all with autostash."""
    options = parse("continue abort skip quit edit-todo show-current-patch? autostash r|rebase? h|help", call.args)
    if options.on("continue"):
        return [AffectedChanges(COMMIT, call.worktree, _staged(call))]
    if call.verb not in ("merge", "rebase", "pull") or options.on("abort", "skip", "quit", "edit-todo", "help"):
        return []
    configured = call.git.value("config", "--get", "pull.rebase") not in ("", "false")
    rebases = call.verb == "rebase" or (call.verb == "pull" and options.setting("rebase", configured))
    if not options.setting("autostash", call.enabled("rebase.autoStash" if rebases else "merge.autoStash")):
        return []
    changes = call.step.scan(call.worktree).changes
    return [
        AffectedChanges(
            STASH_AWAY, call.worktree, [Part(name) for name, change in changes.items() if _is_tracked(change)]
        )
    ]
