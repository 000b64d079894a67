"""The installed programs that a policy's rules, creates and leases name, and so get shims. On the start-up path."""

import marshal
import os

from safeexec.errors import StateError
from safeexec.policy.compiled import Policy
from safeexec.policy.triggers import fires
from safeexec.process import find_programs, is_shim_folder
from safeexec.state import paths

# After one of the first, or behind one of the second, PATH may no longer lead to the shims.
PATH_SETTERS = frozenset(("source", ".", "eval", "nvm", "conda", "mamba", "micromamba"))
HIDERS = frozenset(
    """sudo doas env busybox npx pnpx bunx npm pnpm yarn bun uv uvx pipx poetry pipenv pdm hatch rye pixi bundle
    composer direnv docker podman docker-compose""".split()  # noqa: SIM905
)
_BUILTINS = frozenset(("kill", "echo", "printf", "test", "cd", "pwd", "export", "set", "unset", "umask", "ulimit"))
_TO_WORDS = str.maketrans(";&|<>()`", " " * 8, "'\"\\")
_known: dict[str, list[str]] = {}


def may_hide_a_step(text: str, cwd: str, worktree: str, policy: Policy) -> bool:
    """Whether the line is worth parsing: it looks like a command that the policy names, and a shim might miss it."""
    words = text.translate(_TO_WORDS).split()
    names = {word: word.rpartition("/")[2].partition("==")[0].partition("@")[0].rpartition("=")[2] for word in words}
    hidden = "PATH=" in text or "-m" in names or not (PATH_SETTERS | HIDERS).isdisjoint(names.values())
    return any(
        policy.needs_shim(name) and (hidden or not _is_shimmed(word, policy)) and fires(policy.triggers(name), words)
        for word, name in names.items()
    )


def has_shim(word: str, args: list[str], policy: Policy) -> bool:
    """Whether a command, called by this word, is sure to be judged as it runs."""
    return _is_shimmed(word, policy) and fires(policy.triggers(word), args)


def _is_shimmed(word: str, policy: Policy) -> bool:
    return word not in _BUILTINS and word in installed_programs(policy)


def installed_programs(policy: Policy) -> list[str]:
    search = f"{policy.stamp}:{os.environ.get('PATH')}"
    if search not in _known:
        _known[search] = _installed(policy)
    return _known[search]


def _installed(policy: Policy) -> list[str]:
    """Remembered for as long as no folder on PATH changes, so that the cost does not grow with the rules."""
    folders = [folder for folder in os.environ.get("PATH", os.defpath).split(":") if folder.startswith("/")]
    stamps = [_changed_at(folder) for folder in folders]
    remembered = paths.installed_programs(":".join([policy.stamp, *folders]))
    try:
        with open(remembered, "rb") as file:
            then, names = marshal.loads(file.read())
        if then == stamps:
            return list(names)
    except (OSError, EOFError, ValueError, TypeError):
        pass
    named = {name for folder in folders for name in _listed(folder) if policy.needs_shim(name)} - {"safeexec"}
    names = sorted(name for name in named if find_programs(name, ":".join(folders)))
    try:
        paths.make_folder(paths.cache())
        paths.write_atomically(remembered, marshal.dumps((stamps, names)))
    except (OSError, StateError):
        pass  # Only slower: the next line looks again.
    return list(names)


def _changed_at(folder: str) -> tuple[int, int] | None:
    try:
        info = os.stat(folder)
    except OSError:
        return None
    return info.st_ino, info.st_mtime_ns


def _listed(folder: str) -> list[str]:
    try:
        return [] if is_shim_folder(folder) else os.listdir(folder)
    except OSError:
        return []
