"""Suggest what to run after a `foreign` refusal: above all, the same command limited to the caller's own work."""

import os

from safeexec.ownership import describe, sessions
from safeexec.ownership.conflicts import OwnershipConflict
from safeexec.policy.verdicts import refuses
from safeexec.programs import affected_changes
from safeexec.programs.base import DELETE
from safeexec.programs.git.index import ADD_OPTIONS, COMMIT_OPTIONS, STASH_OPTIONS
from safeexec.shell.argv import Option, Options
from safeexec.worktree.files import parents
from safeexec.worktree.refs import STASH, stashes
from safeexec.worktree.scan import TRACKED

Way = tuple[str, list[str]]
_FEW_FILES, _MOST_FILES = 20, 200
_FILE_OPTIONS = ("all", "update", "include", "only", "pathspec-from-file", "pathspec-file-nul")
_AMEND_OPTIONS = ("amend", "edit", "reset-author")


def ways_forward(found: list[OwnershipConflict], cwd: str) -> list[Way]:
    """Return each suggested command with its purpose. `found` are one step's, and `cwd` is where they are typed."""
    first = found[0]
    if first.taking.act == affected_changes.AMEND:
        ways = _new_commit(found, cwd)
    elif first.commits:
        ways = _own_stash(first, cwd)
    else:
        ways = _own_files(first, cwd)
    return [*ways, *_claim_suggestions(first, cwd), ("To see who holds what", ["safeexec", "status"])]


def _claim_suggestions(found: OwnershipConflict, cwd: str) -> list[Way]:
    """Suggest a claim where the holders are the caller's parent or subagents, since that moves the files."""
    holds, taking_over = found.holds, ["safeexec", "claim", *_paths(found, list(found.held), cwd)]
    if not found.held:
        return []
    if all(holds.session in sessions.ancestors(one) for one in found.holders):
        return [("If your subagents have finished with these files", taking_over)]
    if set(found.holders) <= set(sessions.ancestors(holds.session)) and not any(map(holds.claim_on, found.held)):
        return [("If your parent gave you these files to work on", taking_over)]
    return []


def _paths(found: OwnershipConflict, names: list[str], cwd: str) -> list[str]:
    return [describe.path(found.holds.repository.path(name), cwd) for name in names[:_MOST_FILES]]


def _git(found: OwnershipConflict, cwd: str) -> tuple[list[str], str]:
    """Return the words that start git with the step's own settings, and the folder that its paths are relative to."""
    call, repository = found.call, found.holds.repository
    folder = os.path.normpath(repository.path(call.prefix)) if call and call.worktree.top == repository.top else cwd
    words, settings = call.globals if call else [], []
    for at, word in enumerate(words[:-1]):
        settings += [word, words[at + 1]] if word == "-c" else []
    return ["git", *(["-C", describe.path(folder, cwd)] if folder != cwd else []), *settings], folder


def _collapse_to_folders(found: OwnershipConflict, names: list[str]) -> list[str]:
    """Shorten a long list of files by naming the folders that hold no other change."""
    if len(names) <= _FEW_FILES:
        return names
    others = found.step.scan(found.holds.repository).changes.keys() - set(names)
    mixed = {folder for name in others for folder in parents(name)}
    return list(dict.fromkeys(next((up for up in parents(name)[::-1] if up not in mixed), name) for name in names))


def _limit_note(names: list[str]) -> str:
    return f" (the first {_MOST_FILES} of {len(names):,})" * (len(names) > _MOST_FILES)


def _pathspecs(found: OwnershipConflict, names: list[str], folder: str) -> list[str]:
    paths = _paths(found, names, folder)
    return ["--", *(f":(literal){path}" if set("*?[\\:") & set(path) else path for path in paths)]


def options_as_words(options: Options, spec: str, without: tuple[str, ...]) -> list[str]:
    """Turn parsed options back into arguments, leaving out those named in `without`."""
    entries = {entry.rstrip("=?").split("|")[-1]: entry for entry in spec.split()}
    words = list(options.unknown)
    for option in options.given:
        name, value = option.name, option.value
        if name in without or name not in entries:
            continue
        entry = entries[name]
        flag = f"-{entry[0]}" if entry[1] == "|" else f"--{name}"
        if value is None:
            words.append(f"--{name[3:]}" if name.startswith("no-") else f"--no-{name}")
        elif entry.endswith("="):
            words += [flag, value]
        else:
            words.append(f"--{name}={value}" if value else flag)
    return words


