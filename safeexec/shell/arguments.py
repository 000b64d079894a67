"""Questions about arguments that may hold the scanner's unknowns. On the start-up path."""

from safeexec.shell.lexer import ANY_WORDS, SOME_TEXT, is_exact


def may_be_option(word: str) -> bool:
    return word.startswith(("-", SOME_TEXT, ANY_WORDS))


def lacks(args: list[str], letters: str = "", *names: str) -> bool:
    """Whether no argument can be one of these short options, in a cluster or not, or long ones, however abbreviated."""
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


def operands(args: list[str], flags: str, valued: str = "") -> list[str] | None:
    """The words that are not options. None unless each option is, in full, among the space-separated ones given."""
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
    return words is not None and len(words) <= count and all(map(is_exact, words))
