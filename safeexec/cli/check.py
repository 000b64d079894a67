import json
from typing import Annotated, Any

import typer

from safeexec import wording
from safeexec.cli._options import Json
from safeexec.errors import REFUSED
from safeexec.policy.verdicts import refuses
from safeexec.proxy.foresight.check import CheckedLine, CheckedStep, check_line
from safeexec.proxy.loss_messages import shown
from safeexec.proxy.refusing import at_risk
from safeexec.system import caller

_OUTCOMES = {
    "allow": "it would run",
    "snapshot": "what is at risk would be saved, and then it would run",
    "block": "it would be refused",
    "forbid": "it would be refused, and cannot be approved",
}


def command(line: Annotated[str, typer.Argument(help="The line, as one quoted word.")], as_json: Json = False) -> None:
    """Say what would happen to a line, and run nothing. Exits 77 if it would be refused."""
    cwd = caller.working_folder()
    checked = check_line(line, cwd)
    print(json.dumps(_as_data(checked)) if as_json else "\n".join(_as_text(checked, cwd)))
    raise typer.Exit(REFUSED if refuses(checked.verdict) else 0)


def _as_data(checked: CheckedLine) -> dict[str, Any]:
    steps = [
        {
            "argv": one.step.argv,
            "cwd": one.step.cwd,
            "verdict": one.judgement.verdict,
            "effect": one.judgement.effect,
            "rule": one.judgement.rule_id,
            "certain": one.certain,
            "at_risk": at_risk(one.judgement),
        }
        for one in checked.steps
    ]
    return {
        "verdict": checked.verdict,
        "read_only": checked.read_only,
        "steps": steps,
        "overwrites": checked.overwrites,
    }


def _as_text(checked: CheckedLine, cwd: str) -> list[str]:
    rows = [f"{checked.verdict}: {_OUTCOMES[checked.verdict]}{' (read-only)' * checked.read_only}"]
    for one in checked.steps:
        if one.explanation or not one.certain:
            rows += _step_rows(one)
    overwritten = [wording.printable(shown(path, cwd)) for path in checked.overwrites]
    return rows + [
        f"It would overwrite uncommitted work in {name}, which the checkpoint saves first." for name in overwritten
    ]


def _step_rows(one: CheckedStep) -> list[str]:
    text = wording.shorten(wording.command(one.step.argv), 200)
    effect = f" ({one.judgement.reason})" if one.judgement.reason else ""
    caveat = ["This may differ when it runs: it depends on earlier steps, or on words not known yet."] * (
        not one.certain
    )
    return [f"`{text}`: {one.judgement.verdict}{effect}", *(f"  {row}" for row in one.explanation + caveat)]
