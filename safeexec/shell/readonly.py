"""Prove that a line changes no file, index or ref. On the start-up path.

The proof takes each program to be the usual one of its name, and trusts the user's own configuration of git.
"""

import os

from safeexec.shell.argv import at_most, known_operands, lacks
from safeexec.shell.lexer import (
    ANY_WORDS,
    SOME_TEXT,
    Unproven,
    is_exact,
    is_own_variable,
    may_be_option,
    simple_commands,
)

LONGEST_LINE = 10_000

# With one of these set, bash runs code that the line does not show.
_HIDDEN_CODE = ("BASH_ENV", "BASH_FUNC_command_not_found_handle%%")


def is_read_only(line: str) -> bool:
    """Tell whether a line is certain to change nothing. False says only that this could not be proven."""
    if len(line) > LONGEST_LINE or any(os.environ.get(name) for name in _HIDDEN_CODE):
        return False
    try:
        commands = simple_commands(line)
    except Unproven:
        return False
    return all(only_reads(argv) for argv in commands)


_SYSTEM_FOLDERS = ("/bin", "/usr/bin")
_MOST_WRAPPERS = 4

# No argument makes one of these write.
_ALWAYS = frozenset(
    """
    : b2sum basename break cat cd cksum cmp column comm continue cut df diff dirname du echo egrep exit expand expr
    false fgrep fold free getconf grep groups head hexdump id jq locale ls lscpu md5sum nl nproc od paste pgrep popd
    printenv ps pushd pwd readlink realpath rev seq sha1sum sha256sum sha512sum shasum sleep stat strings tac tail tr
    true tty type uname unexpand uptime wc whereis which whoami zcat
    """.split()  # noqa: SIM905
)

# The short and long options with which these write, or run other programs.
_UNLESS = {
    "ag": ("", "pager"),
    "base64": ("o", "output"),
    "fd": ("xX", "exec-batch"),
    "file": ("C", "compile"),
    "rg": ("", "pre", "hostname-bin"),
    "sort": ("oT", "output", "compress-program", "temporary-directory"),
    "tree": ("oR", "output"),
}

_TELLS_VERSION = ("bash", "gcc", "gh", "git", "make", "node", "python", "python3", "ruby")
_FIND_WRITES = ("-delete", "-fls", "-fprint", "-fprint0", "-fprintf", "-ok", "-okdir", "-execdir")


def only_reads(argv: list[str], depth: int = 0) -> bool:
    """Tell whether one command, as `simple_commands` gives it, is certain to change nothing."""
    if not argv or depth > _MOST_WRAPPERS:
        return False
    folder, slash, program = argv[0].rpartition("/")
    args = argv[1:]
    if (slash and folder not in _SYSTEM_FOLDERS) or _is_function(argv[0]):
        return False
    if program in _ALWAYS or (args == ["--version"] and program in _TELLS_VERSION):
        return True
    if program in _UNLESS:
        return lacks(args, *_UNLESS[program]) and not (program == "rg" and os.environ.get("RIPGREP_CONFIG_PATH"))
    if program in _CHECKS:
        return _CHECKS[program](args)
    if program in _RUNNERS:
        inner = _RUNNERS[program](args)
        return inner is not None and all(only_reads(each, depth + 1) for each in inner)
    return False


def _is_function(name: str) -> bool:
    return any(spelling.format(name) in os.environ for spelling in ("BASH_FUNC_{}%%", "BASH_FUNC_{}()"))


def _test(args: list[str]) -> bool:
    """Accept `test` unless it may be given `-v 'a[$(…)]'`, which runs the command in the subscript."""
    return ANY_WORDS not in args and not any(
        (word == "-v" or word.startswith(SOME_TEXT) or (word.startswith("-") and not is_exact(word)))
        and ("[" in after or not is_exact(after))
        for word, after in zip(args, args[1:], strict=False)  # noqa: RUF007
    )


def _printf(args: list[str]) -> bool:
    """Accept `printf` unless it may use `-v` or `%n`, which assign to variables."""
    if not args or not is_exact(args[0]) or args[0].startswith("-v") or args[0] == "--":
        return False
    return not any(part.lstrip("#'-+ .*0123456789hjlLtz").startswith("n") for part in args[0].split("%")[1:])


def _read(args: list[str]) -> bool:
    return all(word == "-r" or is_own_variable(word) for word in args)


