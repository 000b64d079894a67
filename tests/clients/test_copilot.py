import pytest

from tests.clients import scenes
from tests.clients.drivers import Copilot

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return Copilot(world)


def test_hooks_alone_refuse_checkpoint_and_remark(client):
    scenes.refuses_runs_and_remarks(client)


def test_with_bash_env_lines_come_through_our_shell(client):
    scenes.hands_lines_to_our_shell(client)


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_a_prompt_starts_a_turn(client):
    scenes.logs_a_turn(client)


def test_for_one_project(client):
    scenes.works_for_one_project(client)


def test_a_line_is_logged_once(client):
    scenes.logs_a_line_once(client)


def test_stays_awake_for_a_job(client):
    scenes.stays_awake_for_a_job(client)


def test_a_timed_out_mcp_create_is_made_once(client):
    scenes.makes_a_timed_out_mcp_create_once(client)
