"""A function in the background stands between `$!` and its program, unless it execs. This finds where it may."""

import re
from collections.abc import Iterator

from safeexec.shelltext import syntax
from safeexec.shelltext.grammar import Unparsable


def may_exec(text: str, words: list[str]) -> list[str]:
    """Those of `words` that never share a subshell with a later command."""
    try:
        calls = list(_safe_calls(syntax.parse_script(text), alone=False, forked=False)) if "$!" in text else []
    except Unparsable:
        return []
    # A mention anywhere else, as in a substitution, may be a call too.
    mentions = re.findall(r"[\w./+@-]+", text)
    return [word for word in words if 0 < sum(call.count(word) for call in calls) == mentions.count(word)]


def _safe_calls(statement: syntax.Statement, alone: bool, forked: bool) -> Iterator[list[str]]:
    """The words of each command that runs in the main shell, or is the last that its subshell runs."""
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
