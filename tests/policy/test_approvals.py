"""Approvals, pauses and notifications, through the real CLI."""

import json

import pexpect
import pytest

from tests.policy.conftest import NO_PUBLISH, approve, way_out
from tests.waiting import until
from tests.world import SAFEEXEC


@pytest.fixture
def edited(world):
    world.sh("echo '# work' >> src/app.py")
    return world


def test_an_approved_step_runs_once_after_a_snapshot(edited):
    shown = approve(edited, "git reset --hard")
    assert "git reset --hard" in shown
    assert "src/app.py" in shown
    assert edited.line("git reset --hard").returncode == 0
    assert "# work" not in edited.read("src/app.py")
    assert edited.verb("undo").returncode == 0
    assert "# work" in edited.read("src/app.py")
    assert edited.line("git reset --hard").returncode == 77
    assert len(edited.query("SELECT 1 FROM lines WHERE kind = 'approve'")) == 1


@pytest.mark.slow
def test_an_approval_covers_only_that_step_there_and_what_was_at_risk(edited):
    approve(edited, "git reset --hard")
    assert edited.line("git checkout -- .").returncode == 77
    assert edited.line("cd docs && git reset --hard").returncode == 77
    assert edited.line("echo more >> README.md; git status; true").returncode == 0
    assert edited.line("git reset --hard").returncode == 77
    edited.sh("git checkout README.md; echo '# later' >> src/app.py")
    assert edited.line("git reset --hard").returncode == 77


@pytest.mark.slow
def test_an_approval_expires(edited):
    approve(edited, "git reset --hard")
    edited.query("UPDATE approvals SET granted = granted - 16 * 60")
    assert edited.line("git reset --hard").returncode == 77


@pytest.mark.parametrize("step", ["npm publish", "sudo npm publish", "./bin/npm publish"])
@pytest.mark.slow
def test_an_approved_rule_lets_one_step_through(desk, step):
    desk.repository(NO_PUBLISH)
    desk.fake("npm", "bin/npm")
    desk.fake("sudo", body='exec "$@"')
    approve(desk.world, step)
    assert desk.world.line(step).returncode == 0
    approve(desk.world, step)
    assert desk.world.line(f"{step}; {step}").returncode == 77
    assert desk.ran().count("npm publish") == (2 if step == "npm publish" else 1)


@pytest.mark.slow
def test_what_cannot_be_saved_can_be_approved_knowingly(desk):
    desk.user("[limits]\nfile_mb = 0.001")
    desk.world.sh("head -c 5000 /dev/urandom > big.bin; touch -d yesterday big.bin")
    assert "lost for good" in approve(desk.world, "rm big.bin")
    assert desk.world.line("rm big.bin").returncode == 0
    assert not (desk.world.repo / "big.bin").exists()


@pytest.mark.slow
def test_waiting_refusals_are_listed_once_each_without_secrets(desk):
    desk.repository(NO_PUBLISH)
    for _ in range(2):
        pasted = way_out(desk.world.line("./npm publish --token=hunter2hunter2"))
    (waiting,) = json.loads(desk.world.verb("approve", "--json").stdout)
    assert (waiting["id"], waiting["reason"]) == (pasted.split()[-1], "rule no-publish")
    assert "hunter2" not in str(desk.world.query("SELECT * FROM approvals"))
    assert waiting["id"] in desk.world.verb("approve").stdout
    assert "no refusal waits" in desk.world.verb("approve", "1zzzzz", "--yes").stderr


def test_forbid_yields_to_neither_approval_nor_pause(desk):
    desk.repository(NO_PUBLISH + 'verdict = "forbid"')
    desk.fake("npm")
    desk.world.sh("safeexec pause 1h --yes")
    done = desk.world.line("npm publish")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (77, "This is forbidden, and cannot be approved.")
    (line,) = desk.world.query("SELECT id FROM lines WHERE verdict = 'forbid'")
    assert "cannot be approved" in desk.world.verb("approve", line["id"], "--yes").stderr


def test_an_agent_cannot_approve_pause_or_trust(desk, edited):
    desk.repository('[effects]\nrevert = "allow"')
    pasted = way_out(edited.line("git reset --hard"))
    for line in (
        f"{pasted} --yes",
        f"env -u SAFEEXEC_LINE {SAFEEXEC} pause 1h --yes",
        f"SAFEEXEC_HOME=$HOME/other {SAFEEXEC} policy trust --yes",
    ):
        done = edited.line(line)
        assert (done.returncode, "inside a guarded line" in done.stderr) == (77, True), line
    assert edited.line("git reset --hard").returncode == 77
    forbidden = edited.query("SELECT command FROM steps WHERE verdict = 'forbid'")
    assert [step["command"] for step in forbidden] == ["safeexec approve", "safeexec pause"]


@pytest.mark.slow
def test_consent_is_given_at_a_terminal_and_not_through_a_pipe(edited):
    words = way_out(edited.line("git reset --hard")).split()[1:]
    assert edited.verb(*words, stdin="y\n").returncode == 2
    for answer, status in (("n", 77), ("y", 0)):
        with pexpect.spawn(SAFEEXEC, words, cwd=edited.repo, env=edited.env, timeout=120) as terminal:
            terminal.expect_exact("Allow it, once?")
            terminal.sendline(answer)
            terminal.expect(pexpect.EOF)
        assert edited.line("git reset --hard").returncode == status


def test_a_pause_turns_refusals_into_snapshots_until_it_ends(edited):
    assert edited.verb("pause", "soon", "--yes").returncode == 2
    edited.sh("safeexec pause 1h --yes")
    assert edited.line("git reset --hard").returncode == 0
    edited.sh("safeexec undo")
    assert "# work" in edited.read("src/app.py")
    assert edited.query("SELECT command FROM lines WHERE kind = 'pause'") == [{"command": "safeexec pause 1h"}]
    edited.query("UPDATE pauses SET ends = ends - 3601")
    assert edited.line("git reset --hard").returncode == 77


def test_notify_hears_of_a_refusal_as_data(desk):
    desk.user("notify = 'cat > ~/told.part && mv ~/told.part ~/told'")
    desk.repository(NO_PUBLISH)
    desk.fake("npm")
    pasted = way_out(desk.world.line("npm publish '$(touch ~/ran)'"))
    until((desk.world.home / "told").exists)
    told = json.loads((desk.world.home / "told").read_text())
    assert (told["id"], told["command"]) == (pasted.split()[-1], "npm publish '$(touch ~/ran)'")
    assert not (desk.world.home / "ran").exists()
