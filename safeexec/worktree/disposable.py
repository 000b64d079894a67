"""Tell which files a tool can make again, so that they need not be saved. On the start-up path."""

import os

from safeexec.system import paths
from safeexec.worktree.files import is_compiled_program, parents
from safeexec.worktree.gitignore import Patterns

_CACHE_NAMES = ("__pycache__", "node_modules")
# jj rewrites these files at every command. It is not a cache folder, since a git directory in it may hold commits.
_JJ_STATE = "/.jj"
# All that a virtual environment has at its top, and what is still its own in a folder that it shares with other files.
_VENV_TOP = frozenset(
    "bin Scripts lib lib64 Lib include Include share etc man pyvenv.cfg .gitignore .lock CACHEDIR.TAG .DS_Store".split()  # noqa: SIM905
)
_VENV_PARTS = """
/pyvenv.cfg /CACHEDIR.TAG /lib64 /lib/python*/ /lib/pypy*/ /Lib/site-packages/ /include/python*/ /include/site/
/bin/[Aa]ctivate* /bin/python* /bin/pip* /share/man/ /share/jupyter/
""".split()  # noqa: SIM905
# Outside a repository, one of these must show that there is a tool to make a folder such as `build` again.
_PROJECT_FILES = """
package.json pyproject.toml setup.py requirements.txt tox.ini Cargo.toml go.mod composer.json Gemfile Podfile mix.exs
pom.xml build.gradle build.gradle.kts CMakeLists.txt Makefile meson.build Package.swift pubspec.yaml build.zig
stack.yaml main.tf .terraform.lock.hcl _config.yml
""".split()  # noqa: SIM905
_LITTER = (".DS_Store", "Thumbs.db", ".pyc")


def is_cache_folder(path: str) -> bool:
    """Return whether all of a folder is unmistakably generated, whether or not git ignores it."""
    if os.path.exists(f"{path}/pyvenv.cfg"):
        return not _is_shared_venv(path)
    return os.path.basename(path) in _CACHE_NAMES or os.path.exists(f"{path}/CACHEDIR.TAG")


def _is_shared_venv(path: str) -> bool:
    """Return whether a folder holds a virtual environment and other files too, as after `python -m venv .`."""
    try:
        return os.path.exists(f"{path}/pyvenv.cfg") and not _VENV_TOP.issuperset(os.listdir(path))
    except OSError:
        return False


class Disposable:
    """Tells which files under the folder `top` a tool can make again."""

    def __init__(self, top: str, patterns: list[str]) -> None:
        self._top, self._patterns = top.rstrip("/"), Patterns(patterns)
        self._state_home = os.path.realpath(paths.state_home())  # A snapshot must not hold the snapshots.
        self._caches: dict[str, bool] = {}
        self._projects: dict[str, bool] = {}
        self._shared_venvs: set[str] = set()
        self._venv_parts = Patterns(_VENV_PARTS)

    def in_cache(self, name: str, is_folder: bool = False) -> bool:
        """Return whether a path is in a cache folder, or is part of a virtual environment."""
        for folder in [name, *parents(name), ""] if is_folder else [*parents(name), ""]:
            if folder not in self._caches:
                path = f"{self._top}/{folder}"
                is_cache = is_cache_folder(path) or path == self._state_home or path.endswith(_JJ_STATE)
                self._caches[folder] = bool(folder) and is_cache
                self._shared_venvs.update([folder] if not is_cache and _is_shared_venv(path) else [])
            if self._caches[folder]:
                return True
            if folder in self._shared_venvs and self._is_venv_part(folder, name, is_folder):
                return True
        return False

    def _is_venv_part(self, venv: str, name: str, is_folder: bool) -> bool:
        """Return whether a path is the environment's own, in a folder that the environment shares with other files."""
        inside = name[len(venv) :].lstrip("/")
        is_installed_program = os.path.dirname(inside) == "bin" and is_compiled_program(f"{self._top}/{name}")
        return is_installed_program or self._venv_parts.matches(name[len(venv) :], is_folder)

    def if_ignored(self, name: str, is_folder: bool = False) -> bool:
        """Return whether a path that git ignores is disposable. A file that any later `!` names must be saved."""
        return self.in_cache(name, is_folder) or self._by_name(name, is_folder)

    def _by_name(self, name: str, is_folder: bool) -> bool:
        """Match the patterns, but not against the name of a virtual environment that holds other files."""
        for venv in self._shared_venvs.intersection([name, *parents(name)]) if self._shared_venvs else ():
            if not self._patterns.matches_unless_negated(os.path.dirname(venv), True):
                name = name[len(venv) + 1 :]
                break
        return bool(name) and self._patterns.matches_unless_negated(name, is_folder)

    def if_outside(self, name: str, is_folder: bool = False) -> bool:
        """Return whether a path in no repository is disposable. There, a name counts only in a tool's project."""
        if self.in_cache(name, is_folder) or name.endswith(_LITTER):
            return True
        project = next(filter(self._is_project, parents(name)), "")
        return bool(project) and self._by_name(name[len(project) + 1 :], is_folder) and not self._in_venv(name)

    def _in_venv(self, name: str) -> bool:
        return not self._shared_venvs.isdisjoint([name, *parents(name)])

    def _is_project(self, folder: str) -> bool:
        if folder not in self._projects:
            path = f"{self._top}/{folder}"
            # A stray package.json in the home does not make all of it a project.
            is_home = path == os.path.realpath(paths.user_home())
            self._projects[folder] = not is_home and any(os.path.exists(f"{path}/{name}") for name in _PROJECT_FILES)
        return self._projects[folder]
