"""What a release stored is used by today's code, after an upgrade in the middle of one of that release's lines."""

import json

import pytest

from tests.remote.agent import ISSUE
from tests.remote.standin import Fault, StandIn
from tests.upgrade.releases import RELEASES, build_release, build_wheel, install_command, make_environment
from tests.world import PROJECT, need, undo_id

USER_POLICY = "[remote]\nsettle_seconds = 0.2\ndeadline_seconds = 100\n"
LOOSER_POLICY = '[effects]\nclean = "snapshot"\n'
OTHER_ISSUE = "gh issue create -R o/r -t Second -b More."


class Upgraded:
    """A sealed home in which the release has worked, and has then been upgraded by its own last line."""

    def __init__(self, world, hub, commit):
        self.world, self.hub, self.prefix = world, hub, world.home / "installed"
        (world.top / "release").mkdir()
        old, new = build_release(commit, world.top / "release"), build_wheel(PROJECT, world.top / "today")
        make_environment(self.prefix)
        world.sh(install_command(self.prefix, old))
        world.env |= hub.env | {"PATH": f"{self.prefix}/bin:{world.env['PATH']}"}
        self._work_with_the_release()
        upgrade = install_command(self.prefix, new)
        self.last_line = self.run("-c", f"{upgrade} && : > docs/guide.md; git checkout -- .; echo reached")

    def run(self, *args, **options):
        return self.world.run([self.prefix / "bin/safeexec", *args], **options)

    def ok(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr
        return done

    def rows(self, *args):
        return [json.loads(row) for row in self.ok(*args, "--json").stdout.splitlines()]

    def _work_with_the_release(self):
        world = self.world
        (world.home / ".config/safeexec").mkdir(parents=True, exist_ok=True)
        (world.home / ".config/safeexec/policy.toml").write_text(USER_POLICY)
        (world.repo / ".safeexec.toml").write_text(LOOSER_POLICY)
        world.sh("git add .safeexec.toml; git commit -qm policy")
        world.sh("echo readme work >> README.md; echo guide work >> docs/guide.md; echo app work >> src/app.py")
        self.ok("policy", "trust", "--yes")
        self.ok("setup", "claude", "--yes")
        self.settings = (world.home / ".claude/settings.json").read_text()
        self.earlier_loss = undo_id(self.ok("-c", ": > README.md").stderr)
        self.issue = self.ok("-c", ISSUE).stdout
        self.hub.fail_write(Fault.COMMIT_THEN_502)
        self.recovered_issue = self.ok("-c", OTHER_ISSUE).stdout
        self.log, self.ledger = self.rows("log"), self.rows("remote", "list")


def has_fields(new_rows, old_rows):
    """Later releases may add fields to a row."""
    return [{name: new[name] for name in old} for new, old in zip(new_rows, old_rows, strict=False)] == old_rows


@pytest.mark.parametrize("commit", RELEASES, ids=lambda commit: commit[:7])
def test_an_upgrade_in_mid_line_keeps_everything(world, commit):
    need("gh")
    with StandIn("o/r") as hub:
        upgraded = Upgraded(world, hub, commit)
        check_the_running_line(upgraded)
        check_the_log_and_snapshots(upgraded)
        check_the_ledger(upgraded)
        check_the_trust(upgraded)
        check_the_client_settings(upgraded)


def check_the_running_line(upgraded):
    """The release opened it and wrote its shims. Today's code judged its step and closed it."""
    done = upgraded.last_line
    assert (done.returncode, done.stdout) == (77, "")
    assert "(revert)" in done.stderr and "src/app.py" in done.stderr and "internal error" not in done.stderr
    upgraded.ok("undo", undo_id(done.stderr))
    assert upgraded.world.read("docs/guide.md") == "# Guide\nguide work\n"


def check_the_log_and_snapshots(upgraded):
    assert len(upgraded.log) >= 3 and has_fields(upgraded.rows("log"), upgraded.log)
    assert "README.md" in upgraded.ok("show", upgraded.earlier_loss).stdout
    assert "Crash on save" in upgraded.ok("review").stdout
    oid = upgraded.world.query("SELECT manifest FROM snapshots WHERE line = ?", upgraded.earlier_loss)[0]["manifest"]
    stored = upgraded.world.sh(f"git --git-dir {upgraded.world.state}/snapshots/sha1.git cat-file blob {oid}")
    assert stored.startswith("safeexec-snapshot\t1\0")
    upgraded.ok("snapshots", "prune")
    upgraded.ok("undo", upgraded.earlier_loss)
    assert upgraded.world.read("README.md") == "# Demo\nreadme work\n"


def check_the_ledger(upgraded):
    assert len(upgraded.ledger) == 2 and has_fields(upgraded.rows("remote", "list"), upgraded.ledger)
    review = upgraded.rows("review", "--since", "1h")[0]
    assert (len(review["made"]), review["writes"]) == (2, [])
    assert upgraded.ok("-c", ISSUE).stdout == upgraded.issue
    assert upgraded.ok("-c", OTHER_ISSUE).stdout == upgraded.recovered_issue
    assert len(upgraded.hub.issues) == 2


def check_the_trust(upgraded):
    """Without the trusted policy, this `clean` would be refused."""
    (upgraded.world.repo / "notes.txt").write_text("untracked work\n")
    upgraded.ok("-c", "git clean -fq")
    assert not (upgraded.world.repo / "notes.txt").exists()


def check_the_client_settings(upgraded):
    """The hook and the shell that the release set up refuse, and today's `setup` can take them out again."""
    world, settings = upgraded.world, json.loads(upgraded.settings)
    assert (world.home / ".claude/settings.json").read_text() == upgraded.settings
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "t", "cwd": str(world.repo)}
    call |= {"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}}
    reply = world.sh(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"], stdin=json.dumps(call))
    assert json.loads(reply)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert world.run([settings["env"]["CLAUDE_CODE_SHELL"], "-c", "git reset --hard"]).returncode == 77
    upgraded.ok("setup", "--remove", "--yes")
    assert not (world.home / ".claude/settings.json").exists()