def _own_files(found: OwnershipConflict, cwd: str, without: tuple[str, ...] = ()) -> list[Way]:
    """Suggest the refused command, limited to the caller's own lines or files."""
    act, options = found.taking.act, found.taking.options
    git, folder = _git(found, cwd)
    names = sorted(found.own + found.mixed)
    names = names if act == affected_changes.DISCARD else _collapse_to_folders(found, names)
    if found.mixed and (by_line := _own_lines(found, _paths(found, names, cwd), folder, cwd, without)):
        return [(f"To {act} only your own lines{_limit_note(names)}", by_line)]
    names = found.own or found.unclear
    if act == affected_changes.STASH_AWAY:
        # git fails on the path of a file whose deletion is staged.
        changes = found.step.scan(found.holds.repository).changes
        names = [name for name in names if changes[name].in_index or changes[name].origin != TRACKED]
    names = names if act == affected_changes.DISCARD else _collapse_to_folders(found, names)
    purpose = f"To {act} only {'your own files' if found.own else 'the files that no session is known to hold'}"
    purpose += _limit_note(names)
    if act == affected_changes.STASH_AWAY and not options:
        return (
            [("To go on without stashing", [*git, found.call.verb, "--no-autostash", *_without_autostash(found)])]
            if found.call
            else []
        )
    if not names:
        return []
    if act == affected_changes.DISCARD:
        return [(f"{purpose} (saved first)", _discard(found, names, cwd))]
    if act == affected_changes.STAGE:
        words = ["add", *(options_as_words(options, ADD_OPTIONS, _FILE_OPTIONS) if options else [])]
    elif act == affected_changes.COMMIT and options:
        words = ["commit", *options_as_words(options, COMMIT_OPTIONS, _FILE_OPTIONS + without)]
    elif act == affected_changes.STASH_AWAY and options:
        words = ["stash", "push", *options_as_words(options, STASH_OPTIONS, _FILE_OPTIONS[-2:])]
    else:
        return []
    return [(purpose, [*git, *words, *_pathspecs(found, names, folder)])]


def _without_autostash(found: OwnershipConflict) -> list[str]:
    return [word for word in found.call.args if word != "--autostash"] if found.call else []


def _own_lines(
    found: OwnershipConflict, paths: list[str], folder: str, cwd: str, without: tuple[str, ...]
) -> list[str]:
    """Return the `safeexec mine` command for the step, if there is one. git itself takes only whole files."""
    act, options = found.taking.act, found.taking.options
    if act in (affected_changes.STAGE, affected_changes.DISCARD):
        return ["safeexec", "mine", "add" if act == affected_changes.STAGE else "discard", *paths]
    if act != affected_changes.COMMIT or not options:
        return []
    moved = [
        option.replace(text=describe.path(os.path.join(folder, option.text), cwd))
        if option.name == "file" and option.text not in ("", "-")
        else option
        for option in options.given
    ]
    words = options_as_words(Options(moved), COMMIT_OPTIONS, _FILE_OPTIONS + without)
    return ["safeexec", "mine", "commit", *words, "--", *paths]


def _discard(found: OwnershipConflict, names: list[str], cwd: str) -> list[str]:
    """Return the command that discards the caller's own files. A plain revert of them would be refused in its turn."""
    plan, paths = found.taking.plan, _paths(found, names, cwd)
    if not plan or plan.effect != DELETE or refuses(found.step.policy.effects[DELETE]):
        return ["safeexec", "discard", *paths]
    if not found.call:
        return ["rm", *paths]
    git, folder = _git(found, cwd)
    return [*git, "rm", "-f", *_pathspecs(found, names, folder)]


def _new_commit(found: list[OwnershipConflict], cwd: str) -> list[Way]:
    """Suggest a new commit in place of an amendment to another session's."""
    first = found[0]
    options = first.taking.options or Options()
    if not options.on("message", "file"):
        options.given.append(Option("message", "Follow up the previous commit"))
    if len(found) > 1:
        return [(f"{purpose}, in a new commit", argv) for purpose, argv in _own_files(found[1], cwd, _AMEND_OPTIONS)]
    git, _ = _git(first, cwd)
    words = options_as_words(options, COMMIT_OPTIONS, _AMEND_OPTIONS)
    return [
        (
            "To make a commit of your own instead",
            [*git, "commit", *words, *["--"] * bool(options.operands), *options.operands],
        )
    ]


def _own_stash(found: OwnershipConflict, cwd: str) -> list[Way]:
    """Suggest the refused stash command, applied to the caller's own latest stash."""
    holds, call = found.holds, found.call
    if not call or call.verb != "stash" or not any(name.startswith(STASH) for name in found.commits):
        return []
    for at, oid in enumerate(stashes(holds.repository)):
        if holds.is_callers("", holds.author_of_commit(oid)):
            action, options = "drop" if call.args[0] == "clear" else call.args[0], found.taking.options
            words = options_as_words(options, STASH_OPTIONS, ()) if options else []
            words += options.operands[:1] if options and action == "branch" else []
            return [
                (
                    "To do it with your own latest stash",
                    [*_git(found, cwd)[0], "stash", action, *words, f"stash@{{{at}}}"],
                )
            ]
    return []
