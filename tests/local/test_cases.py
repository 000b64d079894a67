import tomllib
from pathlib import Path

import pytest

from tests.local.outcomes import outcome
from tests.world import need


def cases(name, *marks):
    found = tomllib.loads((Path(__file__).parent / name).read_text())["case"]
    return [pytest.param(case, id=case["name"], marks=marks) for case in found]


SLOW = cases("option_cases.toml", pytest.mark.slow) + cases("route_cases.toml", pytest.mark.slow)


@pytest.mark.parametrize("case", cases("reported_cases.toml") + SLOW)
def test_case(world, case):
    for program in {"make", "npm", "rsync"}.intersection(case["command"].split()):
        need(program)
    world.sh(case["setup"])
    harmful, result, said = outcome(world, case["command"], case.get("exact", ()))
    assert harmful == (case["expect"] == "harmful"), "plain bash disagrees with the case"
    allowed = {"refused", "recovered"} if harmful else {"untouched"}
    allowed = {"refuse": {"refused"}, "either": allowed | {"refused"}, "run": allowed - {"refused"}}.get(
        case.get("guard"), allowed
    )
    assert result in allowed, said
