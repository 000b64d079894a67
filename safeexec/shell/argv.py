"""Read options as git and GNU programs do: anywhere, bundled, abbreviated and negated."""

from safeexec.records import Record, field


class Options(Record):
    """`given` is in order, under each option's last name in the spec. A negated option's value is None."""

    given: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    dashes_at: int | None = None
    unknown: list[str] = field(default_factory=list)
    invalid: bool = False

    def value(self, name: str) -> str | None:
        return next((value for given, value in reversed(self.given) if given == name), None)

    def on(self, *names: str) -> bool:
        return any(self.value(name) is not None for name in names)

    def setting(self, name: str, default: bool) -> bool:
        return self.on(name) if any(given == name for given, _ in self.given) else default

    def last_of(self, *names: str) -> str:
        return next((given for given, value in reversed(self.given) if given in names and value is not None), "")

    def values(self, name: str) -> list[str]:
        return [value for given, value in self.given if given == name and value is not None]


def parse(spec: str, args: list[str], stop_at_operand: bool = False) -> Options:
    """`spec` lists options as `f|force`, with `=` after one that needs a value and `?` after one that may have it."""
    known: dict[str, tuple[str, str]] = {}
    for entry in spec.split():
        names = entry.rstrip("=?").split("|")
        known.update((name, (names[-1], entry[-1] if entry[-1] in "=?" else "")) for name in names)
    options, rest = Options(), list(reversed(args))
    while rest:
        word = rest.pop()
        is_operand = word == "-" or not word.startswith("-")
        if word in ("--", "--end-of-options") or (is_operand and stop_at_operand):
            after = [word] * is_operand + rest[::-1]
            if word == "--":
                options.dashes_at = len(options.operands)
            elif not is_operand and "--" in after:
                options.dashes_at = len(options.operands) + after.index("--")
                after.remove("--")
            options.operands += after
            break
        if is_operand:
            options.operands.append(word)
        elif word.startswith("--"):
            _read_long(word, rest, known, options)
        else:
            _read_short(word, rest, known, options)
    return options


def spelled_out(options: Options, spec: str) -> list[str]:
    """The given options that `spec` lists, as words to hand on to another command."""
    wanted = {entry.rstrip("=?").rpartition("|")[2] for entry in spec.split()}
    words = []
    for name, value in options.given:
        if name not in wanted:
            continue
        if len(name) == 1:
            words.append(f"-{name}{value}")
        else:
            words.append(f"--no-{name}" if value is None else f"--{name}={value}" if value else f"--{name}")
    return words


def _read_long(word: str, rest: list[str], known: dict[str, tuple[str, str]], options: Options) -> None:
    typed, equals, value = word[2:].partition("=")
    spellings = {name: (name, False) for name in known if len(name) > 1}
    negations = {name[3:] if name.startswith("no-") else f"no-{name}": (name, True) for name in spellings}
    spellings = negations | spellings
    matches = (
        [spellings[typed]] if typed in spellings else [spellings[one] for one in spellings if one.startswith(typed)]
    )
    meanings = {(*known[name], negated) for name, negated in matches}
    if len(meanings) != 1:
        options.unknown += [] if meanings else [f"--{typed}"]
        options.invalid |= bool(meanings)
        return
    name, takes, negated = meanings.pop()
    if takes == "=" and not equals and not negated:
        options.invalid |= not rest
        value = rest.pop() if rest else ""
    options.invalid |= bool(equals) and (negated or not takes)
    options.given.append((name, None if negated else value))


def _read_short(word: str, rest: list[str], known: dict[str, tuple[str, str]], options: Options) -> None:
    for at, letter in enumerate(word[1:], 2):
        if letter not in known:
            options.unknown.append(f"-{letter}")
            continue
        name, takes = known[letter]
        value = word[at:] if takes else ""
        if takes == "=" and not value:
            options.invalid |= not rest
            value = rest.pop() if rest else ""
        options.given.append((name, value))
        if takes:
            return
