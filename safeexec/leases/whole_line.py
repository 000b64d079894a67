"""Find the leased steps that neither a shim nor a function would catch. The line's shell holds their leases."""

import json
import os
import re
from collections.abc import Iterator

from safeexec.policy.compiled import Match, Policy, leases_for
from safeexec.programs.shim_bypass import HIDERS, has_shim
from safeexec.shell import runners, syntax
from safeexec.shell.grammar import Unparsable
from safeexec.shell.parser import ParsedStep
from safeexec.shell.runners import unwrap


def hold_request(steps: list[ParsedStep], caught: list[str], policy: Policy, home: str) -> str:
    """Return the request for the leases that a line's shell must hold, or "" if every leased step will be caught."""
    if not (matches := uncaught(steps, caught, policy, home, [])):
        return ""
    waits = {match.selector["id"]: match.selector["wait_seconds"] for match in matches}
    return json.dumps([[word[:200] for word in matches[0].argv[:50]], waits])


def uncaught(
    steps: list[ParsedStep], caught: list[str], policy: Policy, home: str, before_shims: list[str]
) -> list[Match]:
    """Return the leases of the steps that nothing will catch as they run.

    `caught` are the words that bash has functions for, and `before_shims` the folders that come first on PATH.
    """
    found: list[Match] = []
    covered: list[list[str]] = []
    other_shell, path_is_ours = False, True
    for step in steps if policy.leases else ():
        other_shell = other_shell or _starts_another_shell(step)
        path_is_ours = path_is_ours and "PATH" not in step.env and step.argv[0] not in ("source", ".")
        argv, skips_functions = step.argv, other_shell
        while argv[0] in ("exec", "command", "time") and (inner := unwrap(argv)):
            argv, skips_functions = inner[0], skips_functions or argv[0] != "time"
        # The parser lists a wrapper, and then the commands behind it.
        if step.argv in covered:
            covered.remove(step.argv)
            continue
        covered = unwrap(step.argv)
        if argv[0] in caught and not skips_functions:
            continue
        if not (path_is_ours and _meets_a_shim(argv, policy, before_shims)):
            found += leases_for(policy, argv, step.cwd, home)
    return found


def _meets_a_shim(argv: list[str], policy: Policy, before_shims: list[str]) -> bool:
    for word, *args in [argv, *unwrap(argv)]:
        if has_shim(word, args, policy) and not any(os.path.exists(f"{folder}/{word}") for folder in before_shims):
            return True
        if os.path.basename(word) in HIDERS or args[:1] == ["-m"]:
            break
    return False


def _starts_another_shell(step: ParsedStep) -> bool:
    """Say whether a step starts a shell other than bash, which would not read our functions."""
    if runners.shell_call(step.argv):
        return "bash" not in os.path.basename(step.argv[0])
    text = runners.read_start(os.path.join(step.cwd, step.argv[0])) if "/" in step.argv[0] else None
    return (
        text is not None
        and text.startswith("#!")
        and runners.is_shell_script(text)
        and "bash" not in text.split("\n")[0]
    )


def may_exec(text: str, words: list[str]) -> list[str]:
    """Return those of `words` that never share a subshell with a later command, and so may replace it with `exec`."""
    try:
        calls = list(_safe_calls(syntax.parse_script(text), alone=False, forked=False)) if "$!" in text else []
    except Unparsable:
        return []
    # A mention anywhere else, as in a substitution, may be a call too.
    mentions = re.findall(r"[\w./+@-]+", text)
    return [word for word in words if 0 < sum(call.count(word) for call in calls) == mentions.count(word)]


def _safe_calls(statement: syntax.Statement, alone: bool, forked: bool) -> Iterator[list[str]]:
    """Yield the words of each command that runs in the main shell, or is the last that its subshell runs."""
    match statement:
        case syntax.Command(words) if alone or not forked:
            yield words
        case syntax.Group(body, _, subshell):
            for one in body:
                yield from _safe_calls(one, (subshell or alone) and len(body) == 1, forked or subshell)
        case syntax.Chain(links):
            for at, (_, link) in enumerate(links):
                yield from _safe_calls(link, alone and at == len(links) - 1, forked)
        case syntax.Pipeline(stages):
            for stage in stages:
                yield from _safe_calls(stage, True, True)
        case syntax.Choice(branches):
            for branch in branches:
                yield from _safe_calls(branch, False, forked)
        case syntax.Loop(_, _, body):
            yield from _safe_calls(body, False, forked)
