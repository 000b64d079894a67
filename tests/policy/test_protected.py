"""`files.protected`, through the real CLI."""

import pytest

from tests.policy.conftest import approve


@pytest.fixture
def guarded(desk):
    desk.repository('[files]\nprotected = ["migrations/"]')
    desk.world.sh("mkdir migrations; echo one > migrations/1.sql; git add .; git commit -qm migrate")
    return desk.world


def test_a_committed_file_cannot_be_deleted_or_reverted(guarded):
    guarded.sh("echo two >> migrations/1.sql; git commit -qam again")
    for line in (
        "rm migrations/1.sql",
        "cd migrations && rm -f *.sql",
        "rm -rf migrations",
        "git rm -r migrations",
        "git checkout HEAD~ -- migrations",
        "git reset --hard HEAD~2",
    ):
        done = guarded.line(line)
        assert (done.returncode, "1 file that the policy protects:\n  migrations/1.sql" in done.stderr) == (77, True), (
            line
        )
    assert guarded.read("migrations/1.sql") == "one\ntwo\n"


def test_other_work_goes_on(guarded):
    done = guarded.line(
        "rm README.md && git reset -q --hard && git switch -qc old HEAD~ && git switch -q main"
        " && echo x > migrations/scratch && rm migrations/scratch && echo two >> migrations/1.sql"
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_a_person_can_approve_it(guarded):
    approve(guarded, "rm migrations/1.sql")
    assert guarded.line("rm migrations/1.sql").returncode == 0
    assert not (guarded.repo / "migrations/1.sql").exists()
