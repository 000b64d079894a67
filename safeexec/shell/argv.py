"""Parse a program's options. On the start-up path.

`parse` reads the arguments of a program whose options are known, and an `OptionSyntax` says how that program spells
them. `parse_shell` reads a shell's own arguments. `lacks` and `known_operands` answer for the read-only proof, where
a word may be partly unknown and any doubt must count against the line.
"""

from safeexec.records import Record, field
from safeexec.shell.lexer import is_exact, may_be_option

_FALSE = ("0", "f", "F", "false", "False", "FALSE")


class OptionSyntax(Record, frozen=True):
    """How a family of programs spells its options."""

    #: The spec is taken to be complete: a long option may be abbreviated, or negated with `no-`, and options outside
    #: the spec go to `Options.unknown`. Otherwise names are exact, and an option outside the spec is a switch.
    complete: bool = False
    #: `-am` means `-a -m`. Otherwise it is one option, named `am`.
    bundles: bool = True
    #: As in Go's pflag, `-n=5` means `-n 5`, and a switch has the value "true" unless it is given as `--draft=false`.
    pflag: bool = False
    #: A lone `-` is an option, as in `env - command`, and not an operand.
    dash_is_option: bool = False


GNU = OptionSyntax(complete=True)  # git's commands too
GH = OptionSyntax(pflag=True)
WRAPPER = OptionSyntax(dash_is_option=True)
WHOLE_WORDS = OptionSyntax(bundles=False, dash_is_option=True)


class Option(Record):
    """One use of an option, under its last name in the spec.

    `text` is its value, which starts at `offset` in argument number `index`. It is `off` if it was negated.
    """

    name: str
    text: str = ""
    off: bool = False
    index: int = 0
    offset: int = 0

    @property
    def value(self) -> str | None:
        return None if self.off else self.text


class Options(Record):
    """A parsed command line. Where an option is given twice, the last use wins.

    `dashes_at` counts the operands before `--`. `invalid` means that the program would stop with a usage error.
    """

    given: list[Option] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    dashes_at: int | None = None
    unknown: list[str] = field(default_factory=list)
    invalid: bool = False

    def all(self, *names: str) -> list[Option]:
        """Return every use of these options in order, negated or not."""
        return [option for option in self.given if option.name in names]

    def has(self, *names: str) -> bool:
        """Tell whether any of these options is given, negated or not."""
        return bool(self.all(*names))

    def value(self, name: str) -> str | None:
        """Return an option's value, or None if it is absent or negated."""
        return next((option.value for option in reversed(self.given) if option.name == name), None)

    def text(self, name: str) -> str:
        """Return an option's value, or "" if it is absent or negated."""
        return self.value(name) or ""

    def values(self, name: str) -> list[str]:
        return [option.text for option in self.all(name) if not option.off]

    def on(self, *names: str) -> bool:
        """Tell whether any of these options is in effect."""
        return any(self.value(name) is not None for name in names)

    def setting(self, name: str, default: bool) -> bool:
        """Tell whether an option is in effect, or return `default` if it is not mentioned."""
        return self.on(name) if self.has(name) else default

    def last_of(self, *names: str) -> str:
        """Return which of these options was turned on last, or ""."""
        return next((option.name for option in reversed(self.all(*names)) if not option.off), "")


def parse(
    spec: str, args: list[str], stop_at_operand: bool = False, syntax: OptionSyntax = GNU, stop_after: str = ""
) -> Options:
    """Split arguments into options and operands.

    `spec` lists options as `f|force`, with `=` after one that needs a value and `?` after one that may have it.
    Options may stand anywhere before `--`, unless the first operand or the option named by `stop_after` ends them.
    """
    return _OptionReader(spec, args, syntax).read(stop_at_operand, stop_after)


def taking_values(options: list[str] | tuple[str, ...]) -> str:
    """Return the spec of options that each need a value, given as they are typed: `-C`, `--git-dir`."""
    return " ".join(f"{option.lstrip('-')}=" for option in options)


def spelled_out(options: Options, spec: str) -> list[str]:
    """Return the given options that `spec` lists, as words to hand on to another command."""
    words = []
    for option in options.all(*(entry.rstrip("=?").rpartition("|")[2] for entry in spec.split())):
        name, text = option.name, option.text
        if len(name) == 1:
            words.append(f"-{name}{text}")
        else:
            words.append(f"--no-{name}" if option.off else f"--{name}={text}" if text else f"--{name}")
    return words


