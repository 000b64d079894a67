"""Work out which local branches, tags or notes a fetch would overwrite or prune, from git's own dry run."""

import os

from safeexec.programs.base import Plan
from safeexec.programs.git.argv import GitCall
from safeexec.programs.git.refs import plan_ref_moves
from safeexec.shell.argv import Options, parse, spelled_out
from safeexec.worktree.refs import HEADS, REMOTES, TAGS, read_refs

# The options that decide which refs move. `pull` hands these on to its fetch.
_DECIDING = "all atomic upload-pack= f|force t|tags p|prune refmap= o|server-option= 4|ipv4 6|ipv6"
_DECIDING_FOR_FETCH = "m|multiple n P|prune-tags u|update-head-ok prefetch"
# A dry run with one of these would itself change how deep the repository is.
_DEPTH = ("depth", "deepen", "shallow-since", "shallow-exclude")
_OTHERS = (
    "h|help dry-run stdin unshallow j|jobs= filter= negotiation-tip= negotiation-restrict= negotiation-include="
    " s|strategy= X|strategy-option= cleanup= S|gpg-sign? r|rebase? " + " ".join(f"{name}=" for name in _DEPTH)
)
_SECONDS = 60
_FORCED, _TAG_MOVED, _PRUNED = "+", "t", "-"


def fetch(call: GitCall) -> list[Plan]:
    """Plan `fetch`, and the fetch in a `pull`. If the remote cannot be asked, the checkpoint covers the refs."""
    deciding = f"{_DECIDING} {_DECIDING_FOR_FETCH}" if call.verb == "fetch" else _DECIDING
    options = parse(f"{deciding} {_OTHERS}", call.args)
    if options.invalid or options.on("help", "dry-run", "prefetch", "unshallow", *_DEPTH):
        return []
    if options.on("stdin"):
        options.operands += os.fsdecode(call.step.read_input("-") or b"").split()
    if not _may_drop(call, options):
        return []
    same = spelled_out(options, deciding)
    quietly = ("--dry-run", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "--show-forced-updates")
    asked = ("-c", "fetch.output=full", "fetch", *quietly, *same, "--", *options.operands)
    result = call.git.attempt(*asked, timeout=_SECONDS)
    if options.on("atomic") and result.status:
        return []
    return plan_ref_moves(call, _moves(call, os.fsdecode(result.err)))


def _may_drop(call: GitCall, options: Options) -> bool:
    """Return whether the remote is worth asking. An ordinary fetch forces and prunes only remote branches."""
    rows = call.git.value("config", "--get-regexp", r"^(fetch|remote\..*)\.(fetch|prune|prunetags|tagopt)$").split("\n")
    settings = [(key.rpartition(".")[2], value) for key, _, value in (row.partition(" ") for row in rows)]
    enabled = {key for key, value in settings if value.lower() not in ("false", "no", "off", "0", "--no-tags")}
    refspecs = [*options.operands[1:], *options.values("refmap"), *(value for key, value in settings if key == "fetch")]
    local = [one for one in refspecs if (target := one.partition(":")[2]) and not target.startswith(REMOTES)]
    if options.setting("prune", "prune" in enabled) and (local or options.on("prune-tags") or "prunetags" in enabled):
        return True
    names_tags = options.on("tags", "prune-tags") or "tag" in options.operands or enabled & {"tagopt", "prunetags"}
    return any(one.startswith("+") for one in local) or (options.on("force") and bool(local or names_tags))


def _moves(call: GitCall, report: str) -> dict[str, str]:
    """Read rows such as ` + 1a2b...3c4d main -> topic (forced update)`, since `--porcelain` needs git 2.41.

    The report does not say where a tag would move to, so such a tag counts as deleted.
    """
    refs, wanted = read_refs(call.repository), {}
    for words in (row.split() for row in report.split("\n") if " -> " in row):
        flag, short = words[0], words[words.index("->") + 1]
        old, _, new = words[1].partition("...")
        for name in refs.keys() & {short, TAGS + short, HEADS + short}:
            if flag == _FORCED and refs[name].startswith(old):
                wanted[name] = call.git.resolve(new)
            elif flag == _PRUNED or (flag == _TAG_MOVED and name.startswith(TAGS)):
                wanted[name] = ""
    return wanted
