"""Stand in for bash: open the line, let the real bash run it on our own files, and close it. On the start-up path."""

import _signal  # type: ignore[import-not-found]
import os

from safeexec import wording
from safeexec.errors import FAULT, REFUSED, SafeexecError
from safeexec.process import find_programs, replace_with, run_attached
from safeexec.proxy.line import OpenLine, close_line, open_line
from safeexec.proxy.shims import shim_folder, with_shims
from safeexec.shelltext.wrappers import unwrap_line
from safeexec.state import caller

# A step that could not record its refusal sends the proxy one of these.
STOP_SIGNALS = {REFUSED: _signal.SIGUSR2, FAULT: _signal.SIGVTALRM}


class Invocation:
    """bash's own arguments. `text_at` is the index of the -c text, and `script` a file with its arguments."""

    def __init__(self, args: list[str]) -> None:
        at, letters = 0, ""
        while at < len(args) and args[at].startswith(("-", "+")):
            word = args[at]
            at += 1
            if word in ("-", "--"):
                break
            if word.startswith("--"):
                at += word in ("--rcfile", "--init-file")
            else:
                letters += word[1:]
                at += word.count("o") + word.count("O")
        self.runs_nothing = not {"--version", "--help"}.isdisjoint(args[:at]) or ("c" in letters and at >= len(args))
        self.text_at = at if "c" in letters else None
        self.script = args[at:] if "c" not in letters and "s" not in letters else []
        reads_stdin = self.text_at is None and not self.script
        self.interactive = "i" in letters or (reads_stdin and os.isatty(0) and os.isatty(2))
        self.persistent = self.interactive and reads_stdin


def real_bash() -> str:
    """The first on PATH that is not safeexec under another name."""
    for path in (None, "/bin:/usr/bin"):
        for program in find_programs("bash", path):
            if not os.path.basename(os.path.realpath(program)).startswith("safeexec"):
                return program
    raise SafeexecError("bash is not on PATH")


def run_shell(args: list[str]) -> int:
    bash, call, args = real_bash(), Invocation(args), list(args)
    # Given a socket on stdin, as under Node, Debian's bash would read ~/.bashrc instead of BASH_ENV.
    start = ["bash"] if call.interactive else ["bash", "--norc"]
    if call.runs_nothing or caller.current_line():
        replace_with(bash, [*start, *args])
    line = _open(call, args)
    stops: list[int] = []
    for stop_status, number in STOP_SIGNALS.items():
        _signal.signal(number, lambda *_, status=stop_status: stops.append(status))
    env = with_shims(dict(os.environ), shim_folder(line.policy)) | line.variables
    status = line.refused or run_attached(bash, [*start, *args], env)
    remarks: list[str] = []
    if stops:
        status = stops[0]
        line.remarks.append("safeexec: a risky step was refused, and the rest of the line did not run.")
    if line.context.id:
        status, remarks = close_line(line.context.id, status, line.policy)
    for remark in line.remarks + remarks:
        wording.say(remark)
    return status


def _open(call: Invocation, args: list[str]) -> OpenLine:
    """May add to the text in `args`, where a harness's wrapper would reset PATH."""
    cwd = caller.working_folder()
    if call.persistent:
        return open_line("(an interactive shell)", cwd, whole=False, persistent=True)
    if call.text_at is None:
        from safeexec.proxy.script_text import script_text

        text = script_text(call.script)
        logged = wording.command(["bash", *call.script]) if call.script else text or "(a script on stdin)"
        return open_line(text, cwd, logged, whole=False)
    text = args[call.text_at]
    if not (wrapped := unwrap_line(text)):
        more = args[call.text_at + 1 :]
        return open_line(text, cwd, f"{text}\n# with arguments: {wording.command(more)}" if more else None)
    line = open_line(wrapped.command, cwd, wrapped.typed)
    if (at := wrapped.insert_at) is not None:
        args[call.text_at] = f'{text[:at]}PATH={wording.quote(shim_folder(line.policy))}:"$PATH" && {text[at:]}'
    return line
