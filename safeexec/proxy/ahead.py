"""Judge a line from its text before it runs, for a harness that gives us a hook and no shell."""

import os
from collections.abc import Iterator

from safeexec.effects.step import CLEAN, REVERT, REVERT_FILE, Step
from safeexec.errors import REFUSED, GitError
from safeexec.policy.compiled import Policy
from safeexec.policy.verdicts import BLOCK, FORBID, SNAPSHOT, refuses
from safeexec.proxy import approvals
from safeexec.proxy.judge import Judgement, judge, judge_by_rules
from safeexec.proxy.refusal import NOTHING_RAN
from safeexec.proxy.refusing import announce, record
from safeexec.proxy.saving import CannotSave, save
from safeexec.shelltext.grammar import Unparsable
from safeexec.shelltext.parse import ParsedStep, parse_steps
from safeexec.state.caller import LineContext

# After one of these, the files may no longer be as they are now.
_KEEPERS = {"git": ("stash", "commit"), "safeexec": ("discard",)}


def judge_ahead(line: LineContext, text: str, cwd: str, policy: Policy) -> tuple[str, str]:
    """The refusal, or "" once all that is at risk has been saved; and the ids of the approvals that the line needs."""
    try:
        parsed = parse_steps(text, cwd, os.environ)
    except Unparsable:
        return "", ""
    judged = list(_judged(line, parsed, policy))
    granted: list[str] = []
    for step, judgement, certain in sorted(judged, key=lambda one: one[1].verdict != FORBID):
        request = approvals.granted_for(step, judgement) if judgement.verdict != FORBID else None
        request = request if request and request["id"] not in granted else None
        if certain and refuses(judgement.verdict) and not request:
            return _refuse(step, judgement, cwd), ""
        granted += [request["id"]] if request else []
        must_save = certain and (judgement.verdict == SNAPSHOT or bool(request))
        try:
            save(step, line.id, judgement.risks, required=must_save and not (request and request["unsaved"]))
        except CannotSave as error:
            judgement.verdict = BLOCK
            return _refuse(step, judgement, cwd, error), ""
    for step, judgement, certain in judged:
        if certain:
            judgement.verdict = SNAPSHOT if refuses(judgement.verdict) else judgement.verdict
            record(step, judgement, line.id)
    return "", " ".join(granted)


def _judged(line: LineContext, steps: list[ParsedStep], policy: Policy) -> Iterator[tuple[Step, Judgement, bool]]:
    """The steps that have an effect or meet a rule. A verdict that is not certain refuses nothing."""
    kept, wrapped = False, None
    for parsed in steps:
        program, env = os.path.basename(parsed.argv[0]), {**os.environ, **parsed.env}
        step = Step(program, parsed.argv[1:], os.path.realpath(parsed.cwd), env, line, policy, lambda _: None)
        judgement = _judge(step)
        only_files = all(risk.effect in (REVERT, REVERT_FILE, CLEAN) for risk in judgement.deciding)
        by_rule = judgement.rule is not None and judgement.rule.selector["verdict"] == judgement.verdict
        # The parser lists a wrapper, and then the command behind it.
        is_repeat = judgement.rule is not None and wrapped == judgement.rule.argv and not judgement.effect
        wrapped = judgement.rule.argv if judgement.rule and judgement.rule.argv != step.argv else None
        if (judgement.effect or judgement.rule) and not is_repeat:
            yield step, judgement, by_rule or not (parsed.unknown or (kept and only_files))
        verb = judgement.git.verb if judgement.git else next(iter(step.args), "")
        kept = kept or program == "mv" or (verb in _KEEPERS.get(program, ()) and not _takes_out(step))


def _takes_out(step: Step) -> bool:
    return "stash" in step.args and not {"list", "show", "pop", "apply", "drop", "clear"}.isdisjoint(step.args)


def _judge(step: Step) -> Judgement:
    """An earlier step may make the folder or the repository that this one works in."""
    try:
        return judge(step, run_by_a_tool=lambda: False) if os.path.isdir(step.cwd) else judge_by_rules(step)
    except GitError:
        return judge_by_rules(step)


def _refuse(step: Step, judgement: Judgement, cwd: str, unsaved: CannotSave | None = None) -> str:
    message = announce(step, judgement, cwd, NOTHING_RAN, unsaved)
    record(step, judgement, step.line.id, message=message, status=REFUSED, ends_line=True, told=True)
    return message
