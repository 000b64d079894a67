"""Match a rule against a step: its pattern syntax, the step's arguments, and the commands that the step amounts to."""

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from safeexec.shell.argv import WHOLE_WORDS, parse
from safeexec.shell.lexer import split_words
from safeexec.shell.runners import shell_call, unwrap

Term = list[str]  # the spellings of one word, each a glob

_MOST_WORDS = 16
_OPERATORS = ("|", "||", "&&", "&", ";", ">", ">>", "<")


def parse_command(text: str) -> list[Term]:
    """Parse a rule's `command` into the program's names, without their folders, and its words. Raises ValueError."""
    # A no-break space, pasted from a web page, would make a rule that never matches.
    words = split_words("".join(" " if char.isspace() else char for char in text))
    if operator := next((word for word in words if word in _OPERATORS), None):
        raise ValueError(f"a rule names one program and its words, so it cannot hold `{operator}`")
    if not 0 < len(words) <= _MOST_WORDS:
        raise ValueError(f"it must have from 1 to {_MOST_WORDS} words")
    program, *terms = map(parse_term, words)
    names = [os.path.basename(name) for name in program]
    if not all(name[:1].isalnum() or name[:1] == "_" for name in names) or "=" in words[0]:
        raise ValueError("it must start with the name of a program")
    return [names, *terms]


def parse_term(word: str) -> Term:
    """Split `a|b` into its alternatives. Raises ValueError."""
    spellings = word.split("|")
    if not all(spellings):
        raise ValueError(f"`{word}` has an empty alternative. Write `a|b`, with no spaces")
    return spellings


def parse_phrase(text: str) -> list[Term]:
    """Parse an entry of `with` or `unless`: one word, or several that are read as a command's are."""
    if len(words := text.split()) > _MOST_WORDS:
        raise ValueError(f"it must have from 1 to {_MOST_WORDS} words")
    return [parse_term(word) for word in words]


def is_option(spelling: str) -> bool:
    return spelling.startswith("-") and spelling != "-"


class Dialect(NamedTuple):
    """The little that is known of a program's options."""

    switches: frozenset[str] = frozenset()  # options that take no value
    valued: frozenset[str] = frozenset()  # options that take one
    prose: frozenset[str] = frozenset()  # options whose value is a person's text
    abbreviates: bool = False  # `--forc` is `--force`
    tasks: bool = False  # each operand is a command of its own, as in `make clean deploy`
    folds_case: bool = False
    short_help: bool = False  # a last `-h` is `--help`


def _dialect(switches: str = "", valued: str = "", prose: str = "", **traits: bool) -> Dialect:
    return Dialect(
        frozenset(f"{switches} --silent --quiet --verbose --debug --yes --force --global --json".split()),
        frozenset(valued.split()),
        frozenset(f"{prose} --message --title --body --description --notes --comment".split()),
        **traits,
    )


_KUBERNETES = "-n --namespace --context --kube-context --kubeconfig --cluster --user -o --output -l --selector"
_CLOUD = "--profile --region --project --query --filter --name --output --format"
_KNOWN = {
    "git": _dialect("-P --paginate --bare", "-C --git-dir --work-tree --grep", "-m", abbreviates=True),
    "gh glab": _dialect(valued="-R --repo", prose="-t -b --subject", short_help=True),
    "npm": _dialect(
        "-s -q -d -g -y -f --workspaces --if-present", "-w --workspace --prefix --tag --registry", short_help=True
    ),
    "pnpm": _dialect(
        "-s -r --recursive -w --workspace-root --if-present --parallel", "-C --dir -F --filter", short_help=True
    ),
    "yarn bun": _dialect("-s", "--cwd", short_help=True),
    "cargo": _dialect("-q -v -vv --locked --offline --frozen", "-C -Z -p -F --package --config", short_help=True),
    "docker podman": _dialect(
        "-D --tls --tlsverify", "-H --host --context --config --log-level --project-name", short_help=True
    ),
    "kubectl oc": _dialect("-A --all-namespaces --all", f"{_KUBERNETES} --filename -k --kustomize", short_help=True),
    "helm": _dialect("-A --all-namespaces --all", _KUBERNETES, short_help=True),
    "aws": _dialect(valued=f"{_CLOUD} --endpoint-url --ca-bundle --color"),
    "gcloud az": _dialect(valued=f"{_CLOUD} -n -g --resource-group --account --configuration", short_help=True),
    "terraform tofu terragrunt pulumi twine uv poetry hatch flit pdm prisma alembic": _dialect(short_help=True),
    "fly flyctl railway cdk aws-cdk supabase drizzle-kit": _dialect(short_help=True),
    "shred": _dialect("-f -u -v -z", "-n -s --random-source"),
    "psql": _dialect(valued="-d --dbname -f --file -h --host -U --username -o --output"),
    "pg_restore": _dialect(valued="-d --dbname -f --file -F --format -h --host -U --username -n -t"),
    "pkill killall": _dialect("-f -x -i", "-u -U --user --uid --euid -s --signal -t --terminal"),
    "chmod chown chgrp rm": _dialect("-R -r -f -v --recursive", "--reference", abbreviates=True),
    "make gmake": _dialect(valued="-C --directory -f --file", tasks=True),
    "rake just gradle gradlew mvn mvnw": _dialect(tasks=True),
    "redis-cli valkey-cli": _dialect("--raw --tls -c", "-h -p -s -a -u -n --user --pass --pattern", folds_case=True),
}
_BY_PROGRAM = {program: dialect for programs, dialect in _KNOWN.items() for program in programs.split()}
_GENERAL = _dialect()