class _OptionReader:
    def __init__(self, spec: str, args: list[str], syntax: OptionSyntax) -> None:
        self.args, self.syntax, self.at, self.options = args, syntax, 0, Options()
        #: For each spelling, the option's name and its mark in the spec: "=", "?" or "".
        self.known: dict[str, tuple[str, str]] = {}
        for entry in spec.split():
            names = entry.rstrip("=?").split("|")
            self.known.update((name, (names[-1], entry[-1] if entry[-1] in "=?" else "")) for name in names)

    def read(self, stop_at_operand: bool, stop_after: str) -> Options:
        options, syntax = self.options, self.syntax
        while self.at < len(self.args) and not (stop_after and options.has(stop_after)):
            word = self.args[self.at]
            is_operand = not word.startswith("-") or (word == "-" and not syntax.dash_is_option)
            if is_operand and stop_at_operand:
                break
            self.at += 1
            if is_operand:
                options.operands.append(word)
            elif word == "--":
                options.dashes_at = len(options.operands)
                break
            elif word == "--end-of-options" and syntax.complete:
                return self.read_revisions_and_paths()
            elif word.startswith("--"):
                self.read_long(word)
            elif syntax.bundles and word != "-":
                self.read_bundle(word)
            else:
                self.add(*self.known.get(word[1:], (word[1:], "")), None)
        options.operands += self.args[self.at :]
        return options

    def read_revisions_and_paths(self) -> Options:
        """Read what follows git's `--end-of-options`, where `--` still separates revisions from paths."""
        rest = self.args[self.at :]
        if "--" in rest:
            self.options.dashes_at = len(self.options.operands) + rest.index("--")
            rest.remove("--")
        self.options.operands += rest
        return self.options

    def read_long(self, word: str) -> None:
        typed, equals, _ = word[2:].partition("=")
        offset = len(typed) + len("--=") if equals else None
        if not self.syntax.complete:
            self.add(*self.known.get(typed, (typed, "")), offset)
        elif len(meanings := self.meanings(typed)) == 1:
            name, mark, negated = meanings.pop()
            self.options.invalid |= bool(equals) and (negated or not mark)
            if negated:
                self.options.given.append(Option(name, "", True, self.at - 1))
            else:
                self.add(name, mark, offset)
        elif meanings:
            self.options.invalid = True
        else:
            self.options.unknown.append(f"--{typed}")

    def meanings(self, typed: str) -> set[tuple[str, str, bool]]:
        """Return the name, mark and negation of each long option that `typed` may stand for."""
        plain = {name: (name, False) for name in self.known if len(name) > 1}
        spellings = {name[3:] if name.startswith("no-") else f"no-{name}": (name, True) for name in plain} | plain
        found = [typed] if typed in spellings else [one for one in spellings if one.startswith(typed)]
        return {(*self.known[name], negated) for name, negated in map(spellings.__getitem__, found)}

    def read_bundle(self, word: str) -> None:
        for after, letter in enumerate(word[1:], 2):
            if self.syntax.complete and letter not in self.known:
                self.options.unknown.append(f"-{letter}")
                continue
            name, mark = self.known.get(letter, (letter, ""))
            has_equals = self.syntax.pflag and word.startswith("=", after) and after + 1 < len(word)
            if mark or has_equals:
                self.add(name, mark, after + has_equals if after < len(word) else None)
                return
            self.add(name, mark, None)

    def add(self, name: str, mark: str, offset: int | None) -> None:
        """Record an option of the word just read. `offset` is where its value starts in that word, if it is there."""
        index, text = self.at - 1, "true" if self.syntax.pflag and not mark else ""
        if offset is not None:
            text = self.args[index][offset:]
        elif mark == "=" and self.at < len(self.args):
            index, text = self.at, self.args[self.at]
            self.at += 1
        elif mark == "=":
            self.options.invalid = True
        off = self.syntax.pflag and not mark and text in _FALSE
        self.options.given.append(Option(name, text, off, index, offset or 0))


class ShellOptions(Record):
    """A shell's own options: the letters given after `-` and after `+`, and the index of its first operand."""

    on: str
    off: str
    operands_at: int
    only_informs: bool


def parse_shell(args: list[str]) -> ShellOptions:
    """Read a shell's own options, which no `OptionSyntax` can describe.

    They may start with `+`, and each `o` in a bundle takes the next word while the bundle goes on: `-oe pipefail`.
    """
    at, letters = 0, {"-": "", "+": ""}
    while at < len(args) and args[at].startswith(("-", "+")):
        word = args[at]
        at += 1
        if word in ("-", "--"):
            break
        if word.startswith("--"):
            at += word in ("--rcfile", "--init-file")
        else:
            letters[word[0]] += word[1:]
            at += word.count("o") + word.count("O")
    return ShellOptions(letters["-"], letters["+"], at, not {"--version", "--help"}.isdisjoint(args[:at]))


def lacks(args: list[str], letters: str = "", *names: str) -> bool:
    """Tell whether no argument can be one of these short or long options, however it is bundled or abbreviated."""
    before = ""
    for word in args:
        # After an option, `--` may be that option's value.
        if word == "--" and is_exact(before) and not before.startswith("-"):
            return True
        before = word
        if word.startswith("--"):
            given = word[2:].partition("=")[0]
            if not is_exact(given) or (given and any(name.startswith(given) for name in names)):
                return False
        elif may_be_option(word) and (not is_exact(word) or any(letter in word for letter in letters)):
            return False
    return True


def known_operands(args: list[str], flags: str, valued: str = "") -> list[str] | None:
    """Return the operands, or None unless each option is spelled in full among the space-separated ones given.

    This accepts less than `parse` does, because some programs do not bundle: `xxd -ps` is not `xxd -p -s`.
    """
    known_flags, known_valued = flags.split(), valued.split()
    found = []
    words = iter(args)
    for word in words:
        if not may_be_option(word) or word == "-":
            found.append(word)
        elif word in known_valued:
            value = next(words, "")
            if not is_exact(value) or value.startswith("-"):
                return None
        elif word.startswith("--"):
            if word not in known_flags and word.partition("=")[0] not in known_valued:
                return None
        elif not is_exact(word) or not (word[:2] in known_valued or all(f"-{c}" in known_flags for c in word[1:])):
            return None
    return found


def at_most(count: int, words: list[str] | None) -> bool:
    """Tell whether `known_operands` found at most `count` operands, each of them exact."""
    return words is not None and len(words) <= count and all(map(is_exact, words))
