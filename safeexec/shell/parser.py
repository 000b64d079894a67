"""List the steps that a line would run, without running any.

Every branch is listed, whether or not it would be taken, and a step is taken to succeed.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from safeexec.shell import runners, syntax
from safeexec.shell.expand import Expander
from safeexec.shell.grammar import DEEPEST, BadSyntax, TooDeep, Unparsable
from safeexec.shell.readonly import only_reads
from safeexec.shell.runners import Launch, launches
from safeexec.shell.scope import DECLARATIONS, Budget, Scope, Unknowns, apply_builtin, enter, forget, is_known

LONGEST_LINE = 256_000
MOST_STEPS = 5_000
MOST_TURNS = 200
DEEPEST_SCRIPTS = 3

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[.*?\])?(\+?)=(.*)", re.DOTALL)
_SET_BY_SUM = re.compile(r"\b(\w++)\s*+(?:[-+*/]?=(?![=~])|\+\+|--)")
_TRUNCATING = (">", ">|", "&>", ">&")
# An unknown value in one of these leaves it unknown what a step acts on.
_AIMING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GH_REPO", "GH_HOST")
_IN_THIS_SHELL = ("builtin", "command", "time")


@dataclass(frozen=True)
class ParsedStep:
    """One program run that a line's text describes."""

    argv: list[str]
    """Never empty: a redirection with no program, or around several, is listed as `:`."""
    cwd: str
    env: dict[str, str] = field(default_factory=dict)
    """Only what the line itself put in the environment."""
    unknown: bool = False
    """A word or the directory cannot be known. The word keeps its source text; `cwd` is the last one known."""
    overwrites: list[str] = field(default_factory=list)
    """As written, so relative to `cwd`."""
    stdin: str | None = None
    stdin_source: str = field(default="", compare=False)
    """The input as far as the text shows it. A part that cannot be known keeps its source text."""
    parents: tuple[list[str], ...] = field(default=(), compare=False)
    """The wrappers, shells and scripts through which the step is started, outermost first."""
    cwd_known: bool = field(default=True, compare=False)
    in_script_file: bool = field(default=False, compare=False)
    conditional: bool = field(default=False, compare=False)
    """It is in a script file that may skip it: in a branch, behind a test, or after a branch that ends the script."""


@dataclass
class _Streams:
    stdin: str | None = None
    overwrites: list[str] = field(default_factory=list)
    stdout_file: str | None = None
    stdin_file: str | None = None


def parse_steps(line: str, cwd: str, env: Mapping[str, str]) -> list[ParsedStep]:
    """Return a line's steps in the order they would start. A wrapper is a step, and so is the command behind it."""
    if len(line) > LONGEST_LINE:
        raise Unparsable(f"the line is longer than {LONGEST_LINE:,} characters")
    if "\0" in line:
        raise Unparsable("the line holds a NUL character")
    walk = _Walk()
    scope = Scope(cwd, {name: [value] for name, value in env.items() if name != "IFS"}, frozenset(env))
    try:
        walk.shell(line, scope, None)
    except RecursionError:
        raise TooDeep from None
    return walk.steps


