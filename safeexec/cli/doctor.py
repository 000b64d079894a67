import json
from dataclasses import asdict

import typer

from safeexec.cli._options import Json
from safeexec.harnesses.doctor.checks import examine
from safeexec.harnesses.doctor.findings import FAIL
from safeexec.wording import printable


def command(as_json: Json = False) -> None:
    """Prove that each harness that is set up is guarded, and check git, gh, the policy and the state home."""
    failed = False
    for finding in examine():
        failed |= finding.outcome == FAIL
        if as_json:
            print(json.dumps(asdict(finding)))
            continue
        first, *rest = map(printable, finding.text.split("\n"))
        label = finding.outcome.upper() if finding.outcome == FAIL else finding.outcome
        print(f"{label:5} {finding.subject:11} {first}")
        for row in rest + ([f"Remedy: {printable(finding.remedy)}"] if finding.remedy else []):
            print(f"{'':17} {row}")
    raise typer.Exit(int(failed))
