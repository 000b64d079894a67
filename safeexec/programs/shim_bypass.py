"""Tell cheaply whether a line may hold a step that matters and that no shim would see. On the start-up path.

These are rough tests of its words. They only decide whether the line is worth parsing.
"""

import os
import stat

from safeexec.policy.compiled import Policy, installed_programs
from safeexec.policy.triggers import fires
from safeexec.programs.registry import GUARDED
from safeexec.records import Record
from safeexec.shell.lexer import flat_words, is_exact, rough_words, simple_commands
from safeexec.system import paths
from safeexec.worktree.files import is_within
from safeexec.worktree.repository import find_repository, policy_for

# After one of the first, or behind one of the second, PATH may no longer lead to the shims.
PATH_SETTERS = frozenset(("source", ".", "eval", "nvm", "conda", "mamba", "micromamba"))
HIDERS = frozenset(
    """sudo doas env busybox npx pnpx bunx npm pnpm yarn bun uv uvx pipx poetry pipenv pdm hatch rye pixi bundle
    composer direnv docker podman docker-compose corepack dotenv kubectl oc microk8s minikube k3s k0s""".split()  # noqa: SIM905
)
# These start their command from a PATH of their own, or have it built in. env does so only with some options.
SHIM_DROPPERS = frozenset(("sudo", "doas", "run0", "pkexec", "su", "env", "busybox", "toybox"))
_HAVE_EFFECTS = ("git", "rm")
_HARMLESS_TO_GIT = frozenset(
    "; --version status log diff show clone init config rev-parse ls-files describe lfs".split()  # noqa: SIM905
) | {""}
BUILTINS = frozenset(("kill", "echo", "printf", "test", "cd", "pwd", "export", "set", "unset", "umask", "ulimit"))
_ALSO_RUN_COMMANDS, _RUNNING_VERBS = (
    ("npm", "bun", "docker", "podman", "kubectl", "oc"),
    frozenset(("exec", "x", "run")),
)
_BEFORE_A_COMMAND = (";", "{", "then", "else", "do", "-c", "-lc")
_SHELLS = ("bash", "sh", "dash", "zsh", "source", ".")
_SEE_PATH = ("command", "type", "which", "whereis", "env", "printenv")
_MOST_SCRIPTS, _MOST_LOOKS, _MOST_SCRIPT_BYTES = 8, 32, 64_000
# With only these, a line expands nothing, and names no script by its path.
_PLAIN_SIGNS, _LONGEST_PLAIN = " -_.,:+&|;<>\n", 500
# These, and shells, may run a step that has an effect, or one under another repository's policy.
_LEADING_ON = ("git", "rm", "find", "eval", "source", ".", "cd", "pushd", "env")


def may_have_a_judged_step(text: str, policy: Policy, read_only: bool) -> bool:
    """Say whether a line that runs without shims is worth parsing. The parser finds nothing in `npm test`."""
    words = rough_words(text)
    if any(policy.triggers(os.path.basename(word)) for word in words):
        return True
    is_plain = len(text) < _LONGEST_PLAIN and all(char.isalnum() or char in _PLAIN_SIGNS for char in text)
    leads_on = any(word in _LEADING_ON or (word.endswith("sh") and "." not in word) for word in words)
    return not read_only and (leads_on or not is_plain)


class ShimBypass(Record, frozen=True):
    """Why a line is worth parsing.

    `named_on_line` says that its own text may hide a step that the policy names. `scripts` holds the text of each shell
    script that it runs and that may hide a step. With neither, its own text may hide a step that has an effect.
    """

    named_on_line: bool
    scripts: list[str]


def find_bypass(text: str, cwd: str, worktree: str, policy: Policy, read_only: bool) -> ShimBypass | None:
    """Return None if every step of the line that matters is sure to meet a shim."""
    words = flat_words(text)
    named = _mentions(words, policy, _hidden_from(words)) or any(
        _mentions(words, other, hidden_from=0) for other in _other_policies(words, cwd, worktree)
    )
    scripts = [] if read_only else _hiding_scripts(words, cwd, policy)
    if named or scripts or (not read_only and _may_hide_an_effect(words, cwd, policy)):
        return ShimBypass(named, scripts)
    return None


def drops_shims(argv: list[str]) -> bool:
    """Say whether a wrapper looks for its command on a PATH without the shims, or on none."""
    name, first = argv[0].rpartition("/")[2], "".join(argv[1:2])
    if name == "command":
        return first == "-p"
    return name in SHIM_DROPPERS and (name != "env" or first.startswith("-"))


