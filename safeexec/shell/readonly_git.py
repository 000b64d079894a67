"""Which uses of git and gh only read. On the start-up path."""

import os

from safeexec.shell.arguments import at_most, lacks, operands
from safeexec.shell.lexer import is_exact

_GLOBAL_FLAGS = ("--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs")
# These name a program to run or a file to write.
_VARIABLES = ("GIT_EXTERNAL_DIFF", "GIT_TRACE")

_ALWAYS = {"cat-file", "check-attr", "check-ignore", "cherry", "count-objects", "describe", "for-each-ref", "ls-files"}
_ALWAYS |= {"ls-tree", "merge-base", "name-rev", "rev-parse", "show-branch", "show-ref", "status", "version"}
_TAKE_DIFF_OPTIONS = ("blame", "diff", "diff-files", "diff-index", "diff-tree", "log", "rev-list", "shortlog", "show")

_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_BRANCH_FLAGS = "-a -r -v -i --all --remotes --verbose --show-current --no-color --color --no-abbrev --list"
_CONFIG_FLAGS = "--global --local --system --worktree --show-origin --show-scope --name-only --bool --int -z"
_CONFIG_READS = "--get --get-all --get-regexp --list -l"

_GH_READS = {
    "auth": ("status",),
    "issue": ("list", "status", "view"),
    "label": ("list",),
    "pr": ("checks", "diff", "list", "status", "view"),
    "release": ("list", "view"),
    "repo": ("list", "view"),
    "run": ("list", "view", "watch"),
    "search": ("code", "commits", "issues", "prs", "repos"),
    "workflow": ("list", "view"),
}


def git_only_reads(args: list[str]) -> bool:
    """git may still refresh the file times that its index caches, which changes no entry."""
    while args and (args[0] in _GLOBAL_FLAGS or (args[0] == "-C" and len(args) > 1 and is_exact(args[1]))):
        args = args[2 if args[0] == "-C" else 1 :]
    if not args or any(name.startswith(_VARIABLES) for name in os.environ):
        return False
    verb, rest = args[0], args[1:]
    action = rest[0] if rest else ""
    if verb in _ALWAYS:
        return True
    if verb in _TAKE_DIFF_OPTIONS or (verb, action) in (("stash", "list"), ("stash", "show"), ("reflog", "show")):
        return lacks(rest, "", "output", "ext-diff")
    match verb:
        case "grep":
            return lacks(rest, "O", "open-files-in-pager")
        case "branch":
            return _only_lists(rest, _BRANCH_FLAGS)
        case "tag":
            return _only_lists(rest, "-l -n --list")
        case "config":
            return _config_only_reads(rest)
        case "reflog":
            return all(word in ("HEAD", "-n", "--all", "--oneline", "--date=iso") or _is_count(word) for word in rest)
        case "remote":
            return rest in ([], ["-v"], ["--verbose"]) or action == "get-url"
        case "symbolic-ref":
            return at_most(1, operands(rest, "-q --quiet --short"))
    return (verb, action) in (("worktree", "list"), ("submodule", "status"))


def _is_count(word: str) -> bool:
    return word.lstrip("-n").isdigit()


def _only_lists(args: list[str], flags: str) -> bool:
    """An operand names a ref to create, unless an option has asked for a list."""
    names = operands(args, f"{flags} {_FILTERS}", "--sort --format")
    return names is not None and (not names or any(word in ("--list", "-l", *_FILTERS.split()) for word in args))


def _config_only_reads(args: list[str]) -> bool:
    """git reads options only up to the first operand, so `config NAME --get` sets NAME."""
    names = operands(args, f"{_CONFIG_FLAGS} {_CONFIG_READS}")
    if names is None or not all(map(is_exact, names)) or args[len(args) - len(names) :] != names:
        return False
    if any(word in _CONFIG_READS.split() for word in args):
        return True
    return names == ["list"] or (len(names) == 1 and "." in names[0]) or (len(names) == 2 and names[0] == "get")


def gh_only_reads(args: list[str]) -> bool:
    if args[:1] == ["api"]:
        return lacks(args, "XfF", "method", "field", "raw-field", "input", "cache")
    return len(args) > 1 and args[1] in _GH_READS.get(args[0], ()) and lacks(args, "w", "web")
