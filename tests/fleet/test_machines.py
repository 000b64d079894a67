"""Several state homes share one real PostgreSQL server, through the installed programs."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fleet.postgres import PASSWORD, WRITTEN_PASSWORD, query
from tests.remote.agent import ISSUE
from tests.remote.standin import Fault
from tests.waiting import until
from tests.world import DEVELOPMENT_TOOLS

pytestmark = pytest.mark.postgres
WRITER = """
import os, sys, time
from safeexec.errors import FleetError
from safeexec.store import log
from safeexec.store.fleet.shipping import ship
from safeexec.system import caller

count = 0
while not os.path.exists(sys.argv[1]):
    for count in range(count + 1, count + 11):
        context = caller.new_context("", time.time(), "")
        log.start_line(context, f"echo {count}", "/", "")
        log.end_line(context.id, 0)
    try:
        ship()
    except FleetError:
        time.sleep(0.1)
print(count)
"""


def test_eight_machines_race_for_one_issue(agent, hub, machine):
    with ThreadPoolExecutor(8) as pool:
        printed = set(pool.map(lambda n: machine(f"m{n}").ok("-c", ISSUE).stdout, range(8)))
    assert (printed, len(hub.writes)) == ({f"{hub.issues[1].url}\n"}, 1)
    assert machine("new").json("remote", "list") == []
    assert [one["state"] for one in machine("new").json("remote", "list", "--fleet")] == ["made"]


def test_a_retry_elsewhere_finds_what_a_vanished_machine_made(agent, hub, machine):
    first = machine("first")
    hub.fail_write(Fault.COMMIT_THEN_HANG)
    options = {"cwd": agent.world.root, "env": agent.world.env | first.env, "start_new_session": True}
    with subprocess.Popen([first.launcher, "-c", ISSUE], **options) as child:
        until(lambda: len(hub.issues) == 2)
        os.killpg(child.pid, signal.SIGKILL)
    shutil.rmtree(first.state)
    assert (machine("second").ok("-c", ISSUE).stdout, len(hub.writes)) == (f"{hub.issues[1].url}\n", 1)
    machine("second").ok("sync")
    [review] = machine("third").json("review", "--fleet")
    assert [one["url"] for one in review["made"]] == [hub.issues[1].url]


def test_restarts_under_load_lose_and_double_no_row(empty_world, machine, postgres, url):
    machines, stop = [machine(f"m{n}") for n in range(3)], empty_world.root / "stop"
    machines[0].ok("sync")
    argv = [f"{DEVELOPMENT_TOOLS}/python", "-c", WRITER, stop]
    writers = [subprocess.Popen(argv, env=empty_world.env | one.env, stdout=subprocess.PIPE) for one in machines]

    def stored():
        return query(url, "SELECT count(*) FROM safeexec.lines")[0][0]

    try:
        for _ in range(3):
            until(lambda wanted=stored() + 100: stored() > wanted)  # noqa: B008
            postgres.stop()
            time.sleep(0.3)
            postgres.start()
    finally:
        stop.touch()
        counts = [int(writer.communicate()[0]) for writer in writers]
    for one in machines:
        one.ok("sync")
    lines = machine("reader").json("log", "--fleet", "--all")
    expected = [(f"m{n}", f"echo {i}", 0) for n, count in enumerate(counts) for i in range(1, count + 1)]
    assert sorted((one["session"], one["command"], one["status"]) for one in lines) == sorted(expected)


def test_without_the_server_only_guarded_writes_stop(world, agent, hub, machine, postgres):
    one = machine("one")
    postgres.stop()
    assert one.ok("-c", f"git commit -q --allow-empty -m '{PASSWORD}' && git push -q").stderr == ""
    outputs = [one.run("-c", ISSUE), one.run("sync"), one.run("log", "--fleet")]
    for done in outputs:
        assert done.returncode == 75, done.stderr
        assert "cannot reach the fleet's database" in done.stderr and "Connection refused" in done.stderr
    assert not hub.writes
    outputs += [one.ok("paths"), one.ok("review"), one.ok("log"), one.run("doctor")]
    assert f"ledger     postgresql://agents@127.0.0.1:{postgres.port}/fleet_" in outputs[3].stdout
    assert "no create can be sent" in outputs[-1].stdout
    said = "".join(done.stdout + done.stderr for done in outputs).encode()
    stored = b"".join(path.read_bytes() for path in one.state.glob("*") if path.is_file())
    assert not [secret for secret in (PASSWORD, WRITTEN_PASSWORD) if secret.encode() in said + stored]
    postgres.start()
    one.ok("sync")
    assert len(machine("two").json("log", "--fleet")) == 2


def test_rows_arrive_with_no_sync(machine):
    machine("one").ok("-c", "echo hello")
    until(lambda: [line["command"] for line in machine("two").json("log", "--fleet")] == ["echo hello"])


def test_another_machine_reads_refusals_and_losses(world, machine):
    one, two = machine("one"), machine("two")
    world.sh("echo precious >> src/app.py")
    assert one.run("-c", "git reset --hard").returncode == 77
    one.run("-c", ": > src/app.py")
    one.ok("sync")
    two.ok("-c", "true")
    assert [(each["id"], each["lines"]) for each in two.json("sessions", "--fleet")] == [("one", 2), ("two", 1)]
    assert [each["id"] for each in two.json("sessions")] == ["two"]
    [refused] = two.json("log", "--fleet", "--verdict", "refused", "-n", "1")
    assert refused["command"] == "git reset --hard"
    [ours], [theirs] = one.json("review"), two.json("review", "on", "--fleet")
    for part in ("attention", "refusals", "losses", "totals"):
        assert theirs[part] == ours[part] != []
    assert two.run("review", "--fleet", "--since", "1h", "--check", "--html", "page.html").returncode == 1
    assert "git reset --hard" in world.read("page.html")


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://u:Zq81@pw77@127.0.0.1:{}/d",
        "postgresql://127.0.0.1:Zq81/pw77@127.0.0.1:{}/d",
        "postgresql://u:Zq81%pw77@127.0.0.1:{}/d",
        "mysql://u:Zq81pw77@127.0.0.1:{}/d",
        "postgresql://agents:Zq81pw77@127.0.0.1:{}/postgres",
    ],
)
def test_a_wrong_url_shows_no_part_of_its_password(machine, postgres, form):
    one = machine("one")
    one.env["SAFEEXEC_DATABASE_URL"] = form.format(postgres.port)
    done = one.run("sync")
    assert done.returncode == 75
    assert "not a valid PostgreSQL URL" in done.stderr or "password authentication failed" in done.stderr
    assert "Zq81" not in done.stderr and "pw77" not in done.stderr


def test_without_the_extra_a_create_names_it(agent, hub, url):
    done = agent.run(ISSUE, env={"SAFEEXEC_DATABASE_URL": url})
    assert (done.returncode, hub.writes) == (75, [])
    assert "safeexec[postgres]" in done.stderr
