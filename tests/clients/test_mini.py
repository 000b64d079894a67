import json

import pytest

from tests.clients import libraries

pytestmark = pytest.mark.clients


def test_refuses_runs_and_remarks(world):
    libraries.refuses_runs_and_remarks(libraries.Mini(world))


def test_a_time_out_is_told_and_remarks_stay_out_of_the_submission(world):
    client = libraries.Mini(world)
    client.options = ["-c", "mini.yaml", "-c", "environment.timeout=10", "-o", str(world.root / "run.json")]
    world.sh("seq 50 > notes.txt")
    submit = client.shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; echo the patch; : > notes.txt")
    assert "timed out" in libraries.play(client, client.shell("sleep 300"), last=submit)[0]
    assert json.loads((world.root / "run.json").read_text())["info"]["submission"] == "the patch\n"
    assert world.query("SELECT name FROM losses") == [{"name": "notes.txt"}]
