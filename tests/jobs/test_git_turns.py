"""git steps wait for each other instead of failing on index.lock."""

import os

import pytest

from tests.waiting import until


def turns_taken(world):
    return world.query("SELECT coalesce(max(seq), 0) AS n FROM sqlite_sequence WHERE name = 'turns'")[0]["n"]


def test_a_lone_agent_takes_no_turns_even_after_concurrent_lines(agent, gate, world):
    busy = gate()
    other = agent("other").spawn("-c", busy.text)
    busy.reached()
    assert agent("a").line("echo > a.txt; git add a.txt").returncode == 0
    assert turns_taken(world) == 1
    busy.open()
    other.wait()
    assert agent("a").line("git commit -qm a && git checkout -q HEAD -- a.txt").returncode == 0
    assert turns_taken(world) == 1


def test_a_step_waits_for_a_commit_that_began_alone(agent, gate, world):
    hook = gate()
    world.sh(f"echo '{hook.text}' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    committer = agent("a").spawn("-c", "echo more >> README.md; git commit -qam readme")
    hook.reached()
    assert (world.repo / ".git/index.lock").exists()
    adder = agent("b").spawn("-c", "echo b > b.txt; cd src; git -C .. add b.txt")
    until(lambda: turns_taken(world))
    hook.open()
    assert committer.communicate() == adder.communicate() == ("", "")
    assert world.sh("git status --short") == "A  b.txt\n"


@pytest.mark.parametrize("rounds", [1, pytest.param(8, marks=pytest.mark.slow)])
def test_sessions_that_commit_at_once_all_succeed(agent, gate, world, rounds):
    gates = [gate() for _ in range(6)]
    work = "for n in $(seq {1}); do echo $n > {0}; git status -s >/dev/null; git add {0}; git commit -qm {0} {0}; done"
    lines = [
        agent(f"s{at}").spawn("-ec", f"{one.text}; {work.format(f'f{at}', rounds)}") for at, one in enumerate(gates)
    ]
    for step in ("reached", "open"):
        for one in gates:
            getattr(one, step)()
    assert [(line.communicate()[1], line.returncode) for line in lines] == [("", 0)] * 6
    assert world.sh("git rev-list --count HEAD; git status --short") == f"{2 + 6 * rounds}\n"


def test_a_stale_lock_gets_gits_own_error(agent, world):
    lock = world.repo / ".git/index.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    done = agent("a").line("git add -A")
    assert done.returncode == 128 and done.stderr.startswith("fatal: Unable to create")
    assert lock.exists()
