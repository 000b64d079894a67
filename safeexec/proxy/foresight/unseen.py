"""The steps that no shim would see, found by parsing the line: `.venv/bin/x`, `sudo x`, `npx x`, `python -m x`.

Rules on them are judged before the line runs. Where that cannot serve (a create, a lease, a script that branches),
bash is told to catch the step's first word with a function, which hands it over as a shim would.
"""

import os
import re
from collections.abc import Iterator

from safeexec.errors import REFUSED
from safeexec.leases.needed import leases_of
from safeexec.leases.whole_line import hold_request, may_exec
from safeexec.policy.compiled import Match, Policy, create_for
from safeexec.policy.verdicts import BLOCK, FORBID, SNAPSHOT
from safeexec.programs.base import Step
from safeexec.programs.shim_bypass import BUILTINS, HIDERS, PATH_SETTERS, has_shim
from safeexec.proxy import approvals
from safeexec.proxy.foresight.containers import in_containers, protects_the_machine
from safeexec.proxy.judge import Judgement, judge_by_rules
from safeexec.proxy.messages import NOTHING_RAN
from safeexec.proxy.refusing import announce, record
from safeexec.proxy.shims import CATCH_VARIABLE, EXEC_VARIABLE, HOLD_VARIABLE
from safeexec.shell.grammar import Unparsable
from safeexec.shell.parser import ParsedStep, parse_steps
from safeexec.shell.runners import shell_call, unwrap
from safeexec.system.caller import LineContext

# These find their command through PATH, as it is.
_PLAIN_WRAPPERS = ("timeout", "nice", "nohup", "xargs", "find", "stdbuf", "setsid", "flock")
# The shell's own wrappers. The command behind one is judged in its place.
_KEYWORDS = ("time", "exec", "command", "builtin")
_BRANCHES = re.compile(r"^\s*(?:if|case|while)\s", re.MULTILINE)
_FUNCTION_NAME = re.compile(r"[\w./+@][\w./+@-]*", re.ASCII)


def judge_unseen(
    line: LineContext, text: str, cwd: str, policy: Policy, scripts: list[str]
) -> tuple[str, dict[str, str]]:
    """The refusal, or "" if the line may run; and variables for its environment.

    `scripts` are those that may hide a step, where the line's own text hides none.
    """
    try:
        parsed = parse_steps(text, cwd, os.environ)
    except Unparsable:
        return "", {}
    # The parser lists every branch, and `./run.sh build` must not be refused for what `./run.sh reset` does.
    branches = any(map(_BRANCHES.search, scripts))
    one_shell = not scripts and not any(shell_call(one.argv) for one in parsed)
    ruled, caught = [], []
    for one, step, judgement in _unseen(line, parsed, policy):
        word = one.argv[0]
        can_catch = bool(_FUNCTION_NAME.fullmatch(word)) and word not in BUILTINS
        # A word that is not known yet may turn out to be one of the rule's exceptions.
        may_be_excepted = one.unknown and judgement.rule and judgement.rule.selector["unless"]
        at_run_time = branches or (may_be_excepted and one_shell and can_catch)
        if judgement.rule and not at_run_time:
            ruled.append((step, judgement))
        if (at_run_time or _needs_its_run(step)) and can_catch:
            caught.append(word)
    variables = {
        CATCH_VARIABLE: " ".join(dict.fromkeys(caught)),
        EXEC_VARIABLE: " ".join(may_exec(text, caught)),
        HOLD_VARIABLE: "" if branches else hold_request(parsed, caught, policy, line.home),
    }
    return _refusal(ruled, cwd), {name: value for name, value in variables.items() if value}


def _needs_its_run(step: Step) -> Match | None:
    return create_for(step.policy, step.argv, step.cwd, step.line.home) or next(iter(leases_of(step)), None)


def _unseen(line: LineContext, steps: list[ParsedStep], policy: Policy) -> Iterator[tuple[ParsedStep, Step, Judgement]]:
    hidden, wrapped = False, None
    for parsed, is_contained in zip(steps, in_containers(steps), strict=True):
        hidden = hidden or _hides_what_follows(parsed)
        word, cwd, env = parsed.argv[0], os.path.realpath(parsed.cwd), {**os.environ, **parsed.env}
        step = Step(os.path.basename(word), parsed.argv[1:], cwd, env, line, policy, lambda _: None)
        judgement = judge_by_rules(step)
        if not (match := judgement.rule or _needs_its_run(step)) or (is_contained and protects_the_machine(judgement)):
            continue
        # The parser lists a wrapper, and then the command behind it.
        is_repeat = wrapped == match.argv[1:]
        wrapped = match.argv[1:] if match.argv != step.argv else None
        if step.program in _KEYWORDS:
            wrapped = wrapped if is_repeat else None
        elif not is_repeat and (hidden or not _reaches_a_shim(parsed.argv, match, policy)):
            yield parsed, step, judgement


def _hides_what_follows(parsed: ParsedStep) -> bool:
    program = os.path.basename(parsed.argv[0])
    return program in PATH_SETTERS or "PATH" in parsed.env or (program in HIDERS and bool(unwrap(parsed.argv)))


def _reaches_a_shim(argv: list[str], match: Match, policy: Policy) -> bool:
    for word, *args in [argv, *unwrap(argv)]:
        if args == match.argv[1:] or (match.selector["kind"] == "lease" and policy.needs_shim(word)):
            return has_shim(word, args, policy)
        if os.path.basename(word) not in _PLAIN_WRAPPERS:
            break
    return False


def _refusal(ruled: list[tuple[Step, Judgement]], cwd: str) -> str:
    """No approval is used up unless the whole line can run."""
    granted: list[tuple[approvals.Request, Step, Judgement]] = []
    for step, judgement in sorted(ruled, key=lambda one: one[1].verdict != FORBID):
        request = approvals.granted_for(step, judgement) if judgement.verdict == BLOCK else None
        if request and all(request["id"] != earlier["id"] for earlier, _, _ in granted):
            granted.append((request, step, judgement))
        elif judgement.verdict != SNAPSHOT:
            return _refuse(step, judgement, cwd)
    for request, step, judgement in granted:
        if not approvals.use(request, step, pid=None):
            return _refuse(step, judgement, cwd)
    for step, judgement in ruled:
        judgement.verdict = SNAPSHOT
        record(step, judgement, step.line.id)
    return ""


def _refuse(step: Step, judgement: Judgement, cwd: str) -> str:
    message = announce(step, judgement, cwd, NOTHING_RAN)
    record(step, judgement, step.line.id, message=message, status=REFUSED, ends_line=True, told=True)
    return message
