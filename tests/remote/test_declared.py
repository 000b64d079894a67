"""What a create that a policy declares does with its input, its output and a check that lags."""

import pytest

pytestmark = pytest.mark.slow

POLICY = """
[remote]
settle_seconds = {settle}
deadline_seconds = 200

[[creates]]
id = "ticket"
command = "make.sh"
check = 'if mv ~/lagging ~/lagged 2>/dev/null || [ ! -s ~/service ]; then echo absent; else echo found; fi'
"""
PROGRAM = """#!/bin/sh
text=$(cat "$@")
if [ -e ~/fault ]; then cat ~/fault >&2; rm ~/fault; exit 1; fi
echo "[$text]" >> ~/service
echo https://tickets.example/1
"""


def declare(world, settle=0.01):
    """Returns the service: a file that gains a row for each object."""
    world.sh("mkdir -p ~/.config/safeexec")
    (world.home / ".config/safeexec/policy.toml").write_text(POLICY.format(settle=settle))
    (world.repo / "make.sh").write_text(PROGRAM)
    (world.repo / "make.sh").chmod(0o755)
    return world.home / "service"


@pytest.mark.parametrize("line", ["echo text | ./make.sh -", "./make.sh < ~/text"])
def test_a_resend_gets_the_same_input(world, line):
    service = declare(world)
    world.sh("echo text > ~/text; echo HTTP 502 > ~/fault")
    assert world.line(line).returncode == 0
    assert service.read_text() == "[text]\n"


@pytest.mark.parametrize("line", ["echo text | ./make.sh", "./make.sh <(echo text)"])
def test_a_command_whose_stream_is_spent_is_left_to_the_caller(world, line):
    service = declare(world)
    world.sh("echo HTTP 502 > ~/fault")
    done = world.line(line)
    assert (done.returncode, service.exists()) == (1, False) and "run it again" in done.stderr
    assert world.line(line).returncode == 0
    assert service.read_text() == "[text]\n"


def test_a_repeat_waits_for_a_check_that_lags_and_prints_the_first_url(world):
    service = declare(world, settle=100)
    first = world.line("./make.sh /dev/null")
    world.sh("touch ~/lagging")
    assert world.line("./make.sh /dev/null").stdout == first.stdout == "https://tickets.example/1\n"
    assert service.read_text() == "[]\n"


def test_a_retry_checks_first_whatever_the_error_said(world):
    service = declare(world)
    world.sh("echo Oops > ~/fault")
    assert world.line("./make.sh /dev/null").returncode == 1
    service.write_text("[late]\n")
    assert world.line("./make.sh /dev/null").returncode == 0
    assert service.read_text() == "[late]\n"
