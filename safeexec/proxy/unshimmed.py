"""Judge the steps that no shim will see: `sudo x`, `env -i x`, `xargs /bin/x`, `.venv/bin/x`, `npx x`, `python -m x`.

They are judged from the text before the line runs. Where the text cannot settle it (a word that is not known yet,
a script that branches, a create, a lease), bash is told to catch the command's first word with a function, which hands
it over as a shim would.
"""

import os
import re
import shutil
from collections.abc import Iterator

from safeexec import wording
from safeexec.leases.needed import leases_of
from safeexec.leases.whole_line import hold_request, may_exec
from safeexec.policy.compiled import Match, Policy, create_for
from safeexec.policy.verdicts import FORBID
from safeexec.programs.base import Step
from safeexec.programs.registry import CAN_REMOVE_PROTECTED_FILES, GUARDED
from safeexec.programs.shim_bypass import (
    BUILTINS,
    HIDERS,
    PATH_SETTERS,
    SHIM_DROPPERS,
    ShimBypass,
    bash_catches,
    drops_shims,
    has_shim,
)
from safeexec.proxy.judge import Decision
from safeexec.proxy.shims import CATCH_VARIABLE, EXEC_VARIABLE, HOLD_VARIABLE
from safeexec.proxy.static_check import judge_steps, parse_or_nothing
from safeexec.shell.parser import ParsedStep
from safeexec.shell.runners import read_start, shell_call, unwrap
from safeexec.system.caller import LineContext

# These find their command through PATH, as it is.
_PLAIN_WRAPPERS = ("timeout", "nice", "nohup", "xargs", "find", "stdbuf", "setsid", "flock")
# The shell's own wrappers. The command behind one is judged in its place.
_KEYWORDS = ("time", "exec", "command", "builtin")
_GUARDS = re.compile(r"(?:^|[;&|{(])\s*(?:if|case|while|until)\s|(?:\]|\btest\b.*)\s*(?:&&|\|\|)", re.MULTILINE)
_FUNCTION_NAME = re.compile(r"[\w./+@][\w./+@-]*", re.ASCII)


def judge_unshimmed(
    line: LineContext, text: str, cwd: str, policy: Policy, bypass: ShimBypass
) -> tuple[list[Decision], dict[str, str]]:
    """Return the decisions to enforce before the line runs, and the variables that tell bash what to catch."""
    steps = parse_or_nothing(text, cwd)
    judged = list(judge_steps(steps, line, policy, lambda parsed: _has_unshimmed_effects(parsed, policy)))
    # The parser lists every branch, and `./run.sh build` must not be refused for what `./run.sh reset` does.
    branches = not bypass.named_on_line and any(one.conditional for one in steps)
    one_shell = (bypass.named_on_line or not bypass.scripts) and not any(shell_call(one.argv) for one in steps)
    decisions, caught = [], []
    for parsed, decision, is_named in _mark_named_and_unshimmed(judged, policy):
        word, enforced = parsed.argv[0], False
        if is_named:
            # A word that is not known yet may turn out to be one of the rule's exceptions.
            may_be_excepted = parsed.unknown and decision.rule and decision.rule.selector["unless"]
            at_run_time = (branches and _may_be_skipped(parsed, decision)) or (
                may_be_excepted and one_shell and _can_catch(word)
            )
            enforced = decision.rule is not None and not at_run_time
            caught += [word] * bool((at_run_time or _needs_its_run(decision.step)) and _can_catch(word))
        if _has_unshimmed_effects(parsed, policy):
            # Where the line's own bash is sure to catch the step, a branch that is not taken refuses nothing.
            can_wait = _word_to_catch(parsed) == [*parsed.parents, parsed.argv][0][:1] and _GUARDS.search(text)
            if not enforced and (can_wait or _may_be_skipped(parsed, decision)):
                decision = decision.replace(certain=False)
            caught += _word_to_catch(parsed) if parsed.unknown or not decision.certain else []
        if enforced or decision.effect:
            decisions.append(decision)
    variables = {
        CATCH_VARIABLE: " ".join(dict.fromkeys(caught)),
        EXEC_VARIABLE: " ".join(may_exec(text, caught)),
        HOLD_VARIABLE: "" if branches else hold_request(steps, caught, policy, line.home),
    }
    return decisions, {name: value for name, value in variables.items() if value}


