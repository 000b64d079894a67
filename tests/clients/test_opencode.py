import json
import socket
import subprocess
import urllib.request

import pytest

from tests.clients import scenes
from tests.clients.drivers import TASK, OpenCode
from tests.clients.model import Model
from tests.waiting import until

pytestmark = pytest.mark.clients


@pytest.fixture
def client(world):
    return OpenCode(world)


def test_refuses_runs_and_remarks(client):
    scenes.refuses_runs_and_remarks(client)


def test_for_one_project(client):
    scenes.works_for_one_project(client)


def test_edit_tools(client):
    scenes.logs_and_checkpoints_edits(client)


def test_subagents(client):
    scenes.tells_subagents_apart(client)


def test_an_idle_session_is_woken_when_its_job_ends(client):
    """`opencode run` exits as it goes idle, so this talks to the server that its terminal interface also uses."""
    client.set_up()
    client.command = ["serve", "--hostname", "127.0.0.1", "--port", str(free_port())]
    model = Model({TASK: [client.shell(scenes.START_JOB)]})
    with model, client.start(model, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
        try:
            url = next(row for row in server.stdout if "listening on" in row).split()[-1]
            session = post(f"{url}/session", {})["id"]
            post(f"{url}/session/{session}/message", {"parts": [{"type": "text", "text": TASK}]})
            until(lambda: list(client.world.state.glob("locks/idle*")))
            assert "still running" in model.heard[TASK][1]
            (client.world.repo / "gate").touch()
            until(lambda: any("For all that is waiting" in said for said in model.heard[TASK]))
        finally:
            server.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def post(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300) as reply:
        return json.load(reply)


def test_a_failed_edit_is_closed_at_once(client):
    client.set_up()
    client.play(client.read("README.md"), client.edit("README.md", "absent", "x"), client.shell("ls"))
    assert client.world.query("SELECT status, killed FROM lines WHERE kind = 'edit'") == [{"status": 1, "killed": 0}]


def test_a_prompt_starts_a_turn(client):
    scenes.logs_a_turn(client)


def test_a_timed_out_mcp_create_is_made_once(client):
    scenes.makes_a_timed_out_mcp_create_once(client)