def dialect_of(program: str) -> Dialect:
    return _BY_PROGRAM.get(program, _GENERAL)


SHORTEST_ABBREVIATION = len("--fo")
_OFF = ("false", "none", "no", "off")
# `make ENV=prod deploy`, `cargo +nightly publish`
_ASIDE = re.compile(r"\w+=|\+\w")


class PossibleOption(NamedTuple):
    name: str
    value: str | None  # what is attached to it, or else the word after it if that could be its value
    attached: bool


class PossibleOperand(NamedTuple):
    text: str
    certain: bool  # False where it may be the value of the option before it


class RuleArguments:
    """A step's arguments, with every reading of them that a rule should match.

    `shell.argv.parse` chooses one reading from a table of options. A rule may name any program, so here a word can be
    both an option's value and an operand, and `-destroy` both one option and seven.
    """

    def __init__(self, program: str, args: list[str]) -> None:
        self.dialect = dialect_of(program)
        self.options: list[PossibleOption] = []
        self.operands: list[PossibleOperand] = []
        self._read(args)

    def _read(self, args: list[str]) -> None:
        ended = False
        before = ""  # the option that may take this word
        for word in args:
            if before in self.dialect.valued or before in self.dialect.prose:
                self.options[-1] = PossibleOption(before, word, attached=False)
                before = ""
            elif self._is_option(word) and (not ended or word[1:].isdigit()):
                ended = ended or word == "--"
                self.options += self._split(word)
                last = self.options[-1]
                before = "" if last.attached or self._is_switch(last.name) else last.name
            else:
                if before:
                    self.options[-1] = PossibleOption(before, word, attached=False)
                self.operands.append(PossibleOperand(word, certain=not before and not _ASIDE.match(word)))
                before = ""

    def _is_option(self, word: str) -> bool:
        return is_option(word) and (self._takes_value(word[:2]) or not re.search(r"\s", word.partition("=")[0]))

    def _is_switch(self, name: str) -> bool:
        return name == "--" or name in self.dialect.switches or name.startswith("--no-")

    def _takes_value(self, name: str) -> bool:
        return name in self.dialect.valued or name in self.dialect.prose

    def _split(self, word: str) -> list[PossibleOption]:
        """Return the options that a word may be.

        `-am` is `-a -m`, and since `-destroy` may be one option, also itself.
        """
        name, equals, value = word.partition("=")
        whole = PossibleOption(name, value if equals else None, bool(equals))
        if word.startswith("--") or len(name) == 2:
            return [whole]
        for at, letter in enumerate(word[1:], start=1):
            if not letter.isalpha():
                break
            if self._takes_value(f"-{letter}"):
                rest = word[at + 1 :]
                return [*_letters(word[1:at]), PossibleOption(f"-{letter}", rest or None, bool(rest))]
        return [*_letters(word[1:]), whole] if word[1:].isalpha() else [whole]

    def _same(self, text: str, spelling: str) -> bool:
        if self.dialect.folds_case:
            text, spelling = text.lower(), spelling.lower()
        return text == spelling or fnmatchcase(text, spelling)

    def _named(self, name: str) -> list[PossibleOption]:
        def abbreviates(given: str) -> bool:
            return self.dialect.abbreviates and len(given) >= SHORTEST_ABBREVIATION and name.startswith(given)

        return [o for o in self.options if fnmatchcase(o.name, name) or (o.name[:2] == "--" and abbreviates(o.name))]

    def values(self, term: Term) -> list[str]:
        """Return the values given to an option."""
        return [option.value for name in term for option in self._named(name) if option.value is not None]

    def has_value(self, option: Term, value: Term) -> bool:
        return any(self._same(text, spelling) for text in self.values(option) for spelling in value)

    def has(self, term: Term) -> bool:
        """Tell whether a word stands anywhere among the arguments, other than in prose."""
        return any(self._has_option(word) if is_option(word) else self._has_word(word) for word in term)

    def _has_word(self, spelling: str) -> bool:
        values = [o.value for o in self.options if o.value is not None and o.name not in self.dialect.prose]
        return any(self._same(text, spelling) for text in [*(operand.text for operand in self.operands), *values])

    def _has_option(self, spelling: str) -> bool:
        name, equals, value = spelling.partition("=")
        if equals:
            return self.has_value([name], [value])
        if found := self._named(name):
            later = self.options[self.options.index(found[-1]) :]
            turned_off = (found[-1].value or "").lower() in _OFF or any(o.name == f"--no-{name[2:]}" for o in later)
            return not turned_off
        return len(name) > 2 and name[1:].isalpha() and all(self._named(option.name) for option in _letters(name[1:]))

    def start_with(self, terms: list[Term]) -> bool:
        """Tell whether the operands can be read as starting with these words."""
        reached = {0}  # how many of the words may have been seen so far
        for operand in self.operands:
            if not reached or len(terms) in reached:
                break
            taken = {at + 1 for at in reached if any(self._same(operand.text, word) for word in terms[at])}
            reached = taken if operand.certain and not self.dialect.tasks else taken | reached
        return len(terms) in reached


