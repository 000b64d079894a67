"""Refuse a line that is one revert and nothing else, without starting bash, a second Python and a second scan.

On the start-up path. The step is judged as its shim would judge it, and at the same moment. Unless that ends in a
plain refusal, nothing has changed and the line runs as any other does.
"""

import os

from safeexec.errors import REFUSED
from safeexec.policy.verdicts import refuses
from safeexec.proxy.line import OpenLine
from safeexec.system.paths import concurrency_marker
from safeexec.wording import quote

# For each verb, the starts of the words that make it a revert more often than not.
_SIGNS = {"checkout": ("--", ".", "-f"), "restore": ("",), "reset": ("--hard",), "clean": ("-f", "-df", "-xf")}


def _lone_revert(text: str) -> list[str]:
    """The arguments to git, if the text is such a step in plain words and bash would run nothing else."""
    program, *args = text.strip(" \n").split(" ")
    if program != "git" or len(args) < 2 or args[0] not in _SIGNS or any(quote(word) != word for word in args):
        return []
    has_own_code = os.environ.get("BASH_ENV") or "BASH_FUNC_git%%" in os.environ or "SHELLOPTS" in os.environ
    is_likely = any(word.startswith(_SIGNS[args[0]]) for word in args[1:])
    is_unlikely = any(word.startswith(("--staged", "--pathspec", "--patch")) for word in args)
    return args if is_likely and not is_unlikely and not has_own_code else []


def refuse_at_once(line: OpenLine) -> None:
    args = _lone_revert(line.text)
    # Where the step may have to wait its turn, what is at risk can still change.
    if not args or line.policy.leases or os.path.exists(concurrency_marker()):
        return
    try:
        refusal = _refusal(line, args)
    except Exception:
        return  # The shim will meet the same trouble, and say so.
    if refusal:
        line.refused, line.remarks = REFUSED, [*line.remarks, refusal]


def _refusal(line: OpenLine, args: list[str]) -> str:
    from safeexec.programs.base import Step
    from safeexec.proxy import approvals
    from safeexec.proxy.judge import judge
    from safeexec.proxy.messages import LINE_ENDED
    from safeexec.proxy.refusing import announce, record

    step = Step("git", args, line.cwd, dict(os.environ), line.context, line.policy, lambda _: None, line.scans)
    judgement = judge(step, run_by_a_tool=lambda: False)
    if not refuses(judgement.verdict) or approvals.granted_for(step, judgement):
        return ""
    message = announce(step, judgement, line.cwd, LINE_ENDED)
    record(step, judgement, line.context.id, message=message, status=REFUSED, ends_line=True, told=True)
    return message
