"""Work out which commits a push would drop, and which protected branches it would change, from git's dry run."""

import os

from safeexec.errors import GitError
from safeexec.programs.base import OVERWRITE_REMOTE, REWRITE_REMOTE, Risk
from safeexec.programs.git.argv import GitCall, WouldFail
from safeexec.programs.protected_branches import protected_branch_risks, protected_patterns
from safeexec.shell.argv import Options, spelled_out
from safeexec.system.git import Git
from safeexec.worktree.refs import HEADS, NOTES, ON_REMOTE, REMOTES, TAGS, commits_only_in, refs_holding_commits
from safeexec.worktree.repository import Repository, policy_for

# The options that decide what is pushed, and where.
_DECIDING = (
    "repo= branches|all mirror d|delete tags f|force force-with-lease? force-if-includes thin receive-pack= exec="
    " u|set-upstream prune follow-tags atomic o|push-option= 4|ipv4 6|ipv6"
)
_OPTIONS = f"{_DECIDING} v|verbose q|quiet n|dry-run porcelain recurse-submodules= progress no-verify signed?"
_SEND_PACK_OPTIONS = (
    "v|verbose q|quiet receive-pack= exec= remote= all n|dry-run mirror f|force signed? push-option= progress thin"
    " atomic stateless-rpc stdin helper-status force-with-lease? force-if-includes"
)
_SECONDS = 60
# How a dry run flags a forced update and a deletion.
_DROPPING = ("+", "-")
# What HEAD's reflog calls the moves that put a commit on a branch. A deleted branch takes its own reflog with it.
_ON_A_BRANCH = (
    "commit",
    "merge",
    "pull",
    "cherry-pick",
    "revert",
    "am",
    "clone",
    "rebase (finish)",
    "rebase (pick)",
    "rebase (continue)",
)


def push_risks(call: GitCall) -> list[Risk]:
    options = call.options(_OPTIONS) if call.verb == "push" else _as_a_push(call)
    patterns = protected_patterns([*call.step.policies(), policy_for(call.repository)])
    if options.on("dry-run") or not (patterns or _may_drop(call, options)):
        return []
    risks = []
    place = next(iter(options.operands), "") or _push_remote(call.git)
    for url, updates in _dry_run(call, options).items():
        risks += protected_branch_risks(patterns, url, list(updates))
        if not (moves := {ref: new for ref, (flag, new) in updates.items() if flag in _DROPPING}):
            continue
        listing = call.git.attempt("ls-remote", "--symref", "--", url, timeout=_SECONDS)
        # The dry run hides credentials in the URL, so fall back on the name that the step itself used.
        if listing.status:
            listing = call.git.attempt("ls-remote", "--symref", "--", *options.operands[:1], timeout=_SECONDS)
        rows = [row.split("\t") for row in listing.text.split("\n") if "\t" in row]
        if not rows:
            raise GitError("the remote would not list its branches")
        default = next(
            (value.removeprefix("ref: ") for value, name in rows if name == "HEAD" and value.startswith("ref: ")), ""
        )
        remote = {name: oid for oid, name in rows if name.startswith((HEADS, TAGS, NOTES)) and not name.endswith("^{}")}
        risks += dropped_commits(call.repository, place, remote, default, moves)
    return risks


def _as_a_push(call: GitCall) -> Options:
    """Return the options of the push that does what a `send-pack` would. With no refs, it sends matching ones."""
    options = call.options(_SEND_PACK_OPTIONS)
    if not options.operands or options.on("stateless-rpc"):
        raise WouldFail
    if options.on("stdin"):
        options.operands += os.fsdecode(call.step.read_input("-") or b"").split()
    if len(options.operands) == 1 and not options.on("all", "mirror"):
        options.operands.append(":")
    return options