def judge_behind_wrapper(wrapper: Step) -> list[Decision]:
    """Decide on the effects of what a wrapper such as sudo is about to run, now that its words are known."""
    text, policy = wording.command(wrapper.argv), wrapper.policy
    steps = parse_or_nothing(text, wrapper.cwd)
    return [
        decision.replace(certain=decision.certain and not _may_be_skipped(parsed, decision))
        for parsed, decision in judge_steps(
            steps, wrapper.line, policy, lambda one: _has_unshimmed_effects(one, policy)
        )
        if decision.effect
    ]


def _has_unshimmed_effects(parsed: ParsedStep, policy: Policy) -> bool:
    """Say whether the step is a program whose effects safeexec knows, started in a way that misses its shim."""
    word, name = parsed.argv[0], os.path.basename(parsed.argv[0])
    if not policy.static_check["effects"] or (name not in GUARDED and name not in CAN_REMOVE_PROTECTED_FILES):
        return False
    if "/" in word:
        if not _is_compiled(os.path.join(parsed.cwd, word)):
            return False
        in_the_lines_bash = all(parent[0] in ("eval", "time") for parent in parsed.parents)
        return not (in_the_lines_bash and bash_catches(word, policy))
    if any(drops_shims(parent) for parent in parsed.parents):
        return True
    before_shims, old_path, _ = parsed.env.get("PATH", "").partition(os.environ.get("PATH") or os.defpath)
    if found := shutil.which(word, path=before_shims):
        return _is_compiled(found)
    if "PATH" in parsed.env and not old_path:
        return False
    # The line has no shims for the files that another repository's policy protects.
    return name not in GUARDED and not has_shim(word, parsed.argv[1:], policy)


def _is_compiled(path: str) -> bool:
    """Say whether a file is there and is no script. A script named git or rm is another program, such as a mock."""
    start = read_start(path)
    return start is not None and not start.startswith("#!")


def _may_be_skipped(parsed: ParsedStep, decision: Decision) -> bool:
    """Say whether to let a script run because it may skip this step. What is forbidden gets no such benefit."""
    return parsed.conditional and decision.verdict != FORBID


def _word_to_catch(parsed: ParsedStep) -> list[str]:
    """Return the word, if any, by which bash can hand the step over once its arguments are known."""
    word = next((parent for parent in parsed.parents if unwrap(parent) and parent[0] != "time"), parsed.argv)[0]
    is_the_program = word == parsed.argv[0] and "/" in word
    return [word] if (is_the_program or os.path.basename(word) in SHIM_DROPPERS) and _can_catch(word) else []


def _can_catch(word: str) -> bool:
    return bool(_FUNCTION_NAME.fullmatch(word)) and word not in BUILTINS


def _needs_its_run(step: Step) -> Match | None:
    return create_for(step.policy, step.argv, step.cwd, step.line.home) or next(iter(leases_of(step)), None)


def _mark_named_and_unshimmed(
    judged: list[tuple[ParsedStep, Decision]], policy: Policy
) -> Iterator[tuple[ParsedStep, Decision, bool]]:
    """Add to each step whether a rule, a create or a lease names it while no shim is sure to see it."""
    hidden, wrapped = False, None
    for parsed, decision in judged:
        step, is_unshimmed = decision.step, False
        hidden = hidden or _hides_what_follows(parsed)
        if match := decision.rule or _needs_its_run(step):
            # The parser lists a wrapper, and then the command behind it.
            is_repeat = wrapped == match.argv[1:]
            wrapped = match.argv[1:] if match.argv != step.argv else None
            if step.program in _KEYWORDS:
                wrapped = wrapped if is_repeat else None
            else:
                is_unshimmed = not is_repeat and (hidden or not _reaches_a_shim(parsed.argv, match, policy))
        yield parsed, decision, is_unshimmed


def _hides_what_follows(parsed: ParsedStep) -> bool:
    program = os.path.basename(parsed.argv[0])
    is_hider = program in HIDERS or drops_shims(parsed.argv)
    return program in PATH_SETTERS or "PATH" in parsed.env or (is_hider and bool(unwrap(parsed.argv)))


def _reaches_a_shim(argv: list[str], match: Match, policy: Policy) -> bool:
    for word, *args in [argv, *unwrap(argv)]:
        if args == match.argv[1:] or (match.selector["kind"] == "lease" and policy.needs_shim(word)):
            return has_shim(word, args, policy)
        if os.path.basename(word) not in _PLAIN_WRAPPERS:
            break
    return False
