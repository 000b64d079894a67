"""Judge the steps of a line from its text, against the files as they are now. Nothing here changes anything.

A hook and `safeexec check` judge every step this way. The shell does so for the steps that no shim will see.
"""

import os
import re
from collections.abc import Callable, Iterator

from safeexec.errors import GitError
from safeexec.policy.compiled import Policy
from safeexec.policy.verdicts import BLOCK, refuses
from safeexec.programs.base import CLEAN, DELETE_OUTSIDE, DELETE_REPO, REVERT, REVERT_FILE, REVERT_OWN, Risk, Step
from safeexec.proxy.judge import Decision, judge, judge_by_rules
from safeexec.shell.grammar import Unparsable
from safeexec.shell.parser import ParsedStep, parse_steps
from safeexec.system.caller import LineContext
from safeexec.worktree.files import is_within, read_content

_MOST_INPUT = 16_000_000
_TRACKED, _UNTRACKED = frozenset((REVERT, REVERT_FILE, REVERT_OWN)), frozenset((CLEAN,))
_STAGES_ALL = re.compile(r"add( (-A|--all|-u|--update|\.))+")
_UNSTAGES_ALL = re.compile(r"reset( (-q|--quiet|--mixed|HEAD|--|\.))*|restore (--staged|-S)( --)? (\.|:/)")


def judge_every_step(line: LineContext, text: str, cwd: str, policy: Policy) -> list[Decision]:
    """Decide on the steps that have an effect or meet a rule, for a line that will run without shims."""
    decisions, wrapped = [], None
    for _, decision in judge_steps(parse_or_nothing(text, cwd), line, policy):
        rule = decision.rule
        # The parser lists a wrapper, and then the command behind it.
        is_repeat = rule is not None and wrapped == rule.argv and not decision.effect
        wrapped = rule.argv if rule and rule.argv != decision.step.argv else None
        if (decision.effect or rule) and not is_repeat:
            decisions.append(decision)
    return decisions


def parse_or_nothing(text: str, cwd: str) -> list[ParsedStep]:
    """List a line's steps, or none if it cannot be parsed. bash has the last word on its syntax."""
    try:
        return parse_steps(text, cwd, os.environ)
    except Unparsable:
        return []


def judge_steps(
    steps: list[ParsedStep],
    line: LineContext,
    policy: Policy,
    with_effects: Callable[[ParsedStep], bool] = lambda _: True,
) -> Iterator[tuple[ParsedStep, Decision]]:
    """Decide on each step in turn. Those that `with_effects` passes over are judged by the rules alone."""
    earlier = _EarlierSteps()
    for parsed in steps:
        step = _make_step(parsed, line, policy)
        if not with_effects(parsed):
            decision = judge_by_rules(step, parsed.parents)
        else:
            decision = _judge_now(step, parsed)
            args = _as_it_will_act(step.args, earlier.git_calls) if step.program == "git" else step.args
            if args != step.args and not refuses(decision.verdict):
                acting = _judge_now(step.replace(args=args), parsed)
                decision = acting.replace(step=step) if acting.effect and not acting.rule else decision
            by_rule = decision.rule is not None and decision.rule.selector["verdict"] == decision.verdict
            may_be_kept = bool(decision.deciding) and all(map(earlier.may_keep, decision.deciding))
            is_plain = _is_plain_from_text(parsed, step) and not may_be_kept and not decision.error
            decision = decision.replace(certain=by_rule or is_plain)
        earlier.add(step, decision.program.verb if decision.program else next(iter(step.args), ""))
        yield parsed, decision


def _make_step(parsed: ParsedStep, line: LineContext, policy: Policy) -> Step:
    def read_input(source: str) -> bytes | None:
        if source in ("-", "/dev/stdin"):
            return None if parsed.stdin is None else os.fsencode(parsed.stdin)
        return read_content(os.path.realpath(os.path.join(parsed.cwd, source)), _MOST_INPUT)

    program, env = os.path.basename(parsed.argv[0]), {**os.environ, **parsed.env}
    cwd = os.path.realpath(parsed.cwd)
    return Step(program, parsed.argv[1:], cwd, env, line, policy, read_input, peek_input=lambda: parsed.stdin_source)


