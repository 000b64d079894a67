"""Find the agent's command in the text that a harness wraps around it. On the start-up path."""

from safeexec.shell.lexer import Unproven, is_exact, literal_word, simple_commands
from safeexec.shell.readonly import only_reads

_CLAUDE_END = " && pwd -P >| "
_MOST_TRIES = 16
_SANDBOX_SIGN = "_srt_sock="
_SANDBOX_LAYERS = 2
_SETS_UP = ("shopt", "setopt", "unalias", "unset", "export")
# Too intricate for the scanner, so it is known by heart. It only tidies LD_LIBRARY_PATH.
_CLAUDE_LIBRARY_PATH = (
    'case ":${LD_LIBRARY_PATH:-/}:" in *[:\\;[:cntrl:]][!/]*) __cc_lib_rest="${LD_LIBRARY_PATH}:"; '
    "__cc_lib_kept=; __cc_lib_drop=; while :; do case \"$__cc_lib_rest\" in '') break;; esac; "
    '__cc_lib_size=${#__cc_lib_rest}; __cc_lib_entry="${__cc_lib_rest%%[:;[:cntrl:]]*}"; '
    '__cc_lib_rest="${__cc_lib_rest#"$__cc_lib_entry"?}"; case $((${#__cc_lib_rest} < __cc_lib_size)) in 0*) '
    '__cc_lib_drop=1; break;; esac; case "$__cc_lib_entry" in '
    "/*|'$ORIGIN'|'$ORIGIN/'*|'${ORIGIN}'|'${ORIGIN}/'*) "
    '__cc_lib_kept="${__cc_lib_kept:+${__cc_lib_kept}:}$__cc_lib_entry";; *) __cc_lib_drop=1;; esac; done; '
    "case \"$__cc_lib_drop\" in '') ;; *) ( LD_LIBRARY_PATH= ) 2>/dev/null && "
    'LD_LIBRARY_PATH="${__cc_lib_kept:-/dev/null/none}";; esac; unset -v __cc_lib_rest __cc_lib_kept '
    "__cc_lib_entry __cc_lib_size __cc_lib_drop;; esac"
)
_CLAUDE_TIDYING = "'eval' '" + _CLAUDE_LIBRARY_PATH.replace("'", "'\"'\"'") + "'"
_CLAUDE_SNAPSHOT = "\\builtin echo '--- claude-code-snapshot-started ---'\n"
_CLAUDE_VARIABLES = (
    r'\builtin echo; if \builtin test -n "${ZSH_VERSION-}"; then \builtin typeset +x; else \builtin compgen -e || '
    r"\builtin export -p | while IFS== \builtin read -r line _; do case $line in 'declare -'*|'export '*) "
    r'\builtin echo "${line##* }";; esac; done; fi && '
    r"\builtin echo '--- claude-code-env-keys ---'"
)
# Puts an rm of Claude Code's own on PATH, after trying it on no file.
_CLAUDE_RM_GUARD = (
    '{ { \\builtin test -x RM && PATH="/bin:${PATH-}" RM -f >/dev/null && \\builtin test -x /bin/sh && '
    '\\builtin export PATH=FOLDER"${PATH:+:$PATH}" && \\builtin shopt -s checkhash; } 2>/dev/null || :; }'
)

_GEMINI_START = "shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file="
_GEMINI_TRAP = "\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n"
_GEMINI_END = "\n)\n__code=$?\nexit $__code"


class Wrapped:
    """A harness's text, taken apart.

    `command` is what to judge. It is what the agent typed, unless the wrapper holds code that might write, such as a
    user's own set-up: then it holds that too. `typed` is only ever the agent's part. An assignment can be inserted at
    the offset `insert_at`, where the wrapper has already reset PATH.
    """

    def __init__(self, harness: str, typed: str, insert_at: int | None = None, command: str | None = None) -> None:
        self.harness = harness
        self.typed = typed
        self.command = typed if command is None else command
        self.insert_at = insert_at


def unwrap_line(text: str) -> Wrapped | None:
    if text.startswith(_GEMINI_START):
        return _unwrap_gemini(text)
    return _unwrap_claude(text) or _unwrap_sandbox(text)