def _letters(letters: str) -> list[PossibleOption]:
    return [PossibleOption(f"-{letter}", None, attached=False) for letter in letters]


_INTERPRETER = re.compile(r"(?:python|pypy|ruby|perl|php)[\d.]*|node")
_INTERPRETER_OPTIONS = "W= X= I= r= require= import="
_RUNS_NO_FILE = ("c", "m", "e", "E", "p", "eval", "print", "")  # The last is a lone `-`, which reads stdin.


def command_forms(argv: list[str]) -> list[list[str]]:
    """Return the step, the commands behind its wrappers, and the script that an interpreter among them is given."""
    commands = [argv, *unwrap(argv)]
    return commands + [script for command in commands if (script := _script(command))]


def assigned_variables(argv: list[str], form: list[str]) -> dict[str, str]:
    """Return the variables that wrappers such as `env` and `docker exec -e` give to a form of the step."""
    pairs = (word.partition("=") for word in argv[: len(argv) - len(form)])
    return {name: value for name, equals, value in pairs if equals}


def _script(argv: list[str]) -> list[str]:
    """Return the script file that a shell or an interpreter is given, with its arguments, or []."""
    if call := shell_call(argv):
        return call.args if call.file else []
    if not _INTERPRETER.fullmatch(os.path.basename(argv[0])):
        return []
    spec = _INTERPRETER_OPTIONS + " d=" * os.path.basename(argv[0]).startswith("php")
    options = parse(spec, argv[1:], stop_at_operand=True, syntax=WHOLE_WORDS)
    return [] if options.has(*_RUNS_NO_FILE) else options.operands


