"""Jobs, with real processes."""

import os
import signal

import pytest

from safeexec.jobs import output
from safeexec.system import paths
from tests.jobs.conftest import is_gone, listeners, parent_of
from tests.waiting import until
from tests.world import undo_id


def test_a_job_runs_where_it_was_started_and_its_end_is_an_event(agent, world):
    parent = agent("parent", COLOUR="green")
    job = parent.start("pwd; echo $COLOUR >&2; cat")
    waited = parent.verb("job", "wait", job)
    assert (waited.returncode, waited.stdout) == (0, f"job {job} finished (exit 0): pwd; echo $COLOUR >&2; cat\n")
    assert parent.verb("job", "output", job).stdout == f"{world.repo}\ngreen\n"
    [event] = parent.json("inbox")
    assert (event["type"], event["key"], event["needs_reply"], event["status"]) == ("job.finished", job, True, 0)
    assert world.query("SELECT session, status FROM lines") == [{"session": "parent", "status": 0}]


def test_a_job_is_guarded_and_a_failure_quotes_its_last_lines(agent, world):
    parent = agent("parent")
    world.sh("echo work >> src/app.py")
    job = parent.start("git reset --hard")
    assert parent.verb("job", "wait", job).returncode == 77
    assert world.read("src/app.py").endswith("work\n")
    told = parent.verb("inbox").stdout
    assert told.startswith(f"[needs a reply] job {job} failed (exit 77): git reset --hard\n  | safeexec: refused")


@pytest.mark.slow
def test_a_loss_in_a_job_reaches_its_event(agent, world):
    parent = agent("parent")
    world.sh("seq 30 > notes.txt")
    parent.start("echo > notes.txt")
    assert parent.verb("undo", undo_id(parent.verb("inbox", "--wait").stdout)).returncode == 0
    assert world.read("notes.txt").startswith("1\n2\n")


def test_a_job_outlives_the_kill_of_the_line_that_started_it(agent, gate):
    parent, in_job, in_line = agent("parent"), gate(), gate()
    line = parent.spawn("-c", f"safeexec job start '{in_job.text}; echo done'; {in_line.text}")
    in_job.reached(), in_line.reached()
    os.killpg(line.pid, signal.SIGKILL)
    job = line.communicate()[0].strip()
    in_job.open()
    assert parent.events("--wait") == [("job.finished", job)]


@pytest.mark.parametrize(
    "victim", ["runner", *(pytest.param(one, marks=pytest.mark.slow) for one in ("shell", "proxy"))]
)
def test_whichever_process_is_killed_the_job_stops_and_wakes_its_session(agent, gate, world, victim):
    parent, inside = agent("parent"), gate()
    job = parent.start(f"bash -c '{inside.text}'; echo never")
    deepest = inside.reached()
    shell = parent_of(deepest)
    proxy = parent_of(shell)
    waiting = parent.spawn("inbox", "--wait")
    until(lambda: len(listeners(world)) == 2)
    os.kill({"shell": shell, "proxy": proxy, "runner": parent_of(proxy)}[victim], signal.SIGKILL)
    assert waiting.communicate()[0].startswith(f"[needs a reply] job {job} was killed")
    until(lambda: is_gone(deepest))
    assert parent.verb("job", "wait", job).returncode == 137


def test_cancelling_stops_every_process_and_is_a_notice(agent, gate):
    parent, inside = agent("parent"), gate()
    job = parent.start(f"trap 'echo tidied' EXIT; echo begun; timeout 100 bash -c '{inside.text}'; echo never")
    pid = inside.reached()
    until(lambda: parent.verb("job", "output", job).stdout == "begun\n")
    assert parent.verb("job", "wait", "--timeout", "0").returncode == 75
    assert parent.verb("job", "cancel", job).stdout.startswith(f"job {job} was cancelled: ")
    assert is_gone(pid)
    assert parent.verb("job", "output", job, "-n", "1").stdout == "tidied\n"
    assert [(event["type"], event["needs_reply"]) for event in parent.json("inbox")] == [("job.cancelled", False)]


@pytest.mark.slow
def test_a_job_that_ignores_sigterm_is_cancelled_too_and_its_session_hears_by_whom(agent, gate):
    parent, other, inside = agent("parent"), agent("other"), gate()
    job = parent.start(f"trap '' TERM; {inside.text}")
    pid = inside.reached()
    assert other.json("job", "list") == []
    assert [(one["id"], one["state"]) for one in other.json("job", "list", "--all")] == [(job, "running")]
    assert other.verb("job", "cancel", job).returncode == 0
    assert is_gone(pid)
    assert other.events() == []
    [event] = parent.json("inbox")
    assert event["needs_reply"] and "Session other cancelled it." in event["text"]


@pytest.mark.slow
def test_a_job_ends_with_its_line_and_what_it_left_running_lives_on(agent, gate):
    parent, daemon = agent("parent"), gate()
    job = parent.start(f"bash -c '{daemon.text}; echo late' &")
    assert parent.verb("job", "wait", job).returncode == 0
    assert parent.json("job", "cancel", job)[0]["state"] == "finished"
    daemon.open()
    until(lambda: parent.verb("job", "output", job).stdout == "late\n")


@pytest.mark.slow
def test_waiting_for_all_counts_a_job_that_has_failed_already(agent):
    parent = agent("parent")
    parent.verb("job", "wait", parent.start("exit 3"))
    assert parent.verb("job", "wait").returncode == 3
    parent.verb("inbox")
    assert parent.verb("job", "wait").returncode == 0


def test_no_secret_reaches_the_state_home(agent, world):
    parent = agent("parent", API_TOKEN="sesame-open-4711")
    job = parent.start("printf sesame-; printf '%s\\n' \"${API_TOKEN#*-}\"; false --password=hunter2hunter2")
    parent.verb("job", "wait", job)
    assert parent.verb("job", "output", job).stdout == "[redacted]\n"
    stored = b"".join(path.read_bytes() for path in world.state.rglob("*") if path.is_file())
    assert b"sesame-open-4711" not in stored and b"hunter2" not in stored


@pytest.mark.slow
def test_long_output_keeps_its_ends_and_no_half_of_a_secret(sealed_process, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "sesame-open-4711")
    paths.make_folder(paths.job_outputs())
    kept, edge = output.JobOutput("1abcde", []), b"." * (output.KEPT_AT_EACH_END - 12)
    for chunk in (
        b"first\n",
        edge,
        b"sesame-open-4711",
        *[b"\xff" * 100_000] * 30,
        b"sesame-open-4711",
        edge,
        b"\nlast\n",
    ):
        kept.add(chunk)
    kept.save()
    text = output.read_output("1abcde")
    assert text.startswith(b"first\n") and text.endswith(b"\nlast\n") and len(text) < 2_000_100
    assert b"[safeexec: 3 MB of output left out here]" in text
    assert b"sesame" not in text and b"4711" not in text


@pytest.mark.slow
def test_several_words_are_one_command(agent):
    parent = agent("parent")
    job = parent.verb("job", "start", "printf", "%s|", "a b", "--json", "$HOME").stdout.strip()
    parent.verb("job", "wait", job)
    assert parent.verb("job", "output", job).stdout == "a b|--json|$HOME|"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["job", "start", " "], "the line is empty"),
        (["job", "output", "../safeexec.db"], "there is no job ../safeexec.db"),
        (["inbox", "--wait", "--timeout", "nan"], "--timeout"),
    ],
)
def test_bad_input_names_its_cause(world, args, cause):
    done = world.verb(*args)
    assert done.returncode == 2 and cause in done.stderr