class _Walk:
    """Simulates a line and collects its steps.

    A method that runs something returns its output, if the text shows that.
    """

    def __init__(self) -> None:
        self.steps: list[ParsedStep] = []
        self.unknowns = Unknowns()
        # A script that is too much to follow must not use up what the rest of the line needs.
        self.line_budget, self.scripts_budget = Budget(), Budget()
        self.written: dict[str, str | None] = {}
        self.files_unchanged = True
        self.depth = 0
        self.open_scripts: list[str] = []
        self.open_functions: list[str] = []
        self.parents: list[list[str]] = []
        # How many branches of script files the walk is in, and the commands by which one may have left early.
        self.branches = 0
        self.early_exits: set[str] = set()

    @property
    def budget(self) -> Budget:
        return self.scripts_budget if self.open_scripts else self.line_budget

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self.depth >= DEEPEST:
            raise TooDeep
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    @contextmanager
    def branch(self, is_one: bool = True) -> Iterator[None]:
        count = int(is_one and bool(self.open_scripts))
        self.branches += count
        try:
            yield
        finally:
            self.branches -= count

    def expander(self, scope: Scope) -> Expander:
        return Expander(scope, self.unknowns, self.budget, lambda text: self.shell(text, scope.subshell(), None))

    def shell(self, text: str, scope: Scope, stdin: str | None) -> None:
        self.script(text, scope, stdin)
        self.leave(scope)

    def leave(self, scope: Scope) -> None:
        if trap := scope.at_exit:
            scope.at_exit = None
            self.script(trap, scope, None)

    def script(self, text: str, scope: Scope, stdin: str | None) -> None:
        self.budget.spend(10 * len(text))
        with self.nested():
            self.run(syntax.parse_script(text), scope, stdin)

    def run(self, statement: syntax.Statement, scope: Scope, stdin: str | None) -> str | None:
        self.budget.spend(200 + len(scope.variables))
        match statement:
            case syntax.Command():
                return self.command(statement, scope, stdin)
            case syntax.Group():
                self.group(statement, scope, stdin)
            case syntax.Chain(links):
                tested = False
                for operator, link in links:
                    with self.branch(tested):
                        (self.run if operator == "&&" else self.otherwise)(link, scope, stdin)
                    tested = tested or _is_test(link)
            case syntax.Pipeline(stages):
                for stage in stages:
                    stdin = self.run(stage, scope.subshell(), stdin)
            case syntax.Choice(branches):
                outcomes = [scope.copy() for _ in branches]
                for branch, outcome in zip(branches, outcomes, strict=True):
                    with self.branch():
                        self.run(branch, outcome, stdin)
                scope.become_one_of(outcomes, self.unknowns)
            case syntax.Loop():
                self.loop(statement, scope, stdin)
            case syntax.Function(name, body):
                scope.functions[name] = body
            case syntax.Expression(text):
                self.expander(scope).text(text)
                forget(scope, _SET_BY_SUM.findall(text) if text.startswith(("((", "for")) else [], self.unknowns)
        return None

    def group(self, group: syntax.Group, outer: Scope, stdin: str | None) -> None:
        streams = self.redirect(group.redirections, outer, stdin)
        if streams.overwrites:
            self.step([":"], outer, replace(streams, stdout_file=None))
        scope = outer.subshell() if group.subshell else outer
        pending, scope.cwd_after_failure = scope.cwd_after_failure, None
        for statement in group.body:
            self.run(statement, scope, streams.stdin)
            if scope.cwd_after_failure:
                scope.cwd, scope.cwd_after_failure = scope.cwd_after_failure, None
        scope.cwd_after_failure = pending
        if group.subshell:
            self.leave(scope)

    def otherwise(self, statement: syntax.Statement, scope: Scope, stdin: str | None) -> None:
        """Run what follows `||`. If it exits the shell, later steps are reached only where it did not run."""
        failed = scope.copy()
        failed.cwd, failed.cwd_after_failure = scope.cwd_after_failure or scope.cwd, None
        before = failed.cwd
        count = len(self.steps)
        self.run(statement, failed, stdin)
        if any(step.argv[0] in ("exit", "return", "continue", "break") for step in self.steps[count:]):
            scope.cwd_after_failure = None
        elif scope.cwd_after_failure and failed.cwd != before:
            scope.cwd, scope.cwd_after_failure = failed.cwd, None
        elif not scope.cwd_after_failure:
            scope.become_one_of([scope.copy(), failed], self.unknowns)

    def loop(self, loop: syntax.Loop, scope: Scope, stdin: str | None) -> None:
        values = [value for word in loop.words for value in self.expander(scope).words(word)]
        if len(values) > MOST_TURNS:
            values = [self.unknowns.stand_in(f"${loop.variable}")]
        for value in values:
            scope.assign(loop.variable, [value])
            self.run(loop.body, scope, stdin)

    def redirect(self, redirections: list[syntax.Redirection], scope: Scope, stdin: str | None) -> _Streams:
        expander = self.expander(scope)
        streams = _Streams(stdin)
        for each in redirections:
            if each.operator == "<<'":
                streams.stdin = each.target
            elif each.operator == "<<":
                streams.stdin = expander.here_document(each.target)
            elif each.operator == "<<<":
                streams.stdin = expander.text(each.target) + "\n"
            elif targets := expander.words(each.target):
                self.redirect_file(each, targets[0], streams)
        return streams

    def redirect_file(self, redirection: syntax.Redirection, target: str, streams: _Streams) -> None:
        if redirection.operator == "<":
            streams.stdin, streams.stdin_file = None, target
        is_descriptor = redirection.operator == ">&" and (target.rstrip("-").isdigit() or target == "-")
        is_stream = target in ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty") or target.startswith("/dev/fd/")
        if redirection.operator in _TRUNCATING and not (is_descriptor or is_stream or redirection.target[:2] == ">("):
            streams.overwrites.append(target)
            streams.stdout_file = target if redirection.descriptor in ("", "1") else streams.stdout_file

    def command(self, command: syntax.Command, scope: Scope, stdin: str | None) -> str | None:
        if command.words[:1] and command.words[0] in DECLARATIONS:
            argv = self.declare(command.words, scope)
        else:
            argv = [word for source in command.words for word in self.expander(scope).words(source)]
        streams = self.redirect(command.redirections, scope, stdin)
        if not argv:
            for assignment in command.assignments:
                self.assign(assignment, scope, export=False)
            return self.step([":"], scope, streams) if streams.overwrites else None
        with scope.restoring([re.split(r"[\[+=]", each)[0] for each in command.assignments]):
            values = [self.assign(assignment, scope, export=True) for assignment in command.assignments]
            return self.start(argv, scope, streams, doubtful=not all(map(is_known, values)))

    def declare(self, words: list[str], scope: Scope) -> list[str]:
        export = (words[0] == "export" and "-n" not in words) or any(re.fullmatch(r"-\w*x\w*", word) for word in words)
        argv = words[:1]
        for source in words[1:]:
            if _ASSIGNMENT.match(source):
                argv.append(self.assign(source, scope, export))
                continue
            for word in self.expander(scope).words(source):
                argv.append(word)
                name, equals, value = word.partition("=")
                if equals:
                    scope.assign(name, [value], export)
                elif export and name.isidentifier():
                    scope.exported |= {name}
        return argv

    def assign(self, source: str, scope: Scope, export: bool) -> str:
        """Apply an assignment to the scope, and return its expanded text."""
        expander = self.expander(scope)
        parts = _ASSIGNMENT.match(source)
        if not parts:
            return expander.text(source)
        name, subscript, appends, text = parts.groups()
        before = scope.variables.get(name, []) if appends else []
        if text.startswith("("):
            values = before + expander.words(re.sub(r"(?m)(?:^|\s)#.*", "", text[1:-1]))
        else:
            values = ["".join(before[:1]) + expander.text(text)]
        scope.assign(name, [self.unknowns.stand_in(f"${name}")] if subscript else values, export)
        return f"{name}={' '.join(values)}"

    def start(self, argv: list[str], scope: Scope, streams: _Streams, doubtful: bool = False) -> str | None:
        name = argv[0]
        if name in scope.functions and name not in self.open_functions:
            if streams.overwrites:
                self.step([":"], scope, replace(streams, stdout_file=None))
            self.call(argv, scope, streams.stdin)
            return None
        files_unchanged = self.files_unchanged
        output = self.step(argv, scope, streams, doubtful)
        apply_builtin(argv, scope, self.unknowns, files_unchanged)
        self.parents.append(argv)
        try:
            self.follow(argv, scope, streams)
            for launch in launches(argv):
                with self.nested():
                    self.launch(launch, scope, streams.stdin, in_this_shell=name in _IN_THIS_SHELL)
        finally:
            self.parents.pop()
        return output

    def call(self, argv: list[str], scope: Scope, stdin: str | None) -> None:
        count = len(self.steps)
        before, exits = dict(scope.variables), set(self.early_exits)
        scope.variables["@"] = argv[1:]
        self.open_functions.append(argv[0])
        try:
            with self.nested():
                self.run(scope.functions[argv[0]], scope, stdin)
        finally:
            self.open_functions.pop()
            self.early_exits &= exits | {"exit", "exec"}
        declared = [word for step in self.steps[count:] if step.argv[0] == "local" for word in step.argv[1:]]
        scope.put_back(before, ["@", *(word.partition("=")[0] for word in declared)])

    def launch(self, launch: Launch, outer: Scope, stdin: str | None, in_this_shell: bool) -> None:
        scope = outer if in_this_shell else replace(outer.copy(), functions={})
        for name, value in launch.env.items():
            scope.assign(name, [value], export=True)
        if launch.directory is not None:
            enter(scope, launch.directory)
        scope.cwd_known &= not launch.elsewhere
        argv = launch.argv
        if launch.placeholder:
            argv = [word.replace(launch.placeholder, self.unknowns.stand_in(launch.placeholder)) for word in argv]
        if launch.appends:
            argv = [*argv, self.unknowns.stand_in("")]
        self.start(argv, scope, _Streams(None if launch.appends or launch.placeholder else stdin))

    def step(self, argv: list[str], scope: Scope, streams: _Streams, doubtful: bool = False) -> str | None:
        if len(self.steps) >= MOST_STEPS:
            raise Unparsable(f"the line has more than {MOST_STEPS:,} steps")
        env = scope.line_env()
        aimed = [env[name] for name in _AIMING_VARIABLES if name in env]
        show = self.unknowns.as_source
        self.budget.spend(sum(map(len, argv)) + 20 * len(env))
        self.steps.append(
            ParsedStep(
                argv=[show(word) for word in argv if show(word) or not word] or [":"],
                cwd=scope.cwd,
                env={name: show(value) for name, value in env.items()},
                unknown=doubtful or not scope.cwd_known or not all(map(is_known, argv + streams.overwrites + aimed)),
                overwrites=[show(target) for target in streams.overwrites],
                stdin=streams.stdin if is_known(streams.stdin or "") else None,
                stdin_source=show(streams.stdin or ""),
                parents=tuple(self.parents),
                cwd_known=scope.cwd_known,
                in_script_file=bool(self.open_scripts),
                conditional=bool(self.branches or self.early_exits),
            )
        )
        if self.branches and _leaves_without_error(argv):
            self.early_exits.add(argv[0])
        self.files_unchanged &= only_reads(argv)
        output = _plain_output(argv, streams.stdin)
        for target in streams.overwrites:
            self.written[scope.path(target)] = output if target == streams.stdout_file else None
        return None if streams.stdout_file else output

    def follow(self, argv: list[str], scope: Scope, streams: _Streams) -> None:
        """Go into the shell text that the latest step runs."""
        if argv[0] == "eval":
            self.script_text(" ".join(argv[1:]), scope, streams.stdin)
        elif argv[0] in ("source", ".") and argv[1:]:
            with scope.restoring(["@"] if argv[2:] else []):
                scope.variables |= {"@": argv[2:]} if argv[2:] else {}
                self.script_file(argv[1], scope, streams.stdin)
        elif call := runners.shell_call(argv):
            inner = scope.new_shell(call.args)
            inner.stops_on_error = call.stops_on_error
            if call.text is not None:
                self.script_text(call.text, inner, streams.stdin)
            elif file := call.file or streams.stdin_file:
                self.script_file(file, inner, streams.stdin)
            elif streams.stdin is not None:
                self.script_text(streams.stdin, inner, None)
            else:
                self.doubt(len(self.steps) - 1)
            self.leave(inner)
        elif "/" in argv[0] and (text := self.file_text(argv[0], scope)) and runners.is_shell_script(text):
            inner = scope.new_shell(argv)
            self.script_file(argv[0], inner, streams.stdin)
            self.leave(inner)

    def script_text(self, text: str, scope: Scope, stdin: str | None) -> None:
        """Follow shell text.

        A syntax error in partly unknown text only makes the step unknown, since the real text may be valid.
        """
        runner = len(self.steps) - 1
        try:
            self.script(text, scope, stdin)
        except BadSyntax:
            if is_known(text):
                raise
            self.doubt(runner)

    def file_text(self, name: str, scope: Scope) -> str | None:
        if not is_known(name) or not (scope.cwd_known or os.path.isabs(name)):
            return None
        path = scope.path(name)
        return self.written[path] if path in self.written else runners.read_start(path)

    def script_file(self, name: str, scope: Scope, stdin: str | None) -> None:
        """Follow a script file.

        If it cannot be followed, the step that runs it becomes unknown and the line is still parsed.
        """
        runner = len(self.steps) - 1
        text = stdin if name == "/dev/stdin" else self.file_text(name, scope)
        too_deep = len(self.open_scripts) >= DEEPEST_SCRIPTS or scope.path(name) in self.open_scripts
        if text is None or too_deep or "\0" in text or len(os.fsencode(text)) > runners.LARGEST_SCRIPT:
            self.doubt(runner)
            return
        self.open_scripts.append(scope.path(name))
        exits = set(self.early_exits)
        try:
            self.script(text, scope, stdin)
        except Unparsable:
            del self.steps[runner + 1 :]
            self.doubt(runner)
        finally:
            self.open_scripts.pop()
            self.early_exits = exits

    def doubt(self, index: int) -> None:
        """Mark a step as unknown."""
        self.steps[index] = replace(self.steps[index], unknown=True)