def _set(args: list[str]) -> bool:
    return all(word == "pipefail" or (word.startswith(("-", "+")) and not word[1:].strip("euo")) for word in args)


def _date(args: list[str]) -> bool:
    formats = known_operands(args, "-u -R -I -Iseconds --utc --iso-8601", "-d -r --date")
    return formats is not None and all(word.startswith("+") for word in formats)


def _uniq(args: list[str]) -> bool:
    """Accept `uniq` with at most one file, since it writes to a second.

    BSD takes an option after the first as a file.
    """
    files = known_operands(args, "-c -d -D -i -u --count --repeated --unique --ignore-case", "-f -s -w")
    return at_most(1, files) and (not files or args.index(files[0]) == len(args) - 1)


def _xxd(args: list[str]) -> bool:
    files = known_operands(args, "-p -b -u", "-l -s -c -g")
    return at_most(1, files) and (not files or args.index(files[0]) == len(args) - 1)


def _find(args: list[str]) -> list[list[str]] | None:
    """Return the commands that `-exec` runs, or None if `find` itself may write."""
    if any(word in _FIND_WRITES or (may_be_option(word) and not is_exact(word)) for word in args):
        return None
    commands = []
    words = iter(args)
    for word in words:
        if word == "-exec":
            command: list[str] = []
            for each in words:
                if each == ";" or (each == "+" and command[-1:] == [ANY_WORDS]):
                    break
                if not is_exact(each) or each in ("+", "-exec") or ("{}" in each and each != "{}"):
                    return None
                command.append(ANY_WORDS if each == "{}" else each)
            commands.append(command)
    return commands


def _xargs(args: list[str]) -> list[list[str]] | None:
    replaces = False
    while args and args[0].startswith("-"):
        option, args = args[0], args[1:]
        if option in ("-n", "-L", "-P", "-I") and args:
            option, args = option + args[0], args[1:]
        replaces |= option == "-I{}"
        if option not in ("-0", "-r", "-I{}") and not (option[:2] in ("-n", "-L", "-P") and option[2:].isdigit()):
            return None
    return [[ANY_WORDS if replaces and ("{}" in word or not is_exact(word)) else word for word in args] + [ANY_WORDS]]


def _command(args: list[str]) -> list[list[str]]:
    return [] if args[:1] in (["-v"], ["-V"]) else [args]


def _timeout(args: list[str]) -> list[list[str]] | None:
    return [args[1:]] if args and args[0].rstrip("smh").replace(".", "").isdigit() else None


_GIT_GLOBAL_FLAGS = ("--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs")
# These name a program to run or a file to write.
_GIT_VARIABLES = ("GIT_EXTERNAL_DIFF", "GIT_TRACE")

_GIT_READS = frozenset(
    """
    cat-file check-attr check-ignore cherry count-objects describe for-each-ref ls-files ls-tree merge-base name-rev
    rev-parse show-branch show-ref status version
    """.split()  # noqa: SIM905
)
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


def _git(args: list[str]) -> bool:
    """Accept the git commands that only read. They may refresh the file times in the index, which changes no entry."""
    while args and (args[0] in _GIT_GLOBAL_FLAGS or (args[0] == "-C" and len(args) > 1 and is_exact(args[1]))):
        args = args[2 if args[0] == "-C" else 1 :]
    if not args or any(name.startswith(_GIT_VARIABLES) for name in os.environ):
        return False
    verb, rest = args[0], args[1:]
    action = rest[0] if rest else ""
    if verb in _GIT_READS:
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
            return at_most(1, known_operands(rest, "-q --quiet --short"))
    return (verb, action) in (("worktree", "list"), ("submodule", "status"))


def _is_count(word: str) -> bool:
    return word.lstrip("-n").isdigit()


def _only_lists(args: list[str], flags: str) -> bool:
    """Tell whether `git branch` or `git tag` only lists.

    An operand names a ref to create, unless an option asks for a list.
    """
    names = known_operands(args, f"{flags} {_FILTERS}", "--sort --format")
    return names is not None and (not names or any(word in ("--list", "-l", *_FILTERS.split()) for word in args))


