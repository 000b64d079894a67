import pytest

from tests.clients import libraries

pytestmark = pytest.mark.clients


def test_refuses_runs_and_remarks(world):
    libraries.refuses_runs_and_remarks(libraries.Gptme(world))


def test_state_carries_over_and_a_prompt_does_not_hang(world):
    client = libraries.Gptme(world)
    turns = ["cd src; x=kept", "read -r y", "echo $x-${PWD##*/}"]
    heard = libraries.play(client, *map(client.shell, turns))
    assert "nobody can type here" in heard[1]
    assert "kept-src" in heard[2]
