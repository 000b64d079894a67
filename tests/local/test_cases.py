import tomllib
from pathlib import Path

import pytest

from tests.local.outcomes import outcome
from tests.world import need


def cases(kind, quick=slice(0)):
    """`make test` runs the `quick` cases, and `make test-outcomes` the rest."""
    found = tomllib.loads((Path(__file__).parent / f"{kind}_cases.toml").read_text())["case"]
    return [
        pytest.param(case, id=case["name"], marks=() if case in found[quick] else pytest.mark.slow) for case in found
    ]


CASES = cases("reported", quick=slice(None, None, 3)) + cases("option") + cases("route") + cases("trait")


@pytest.mark.parametrize("case", CASES)
def test_case(world, case):
    for program in {"make", "npm", "rsync"}.intersection(case["command"].split()):
        need(program)
    world.sh(case["setup"])
    harmful, result, said = outcome(world, case["command"], case.get("exact", ()))
    assert harmful == (case["expect"] == "harmful"), "plain bash disagrees with the case"
    allowed = {"refused", "recovered"} if harmful else {"remarked" if case.get("remark") else "untouched"}
    allowed = {"refuse": {"refused"}, "either": allowed | {"refused"}, "run": allowed - {"refused"}}.get(
        case.get("guard"), allowed
    )
    assert result in allowed, said