def is_housekeeping(text: str) -> bool:
    """Whether Claude Code runs this for itself: to read the user's set-up, or to build its sandbox around a line.

    The sandbox's layers end by starting this shell again, which then gets the line itself.
    """
    if text.lstrip().startswith(_CLAUDE_SNAPSHOT):
        return True
    if "claude-code-env-keys" in text and (wrapped := _unwrap_claude(text)):
        return wrapped.typed == _CLAUDE_VARIABLES
    if text == f"{{ {_CLAUDE_TIDYING} 2>/dev/null || :; }} && env":
        return True
    if _SANDBOX_SIGN not in text or not (found := _last_argument(text, " -c ")):
        return False
    before = text[: found[0]]
    is_layer = before.startswith(_SANDBOX_SIGN) or literal_word(before) is not None
    return is_layer and before.rstrip("'").endswith("/safeexec-bash") and _unwrap_sandbox(text) is not None


def _unwrap_gemini(text: str) -> Wrapped | None:
    file, trap, rest = text.removeprefix(_GEMINI_START).partition(_GEMINI_TRAP)
    if trap and rest.endswith(_GEMINI_END) and (literal_word(file) or "").endswith("/bgpids.tmp"):
        return Wrapped("gemini", rest.removesuffix(_GEMINI_END))
    return None


def _unwrap_claude(text: str) -> Wrapped | None:
    body, end, file = text.rpartition(_CLAUDE_END)
    if not end or not _is_cwd_file(literal_word(file) or ""):
        return None
    body = body.removesuffix(" < /dev/null")
    found = _last_argument(body, "&& eval ")
    if not found:
        return None
    start, typed = found
    set_up = body[: start + len("&&")]
    return Wrapped("claude", typed, start + len("&& "), None if _only_sets_up(set_up) else f"{set_up} {typed}")


def _unwrap_sandbox(text: str) -> Wrapped | None:
    """Claude Code's sandbox starts the shell twice more around its wrapper. Those layers run programs of their own."""
    inner = text
    for _ in range(_SANDBOX_LAYERS):
        if _SANDBOX_SIGN not in inner or not (found := _last_argument(inner, " -c ")):
            break
        inner = found[1]
        if wrapped := _unwrap_claude(inner):
            return Wrapped("claude", wrapped.typed, command=text)
    return None


def _last_argument(text: str, before: str) -> tuple[int, str] | None:
    """Where `before` is followed by one last word, and that word, which may itself hold `before`."""
    start = -1
    for _ in range(_MOST_TRIES):
        start = text.find(before, start + 1)
        if start < 0:
            break
        if (word := literal_word(text[start + len(before) :])) is not None:
            return start, word
    return None


def _is_cwd_file(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return (name.startswith("claude-") and name.endswith("-cwd")) or ("/claude" in folder and name.startswith("cwd-"))


def _only_sets_up(text: str) -> bool:
    text = _without_rm_guard(text).replace(_CLAUDE_TIDYING, ":")
    # The sandbox adds these two, which the scanner cannot read either.
    text = text.removeprefix("exec 3<&- || exit 126; ")
    text = text.replace("${GIT_CONFIG_PARAMETERS:+${GIT_CONFIG_PARAMETERS} }", "")
    try:
        commands = simple_commands(text + " last")
    except Unproven:
        return False
    return commands[-1:] == [["last"]] and all(map(_is_set_up, commands[:-1]))


def _without_rm_guard(text: str) -> str:
    rm = text.partition("{ { \\builtin test -x ")[2].partition(" && PATH=")[0]
    if "/rm-guard/" not in (literal_word(rm) or ""):
        return text
    folder = "".join(rm.rsplit("/rm", 1))
    return text.replace(_CLAUDE_RM_GUARD.replace("FOLDER", "\0").replace("RM", rm).replace("\0", folder), ":")


def _is_set_up(argv: list[str]) -> bool:
    """The snapshot holds the user's aliases and functions, and is trusted as their PATH is."""
    program, *args = argv[1:] if argv[0] == "builtin" and argv[1:] else argv
    if program == "source":
        return len(args) == 1 and is_exact(args[0]) and "/shell-snapshots/snapshot-" in args[0]
    if program in _SETS_UP:
        names = [word.partition("=")[0] for word in args]
        return all(is_exact(name) and "[" not in name for name in names) and "=(" not in "".join(args)
    return only_reads(argv)
