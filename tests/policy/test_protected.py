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


@pytest.mark.parametrize(
    "line",
    [
        "find . -name '*.sql' -print -delete",
        *(
            pytest.param(line, marks=pytest.mark.slow)
            for line in (
                "mv migrations old",
                "unlink migrations/1.sql",
                "shred -u migrations/1.sql",
                "/usr/bin/find migrations -delete",
                "cd migrations && mv -t ../src 1.sql",
                "git -C migrations mv 1.sql ..",
            )
        ),
    ],
)
def test_nor_can_it_be_taken_away_by_another_program(guarded, line):
    done = guarded.line(line)
    assert (done.returncode, "1 file that the policy protects" in done.stderr) == (77, True), done.stderr
    assert guarded.read("migrations/1.sql") == "one\n"


@pytest.mark.slow
def test_renaming_within_the_protected_files_and_tidying_elsewhere_go_on(guarded):
    done = guarded.line("mv migrations/1.sql migrations/2.sql && mv docs manual && find . -name '*.md' -delete")
    assert (done.returncode, done.stderr) == (0, "")
    assert guarded.sh("ls manual migrations").split() == ["manual:", "migrations:", "2.sql"]


@pytest.mark.slow
def test_other_work_goes_on(guarded):
    done = guarded.line(
        "rm README.md && git reset -q --hard && git switch -qc old HEAD~ && git switch -q main"
        " && echo x > migrations/scratch && rm migrations/scratch && echo two >> migrations/1.sql"
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_a_person_can_approve_it(guarded):
    approve(guarded, "rm migrations/1.sql")
    assert guarded.line("rm migrations/1.sql").returncode == 0
    assert not (guarded.repo / "migrations/1.sql").exists()