def _may_drop(call: GitCall, options: Options) -> bool:
    if options.on("force", "force-with-lease", "mirror", "delete", "prune"):
        return True
    if any(word.startswith(("+", ":")) for word in options.operands):
        return True
    settings = call.git.value("config", "--get-regexp", r"^remote\..*\.(push|mirror)$")
    return any(".mirror" in row or " +" in row or " :" in row for row in settings.split("\n"))


def _dry_run(call: GitCall, options: Options) -> dict[str, dict[str, tuple[str, str]]]:
    """Return for each URL the refs that would change, each with git's flag and, if it is forced, its new commit."""
    asked = (
        "push",
        "--dry-run",
        "--porcelain",
        "--no-verify",
        "--recurse-submodules=no",
        *spelled_out(options, _DECIDING),
        "--",
        *options.operands,
    )
    result = call.git.attempt(*asked, timeout=_SECONDS)
    if result.cut or b"terminal prompts disabled" in result.err:
        raise GitError("the remote could not be asked what the push would drop, without a password or in time")
    moves: dict[str, dict[str, tuple[str, str]]] = {}
    url = ""
    for row in result.text.split("\n"):
        flag, _, rest = row.partition("\t")
        source, _, target = rest.partition("\t")[0].rpartition(":")
        if row.startswith("To "):
            url = row[3:]
        elif flag in (*_DROPPING, " ", "*"):
            moves.setdefault(url, {})[target] = flag, call.git.resolve(source) if flag == "+" else ""
    return {} if options.on("atomic") and result.status else moves


def dropped_commits(
    repository: Repository, place: str, remote: dict[str, str], default: str, moves: dict[str, str]
) -> list[Risk]:
    """Return a risk for each of the remote's refs that would lose commits."""
    have = set(filter(None, repository.git.resolve_many([f"{oid}^{{object}}" for oid in remote.values()])))
    on_remote = [oid for oid in (remote | moves).values() if oid in have or oid in moves.values() if oid]
    local = [oid for name, oid in refs_holding_commits(repository).items() if not name.startswith(REMOTES)]
    risks = []
    for name, new in moves.items():
        if not (old := remote.get(name)):
            continue
        kept = ([new] if new else []) if name == default else on_remote + local
        commits = commits_only_in(repository, [old], kept) if old in have else [old]
        if commits:
            ours = name != default and old in have and _were_ours(repository, old, kept, new)
            risk = Risk(REWRITE_REMOTE if ours else OVERWRITE_REMOTE, repository, refs={ON_REMOTE + name: old})
            risk.kept, risk.place = kept, place
            risk.advice = [] if ours else _advice(risk.place, name, new)
            risks.append(risk)
    return risks


def _were_ours(repository: Repository, old: str, kept: list[str], new: str) -> bool:
    """Return whether a local branch has held each commit that would go, or one with the same patch."""
    git = repository.git
    held = git.value("rev-list", "-g", "--branches", "--").split()
    moves = git.value("log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--").split("\n")
    held += [row.split()[0] for row in moves if row.partition(" ")[2].startswith(_ON_A_BRANCH)]
    others = set(commits_only_in(repository, [old], kept + held))
    if others and new:
        others &= set(
            git.run("rev-list", "--cherry-pick", "--right-only", "--no-merges", f"{new}...{old}").text.split()
        )
    return not others


def _push_remote(git: Git) -> str:
    branch = git.value("symbolic-ref", "-q", "HEAD")
    return (branch and git.value("for-each-ref", "--format=%(push:remotename)", branch)) or "origin"


def _advice(remote: str, ref: str, new: str) -> list[tuple[str, list[str]]]:
    name = ref if ref.startswith(NOTES) else ref.split("/", 2)[-1]
    advice = [("To fetch them and look first", ["git", "fetch", remote, name])]
    if new and ref.startswith(HEADS):
        advice = [
            ("To keep them, build on them and push again", ["git", "pull", "--rebase", "--autostash", remote, name]),
            ("To publish your version beside them", ["git", "push", remote, f"{new[:12]}:refs/heads/{name}-{new[:7]}"]),
        ]
    return advice
