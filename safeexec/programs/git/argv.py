"""Read git's command line: its global options, its verb behind any aliases, and the repository that it works in."""

import os

from safeexec.programs.base import Step
from safeexec.records import cached_property
from safeexec.shell.argv import WHOLE_WORDS, Options, parse, taking_values
from safeexec.shell.lexer import split_words
from safeexec.system.git import Git, inherited_env, split_nul
from safeexec.worktree.repository import Repository

GLOBALS_WITH_VALUE = (
    "-C",
    "-c",
    "--git-dir",
    "--work-tree",
    "--namespace",
    "--config-env",
    "--super-prefix",
    "--attr-source",
)
_GLOBALS_THAT_END_IT = ("h", "help", "v", "version", "exec-path", "html-path", "man-path", "info-path")
_MOST_ALIASES = 10
_HAS_ALIAS_SUBSECTIONS = [2, 54]
# More would not fit on one command line.
_PATHSPECS_AT_ONCE = 2000
PATHSPEC_OPTIONS = "pathspec-from-file= pathspec-file-nul"


class WouldFail(Exception):
    """Raised where git would stop with an error of its own before it changed anything."""


class GitCall:
    """A parsed git command, with ways to ask git what its arguments mean.

    If `verb` names a `!` alias, `shell_alias` is the alias's text and `alias_key` is the setting that defines it.
    """

    def __init__(self, step: Step, built_in: frozenset[str]) -> None:
        self.step = step
        self.globals: list[str] = []
        self.shell_alias = self.alias_key = ""
        self.verb, self.args = self._split(step.args)
        for _ in range(_MOST_ALIASES):
            if not self.verb or self.verb in built_in or not self._expand_alias():
                break

    def _split(self, words: list[str]) -> tuple[str, list[str]]:
        options = parse(taking_values(GLOBALS_WITH_VALUE), words, stop_at_operand=True, syntax=WHOLE_WORDS)
        self.globals += words[: len(words) - len(options.operands)]
        # With a value, as in `--exec-path=DIR`, git goes on to the verb.
        if not options.operands or any(not option.offset for option in options.all(*_GLOBALS_THAT_END_IT)):
            return "", []
        return options.operands[0], options.operands[1:]

    def _expand_alias(self) -> bool:
        """Replace the verb with what it is an alias for, and return whether it was replaced."""
        self.alias_key, alias = self._find_alias()
        # git prefers a command of its own, or a git-NAME program, to an alias, unless that command is deprecated.
        if not alias or (self.verb_exists() and self.verb not in self.git.value("--list-cmds=deprecated").split()):
            return False
        if alias.startswith("!"):
            self.shell_alias = alias[1:]
            return False
        try:
            self.verb, self.args = self._split([*split_words(alias, escapes_any=True), *self.args])
        except ValueError:
            self.verb = ""
        return True

    def _find_alias(self) -> tuple[str, str]:
        """Return the last setting that defines the verb, and its text.

        Only the form `alias.NAME.command` is sensitive to the name's case.
        """
        plain, newer = f"alias.{self.verb}".lower(), (f"alias.{self.verb}.command", f"alias..{self.verb.lower()}")
        for row in reversed(split_nul(self.git.attempt("config", "-z", "--get-regexp", r"^alias\.").out)):
            key, _, text = row.partition("\n")
            if key.lower() == plain or (key in newer and self._version() >= _HAS_ALIAS_SUBSECTIONS):
                return key, text
        return "", ""

    def _version(self) -> list[int]:
        numbers = self.git.value("version").removeprefix("git version ").split(".")[:2]
        return [int(number) for number in numbers if number.isdigit()]

    def verb_exists(self) -> bool:
        return self.verb in self.git.value("--list-cmds=main,others").split()

    @property
    def git(self) -> Git:
        """A runner for git with the step's own options, so that paths, pathspecs and settings mean the same."""
        return Git(["-C", self.step.cwd or ".", *self.globals, "--no-pager"], inherited_env(self.step.env))

    @cached_property
    def _location(self) -> tuple[Repository, str] | None:
        result = self.git.attempt("rev-parse", "--absolute-git-dir", "--show-toplevel", "--show-prefix")
        git_dir, top, prefix, *_ = [*result.text.split("\n"), "", ""]
        if not git_dir or (top and not os.path.isdir(top)):
            return None
        return Repository(os.path.realpath(top) if top else "", os.path.realpath(git_dir)), prefix

    @property
    def repository(self) -> Repository:
        if not self._location:
            raise WouldFail
        return self._location[0]

    @property
    def worktree(self) -> Repository:
        if not self.repository.top:
            raise WouldFail
        return self.repository

    @property
    def prefix(self) -> str:
        return self._location[1] if self._location else ""

    def name_of(self, word: str) -> str:
        """Return a path that the step was given, relative to the top of the worktree. The top itself is ""."""
        top = self.worktree.top
        name = os.path.relpath(os.path.join(top, self.prefix, word), top)
        return "" if name == "." else name

    def options(self, spec: str, args: list[str] | None = None, stop_at_operand: bool = False) -> Options:
        """Parse the verb's options. Raises WouldFail if git would reject them or only print help."""
        options = parse(f"{spec} h|help", self.args if args is None else args, stop_at_operand)
        if options.invalid or options.on("help") or not all(map(self._git_knows, options.unknown)):
            raise WouldFail
        return options

    def _git_knows(self, option: str) -> bool:
        """Return whether git's usage text has an option that our tables lack, and so whether it is new or a typo."""
        usage = self.git.attempt(self.verb, "--help-all")
        text = os.fsdecode(usage.out + usage.err).replace("[no-]", "")
        return option.replace("--no-", "--", 1) in text if option.startswith("--") else f" {option}" in text

    def enabled(self, key: str, default: bool = False) -> bool:
        """Return the value of one of git's boolean settings."""
        return (self.git.value("config", "--type=bool", "--get", key) or str(default).lower()) == "true"

    def recurses(self, options: Options) -> bool:
        """Return whether the verb would act in submodules too."""
        if not os.path.exists(self.worktree.path(".gitmodules")):
            return False
        wanted = options.setting("recurse-submodules", self.enabled("submodule.recurse"))
        return wanted and options.value("recurse-submodules") not in ("no", "false", "off", "0")

    def tree(self, revision: str) -> str:
        """Return the tree that a revision names, or "". `-` and `A...B` mean what they do to checkout."""
        oid = self.object(revision)
        return oid and self.git.resolve(f"{oid}^{{tree}}")

    def branch(self, name: str) -> str:
        """Return a local branch's commit, or "" if there is no such branch. git is asked once for each name."""
        if name not in self._branches:
            self._branches[name] = self.git.resolve(f"refs/heads/{name}")
        return self._branches[name]

    @cached_property
    def _branches(self) -> dict[str, str]:
        return {}

    def commit(self, revision: str) -> str:
        oid = self.object(revision)
        return oid and self.git.resolve(f"{oid}^{{commit}}")

    def object(self, revision: str) -> str:
        left, dots, right = revision.partition("...")
        if dots and (base := self.git.value("merge-base", "--end-of-options", left or "HEAD", right or "HEAD")):
            return base
        return self.git.resolve("@{-1}" if revision == "-" else revision)

    def pathspecs(self, options: Options, operands: list[str]) -> list[str]:
        source = options.value("pathspec-from-file")
        if source is None:
            return operands
        if operands:
            raise WouldFail
        return self.listed(source, nul=options.on("pathspec-file-nul"))

    def list_files(self, options: list[str], pathspecs: list[str]) -> list[str]:
        """Return the paths that `git ls-files` picks, from the top of the worktree."""
        found: dict[str, None] = {}
        for at in range(0, len(pathspecs), _PATHSPECS_AT_ONCE):
            some = pathspecs[at : at + _PATHSPECS_AT_ONCE]
            result = self.git.attempt("ls-files", "-z", "--full-name", *options, "--", *some)
            if result.status:
                raise WouldFail
            found.update(dict.fromkeys(split_nul(result.out)))
        return list(found)

    def listed(self, source: str, nul: bool) -> list[str]:
        """Return the paths in a file or on stdin, or a pathspec for everything if reading would take them from git."""
        is_special = source == "-" or os.path.isabs(source)
        data = self.step.read_input(source if is_special else self.worktree.path(self.prefix + source))
        if data is None:
            return [":/"]
        rows = data.split(b"\0") if nul else [row.removesuffix(b"\r") for row in data.split(b"\n")]
        return [os.fsdecode(row) if nul else unquote(row) for row in rows if row]


def unquote(text: bytes) -> str:
    """Return the path that git has printed, perhaps in quotes and with escapes."""
    if text.startswith(b'"') and text.endswith(b'"'):
        text = text[1:-1].decode("unicode_escape", "replace").encode("latin-1", "replace")
    return os.fsdecode(text)
