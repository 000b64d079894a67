"""Say what would happen to a line, without running it. Each step is judged against the files as they are now."""

import os
import time
from dataclasses import dataclass

from safeexec.errors import GitError, PolicyError
from safeexec.policy.compiled import load_policy
from safeexec.policy.verdicts import BLOCK, strictest
from safeexec.programs.base import Step
from safeexec.programs.registry import GUARDED
from safeexec.proxy import ancestry
from safeexec.proxy.foresight.containers import in_containers, protects_the_machine
from safeexec.proxy.judge import Judgement, judge
from safeexec.proxy.line import unusable_policy_message
from safeexec.proxy.messages import explanation
from safeexec.shell.parser import ParsedStep, parse_steps
from safeexec.shell.readonly import is_read_only
from safeexec.system import caller
from safeexec.wording import command
from safeexec.worktree.files import read_content
from safeexec.worktree.repository import find_repository

_MOST_INPUT = 16_000_000
_CHANGE_NOTHING = ancestry.SHELLS | (ancestry.WRAPPERS - {"git", "make", "find"}) | {"export", "command", "eval", ":"}


@dataclass
class CheckedStep:
    """Not `certain` where a word cannot be known, or an earlier step may change what is at risk."""

    step: Step
    judgement: Judgement
    certain: bool
    explanation: list[str]


@dataclass
class CheckedLine:
    """`overwrites` are files with uncommitted work that a redirection would truncate, after the checkpoint."""

    read_only: bool
    steps: list[CheckedStep]
    overwrites: list[str]

    @property
    def verdict(self) -> str:
        return strictest([checked.judgement.verdict for checked in self.steps])


def check_line(text: str, cwd: str) -> CheckedLine:
    repository = find_repository(cwd)
    policy = load_policy(repository.top, repository.common_dir) if repository else load_policy()
    context = caller.new_context("", time.time(), repository.top if repository else "")
    checked = CheckedLine(is_read_only(text), [], [])
    if not policy.usable and not checked.read_only:
        raise PolicyError(unusable_policy_message(policy).removeprefix("safeexec: this did not run. "))
    undisturbed = True
    steps = parse_steps(text, cwd, os.environ)
    for parsed, is_contained in zip(steps, in_containers(steps), strict=True):
        program, env = os.path.basename(parsed.argv[0]), {**os.environ, **parsed.env}
        step = Step(program, parsed.argv[1:], os.path.realpath(parsed.cwd), env, context, policy, _Inputs(parsed).read)
        one = _check(step, cwd, certain=program not in GUARDED or (undisturbed and not parsed.unknown))
        is_exempt = is_contained and protects_the_machine(one.judgement)
        checked.steps.append(CheckedStep(step, Judgement(), one.certain, []) if is_exempt else one)
        checked.overwrites += [
            path for path in _holding_work(step, parsed.overwrites) if path not in checked.overwrites
        ]
        undisturbed &= not parsed.overwrites and (program in _CHANGE_NOTHING or is_read_only(command(parsed.argv)))
    return checked


def _check(step: Step, cwd: str, certain: bool) -> CheckedStep:
    try:
        judgement = judge(step, run_by_a_tool=lambda: False)
    except GitError as error:
        return CheckedStep(step, Judgement(BLOCK), certain, [f"It could not be checked: {error}"])
    paused = ["It would be refused, but for `safeexec pause`."] * judgement.paused
    return CheckedStep(step, judgement, certain, explanation(step, judgement, cwd) + paused)


def _holding_work(step: Step, words: list[str]) -> list[str]:
    paths = [os.path.realpath(os.path.join(step.cwd, word)) for word in words]
    found = [(path, find_repository(os.path.dirname(path))) for path in paths if os.path.isfile(path)]
    return [path for path, repository in found if repository and repository.name(path) in step.scan(repository).changes]


class _Inputs:
    def __init__(self, parsed: ParsedStep) -> None:
        self._stdin = parsed.stdin

    def read(self, source: str) -> bytes | None:
        if source == "-":
            return None if self._stdin is None else os.fsencode(self._stdin)
        return read_content(os.path.realpath(source), _MOST_INPUT)