def _judge_now(step: Step, parsed: ParsedStep) -> Decision:
    """Judge a step, allowing that an earlier one may make its folder, or that only root may be able to read that."""
    if step.program == "git" and not os.path.isdir(step.cwd):
        return judge_by_rules(step, parsed.parents)
    try:
        return judge(step, parsed.parents)
    except (GitError, OSError) as error:
        decision = judge_by_rules(step, parsed.parents)
        return decision if decision.rule else decision.replace(verdict=BLOCK, error=str(error))


def _is_plain_from_text(parsed: ParsedStep, step: Step) -> bool:
    """Say whether the step will put at least as much at risk as its text shows."""
    if step.program == "rm" and parsed.unknown:
        # Words that are not known yet, such as those that xargs adds, can only give rm more to remove.
        has_a_place = parsed.cwd_known or all(word.startswith(("-", "/")) for word in step.args)
        return has_a_place and not any(".." in word for word in step.args)
    # The line may yet write the file that lists the paths.
    reads_paths = step.program == "git" and any(word.startswith("--pathspec-from-file") for word in step.args)
    return not parsed.unknown and not reads_paths


class _EarlierSteps:
    """What the steps so far may have put out of a later step's reach."""

    def __init__(self) -> None:
        self.git_calls: list[list[str]] = []
        self._kept_effects: frozenset[str] = frozenset()
        self._moved: list[str] = []

    def add(self, step: Step, verb: str) -> None:
        self._kept_effects |= _keeps(step, verb)
        if step.program == "git":
            self.git_calls.append(step.args)
        elif step.program == "mv":
            self._moved += [
                os.path.realpath(os.path.join(step.cwd, word)) for word in step.args[:-1] if word[:1] != "-"
            ]

    def may_keep(self, risk: Risk) -> bool:
        if risk.effect in (DELETE_OUTSIDE, DELETE_REPO) and not risk.forbidden:
            place = risk.repository.top or risk.repository.git_dir if risk.repository else risk.place
            return any(is_within(path, place) or is_within(place, path) for path in self._moved)
        return risk.effect in self._kept_effects


def _as_it_will_act(args: list[str], earlier: list[list[str]]) -> list[str]:
    """Change git's arguments so that they do now what they will do after git's earlier steps."""
    verb, *rest = args or [""]
    if verb == "push" and "--force-if-includes" not in rest and any(one[:1] == ["fetch"] for one in earlier):
        return ["--force" if word == "--force-with-lease" else word for word in args]
    if verb == "commit" and any(_STAGES_ALL.fullmatch(" ".join(one)) for one in earlier):
        return [verb, "--all", *rest]
    if any(_UNSTAGES_ALL.fullmatch(" ".join(one)) for one in earlier):
        if verb == "checkout" and rest[:1] in (["--"], ["."]):
            return [verb, "HEAD", *rest]
        if verb == "restore" and all(word == "--" or not word.startswith("-") for word in rest):
            return [verb, "--source=HEAD", "--staged", "--worktree", "--overlay", *rest]
    return args


def _keeps(step: Step, verb: str) -> frozenset[str]:
    """Return the effects that a later step may no longer have, since this one puts work out of their reach."""
    if step.program == "mv" or (step.program, verb) in (("safeexec", "discard"), ("git", "mv")):
        return _TRACKED | _UNTRACKED
    if step.program != "git":
        return frozenset()
    if verb == "stash" and {"list", "show", "pop", "apply", "drop", "clear"}.isdisjoint(step.args):
        takes_all = any(re.match(r"-[a-z]*[ua]|--(inc|al)", word) for word in step.args)
        return _TRACKED | _UNTRACKED if takes_all else _TRACKED
    return {"commit": _TRACKED, "add": _UNTRACKED}.get(verb, frozenset())
