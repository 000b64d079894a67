"""Run the checks and print their findings. This imports no library, so that it can report any that is missing."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from safeexec.harnesses.doctor.diagnosis import FAIL, Finding
from safeexec.harnesses.doctor.installation import check_libraries
from safeexec.wording import printable


def run_doctor(as_json: bool) -> int:
    failed = False
    for finding in _findings():
        failed |= finding.outcome == FAIL
        print(json.dumps(asdict(finding)) if as_json else _as_text(finding), flush=True)
    return int(failed)


def _findings() -> Iterator[Finding]:
    """Check the libraries first, and stop if one fails, because the other checks import them."""
    libraries = list(check_libraries())
    yield from libraries
    if all(finding.outcome != FAIL for finding in libraries):
        from safeexec.harnesses.doctor.checks import run_checks

        yield from run_checks()


def _as_text(finding: Finding) -> str:
    rows = finding.text.split("\n") + ([f"Remedy: {finding.remedy}"] if finding.remedy else [])
    label = finding.outcome.upper() if finding.outcome == FAIL else finding.outcome
    return f"{label:5} {finding.subject:11} " + f"\n{'':17} ".join(map(printable, rows))
