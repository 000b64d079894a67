"""Work out which refs a verb would delete or move, and what garbage collection would then destroy."""

from safeexec.programs.base import DROP_HISTORY, Plan
from safeexec.programs.git import trees
from safeexec.programs.git.argv import GitCall, WouldFail
from safeexec.worktree.files import stored_case
from safeexec.worktree.refs import HEADS, STASH, TAGS, head_ref, read_refs, stashes

_LISTING = (
    "contains? no-contains? with? without? merged? no-merged? column? sort= points-at= i|ignore-case format= color?"
    " omit-empty"
)


def plan_ref_moves(call: GitCall, wanted: dict[str, str]) -> list[Plan]:
    """Plan changes to refs. `wanted` maps each ref to its new commit, or to "" if it is deleted."""
    refs = read_refs(call.repository) if wanted else {}
    # A loose ref is a file, so where the file system ignores case, `TOPIC` reaches the branch `topic`.
    folder = call.repository.common_dir
    wanted = {name if name in refs else stored_case(name, folder): new for name, new in wanted.items()}
    moves = {name: (refs[name], new) for name, new in wanted.items() if refs.get(name, new) != new}
    return [Plan(DROP_HISTORY, call.repository, refs=moves)] if moves else []


def _branch_ref(call: GitCall, word: str) -> str:
    if word == "-" or word.startswith("@{"):
        return call.git.value("rev-parse", "--symbolic-full-name", "@{-1}" if word == "-" else word)
    return HEADS + word


def branch(call: GitCall) -> list[Plan]:
    options = call.options(
        "v|verbose q|quiet t|track? set-upstream u|set-upstream-to= unset-upstream r|remotes abbrev? a|all d|delete D"
        f" m|move M c|copy C l|list show-current create-reflog edit-description f|force recurse-submodules {_LISTING}"
    )
    names = options.operands
    if not names or not options.on("force", "D", "M", "C") or options.on("remotes", "list", "set-upstream-to"):
        return []
    if options.on("delete", "D"):
        wanted = {_branch_ref(call, name): "" for name in names}
    else:
        renames = options.on("move", "M", "copy", "C")
        target, source = (names[-1], ["HEAD", *names][-2]) if renames else (names[0], [*names, "HEAD"][1])
        wanted = {_branch_ref(call, target): call.commit(source) or _fail()}
    in_use = set(map(head_ref, call.repository.worktrees()))
    return plan_ref_moves(call, {name: new for name, new in wanted.items() if name not in in_use})


def _fail() -> str:
    raise WouldFail


def tag(call: GitCall) -> list[Plan]:
    options = call.options(
        "l|list n? d|delete v|verify a|annotate m|message= F|file= e|edit s|sign cleanup= u|local-user= f|force"
        f" create-reflog trailer= {_LISTING}"
    )
    if options.on("delete"):
        return plan_ref_moves(call, {TAGS + name: "" for name in options.operands})
    if options.on("force") and options.operands:
        return plan_ref_moves(
            call, {TAGS + options.operands[0]: call.object([*options.operands, "HEAD"][1]) or _fail()}
        )
    return []


def update_ref(call: GitCall) -> list[Plan]:
    options = call.options("m= d no-deref z stdin create-reflog 0|batch-updates")
    if options.on("stdin"):
        orders = _read_orders(call.step.read_input("-") or b"", options.on("z"))
    else:
        orders = (
            [(options.operands[0], "" if options.on("d") else [*options.operands, ""][1])] if options.operands else []
        )
    return _updating(call, orders, follows_links=not options.on("no-deref"))


def refs_verb(call: GitCall) -> list[Plan]:
    """Plan `git refs`. Its `create` and `rename` never overwrite a ref."""
    action, args = call.args[0] if call.args else "", call.args[1:]
    if action not in ("delete", "update", "migrate") or f"git refs {action}" not in call.git.attempt("refs", "-h").text:
        return []
    if action == "migrate":
        options = call.options("ref-format= no-reflog dry-run", args)
        if options.on("dry-run") or not options.on("no-reflog"):
            return []
        return plan_ref_moves(call, {STASH + oid: "" for oid in stashes(call.repository)[1:]})
    options = call.options("message= no-deref create-reflog", args)
    needed = 1 if action == "delete" else 2
    if len(options.operands) not in (needed, needed + 1):
        raise WouldFail
    name, expected = options.operands[0], options.operands[needed:]
    if expected and call.object(expected[0]) != call.git.resolve(name):
        raise WouldFail
    value = options.operands[1] if action == "update" else ""
    return _updating(call, [(name, value)], follows_links=not options.on("no-deref"))


