"""Find out what became of a push whose connection dropped. Pushing again is safe, but is left to the caller."""

import os
import re
from dataclasses import dataclass

from safeexec.errors import UNKNOWN
from safeexec.remote.create import CannotTell, Deadline, paced
from safeexec.shell.argv import Options, parse
from safeexec.system.git import Git
from safeexec.wording import printable, say

_SPEC = "repo= receive-pack= exec= o|push-option= recurse-submodules= u|set-upstream n|dry-run all tags mirror"
_LONGEST_CHECK = 20
# The server may still be running its hooks.
_GRACE = 2
_MOST_NAMED = 5
_ALREADY_GONE = re.compile(r"unable to delete '(.+)': remote ref does not exist")


@dataclass(frozen=True)
class PushedRef:
    """One ref of a push. `oid` is "" for a deletion."""

    source: str
    target: str
    oid: str

    @property
    def name(self) -> str:
        return self.target.removeprefix("refs/heads/").removeprefix("refs/tags/")


def check_dropped_push(git: Git, push_args: list[str], status: int, only_suspected: bool) -> tuple[int, set[str]]:
    """Return the exit status, and the refs that arrived.

    The status is 0 if the push arrived whole, 75 if the remote cannot say, and otherwise git's own `status`.
    Where a drop is `only_suspected`, git's own error stands alone unless the push arrived whole.
    """
    options, deadline = parse(_SPEC, push_args), Deadline(_LONGEST_CHECK)
    remote = remote_of(git, push_args)
    try:
        updates = _updates(git, push_args, deadline)
        for _ in paced(Deadline(0 if only_suspected else _GRACE)):
            if not (behind := _not_arrived(git, remote, updates, deadline)):
                break
    except CannotTell as why:
        if only_suspected:
            return status, set()
        _remark(f"the remote cannot say what arrived ({why}). The push may have happened; it is safe to repeat.")
        return UNKNOWN, set()
    if behind and only_suspected:
        return status, set()
    arrived = [update for update in updates if update not in behind]
    set_upstream = options.on("set-upstream") or _sets_up_by_itself(git, options)
    for update in arrived:
        _track(git, remote, update, set_upstream)
    if not behind:
        _remark(f"the push arrived: git ls-remote shows {_describe(arrived) or 'nothing left to push'}.")
        return 0, {update.target for update in arrived}
    also = f"It does show {_describe(arrived)}. " if arrived else ""
    _remark(f"git ls-remote does not show {_describe(behind)}. {also}It is safe to push again.")
    return status, {update.target for update in arrived}


def sends_nothing(push_args: list[str]) -> bool:
    return parse(f"{_SPEC} h|help", push_args).on("dry-run", "help")


def remote_of(git: Git, push_args: list[str]) -> str:
    """Return the name or the URL of the remote that a push goes to."""
    options = parse(_SPEC, push_args)
    return next(iter(options.operands), "") or options.text("repo") or _default_remote(git)


def _default_remote(git: Git) -> str:
    branch = git.value("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/")
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    return next(filter(None, (git.value("config", key) for key in keys)), "origin")


def _sets_up_by_itself(git: Git, options: Options) -> bool:
    is_wanted = len(options.operands) < 2 and git.value("config", "--bool", "push.autoSetupRemote") == "true"
    return is_wanted and not options.on("all", "tags", "mirror") and not git.resolve("@{upstream}")


def _updates(git: Git, push_args: list[str], deadline: Deadline) -> list[PushedRef]:
    """Return the refs that the push is about. A dry run lists them by git's own rules."""
    end = push_args.index("--") if "--" in push_args else len(push_args)
    quietly = ["--dry-run", "--porcelain", "--no-quiet", "--no-verify", "--no-signed", "--recurse-submodules=no"]
    result = git.attempt("push", *push_args[:end], *quietly, *push_args[end:], timeout=deadline.left)
    if gone := _ALREADY_GONE.findall(os.fsdecode(result.err)):
        return _updates_without(gone, git, push_args, deadline)
    rows = [row.split("\t") for row in result.text.splitlines()]
    pairs = dict.fromkeys(row[1].rpartition(":")[::2] for row in rows if len(row) == 3)
    if result.cut or (result.status and not pairs):
        raise CannotTell("it cannot be reached")
    # For a deletion that it would refuse, git prints a word in place of the source.
    oids = git.resolve_many([source for source, _ in pairs])
    return [PushedRef(source, target, oid) for (source, target), oid in zip(pairs, oids, strict=True)]


def _updates_without(gone: list[str], git: Git, push_args: list[str], deadline: Deadline) -> list[PushedRef]:
    """List the refs of a push that deletes, by a short name, a ref that is gone. git will not plan such a push."""
    refspecs = parse(_SPEC, push_args).operands[1:]
    done = [refspec for refspec in refspecs if refspec.lstrip("+:") in gone]
    if not done:
        raise CannotTell("git cannot list its refs")
    others = [word for word in push_args if word not in done]
    deletions = [PushedRef("", f"refs/heads/{name}", "") for name in gone]
    return deletions + (_updates(git, others, deadline) if len(done) < len(refspecs) else [])


def _not_arrived(git: Git, remote: str, updates: list[PushedRef], deadline: Deadline) -> list[PushedRef]:
    urls = git.value("remote", "get-url", "--push", "--all", "--", remote).splitlines() or [remote]
    holdings = []
    for url in urls:
        result = git.attempt("ls-remote", "--", url, timeout=deadline.left)
        if result.status:
            raise CannotTell("git ls-remote failed")
        holdings.append({ref: oid for oid, ref in (row.split("\t") for row in result.text.splitlines())})
    return [update for update in updates if any(refs.get(update.target, "") != update.oid for refs in holdings)]


def _track(git: Git, remote: str, update: PushedRef, set_upstream: bool) -> None:
    """Update the tracking ref and the upstream, as git would have on hearing that the ref arrived."""
    for refspec in git.value("config", "--get-all", f"remote.{remote}.fetch").splitlines():
        theirs, _, ours = refspec.lstrip("+").partition(":")
        if ours and (match := re.fullmatch(re.escape(theirs).replace(r"\*", "(.*)"), update.target)):
            tracking = ours.replace("*", match[1]) if match.groups() else ours
            change = [tracking, update.oid] if update.oid else ["-d", tracking]
            git.attempt("update-ref", "-m", "update by push", *change)
            break
    source = git.value("rev-parse", "--symbolic-full-name", update.source) if set_upstream and update.oid else ""
    if source.startswith("refs/heads/") and update.target.startswith("refs/heads/"):
        section = f"branch.{source.removeprefix('refs/heads/')}"
        git.attempt("config", f"{section}.remote", remote)
        git.attempt("config", "--replace-all", f"{section}.merge", update.target)


def _describe(updates: list[PushedRef]) -> str:
    named = [f"{u.name} at {u.oid[:7]}" if u.oid else f"{u.name} deleted" for u in updates[:_MOST_NAMED]]
    return ", ".join(named) + (f" and {len(updates) - _MOST_NAMED} more" if len(updates) > _MOST_NAMED else "")


def _remark(text: str) -> None:
    say(f"safeexec: the connection dropped; {printable(text)}")
