"""Read gh's command line. Every `gh api` call comes through here, so it imports little."""

from __future__ import annotations

import os

from safeexec.records import Record
from safeexec.remote.github.verbs import ADDING_COMMANDS, NESTED_COMMANDS, SETTING_COMMANDS
from safeexec.shell.argv import GH, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO

_BODY = "R|repo= b|body= F|body-file= "
_COMMENT = _BODY + "attach= e|editor w|web"
_ITEM = _COMMENT + " t|title= a|assignee= l|label= m|milestone= p|project= recover= T|template="
_SPECS = {
    "issue create": _ITEM + " blocked-by= blocking= parent= type=",
    "pr create": _ITEM + " B|base= H|head= r|reviewer= d|draft f|fill",
    "issue comment": _COMMENT,
    "pr comment": _COMMENT,
    "pr review": _BODY + "a|approve c|comment r|request-changes",
    "pr merge": _BODY + "A|author-email= match-head-commit= t|subject= d|delete-branch m|merge r|rebase s|squash",
    "release create": "R|repo= discussion-category= n|notes= F|notes-file= notes-start-tag= target= t|title= "
    "d|draft p|prerelease",
    "api": "cache= F|field= H|header= hostname= input= q|jq= X|method= p|preview= f|raw-field= t|template= i|include",
}
_UNCHECKED = (*ADDING_COMMANDS, *SETTING_COMMANDS)
_UNCHECKED_SPECS = {"gist create": "d|desc= f|filename=", "repo sync": "b|branch= s|source="}
WATCHED_COMMANDS = tuple(dict.fromkeys([*_SPECS, *_UNCHECKED]))
_NOT_A_CREATE = ("help", "h", "web", "editor", "dry-run")
_MOST_ALIAS_STEPS = 5


class InputCopy(Record, frozen=True):
    """A copy of the file whose name starts at `offset` in argument number `index`."""

    index: int
    offset: int
    is_stdin: bool
    copy: IO[bytes]


class Call:
    """A gh command of a kind that can write. `args` has its aliases expanded."""

    def __init__(self, program: str, verb: str, args: list[str]) -> None:
        self.program, self.verb, self.args = program, verb, args
        self.options = parse(_SPECS.get(verb) or _UNCHECKED_SPECS.get(verb, "R|repo="), args, syntax=GH)
        self.is_checkable = verb in _SPECS and not self.options.on("edit-last", "delete-last")
        self.operands = self.options.operands[len(verb.split()) :]
        #: Whatever has been read of the files and streams that gh would read.
        self.inputs: list[InputCopy] = []

    @property
    def method(self) -> str:
        """Return the HTTP method of a call of `gh api`."""
        implied = "POST" if self.options.has("field", "raw-field", "input") else "GET"
        return self.options.text("method").upper() or implied

    @property
    def writes(self) -> bool:
        if self.verb in NESTED_COMMANDS and "".join(self.operands[:1]) in ("", "list", "ls", "view"):
            return False
        if not self.is_checkable:
            is_local = self.verb == "repo sync" and not self.operands
            only_lists = self.verb == "issue develop" and self.options.on("list", "l")
            return not (is_local or only_lists or self.options.on("help", "dry-run") or self.args[-1] == "-h")
        if self.options.invalid or self.options.on(*_NOT_A_CREATE):
            return False
        if self.verb != "api":
            return True
        if len(self.operands) != 1 or self.method in ("GET", "HEAD", "OPTIONS"):
            return False
        return self.operands[0].rpartition("/")[2] != "graphql" or self._may_mutate()

    def _may_mutate(self) -> bool:
        """Say whether a GraphQL call may be a mutation. One from a stream may, since looking would consume it."""
        fields = [value.text for value in self.options.all("field", "raw-field")]
        query = next((text.removeprefix("query=") for text in fields if text.startswith("query=")), "")
        if path := self.options.text("input") or (query[1:] if query.startswith("@") else ""):
            if path == "-" or path.startswith("/dev/") or not os.path.isfile(path) or not os.access(path, os.R_OK):
                return True
            with open(path, errors="replace") as file:
                query = file.read(1 << 20)
        return "mutation" in query

    @property
    def at_terminal(self) -> bool:
        """Say whether gh would feel free to prompt."""
        has_screen = os.isatty(1) or bool(os.environ.get("GH_FORCE_TTY"))
        return os.isatty(0) and has_screen and "GH_PROMPT_DISABLED" not in os.environ


def read_call(program: str, args: list[str]) -> Call | None:
    """Return the call with its aliases expanded, or None if it is of a kind that writes nothing."""
    for _ in range(_MOST_ALIAS_STEPS):
        first, second, *_rest = *_command_words(args), "", ""
        first = "codespace" if first == "cs" else first
        verb = "api" if first == "api" else f"{first} {'create' if second == 'new' else second}"
        if verb in _SPECS or verb in _UNCHECKED:
            return Call(program, verb, args)

        from safeexec.remote.github.config import expand_alias

        expanded = expand_alias(args)
        if expanded is None:
            break
        args = expanded
    return None


def _command_words(args: list[str]) -> list[str]:
    """Find the command as gh does, before it knows the options: each that stands alone is taken to have a value."""
    words, rest = [], iter(args)
    for word in rest:
        if word == "--":
            break
        if not word.startswith("-"):
            words.append(word)
        elif "=" not in word and (word.startswith("--") or len(word) == 2) and word not in ("--help", "--version"):
            next(rest, None)
    return words
