from pathlib import Path

import pytest

from tests.world import need


@pytest.mark.slow
def test_an_ordinary_day_draws_no_remark_and_no_refusal(world):
    need("make")
    rows = (Path(__file__).parent / "working_day.txt").read_text().splitlines()
    remarks, lines = {}, 0
    try:
        for row in (row for row in rows if not row.startswith("#")):
            if row.startswith("@"):
                world.sh(row[1:])
                continue
            text = row.removeprefix("!")
            done = world.line(text.replace("\\n", "\n") if "<<" in text else text, env={"SAFEEXEC_SESSION": "agent"})
            lines += 1
            assert bool(done.returncode) == row.startswith("!"), (row, done.stderr)
            if "safeexec" in done.stderr:
                remarks[row] = done.stderr
    finally:
        world.run(["bash", "-c", "[ -f server.pid ] && kill $(cat server.pid)"])
    assert lines == 200
    assert remarks == {}
