"""Judge a line from its text before it runs, for a harness that gives us a hook and no shell."""

import os
import re
from collections.abc import Iterator

from safeexec.errors import REFUSED, GitError
from safeexec.policy.compiled import Policy
from safeexec.policy.verdicts import BLOCK, FORBID, SNAPSHOT, refuses
from safeexec.programs.base import CLEAN, REVERT, REVERT_FILE, Step
from safeexec.proxy import approvals
from safeexec.proxy.judge import Judgement, judge, judge_by_rules
from safeexec.proxy.messages import NOTHING_RAN
from safeexec.proxy.refusing import announce, record
from safeexec.proxy.saving import CannotSave, save
from safeexec.shell.grammar import Unparsable
from safeexec.shell.parser import ParsedStep, parse_steps
from safeexec.system.caller import LineContext

_TRACKED, _UNTRACKED = frozenset((REVERT, REVERT_FILE)), frozenset((CLEAN,))
_UNSTAGES_ALL = re.compile(r"reset( (-q|--quiet|--mixed|HEAD|--|\.))*|restore (--staged|-S)( --)? (\.|:/)")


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
    kept, wrapped, earlier = frozenset[str](), None, list[list[str]]()
    for parsed in steps:
        program, env = os.path.basename(parsed.argv[0]), {**os.environ, **parsed.env}
        spellings = parsed.argv[1:], _as_it_will_act(parsed.argv[1:], earlier) if program == "git" else parsed.argv[1:]
        cwd = os.path.realpath(parsed.cwd)
        step, acting = (Step(program, args, cwd, env, line, policy, lambda _: None) for args in spellings)
        judgement = _judge(step)
        if acting.args != step.args and not refuses(judgement.verdict):
            judgement = other if (other := _judge(acting)).effect and not other.rule else judgement
        earlier += [step.args] * (program == "git")
        maybe_kept = bool(kept) and all(risk.effect in kept for risk in judgement.deciding)
        by_rule = judgement.rule is not None and judgement.rule.selector["verdict"] == judgement.verdict
        # The parser lists a wrapper, and then the command behind it.
        is_repeat = judgement.rule is not None and wrapped == judgement.rule.argv and not judgement.effect
        wrapped = judgement.rule.argv if judgement.rule and judgement.rule.argv != step.argv else None
        if (judgement.effect or judgement.rule) and not is_repeat:
            yield step, judgement, by_rule or not (parsed.unknown or maybe_kept or _reads_paths(step))
        kept |= _keeps(step, judgement.program.verb if judgement.program else next(iter(step.args), ""))


def _as_it_will_act(args: list[str], earlier: list[list[str]]) -> list[str]:
    """git's arguments, changed so as to do now what they will do after git's earlier steps."""
    verb, *rest = args or [""]
    if verb == "push" and "--force-if-includes" not in rest and any(one[:1] == ["fetch"] for one in earlier):
        return ["--force" if word == "--force-with-lease" else word for word in args]
    if any(_UNSTAGES_ALL.fullmatch(" ".join(one)) for one in earlier):
        if verb == "checkout" and rest[:1] in (["--"], ["."]):
            return [verb, "HEAD", *rest]
        if verb == "restore" and all(word == "--" or not word.startswith("-") for word in rest):
            return [verb, "--source=HEAD", "--staged", "--worktree", "--overlay", *rest]
    return args


def _reads_paths(step: Step) -> bool:
    """From its input, or from a file that the line may yet write."""
    return step.program == "git" and any(word.startswith("--pathspec-from-file") for word in step.args)


def _keeps(step: Step, verb: str) -> frozenset[str]:
    """The effects that a later step may no longer have, since this one puts work out of their reach."""
    if step.program == "mv" or (step.program, verb) in (("safeexec", "discard"), ("git", "mv")):
        return _TRACKED | _UNTRACKED
    if step.program != "git":
        return frozenset()
    if verb == "stash" and {"list", "show", "pop", "apply", "drop", "clear"}.isdisjoint(step.args):
        takes_all = any(re.match(r"-[a-z]*[ua]|--(inc|al)", word) for word in step.args)
        return _TRACKED | _UNTRACKED if takes_all else _TRACKED
    return {"commit": _TRACKED, "add": _UNTRACKED}.get(verb, frozenset())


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
