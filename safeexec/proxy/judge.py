"""step → effects → what is at risk now → verdict. Nothing here changes anything."""

from safeexec.ownership.foreign import foreign_risks
from safeexec.policy.compiled import Match, Policy, load_policy, strictest_rule
from safeexec.policy.verdicts import ALLOW, BLOCK, FORBID, SNAPSHOT, VERDICTS, strictest
from safeexec.programs.base import CLEAN, PROTECTED, REVERT, REVERT_FILE, Risk, Step
from safeexec.programs.program import Program
from safeexec.programs.registry import program_for
from safeexec.records import Record, field
from safeexec.startup import Callable


class Judgement(Record):
    """`deciding` are the risks whose verdict is the step's. `rule` is the strictest that matches."""

    verdict: str = ALLOW
    risks: list[Risk] = field(default_factory=list)
    deciding: list[Risk] = field(default_factory=list)
    program: Program | None = None
    rule: Match | None = None
    paused: bool = False

    @property
    def effect(self) -> str | None:
        return self.deciding[0].effect if self.deciding else None

    @property
    def rule_id(self) -> str | None:
        return str(self.rule.selector["id"]) if self.rule else None

    @property
    def reason(self) -> str:
        rule_decides = self.rule and (not self.effect or self.rule.selector["verdict"] == self.verdict)
        return ", ".join(filter(None, [self.effect, f"rule {self.rule_id}" if rule_decides else None]))


def judge(step: Step, run_by_a_tool: Callable[[], bool]) -> Judgement:
    program = program_for(step)
    runs = program.runs()
    # Others' work comes first, so that a refusal names the owner where both effects apply.
    risks = [risk for run in runs for risk in foreign_risks(run)] + [risk for run in runs for risk in run.risks()]
    spellings = {tuple(argv): argv for run in (program, *runs) for argv in run.spellings()}
    judgement = Judgement(risks=risks, program=program, rule=_rule(step, list(spellings.values())))
    return decide(step, judgement, run_by_a_tool)


def decide(step: Step, judgement: Judgement, run_by_a_tool: Callable[[], bool]) -> Judgement:
    """Give the risks and the rule their verdict."""
    verdicts = [(risk, _verdict(step, risk, run_by_a_tool)) for risk in judgement.risks if risk.effect]
    judgement.verdict = strictest([_rule_verdict(judgement.rule), *(verdict for _, verdict in verdicts)])
    judgement.deciding = [risk for risk, verdict in verdicts if verdict == judgement.verdict]
    return _unless_paused(judgement)


def judge_by_rules(step: Step) -> Judgement:
    rule = _rule(step, [step.argv])
    return _unless_paused(Judgement(_rule_verdict(rule), rule=rule))


def _unless_paused(judgement: Judgement) -> Judgement:
    if judgement.verdict == BLOCK:
        from safeexec.proxy.consent import paused_until

        if paused_until():
            judgement.verdict, judgement.paused = SNAPSHOT, True
    return judgement


def _rule(step: Step, spellings: list[list[str]]) -> Match | None:
    found = (
        strictest_rule(policy, argv, step.cwd, step.line.home, step.env)
        for policy in step.policies()
        for argv in spellings
    )
    return max(filter(None, found), key=lambda rule: VERDICTS.index(_rule_verdict(rule)), default=None)


def _rule_verdict(rule: Match | None) -> str:
    return str(rule.selector["verdict"]) if rule else ALLOW


def _verdict(step: Step, risk: Risk, run_by_a_tool: Callable[[], bool]) -> str:
    if risk.forbidden:
        return FORBID
    policies = _policies(step, risk)
    verdict = BLOCK if risk.effect == PROTECTED else strictest([one.effects[risk.effect] for one in policies])
    is_revert = (risk.cause or risk.effect) in (REVERT, REVERT_FILE, CLEAN)
    if verdict == BLOCK and is_revert and (risk.asks or run_by_a_tool()):
        return SNAPSHOT
    return verdict


def _policies(step: Step, risk: Risk) -> list[Policy]:
    """A step that reaches into another repository answers to that one's policy too."""
    repository = risk.repository
    if not repository or repository.top == step.line.worktree:
        return [step.policy]
    nested = bool(step.line.worktree) and repository.top.startswith(step.line.worktree + "/")
    return [step.policy] if nested else [step.policy, load_policy(repository.top, repository.common_dir)]
