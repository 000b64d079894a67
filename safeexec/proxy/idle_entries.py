"""Find the entries of a policy file that can do nothing, and say what to write instead."""

import os
from collections.abc import Iterator

from safeexec.policy.error_messages import suggest
from safeexec.policy.layers import Layers, PlacedRule, apply_file
from safeexec.policy.rules import matches
from safeexec.policy.schema import PolicyFile, Rule, compile_selector
from safeexec.policy.shipped import pack_names, shipped
from safeexec.policy.trust import as_toml
from safeexec.policy.verdicts import ALLOW, FORBID
from safeexec.system.git import split_nul
from safeexec.worktree.gitignore import Patterns, literal_pattern
from safeexec.worktree.repository import Repository

_USERS_ONLY = {"limits": ("store_mb", "held_mb", "store_days"), "log": ("keep_mb",)}
# These are tracked only to keep a folder whose other files are ignored.
_PLACEHOLDERS = (".gitkeep", ".keep", ".gitignore")


def idle_entries(file: PolicyFile, under: Layers, repository: Repository | None, is_users: bool) -> list[str]:
    """Return a warning for each entry that can do nothing. `under` is the policy that the file is applied to."""
    layers = apply_file(under, file, "")
    return [
        *_unmatchable_patterns(file, repository),
        *(_disposable_but_not_ignored(file, repository) if repository and repository.top else ()),
        *_allow_rules(file, under, layers),
        *_exceptions(file, layers, is_users),
        *(() if is_users else _users_only(file)),
    ]


def _unmatchable_patterns(file: PolicyFile, repository: Repository | None) -> Iterator[str]:
    lists = [("files.disposable", file.files.disposable), ("files.protected", file.files.protected)]
    lists += [("exceptions.paths", one.paths) for one in file.exceptions]
    top = f"{repository.top}/" if repository and repository.top else "./"
    for key, pattern in ((key, pattern) for key, patterns in lists for pattern in patterns):
        bare, entry = pattern.removeprefix("!"), f"{as_toml(pattern)} in {key} matches nothing"
        if start := next((one for one in ("./", top) if bare.startswith(one)), ""):
            mended = pattern.replace(start, "/", 1)
            yield f"{entry}: patterns start at the top of the worktree. Write {as_toml(mended)}."
        elif bare.startswith(("~/", "../")):
            yield f'{entry}: a pattern cannot leave the worktree. Write one from its top, such as "/data/".'
        elif pattern.startswith("#"):
            mended = f"\\{pattern}"
            yield f"{entry}: it is read as a comment. Write {as_toml(mended)}."


def _disposable_but_not_ignored(file: PolicyFile, repository: Repository) -> Iterator[str]:
    def listed(*options: str) -> list[str]:
        names = split_nul(repository.git.run("ls-files", "-z", *options).out)
        return [name for name in names if os.path.basename(name) not in _PLACEHOLDERS]

    if not (wanted := [pattern for pattern in file.files.disposable if not pattern.startswith("!")]):
        return
    others = ("--others", "--exclude-standard")
    kinds = {"is tracked": listed("--cached"), "is not ignored": listed(*others)}
    ignored = listed(*others, "--ignored", "--directory")
    for pattern in wanted:
        patterns = Patterns([pattern])
        found = next(((name, why) for why, names in kinds.items() for name in names if patterns.matches(name)), None)
        if not found or any(patterns.matches(name, name.endswith("/")) for name in ignored):
            continue
        name, why = found
        instead = f"Add {literal_pattern(name) if pattern == name else pattern} to .gitignore."
        if why == "is tracked":
            entry = f'[[exceptions]]\neffect = "revert-file"\npaths = [{as_toml(pattern)}]'
            instead = f"To let agents revert it, write:\n{entry}"
        opening = f"{as_toml(pattern)} in files.disposable does nothing"
        yield f"{opening}: {as_toml(name)} {why}, and only ignored files can be disposable. {instead}"


def _allow_rules(file: PolicyFile, under: Layers, layers: Layers) -> Iterator[str]:
    replaceable = {placed.rule.id for placed in under.rules}
    replaceable |= {rule.id for pack in pack_names() for rule in shipped(pack).rules}
    for rule in (rule for rule in file.rules if rule.verdict == ALLOW and rule.id not in replaceable):
        opening = f"the rule `{rule.id}` does nothing: `allow` makes no exception, since the strictest verdict wins."
        other = next((one for one in layers.rules if one.rule.verdict != ALLOW and _overlaps(rule, one)), None)
        if other and other.pack:
            yield f'{opening} To turn off the rule that it meets, write:\n[overrides]\n{other.rule.id} = "allow"'
        elif other:
            words = [word for word in rule.command[0].split() if word not in other.rule.command[0].split()]
            entry = as_toml([*other.rule.unless, " ".join(words)])
            advice = f"In the rule `{other.rule.id}`, write:\nunless = {entry}"
            yield f"{opening} " + (advice if words else f"Remove the rule `{other.rule.id}`, or give it an `unless`.")
        else:
            entry = '[[exceptions]]\neffect = "revert-file"\npaths = ["/FILE"]'
            yield f"{opening} To lift an effect for some files, use `safeexec approve ID --always`, or write:\n{entry}"


def _overlaps(allowing: Rule, other: PlacedRule) -> bool:
    """Tell whether another rule matches the plainest spelling of one of a rule's commands."""
    own, selector = compile_selector(allowing), compile_selector(other.rule)
    also = [term[0] for phrase in own["with"][:1] for term in phrase]
    return any(matches(selector, [*(term[0] for term in command), *also], "/", "/") for command in own["commands"])


def _exceptions(file: PolicyFile, layers: Layers, is_users: bool) -> Iterator[str]:
    verdicts = {rule.id: rule.verdict for pack in pack_names() for rule in shipped(pack).rules}
    verdicts |= {placed.rule.id: placed.rule.verdict for placed in layers.rules}
    for one in file.exceptions:
        opening = f"the exception for `{one.rule or one.effect}` does nothing"
        setting = layers.values.get(f"effects.{one.effect}")
        if one.repository and not os.path.isdir(os.path.expanduser(one.repository)):
            yield f"{opening}: there is no folder {as_toml(one.repository)}. Write where the repository is now."
        elif one.rule and one.rule not in verdicts and not is_users:  # The user's may be for a repository's rule.
            yield f"{opening}: there is no such rule. {suggest(one.rule, list(verdicts))}"
        elif (setting.value if setting else verdicts.get(one.rule or "")) == FORBID:
            yield f'{opening}: no exception lifts `forbid`. Write "block" as its verdict.'


def _users_only(file: PolicyFile) -> Iterator[str]:
    for table, key in ((table, key) for table, keys in _USERS_ONLY.items() for key in keys):
        if getattr(getattr(file, table), key) is not None:
            yield f"{table}.{key} does nothing here. Write it in your own policy: see `safeexec paths`."