def rewrite(call: GitCall) -> list[Plan]:
    """Plan `git history drop`. Its `fixup`, `reword` and `split` keep every change, as an amend does."""
    if call.args[:1] != ["drop"]:
        return []
    options = call.options("n|dry-run update-refs= empty=", call.args[1:])
    if options.on("dry-run") or not call.verb_exists():
        return []
    rows = map(str.split, call.git.value("history", "drop", "--dry-run", *call.args[1:]).split("\n"))
    wanted = {words[1]: words[2] for words in rows if words[:1] == ["update"]}
    plans = plan_ref_moves(call, wanted)
    if call.repository.top and (head := wanted.get(head_ref(call.repository))):
        plans += trees.plan_switch(call.step, call.worktree, call.git.resolve("HEAD"), head)
    return plans


def _updating(call: GitCall, orders: list[tuple[str, str]], follows_links: bool) -> list[Plan]:
    """Plan `orders`, which are refs with their new values. An empty value, or one of zeros, deletes the ref."""
    wanted: dict[str, str] = {}
    for name, value in orders:
        name = head_ref(call.repository) if name == "HEAD" and follows_links else name
        if name == "refs/stash" and not value.strip("0"):
            wanted |= _every_stash(call)
        else:
            wanted[name] = (call.object(value) or _fail()) if value.strip("0") else ""
    return plan_ref_moves(call, wanted)


def _read_orders(data: bytes, nul: bool) -> list[tuple[str, str]]:
    words = [*data.decode(errors="surrogateescape").replace("\0" if nul else "\n", " ").split(" "), "", ""]
    return [
        (words[at + 1], words[at + 2] if word == "update" else "")
        for at, word in enumerate(words)
        if word in ("update", "delete")
    ]


def _every_stash(call: GitCall) -> dict[str, str]:
    return {STASH + oid: "" for oid in stashes(call.repository)}


def _stash_entry(call: GitCall, word: str) -> dict[str, str]:
    return {STASH + call.git.resolve(f"refs/stash@{{{word}}}" if word.isdigit() else word): ""}


def stash(call: GitCall) -> list[Plan]:
    """Plan `stash drop` and `clear`. `pop` and `branch` drop a stash only once its changes are in the worktree."""
    if call.args == ["clear"]:
        return plan_ref_moves(call, _every_stash(call))
    if call.args[:1] == ["drop"]:
        return plan_ref_moves(call, _stash_entry(call, [*call.options("q|quiet", call.args[1:]).operands, "0"][0]))
    return []


def reflog(call: GitCall) -> list[Plan]:
    """Plan the stashes that `git reflog` would drop, since the stash list is a reflog."""
    action, words = call.args[0] if call.args else "", call.args[1:]
    if action not in ("expire", "delete", "drop") or {"-n", "--dry-run"} & set(words):
        return []
    entries = [word for word in words if word.removeprefix("refs/").startswith("stash")]
    if action == "delete":
        return plan_ref_moves(call, {name: "" for word in entries for name in _stash_entry(call, word)})
    return plan_ref_moves(call, _every_stash(call)) if entries or "--all" in words else []


def collect_garbage(call: GitCall) -> list[Plan]:
    """Plan the loss of the commits that this line has already dropped.

    They would be saved when the line closes, but by then git would have deleted them.
    """
    checkpoint = call.step.checkpoint(call.repository)
    if not checkpoint or {"-n", "--dry-run"} & set(call.args):
        return []
    now = read_refs(call.repository)
    moves = {name: (oid, now.get(name, "")) for name, oid in checkpoint.manifest.refs().items() if now.get(name) != oid}
    return [Plan(DROP_HISTORY, call.repository, refs=moves)]
