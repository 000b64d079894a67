"""Judge `safeexec discard` as a step, since it may take work that is another's or is protected, and then run it."""

import os
import time

from safeexec.ownership.conflicts import find_conflicts
from safeexec.ownership.persons_work import others_work
from safeexec.policy.compiled import load_policy
from safeexec.programs import affected_changes
from safeexec.programs.base import GONE, REVERT_FILE, Plan, Risk, Step
from safeexec.programs.protected import protected_risks
from safeexec.proxy.enforce import MidLineRoute, Route, enforce
from safeexec.proxy.judge import Decision, decide
from safeexec.snapshots.discard import ChangesToDiscard, DiscardRefused, changes_named, discard
from safeexec.system import caller


class _SavesLater(Route):
    """Saves nothing while enforcing, since a discard takes its own snapshot."""

    def save(self, decision: Decision, required: bool) -> None:
        pass


class _SavesLaterInLine(_SavesLater, MidLineRoute):
    """The same, for a discard that is a step of a line."""


def judge_and_discard(words: list[str]) -> tuple[str, list[str]]:
    """Discard changes, and return the line's id and the files changed. A person at a terminal may discard anything."""
    work = changes_named(words)
    owners: dict[str, str] = {}
    if work and caller.named_session() is not None:
        first = work[0][0]
        line = caller.current_line() or caller.new_context("", time.time(), first.top)
        policy = load_policy(first.top, first.common_dir)
        step = Step(
            "safeexec", ["discard", *words], caller.working_folder(), dict(os.environ), line, policy, lambda _: None
        )
        _require_allowed(_judge(step, work))
        for repository, changes in work:
            owners |= others_work(step, repository, list(changes))
    return discard(words, work, owners)


def _judge(step: Step, work: ChangesToDiscard) -> Decision:
    risks: list[Risk] = []
    for repository, changes in work:
        files = {name: change.head or GONE for name, change in changes.items()}
        plan = Plan(REVERT_FILE, repository, files, files)
        risks += find_conflicts(step, affected_changes.of_plans(step, [plan]), None, persons_too=True)
        risks += protected_risks(step, plan, list(changes))
    return decide(step, risks)


def _require_allowed(decision: Decision) -> None:
    step = decision.step
    route = _SavesLaterInLine(step.cwd) if step.line.id else _SavesLater(step.cwd, "Nothing was changed.")
    if refusal := enforce(step.line, [decision], route):
        # Within a line, the proxy shows the message.
        raise SystemExit(refusal.status) if step.line.id else DiscardRefused(refusal.message.removeprefix("safeexec: "))