def bash_catches(word: str, policy: Policy) -> bool:
    """Say whether the line's bash has a function that hands a call by this absolute path to its shim."""
    folder, _, name = word.rpartition("/")
    return folder in ("/bin", "/usr/bin") and (name in GUARDED or _is_shimmed(name, policy))


def _hiding_scripts(words: list[str], cwd: str, policy: Policy) -> list[str]:
    """Return the text of the shell scripts that the line runs and that may hide a step. A row counts as a command."""
    found = []
    hidden = _hidden_from(words) <= len(words)
    scripts = _scripts(words, cwd)
    dropped = bool(scripts) and any(
        drops_shims(words[at : at + 2]) or _leads_past_shims(words[at]) for at in range(len(words))
    )
    for script in scripts:
        rows = [flat_words(row) for row in script.replace("\\\n", " ").split("\n") if not row.lstrip().startswith("#")]
        hidden = hidden or any(_hidden_from(row) <= len(row) for row in rows)
        is_named = any(_mentions(row, policy, 0 if hidden else len(row)) for row in rows)
        joined = [word for row in rows for word in (*row, ";")]
        if is_named or _may_hide_an_effect(joined, cwd, policy, in_script=True, all_dropped=dropped):
            found.append(script)
    return found


def _may_hide_an_effect(
    words: list[str], cwd: str, policy: Policy, in_script: bool = False, all_dropped: bool = False
) -> bool:
    """Say whether git or rm may be started past the shims, or find, which has none, may empty the home."""
    if policy.static_check["effects"] and _may_empty_the_home(words, cwd):
        return True
    if not policy.static_check["effects"] or not any(word.endswith(_HAVE_EFFECTS) for word in set(words)):
        return False
    # Quotes are gone from the words, so the end of an inner shell's text cannot be told.
    has_inner_shell = any(word.rpartition("/")[2] in _SHELLS for word in set(words) - {".", "source"})
    dropped = False
    for at, word in enumerate(words):
        all_dropped = all_dropped or _leads_past_shims(word)
        dropped = (dropped and (has_inner_shell or word != ";")) or drops_shims(words[at : at + 2])
        name = _name(word)
        if name not in _HAVE_EFFECTS or (name == "git" and "".join(words[at + 1 : at + 2]) in _HARMLESS_TO_GIT):
            continue
        if dropped or all_dropped:
            return True
        is_direct = not in_script and not has_inner_shell and (at == 0 or words[at - 1] in _BEFORE_A_COMMAND)
        if "/" in word and not (is_direct and bash_catches(word, policy)) and _may_be_a_program(word, words, cwd):
            return True
    return False


def _may_empty_the_home(words: list[str], cwd: str) -> bool:
    if not any(word.endswith("find") for word in words) or {"-delete", "-exec", "-execdir"}.isdisjoint(words):
        return False
    home = os.path.realpath(paths.user_home())
    places = (os.path.realpath(os.path.join(cwd, word)) for word in {".", *words} if "\0" not in word)
    goes_home = " cd ; " in f" {' '.join(words)} " or any(word.startswith(("~", "$HOME", "${HOME")) for word in words)
    return goes_home or any(is_within(home, place) for place in places)


def _leads_past_shims(word: str) -> bool:
    """Say whether a word sets a PATH that lacks the old one, or that has a git or an rm before it."""
    if not word.startswith("PATH="):
        return False
    before, old, _ = word[5:].replace("${PATH", "$PATH").partition("$PATH")
    folders = [os.path.expanduser(os.path.expandvars(folder)) for folder in before.split(":") if folder]
    return not old or any(os.path.isfile(f"{folder}/{name}") for folder in folders for name in _HAVE_EFFECTS)


def _may_be_a_program(word: str, words: list[str], cwd: str) -> bool:
    """Tell `bin/git` and `$prefix/git` from a folder such as `src/git`."""
    path = word.rpartition("=")[2]
    return (
        "$" in path
        or path.startswith("~")
        or any(os.path.isfile(os.path.join(folder, path)) for folder in [cwd, *_entered(words, cwd)])
    )


def may_reach_a_shim(text: str, policy: Policy) -> bool:
    """Say whether a read-only line may run a step that the policy names, or asks what is on PATH."""
    names = set(map(_name, flat_words(text)))
    if "$'" in text or "PATH" in text or not names.isdisjoint(_SEE_PATH):
        return True
    return any(map(policy.needs_shim, names)) and any(_may_fire(argv, policy) for argv in simple_commands(text))


