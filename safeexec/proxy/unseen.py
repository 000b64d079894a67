"""Judge, from a line's text and before it runs, the rules on steps that no shim would see."""

import os
from collections.abc import Iterator

from safeexec.effects.step import Step
from safeexec.errors import REFUSED
from safeexec.policy.compiled import Policy
from safeexec.policy.deciding import Match
from safeexec.policy.verdicts import BLOCK, FORBID, SNAPSHOT
from safeexec.proxy import approvals
from safeexec.proxy.judge import Judgement, judge_by_rules
from safeexec.proxy.named import HIDERS, PATH_SETTERS, has_shim
from safeexec.proxy.refusal import NOTHING_RAN
from safeexec.proxy.stopping import announce, record
from safeexec.shelltext.grammar import Unparsable
from safeexec.shelltext.parse import ParsedStep, parse_steps
from safeexec.shelltext.runners import unwrap
from safeexec.state.caller import LineContext

# These find their command through PATH, as it is.
_PLAIN_WRAPPERS = ("timeout", "nice", "nohup", "time", "xargs", "find", "stdbuf", "setsid", "flock", "exec")


def judge_unseen(line: LineContext, text: str, cwd: str, policy: Policy) -> tuple[str, dict[str, str]]:
    """The refusal, or "" if the line may run; and variables for its environment."""
    try:
        parsed = parse_steps(text, cwd, os.environ)
    except Unparsable:
        return "", {}
    return _refusal(list(_ruled(line, parsed, policy)), cwd), {}


def _ruled(line: LineContext, steps: list[ParsedStep], policy: Policy) -> Iterator[tuple[Step, Judgement]]:
    hidden, wrapped = False, None
    for parsed in steps:
        program = os.path.basename(parsed.argv[0])
        hidden = hidden or _hides_what_follows(parsed)
        cwd, env = os.path.realpath(parsed.cwd), {**os.environ, **parsed.env}
        step = Step(program, parsed.argv[1:], cwd, env, line, policy, lambda _: None)
        judgement = judge_by_rules(step)
        if not (rule := judgement.rule):
            continue
        # The parser lists a wrapper, and then the command behind it.
        is_repeat = wrapped == rule.argv[1:]
        is_wrapper = rule.argv != step.argv
        wrapped = rule.argv[1:] if is_wrapper else None
        if not is_repeat and (hidden or not _reaches_a_shim(parsed.argv, rule, policy)):
            yield step, judgement


def _hides_what_follows(parsed: ParsedStep) -> bool:
    program = os.path.basename(parsed.argv[0])
    return program in PATH_SETTERS or "PATH" in parsed.env or (program in HIDERS and bool(unwrap(parsed.argv)))


def _reaches_a_shim(argv: list[str], rule: Match, policy: Policy) -> bool:
    for word, *args in [argv, *unwrap(argv)]:
        if args == rule.argv[1:]:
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
