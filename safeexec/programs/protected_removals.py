"""Find the protected files that `mv`, `unlink`, `shred` or `find -delete` would take away.

`find` may never empty the home, whatever is protected.
"""

import os
import subprocess

from safeexec.programs import rm
from safeexec.programs.base import Risk, Step
from safeexec.programs.program import Program
from safeexec.programs.risk import risks_of
from safeexec.shell.argv import parse
from safeexec.system.run import find_programs
from safeexec.worktree.files import is_folder, is_within, lstat_or_none, real_location
from safeexec.worktree.gitignore import Patterns

_MV_OPTIONS = (
    "f|force i|interactive n|no-clobber|dry-run v|verbose k u update? b backup? S|suffix= t|target-directory="
    " T|no-target-directory strip-trailing-slashes Z|context sparse h help version"
)
_SHRED_OPTIONS = "f|force n|iterations= random-source= s|size= u remove? v|verbose x|exact z|zero help version"
# With one of these, find cannot be rehearsed.
_FIND_ACTS = ("-exec", "-ok", "-fprint", "-fls", "-files0-from")
_FIND_PRINTS = ("-print", "-print0", "-printf", "-ls")

# The parts of find's expression that spare no file, each with the values for which that holds if it takes one.
_FIND_KEEPS_ALL: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("-delete", "-depth", "-xdev", "-mount", "-print", "-print0", "-ls", "-a", "-true"), ()),
    **{"-type": ("f", "f,d", "d,f", "f,l"), "-mindepth": ("0", "1", "2"), "-name": ("*",), "-iname": ("*",)},
}


class MvProgram(Program):
    def risks(self) -> list[Risk]:
        return moved_away(self.step, self.step.args, self.step.cwd)


class UnlinkProgram(Program):
    """A run of `unlink` or `shred`."""

    def risks(self) -> list[Risk]:
        words = parse(_SHRED_OPTIONS, self.step.args).operands
        return _protected_among(self.step, _files(self.step, words))


class FindProgram(Program):
    def risks(self) -> list[Risk]:
        if forbidden := rm.forbidden_risks(self.step, _find_would_empty(self.step)):
            return forbidden
        words = _find_would_delete(self.step) if "-delete" in self.step.args and self.step.protects_files() else []
        return _protected_among(self.step, _files(self.step, words))


def _files(step: Step, words: list[str]) -> list[str]:
    paths = (real_location(word, step.cwd) for word in words if word)
    return [path for path in paths if lstat_or_none(path) and not is_folder(path)]


def _protected_among(step: Step, paths: list[str]) -> list[Risk]:
    return [risk for risk in risks_of(step, rm.plan_removal(step, paths)) if risk.protected] if paths else []


def _find_would_empty(step: Step) -> list[str]:
    """Return the home, or a folder above it, if `find` would delete all the files there with no test to spare any."""
    args = list(step.args)
    while args and args[0] in ("-H", "-L", "-P", "-x"):
        del args[0]
    count = next((at for at, word in enumerate(args) if word.startswith(("-", "(", "!"))), len(args))
    words, deletes = iter(args[count:]), False
    for word in words:
        if word in ("-exec", "-execdir"):
            command = list(iter(lambda: next(words, ";").replace("+", ";"), ";"))
            deletes = deletes or os.path.basename("".join(command[:1])) in ("rm", "unlink", "shred")
        elif word in _FIND_KEEPS_ALL:
            if _FIND_KEEPS_ALL[word] and next(words, "") not in _FIND_KEEPS_ALL[word]:
                return []
            deletes = deletes or word == "-delete"
        else:
            return []
    starts = [os.path.realpath(os.path.join(step.cwd, word)) for word in args[:count] or ["."] if word]
    return [path for path in starts if deletes and is_within(step.workspace.home, path)]


def _find_would_delete(step: Step) -> list[str]:
    """Return what `find` would delete, by running it with `-print0` for `-delete`, which implies `-depth`."""
    programs = find_programs("find")
    if not programs or any(word.startswith(_FIND_ACTS) for word in step.args):
        return []
    args, words = [], iter(step.args)
    for word in words:
        if word == "-printf":
            next(words, "")
        args += ["-depth", "-print0"] if word == "-delete" else ["-true"] if word in _FIND_PRINTS else [word]
    done = subprocess.run(
        [programs[0], *args], cwd=step.cwd or "/", stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return os.fsdecode(done.stdout).split("\0")


def moved_away(step: Step, args: list[str], cwd: str) -> list[Risk]:
    """Return a risk for the protected files that a move takes to a name that is not protected."""
    options = parse(_MV_OPTIONS, args)
    if options.invalid or options.on("help", "version") or (step.program == "git" and options.on("no-clobber")):
        return []
    words = [word for word in [*options.operands, options.value("target-directory")] if word]
    if len(words) < 2:
        return []
    target, inside = real_location(words[-1], cwd), os.path.realpath(os.path.join(cwd, words[-1]))
    into = is_folder(inside) and not options.on("no-target-directory")
    sources = [path for word in words[:-1] if lstat_or_none(path := real_location(word, cwd))]
    moves = {path: f"{inside}/{os.path.basename(path)}" if into else target for path in sources}
    risks = _protected_among(step, sources)
    for risk in risks:
        risk.protected = [name for name in risk.protected if not _stays_protected(step, risk, name, moves)]
    return [risk for risk in risks if risk.protected]


def _stays_protected(step: Step, risk: Risk, name: str, moves: dict[str, str]) -> bool:
    assert risk.repository
    path = risk.repository.path(name)
    moved = next((new + path.removeprefix(old) for old, new in moves.items() if is_within(path, old)), path)
    patterns = Patterns(step.policy.files["protected"])
    return is_within(moved, risk.repository.top) and patterns.matches(risk.repository.name(moved))
