"""The leases that a step needs."""

import os

from safeexec.effects.step import Step
from safeexec.policy.compiled import load_policy
from safeexec.policy.deciding import Match, leases_for
from safeexec.worktree.repository import find_repository


def leases_of(step: Step) -> list[Match]:
    """By the line's policy, and that of the repository that the step runs in."""
    here = find_repository(step.cwd) if step.cwd else None
    policies = [step.policy]
    if here and here.top != step.line.worktree:
        policies.append(load_policy(here.top, here.common_dir))
    if not any(policy.leases for policy in policies):
        return []
    commands = [step.argv, *_in_a_containers_shell(step)]
    return [
        match
        for policy in policies
        for argv in commands
        for match in leases_for(policy, argv, step.cwd, step.line.home)
    ]


def _in_a_containers_shell(step: Step) -> list[list[str]]:
    """`docker compose exec app sh -c 'cd tests && pytest'` runs its text where there are no shims."""
    from safeexec.shelltext.runners import unwrap
    from safeexec.shelltext.scripts import shell_call

    forms = [step.argv, *unwrap(step.argv)]
    if not any(os.path.basename(form[0]) in ("docker", "docker-compose", "podman") for form in forms):
        return []
    if not (texts := [call.text for form in forms if (call := shell_call(form)) and call.text]):
        return []
    from safeexec.shelltext.grammar import Unparsable
    from safeexec.shelltext.parse import parse_steps

    try:
        return [parsed.argv for text in texts for parsed in parse_steps(text, step.cwd, {})]
    except Unparsable:
        return []