def _is_test(statement: syntax.Statement) -> bool:
    is_command = isinstance(statement, syntax.Command) and statement.words[:1] in (["test"], ["["])
    return is_command or isinstance(statement, syntax.Expression)


def _leaves_without_error(argv: list[str]) -> bool:
    """Say whether a step ends its script or function by choice. One that gives up with an error is taken not to run."""
    if argv[0] == "exec":
        return len(argv) > 1
    return argv[0] == "return" or (argv[0] == "exit" and not "".join(argv[1:2]).strip("0").isdigit())


def _plain_output(argv: list[str], stdin: str | None) -> str | None:
    match argv:
        case ["cat"] | ["cat", "-"]:
            return stdin
        case ["echo", *words] if not "".join(words).startswith("-"):
            return " ".join(words) + "\n"
        case ["echo", "-n", *words] if not "".join(words).startswith("-"):
            return " ".join(words)
        case ["echo", "-e", text] if not text.startswith("-") and "\\" not in text.replace("\\n", ""):
            return text.replace("\\n", "\n") + "\n"
        case ["printf", "%s", *words]:
            return "".join(words)
        case ["printf", "%s\\n", *words]:
            return "".join(f"{word}\n" for word in words)
        case ["printf", text] if "%" not in text and "\\" not in text.replace("\\n", ""):
            return text.replace("\\n", "\n")
    return None
