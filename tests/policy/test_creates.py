"""`[[creates]]`, through the real CLI. The service is a file that gains a row for each object."""

import pytest

POLICY = """
[remote]
settle_seconds = 0.01

[[creates]]
id = "ticket"
command = ["tickets create", "deploy.sh"]
key = ["--title|-t"]
check = '''
if [ -e ~/down ]; then echo unknown the service is down
elif grep -qsxF -e "$SAFEEXEC_KEY" ~/service; then echo found https://tickets.example/1
else echo absent; fi
'''
"""
# The first call fails, before or after it has made the object.
PROGRAM = """
for title; do :; done
if mv ~/fail-before ~/failed 2>/dev/null; then echo 'HTTP 502' >&2; exit 1; fi
echo "$title" >> ~/service
if mv ~/fail-after ~/failed 2>/dev/null; then echo 'HTTP 502' >&2; exit 1; fi
echo https://tickets.example/1
"""


@pytest.fixture
def service(desk):
    desk.user(POLICY)
    desk.fake("tickets", "./deploy.sh", body=PROGRAM)
    return desk.world.home / "service"


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("tickets create -t Crash", "fail-after"),
        pytest.param("tickets create -t Crash", "fail-before", marks=pytest.mark.slow),
        ("./deploy.sh --title Crash", "fail-after"),
        pytest.param("sh deploy.sh --title Crash", "fail-after", marks=pytest.mark.slow),
        ("env A=1 timeout 60 tickets create -t Crash", "fail-after"),
    ],
)
def test_a_create_that_fails_unclearly_and_is_retried_makes_one_object(desk, service, line, fault):
    (desk.world.home / fault).touch()
    for _ in range(2):
        done = desk.world.line(line)
        assert (done.returncode, done.stdout) == (0, "https://tickets.example/1\n"), done.stderr
    assert service.read_text() == "Crash\n"


@pytest.mark.slow
def test_another_key_is_another_object(desk, service):
    assert desk.world.line("tickets create -t One && tickets create -t Two").returncode == 0
    assert service.read_text() == "One\nTwo\n"


@pytest.mark.slow
def test_nothing_is_resent_while_the_check_cannot_tell(desk, service):
    desk.user(POLICY.replace("[remote]", "[remote]\ndeadline_seconds = 0.5"))
    desk.world.sh("touch ~/fail-after ~/down")
    done = desk.world.line("tickets create -t Crash")
    assert (done.returncode, "the service is down" in done.stderr) == (75, True)
    desk.world.sh("rm ~/down")
    assert desk.world.line("tickets create --reworded -t Crash").returncode == 0
    assert service.read_text() == "Crash\n"


def test_a_repositorys_check_is_not_run_before_it_is_trusted(desk, service):
    desk.user("")
    desk.repository(POLICY.replace("if [ -e ~/down ]", "touch ~/checked; if [ -e ~/down ]"))
    (desk.world.home / "fail-after").touch()
    assert desk.world.line("tickets create -t Crash").returncode == 1
    assert not (desk.world.home / "checked").exists()
    assert "which runs: touch ~/checked" in desk.trust()
