"""Say what would happen to a line, without running it. Each step is judged against the files as they are now."""

import os
import time
from dataclasses import dataclass

from safeexec.errors import PolicyError
from safeexec.policy.verdicts import strictest
from safeexec.programs.base import Step
from safeexec.programs.registry import GUARDED
from safeexec.proxy import ancestry
from safeexec.proxy.judge import Decision
from safeexec.proxy.line import unusable_policy_message
from safeexec.proxy.messages import explanation
from safeexec.proxy.static_check import judge_steps
from safeexec.shell.parser import parse_steps
from safeexec.shell.readonly import is_read_only
from safeexec.system import caller
from safeexec.wording import command
from safeexec.worktree.repository import find_repository, policy_for

_CHANGE_NOTHING = ancestry.SHELLS | (ancestry.WRAPPERS - {"git", "make", "find"}) | {"export", "command", "eval", ":"}


@dataclass
class CheckedStep:
    """A step and its decision. It is not `certain` if a word is unknown, or an earlier step may change the risks."""

    step: Step
    decision: Decision
    certain: bool
    explanation: list[str]


@dataclass
class CheckedLine:
    """A line's steps. `overwrites` are files with uncommitted work that a redirection would truncate."""

    read_only: bool
    steps: list[CheckedStep]
    overwrites: list[str]

    @property
    def verdict(self) -> str:
        return strictest([checked.decision.verdict for checked in self.steps])


def check_line(text: str, cwd: str) -> CheckedLine:
    repository = find_repository(cwd)
    policy = policy_for(repository)
    context = caller.new_context("", time.time(), repository.top if repository else "")
    checked = CheckedLine(is_read_only(text), [], [])
    if not policy.usable and not checked.read_only:
        raise PolicyError(unusable_policy_message(policy).removeprefix("safeexec: this did not run. "))
    undisturbed = True
    for parsed, decision in judge_steps(parse_steps(text, cwd, os.environ), context, policy):
        step, program = decision.step, decision.step.program
        certain = program not in GUARDED or (undisturbed and not parsed.unknown)
        checked.steps.append(CheckedStep(step, decision, certain, _explain(decision, cwd)))
        checked.overwrites += [
            path for path in _holding_work(step, parsed.overwrites) if path not in checked.overwrites
        ]
        undisturbed &= not parsed.overwrites and (program in _CHANGE_NOTHING or is_read_only(command(parsed.argv)))
    return checked


def _explain(decision: Decision, cwd: str) -> list[str]:
    if decision.error:
        return [f"It could not be checked: {decision.error}"]
    return explanation(decision, cwd) + ["It would be refused, but for `safeexec pause`."] * decision.paused


def _holding_work(step: Step, words: list[str]) -> list[str]:
    """Return those of the named files that hold uncommitted work."""
    paths = [os.path.realpath(os.path.join(step.cwd, word)) for word in words]
    found = [(path, find_repository(os.path.dirname(path))) for path in paths if os.path.isfile(path)]
    return [path for path, repository in found if repository and repository.name(path) in step.scan(repository).changes]
