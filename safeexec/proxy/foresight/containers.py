"""The steps of a parsed line that run in a container, where the rules that protect this machine do not apply."""

import os

from safeexec.proxy.judge import Judgement
from safeexec.shell.parser import ParsedStep
from safeexec.shell.runners import launches, unwrap


def in_containers(steps: list[ParsedStep]) -> list[bool]:
    """For each step. Those that a container's own shell runs follow it, and their folder is unknown."""
    found, inside = [], False
    for step in steps:
        inside = any(map(_enters_one, [step.argv, *unwrap(step.argv)])) or (inside and step.unknown)
        found.append(inside)
    return found


def protects_the_machine(judgement: Judgement) -> bool:
    return judgement.rule is not None and judgement.rule.selector["pack"] == "system"


def _enters_one(argv: list[str]) -> bool:
    is_engine = os.path.basename(argv[0]).startswith(("docker", "podman", "kubectl", "oc"))
    return is_engine and any(launch.elsewhere for launch in launches(argv))
