"""Find the leases that a step needs."""

import os

from safeexec.policy.compiled import Match, Policy, leases_for
from safeexec.programs.base import Step
from safeexec.system.run import is_shim_folder

_CONTAINERS = ("docker", "docker-compose", "podman")


def leases_of(step: Step) -> list[Match]:
    """Return a step's own leases, and those of the commands that it will start where no shim would see them."""
    if not (policies := policies_with_leases(step)):
        return []
    commands = [step.argv, *_in_a_containers_shell(step)]
    return [
        *(
            one
            for policy in policies
            for argv in commands
            for one in leases_for(policy, argv, step.cwd, step.line.home)
        ),
        *(one for policy in policies for one in _in_recipes(step, policy)),
    ]


def policies_with_leases(step: Step) -> list[Policy]:
    return [policy for policy in step.policies() if policy.leases]


def _in_a_containers_shell(step: Step) -> list[list[str]]:
    """Return the commands in shell text that a step runs in a container, where there are no shims.

    An example is `docker compose exec app sh -c 'cd tests && pytest'`.
    """
    from safeexec.shell.runners import shell_call, unwrap

    forms = [step.argv, *unwrap(step.argv)]
    if not any(os.path.basename(form[0]) in _CONTAINERS for form in forms):
        return []
    if not (texts := [call.text for form in forms if (call := shell_call(form)) and call.text]):
        return []
    from safeexec.shell.grammar import Unparsable
    from safeexec.shell.parser import parse_steps

    try:
        return [parsed.argv for text in texts for parsed in parse_steps(text, step.cwd, {})]
    except Unparsable:
        return []


def _in_recipes(step: Step, policy: Policy) -> list[Match]:
    """Return the leases of recipe commands that bypass the shims, such as `.venv/bin/pytest` in a Makefile."""
    from safeexec.leases.recipes import recipes_of

    if not (recipes := recipes_of(step.argv, step.cwd, step.env)):
        return []
    from safeexec.leases.whole_line import uncaught
    from safeexec.shell.grammar import Unparsable
    from safeexec.shell.parser import parse_steps

    path = step.env.get("PATH", "").split(":")
    before_shims = path[: next((at for at, folder in enumerate(path) if is_shim_folder(folder)), len(path))]
    found = []
    for recipe in recipes:
        try:
            steps = parse_steps(recipe.text, recipe.cwd, step.env)
        except Unparsable:
            continue
        found += uncaught(steps, [], policy, step.line.home, [*recipe.first_on_path, *before_shims])
    return found
