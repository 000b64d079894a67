"""Which sed and awk scripts only read. On the start-up path."""

from safeexec.shell.lexer import Unproven, is_exact, may_be_option

_SED_FLAGS = ("--quiet", "--silent", "--regexp-extended")
# Addresses, punctuation, and the commands that take no argument.
_SED_PLAIN = "0123456789$,~+! \t\n;{}=pPdDqQnNgGhHxlI"


def sed_only_reads(args: list[str]) -> bool:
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
    """Versions of sed disagree on whether a delimiter between brackets ends the pattern, so none may be there."""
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


def awk_only_reads(args: list[str]) -> bool:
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