_HELP = ["--help", "-help"]
_OPTIONS_ALONE = re.compile(r"--?[\w-]+")
# The second is for a cluster, as in `-Ne'drop table t'`.
_OPTION_PREFIXES = (re.compile(r"^(?:--[\w-]+=|-[a-zA-Z](?=\S))"), re.compile(r"^-[a-zA-Z]+?[ce]"))
_LITERAL_OR_COMMENT = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*+`|(?<![Dd][Oo]\s)\$\$.*?\$\$|(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))""",
    re.DOTALL,
)


def matches(
    selector: Mapping[str, Any], argv: list[str], cwd: str, home: str, env: Mapping[str, str] | None = None
) -> bool:
    """Tell whether a compiled rule, create or lease matches a command. The caller must take off any wrappers."""
    program = os.path.basename(argv[0])
    commands = [terms for names, *terms in selector["commands"] if any(fnmatchcase(program, name) for name in names)]
    if not commands:
        return False
    arguments = RuleArguments(program, argv[1:])
    return (
        any(
            _fits(terms, arguments, []) and not _only_asks_for_help(program, argv[1:], terms, arguments)
            for terms in commands
        )
        and (not selector["with"] or _has_any(selector["with"], arguments))
        and not _has_any(selector["unless"], arguments)
        and not (env and _is_set(selector["unless"], env, argv))
        and (not selector["paths"] or _leads_to(selector["paths"], arguments, cwd, home))
        and (not selector["statement"] or _holds_statement(selector["statement"], argv[1:], arguments.dialect))
    )


# With one of these options, a client takes its input for data, or leaves it unread.
_GIVES_CODE = {"psql": ["-c", "--command"], "mysql": ["-e", "--execute"], "mariadb": ["-e", "--execute"]}
# The rows of a COPY, and a client's own commands such as `\connect`, which end with their row.
_NOT_SQL = re.compile(r"(?ims)(?<=\bfrom stdin;)$.*?(?:^\\\.$|\Z)|^[ \t]*\\[^\n]*")


def matched_input(
    selector: Mapping[str, Any], argv: list[str], cwd: str, home: str, env: Mapping[str, str], text: str
) -> str:
    """Return the statements of a command's input by which a rule matches it, or "" if there are none."""
    if not (text and selector["statement"] and matches({**selector, "statement": None}, argv, cwd, home, env)):
        return ""
    program = os.path.basename(argv[0])
    if RuleArguments(program, argv[1:]).has(_GIVES_CODE.get(program, [])):
        return ""
    wanted = re.compile(selector["statement"], re.IGNORECASE | re.DOTALL)
    return "; ".join(" ".join(one.split()) for one in _statements(_NOT_SQL.sub(";", text)) if wanted.search(one))


def _has_any(phrases: list[list[Term]], arguments: RuleArguments) -> bool:
    return any(arguments.has(terms[0]) if len(terms) == 1 else _fits(terms, arguments, []) for terms in phrases)


def _is_set(phrases: list[list[Term]], env: Mapping[str, str], argv: list[str]) -> bool:
    """Tell whether the environment satisfies a `NAME=value` phrase, unless an argument sets that name instead.

    `RAILS_ENV=test rails db:reset` means the same as `rails db:reset RAILS_ENV=test`.
    """
    given = {word.partition("=")[0] for word in argv}
    wanted = (word.partition("=") for first, *rest in phrases if not rest for word in first)
    return any(
        equals and name in env and name not in given and fnmatchcase(env[name], value) for name, equals, value in wanted
    )


def _fits(terms: list[Term], arguments: RuleArguments, operands: list[Term]) -> bool:
    """Tell whether the arguments match a rule's words.

    A word after an option is tried as its value and as an operand.
    """
    if not terms:
        return arguments.start_with(operands)
    first, *rest = terms
    if not any(map(is_option, first)):
        return _fits(rest, arguments, [*operands, first])
    if rest and arguments.has_value(first, rest[0]) and _fits(rest[1:], arguments, operands):
        return True
    return arguments.has(first) and _fits(rest, arguments, operands)


def _only_asks_for_help(program: str, args: list[str], terms: list[Term], arguments: RuleArguments) -> bool:
    """Tell whether a step only prints help. A script, or a program that is ruled out whole, may ignore `--help`."""
    asked = any(option.name in _HELP for option in arguments.options)
    asked = asked or (
        arguments.dialect.short_help and ("-h", None, False) in arguments.options[-1:] and args[-1] == "-h"
    )
    return asked and bool(terms) and "." not in program and not any(word in _HELP for term in terms for word in term)


def _leads_to(paths: list[str], arguments: RuleArguments, cwd: str, home: str) -> bool:
    """Tell whether an operand resolves to one of a rule's `paths`."""
    wanted = [_names(home + path[1:] if path.startswith("~") else path) for path in paths]
    given = (_names(os.path.join(cwd, operand.text)) for operand in arguments.operands if operand.text)
    return any(
        len(names) == len(globs) and (names == globs or all(map(fnmatchcase, names, globs)))
        for names in given
        for globs in wanted
    )


def _names(path: str) -> list[str]:
    return [name for name in os.path.normpath(path).split("/") if name]


def _holds_statement(pattern: str, args: list[str], dialect: Dialect) -> bool:
    """Tell whether any statement in an argument matches a rule's `statement` pattern."""
    wanted = re.compile(pattern, re.IGNORECASE | re.DOTALL)
    words = [word for before, word in zip(["", *args], args, strict=False) if before not in dialect.valued]
    texts = {
        prefix.sub("", word) for word in words if not _OPTIONS_ALONE.fullmatch(word) for prefix in _OPTION_PREFIXES
    }
    return any(wanted.search(statement) for text in texts for statement in _statements(text))


def _statements(text: str) -> Iterator[str]:
    """Split code into statements without comments or quoted text, so that `SELECT 'drop table'` drops nothing."""
    code = _LITERAL_OR_COMMENT.sub(lambda found: " " if found["comment"] else "''", text)
    return (statement.strip() for statement in code.split(";"))