def _may_fire(argv: list[str], policy: Policy) -> bool:
    """Say whether a command may meet a rule. It may run a program among its arguments, as xargs does."""
    program, *others = map(_name, argv)
    triggers = policy.triggers(program)
    is_unclear = bool(triggers) and not all(map(is_exact, argv))
    return is_unclear or fires(triggers, argv[1:]) or any(map(policy.needs_shim, others))


def has_shim(word: str, args: list[str], policy: Policy) -> bool:
    """Say whether a command, called by this word, is sure to be judged as it runs."""
    return _is_shimmed(word, policy) and fires(policy.triggers(word), args)


def _name(word: str) -> str:
    """Return the program that a word names. `./bin/tool`, `tool@2`, `tool==2` and `VARIABLE=tool` all name `tool`."""
    return word.rpartition("/")[2].partition("==")[0].partition("@")[0].rpartition("=")[2]


def _hidden_from(words: list[str]) -> int:
    """Return the index of the first word that may be looked up on another PATH."""
    for at, word in enumerate(words):
        name, before = word.rpartition("/")[2], words[at - 1] if at else ";"
        if name == ".":
            hides = word == name and before in _BEFORE_A_COMMAND
        elif name in _ALSO_RUN_COMMANDS:
            hides = not _RUNNING_VERBS.isdisjoint(words)
        else:
            hides = name in PATH_SETTERS or name in HIDERS or word.startswith("PATH=")
        if hides or drops_shims(words[at : at + 2]) or (name.startswith(("python", "pypy")) and "-m" in words):
            return at + 1
    return len(words) + 1


def _mentions(words: list[str], policy: Policy, hidden_from: int) -> bool:
    hidden = set(words[hidden_from:])
    named = [word for word in set(words) if policy.needs_shim(_name(word))]
    names = {_name(word) for word in named if word in hidden or not _is_shimmed(word, policy)}
    return any(fires(policy.triggers(name), words) for name in names)


def _is_shimmed(word: str, policy: Policy) -> bool:
    return word not in BUILTINS and word in installed_programs(policy)


def _entered(words: list[str], cwd: str) -> list[str]:
    folders = [words[at] for at in range(1, len(words)) if words[at - 1] in ("cd", "pushd", "-C")]
    return [os.path.join(cwd, os.path.expanduser(folder)) for folder in folders[:_MOST_SCRIPTS]]


def _other_policies(words: list[str], cwd: str, worktree: str) -> list[Policy]:
    """Load the policies of other repositories that the line enters. The line has no shims for those."""
    entered = [find_repository(os.path.realpath(path)) for path in _entered(words, cwd) if cwd and os.path.isdir(path)]
    others = [one for one in entered if one and one.top and one.top != worktree]
    return [policy_for(one) for one in others if os.path.lexists(paths.repository_policy(one.top))]


def _scripts(words: list[str], cwd: str) -> list[str]:
    """Read the shell scripts that the words name, and those that these name in turn."""
    found: dict[str, str] = {}
    folders, pending, looked = [cwd, *_entered(words, cwd)], _script_words(words), 0
    while pending and len(found) < _MOST_SCRIPTS and looked < _MOST_LOOKS:
        word, is_run_by_a_shell = pending.pop(0)
        looked += 1
        for path in (os.path.join(folder, word) for folder in folders):
            if path not in found and (text := _read_script(path, is_run_by_a_shell)):
                found[path] = text
                pending += _script_words(flat_words(text))
    return list(found.values())


def _script_words(words: list[str]) -> list[tuple[str, bool]]:
    marked = [
        (word, word.endswith(".sh") or (at > 0 and words[at - 1] in _SHELLS and word != ";"))
        for at, word in enumerate(words)
    ]
    return [(word, by_shell) for word, by_shell in dict.fromkeys(marked) if by_shell or "/" in word]


def _read_script(path: str, is_run_by_a_shell: bool) -> str:
    try:
        info = os.stat(path)
        can_run = is_run_by_a_shell or info.st_mode & 0o111
        if not stat.S_ISREG(info.st_mode) or not can_run or info.st_size > _MOST_SCRIPT_BYTES:
            return ""
        with open(path, "rb") as file:
            data = file.read()
    except (OSError, ValueError):
        return ""
    is_shell = b"sh" in data.partition(b"\n")[0] if data.startswith(b"#!") else b"\0" not in data
    return os.fsdecode(data) if is_shell else ""
