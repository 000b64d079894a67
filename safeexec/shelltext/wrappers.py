"""Find the agent's command in the text that a harness wraps around it. On the start-up path."""

from safeexec.shelltext.readers import only_reads
from safeexec.shelltext.scanner import Unproven, is_exact, simple_commands

_CLAUDE_EVAL = "&& eval "
_CLAUDE_END = " && pwd -P >| "
_MOST_EVALS = 16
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

_GEMINI_START = "shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file="
_GEMINI_TRAP = "\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n"
_GEMINI_END = "\n)\n__code=$?\nexit $__code"


class Wrapped:
    """A harness's text, taken apart.

    `command` is what to judge. It is what the agent typed, unless the wrapper holds code that might write, such as a
    user's own set-up: then that comes first. `typed` is only ever the agent's part. An assignment can be inserted at
    the offset `insert_at`, where the wrapper has already reset PATH.
    """

    def __init__(self, harness: str, typed: str, insert_at: int | None = None, other_code: str = "") -> None:
        self.harness = harness
        self.typed = typed
        self.command = f"{other_code} {typed}" if other_code else typed
        self.insert_at = insert_at


def unwrap_line(text: str) -> Wrapped | None:
    return _unwrap_gemini(text) if text.startswith(_GEMINI_START) else _unwrap_claude(text)


def _unwrap_gemini(text: str) -> Wrapped | None:
    file, trap, rest = text.removeprefix(_GEMINI_START).partition(_GEMINI_TRAP)
    if trap and rest.endswith(_GEMINI_END) and (_literal(file) or "").endswith("/bgpids.tmp"):
        return Wrapped("gemini", rest.removesuffix(_GEMINI_END))
    return None


def _unwrap_claude(text: str) -> Wrapped | None:
    body, end, file = text.rpartition(_CLAUDE_END)
    if not end or not _is_cwd_file(_literal(file) or ""):
        return None
    body = body.removesuffix(" < /dev/null")
    start = 0
    # The command may itself hold `&& eval `, so the wrapper's own is the first that one quoted word follows.
    for _ in range(_MOST_EVALS):
        found = body.find(_CLAUDE_EVAL, start)
        if found < 0:
            break
        start = found + len(_CLAUDE_EVAL)
        if (typed := _literal(body[start:])) is not None:
            set_up = body[: found + len("&&")]
            return Wrapped("claude", typed, start - len("eval "), "" if _only_sets_up(set_up) else set_up)
    return None


def _is_cwd_file(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return (name.startswith("claude-") and name.endswith("-cwd")) or ("/claude" in folder and name.startswith("cwd-"))


def _literal(word: str) -> str | None:
    """The value of one word, quoted as harnesses quote. None if it is anything more."""
    if len(word) > 1 and word[0] == word[-1] == "'":
        parts = [part for piece in word[1:-1].split("'\"'\"'") for part in piece.split("'\\''")]
        return None if any("'" in part for part in parts) else "'".join(parts)
    return word if word and all(char.isalnum() or char in "_./:=@+,%-" for char in word) else None


def _only_sets_up(text: str) -> bool:
    tidying = "'eval' '" + _CLAUDE_LIBRARY_PATH.replace("'", "'\"'\"'") + "'"
    try:
        commands = simple_commands(text.replace(tidying, ":") + " last")
    except Unproven:
        return False
    return commands[-1:] == [["last"]] and all(map(_is_set_up, commands[:-1]))


def _is_set_up(argv: list[str]) -> bool:
    """The snapshot holds the user's aliases and functions, and is trusted as their PATH is."""
    program, *args = argv[1:] if argv[0] == "builtin" and argv[1:] else argv
    if program == "source":
        return len(args) == 1 and is_exact(args[0]) and "/shell-snapshots/snapshot-" in args[0]
    if program in _SETS_UP:
        names = [word.partition("=")[0] for word in args]
        return all(is_exact(name) and "[" not in name for name in names) and "=(" not in "".join(args)
    return only_reads(argv)
