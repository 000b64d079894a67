"""Read the shell text that `make` or `npm run` would run, as far as their files show it. Nothing is run to find out."""

import glob
import json
import os
import re
from collections import defaultdict

from safeexec.policy.triggers import PACKAGE_RUNNERS
from safeexec.records import Record
from safeexec.shell.argv import OptionSyntax, parse
from safeexec.shell.runners import read_start
from safeexec.wording import quote

_MAKE_OPTIONS = "C|directory= f|makefile|file= I|include-dir= o|old-file= W|what-if= O|output-sync? j|jobs?"
_PACKAGE_OPTIONS = "C|dir|cwd|prefix= loglevel= r|recursive|ws|workspaces h|help"
_LISTED_IN_YAML = re.compile(r"""^\s*-\s*["']?([^"'\s]+)""", re.MULTILINE)
_RUNS_NOTHING = "n|just-print|dry-run q|question t|touch v|version h|help"
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*([:+?]*)=\s*(.*)")
_REFERENCE = re.compile(r"\$(?:\(([^()]*)\)|\{([^{}]*)\}|([^({]))")
_DOLLAR = "\0"
_MOST_INCLUDES, _MOST_EXPANSIONS, _LONGEST_TEXT = 20, 10, 20_000


class Recipe(Record):
    """Shell text that a task runner would run. `first_on_path` are the folders that it puts in front of PATH."""

    text: str
    cwd: str
    first_on_path: list[str]


def recipes_of(argv: list[str], cwd: str, env: dict[str, str]) -> list[Recipe]:
    program = os.path.basename(argv[0])
    if program in ("make", "gmake"):
        return _of_make(argv[1:], cwd, env)
    return package_recipes(argv, cwd) if program in PACKAGE_RUNNERS else []


def package_recipes(argv: list[str], cwd: str) -> list[Recipe]:
    """Return the script that npm, pnpm, yarn or bun would run, with its arguments and its `pre` and `post` scripts."""
    program, args = os.path.basename(argv[0]), argv[1:]
    options = parse(f"{_PACKAGE_OPTIONS} {'w|' * (program == 'npm')}workspace|F|filter=", args, syntax=OptionSyntax())
    words, members = options.operands, options.values("filter")
    if words[:1] == ["workspace"]:
        words, members = words[2:], words[1:2]
    is_run = words[:1] in (["run"], ["run-script"])
    if len(words) <= is_run or options.has("help"):
        return []
    name, *extra = words[is_run:]
    # npm keeps the options before `--` for itself. The others hand on all that follows the script's name.
    extra = extra if program == "npm" else [word for word in args[args.index(name) + 1 :] if word != "--"]
    name = "test" if name == "t" and not is_run else name
    cwd = os.path.normpath(os.path.join(cwd, *options.values("prefix")))
    while cwd.strip("/") and not os.path.exists(f"{cwd}/package.json"):
        cwd = os.path.dirname(cwd)
    recipes = []
    for folder in _members(cwd, members) if members or options.has("workspaces") else [cwd]:
        scripts = _package(folder).get("scripts")
        for key, more in ((f"pre{name}", []), (name, extra), (f"post{name}", [])):
            if isinstance(scripts, dict) and isinstance(text := scripts.get(key), str):
                recipes.append(Recipe(" ".join([text, *map(quote, more)]), folder, [f"{folder}/node_modules/.bin"]))
    return recipes


def _package(folder: str) -> dict[str, object]:
    try:
        package = json.loads(_read(f"{folder}/package.json"))
    except (ValueError, RecursionError):
        return {}
    return package if isinstance(package, dict) else {}


def _members(top: str, wanted: list[str]) -> list[str]:
    """Return the folders of a workspace's packages that are wanted by name or by path, or all if none is named."""
    listed = _package(top).get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    if not isinstance(listed, list):
        listed = _LISTED_IN_YAML.findall(_read(f"{top}/pnpm-workspace.yaml"))
    found = [name for pattern in listed if isinstance(pattern, str) for name in glob.glob(pattern, root_dir=top)]
    folders = [os.path.normpath(os.path.join(top, name)) for name in found]
    places = {os.path.normpath(os.path.join(top, one)) for one in wanted}
    return [one for one in folders if not wanted or one in places or _package(one).get("name") in wanted]


