"""step → effects → what is at risk now → verdict. Nothing here changes anything."""

from collections.abc import Callable
from dataclasses import dataclass, field

from safeexec.effects import families
from safeexec.effects.git_call import GitCall
from safeexec.effects.step import CLEAN, REVERT, REVERT_FILE, Risk, Step
from safeexec.policy.compiled import Policy, load_policy
from safeexec.policy.verdicts import ALLOW, BLOCK, FORBID, SNAPSHOT, strictest


@dataclass
class Judgement:
    """`deciding` are the risks whose verdict is the step's."""

    verdict: str = ALLOW
    risks: list[Risk] = field(default_factory=list)
    deciding: list[Risk] = field(default_factory=list)
    git: GitCall | None = None

    @property
    def effect(self) -> str | None:
        return self.deciding[0].effect if self.deciding else None


def judge(step: Step, run_by_a_tool: Callable[[], bool]) -> Judgement:
    judgement = Judgement()
    if step.program == "git":
        judgement.git = families.git_call(step)
        judgement.risks = families.git_risks(judgement.git)
    elif step.program == "rm":
        judgement.risks = families.rm_risks(step)
    verdicts = [(risk, _verdict(step, risk, run_by_a_tool)) for risk in judgement.risks if risk.effect]
    judgement.verdict = strictest([verdict for _, verdict in verdicts])
    judgement.deciding = [risk for risk, verdict in verdicts if verdict == judgement.verdict]
    return judgement


def _verdict(step: Step, risk: Risk, run_by_a_tool: Callable[[], bool]) -> str:
    if risk.forbidden:
        return FORBID
    verdict = strictest([policy.effects[risk.effect] for policy in _policies(step, risk)])
    if verdict == BLOCK and risk.effect in (REVERT, REVERT_FILE, CLEAN) and (risk.asks or run_by_a_tool()):
        return SNAPSHOT
    return verdict


def _policies(step: Step, risk: Risk) -> list[Policy]:
    """A step that reaches into another repository answers to that one's policy too."""
    repository = risk.repository
    if not repository or repository.top == step.line.worktree:
        return [step.policy]
    nested = bool(step.line.worktree) and repository.top.startswith(step.line.worktree + "/")
    return [step.policy] if nested else [step.policy, load_policy(repository.top, repository.common_dir)]