def _config_only_reads(args: list[str]) -> bool:
    """Tell whether `git config` only reads. Its options end at the first operand, so `config NAME --get` sets NAME."""
    names = known_operands(args, f"{_CONFIG_FLAGS} {_CONFIG_READS}")
    if names is None or not all(map(is_exact, names)) or args[len(args) - len(names) :] != names:
        return False
    if any(word in _CONFIG_READS.split() for word in args):
        return True
    return names == ["list"] or (len(names) == 1 and "." in names[0]) or (len(names) == 2 and names[0] == "get")


def _gh(args: list[str]) -> bool:
    if args[:1] == ["api"]:
        return lacks(args, "XfF", "method", "field", "raw-field", "input", "cache")
    return len(args) > 1 and args[1] in _GH_READS.get(args[0], ()) and lacks(args, "w", "web")


_SED_FLAGS = ("--quiet", "--silent", "--regexp-extended")
# Addresses, punctuation, and the commands that take no argument.
_SED_PLAIN = "0123456789$,~+! \t\n;{}=pPdDqQnNgGhHxlI"


def _sed(args: list[str]) -> bool:
    scripts = []
    while args and args[0].startswith("-"):
        option, args = args[0], args[1:]
        if option in _SED_FLAGS or not option[1:].strip("nErsuz"):
            if option == "-":
                return False
        elif option[1:].lstrip("nErsuz") == "e" and args:
            scripts.append(args[0])
            args = args[1:]
        else:
            return False
    if not scripts:
        scripts, args = args[:1], args[1:]
    if any(map(may_be_option, args)) or not all(map(is_exact, scripts)):
        return False
    try:
        for script in scripts:
            _check_sed_script(script)
    except Unproven:
        return False
    return True


def _check_sed_script(script: str) -> None:
    """Raise Unproven unless a sed script holds only commands that write no file and run no program."""
    at = 0
    while at < len(script):
        char = script[at]
        if char == "/":
            at = _past_pattern(script, at + 1, "/")
        elif char == "s" and (delimiter := script[at + 1 : at + 2]) and delimiter in "/|#,@:!%":
            at = _past_delimiter(script, _past_pattern(script, at + 2, delimiter), delimiter)
        elif char in _SED_PLAIN:
            at += 1
        else:
            raise Unproven


def _past_delimiter(script: str, at: int, delimiter: str) -> int:
    while at < len(script) and script[at] != "\n":
        if script[at] == delimiter:
            return at + 1
        at += 2 if script[at] == "\\" else 1
    raise Unproven


def _past_pattern(script: str, start: int, delimiter: str) -> int:
    """Return the index after a pattern.

    No delimiter may be between brackets, where versions of sed disagree about it.
    """
    end = _past_delimiter(script, start, delimiter)
    at = start
    while at < end:
        if script[at] == "[":
            at = _past_brackets(script, at + 1, end - 1)
        else:
            at += 2 if script[at] == "\\" else 1
    return end


def _past_brackets(script: str, at: int, end: int) -> int:
    at += script.startswith("^", at)
    at += script.startswith("]", at)
    while at < end:
        if script[at] == "]":
            return at + 1
        if script.startswith(("[:", "[.", "[="), at):
            closing = script.find(script[at + 1] + "]", at + 2, end)
            if closing < 0:
                break
            at = closing + 1
        at += 1
    raise Unproven


def _awk(args: list[str]) -> bool:
    while args and args[0].startswith(("-F", "-v")):
        length = 2 if len(args[0]) == 2 else 1
        if not all(map(is_exact, args[:length])):
            return False
        args = args[length:]
    if not args or not is_exact(args[0]) or any(map(may_be_option, args)):
        return False
    script = args[0]
    # Before the first print, `>` can only compare.
    printing = script.partition("print")[2]
    return ">" not in printing and not any(sign in script.replace("||", " ") for sign in ("|", "system", "@", "\\\n"))


_CHECKS = {
    "[": _test,
    "awk": _awk,
    "date": _date,
    "gh": _gh,
    "git": _git,
    "printf": _printf,
    "read": _read,
    "sed": _sed,
    "set": _set,
    "test": _test,
    "uniq": _uniq,
    "xxd": _xxd,
}

# Each gives the commands that it would run, or None if it might write.
_RUNNERS = {
    "command": _command,
    "env": lambda args: [args] if args else [],
    "find": _find,
    "hostname": lambda args: None if args else [],
    "time": lambda args: [args],
    "timeout": _timeout,
    "xargs": _xargs,
}