def _of_make(args: list[str], cwd: str, env: dict[str, str]) -> list[Recipe]:
    options = parse(f"{_MAKE_OPTIONS} {_RUNS_NOTHING}", args)
    if options.on("dry-run", "question", "touch", "version", "help"):
        return []
    cwd, files = os.path.join(cwd, *options.values("directory")), options.values("file")
    given = {found[1]: found[3] for found in map(_ASSIGNMENT.fullmatch, options.operands) if found}
    goals = [word for word in options.operands if not _ASSIGNMENT.fullmatch(word) and not word.isdigit()]
    usual = [name for name in ("GNUmakefile", "makefile", "Makefile") if os.path.exists(os.path.join(cwd, name))]
    makefile = _Makefile(cwd, env, given)
    for name in files or usual[:1]:
        makefile.read(name)
    path = makefile.expand("$(PATH)").split(":")
    added = [os.path.join(cwd, folder) for folder in path if folder not in env.get("PATH", "").split(":")]
    return [Recipe(text, cwd, added) for text in makefile.commands(goals)]


class _Makefile:
    """The variables and plain rules of a Makefile.

    Both sides of a conditional are read, and a function's result is taken to be its last argument.
    """

    def __init__(self, cwd: str, env: dict[str, str], given: dict[str, str]) -> None:
        self.cwd, self.given, self.includes = cwd, given, 0
        self.variables = {"MAKE": "make", **env, "CURDIR": cwd}
        self.needs: dict[str, list[str]] = {}
        self.rows: dict[str, list[str]] = defaultdict(list)

    def read(self, name: str) -> None:
        targets: list[str] = []
        for row in _read(os.path.join(self.cwd, name)).replace("\\\n", " ").split("\n"):
            bare = row.partition("#")[0].strip()
            if row.startswith("\t"):
                for target in targets:
                    self.rows[target].append(row)
            elif assignment := _ASSIGNMENT.fullmatch(bare):
                self._assign(*assignment.groups())
            elif bare.startswith(("include ", "-include ")):
                for included in self.expand(bare).split()[1 : _MOST_INCLUDES + 1]:
                    if (count := self.includes + 1) <= _MOST_INCLUDES:
                        self.includes = count
                        self.read(included)
            elif ":" in bare:
                rule, _, command = bare.partition(";")
                before, _, after = self.expand(rule).partition(":")
                targets = before.split()
                for target in targets:
                    self.needs.setdefault(target, []).extend(after.lstrip(":").split())
                    self.rows[target].append(command)

    def _assign(self, name: str, how: str, value: str) -> None:
        if how == "+":
            value = f"{self.variables.get(name, '')} {value}"
        if how != "?" or name not in self.variables:
            self.variables[name] = self.expand(value).replace("$", "$$") if how.startswith(":") else value

    def expand(self, text: str) -> str:
        def value(reference: re.Match[str]) -> str:
            name = reference[1] or reference[2] or reference[3] or ""
            if " " in name:
                return "" if name.startswith("shell ") else re.split("[ ,]", name)[-1]
            return _DOLLAR if name == "$" else self.given.get(name, self.variables.get(name, ""))

        for _ in range(_MOST_EXPANSIONS):
            text = _REFERENCE.sub(value, text)[:_LONGEST_TEXT]
        return text.replace(_DOLLAR, "$")

    def commands(self, goals: list[str]) -> list[str]:
        """Return the commands of the goals and of all that they need, up to date or not."""
        first = [target for target in self.needs if not target.startswith(".") and "%" not in target][:1]
        wanted = list(goals or self.expand("$(.DEFAULT_GOAL)").split() or first)
        for target in wanted:
            wanted += [one for one in dict.fromkeys(self.needs.get(target, [])) if one not in wanted]
        rows = (self.expand(row).lstrip("\t @+-") for target in wanted for row in self.rows[target])
        return list(filter(None, rows))


def _read(path: str) -> str:
    return (read_start(path) or "").removeprefix("\ufeff").replace("\r\n", "\n")
