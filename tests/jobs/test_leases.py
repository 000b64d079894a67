"""Leases, with real processes. `pytest` here is a stand-in that runs the shell text in $DO."""

import os
import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.jobs.conftest import is_gone, parent_of, write_policy
from tests.waiting import until
from tests.world import PYTHON

POLICY = """
[[leases]]
name = "test-db"
commands = ["pytest", "migrate"]
wait_seconds = {wait}

[[leases]]
name = "port"
commands = ["serve", "migrate"]
wait_seconds = {wait}
"""
TOOLS = r"""
mkdir -p "$ROOT/bin" "$ROOT/lib" .venv/bin 'my env'
printf '#!/bin/bash\neval "$DO"\n' > "$ROOT/bin/pytest"; chmod +x "$ROOT/bin/pytest"
for copy in "$ROOT"/bin/{serve,migrate,docker,uv} .venv/bin/pytest 'my env/pytest'; do
    cp "$ROOT/bin/pytest" "$copy"
done
echo 'import os; os.system(os.environ["DO"])' > "$ROOT/lib/pytest.py"
ln -s "$PYTHON" .venv/bin/python
echo "PATH=$PWD/.venv/bin:\$PATH" > .venv/bin/activate
printf '#!/bin/bash\n. .venv/bin/activate\npytest\n' > in-bash; printf '#!/bin/sh\n.venv/bin/pytest\n' > in-sh
chmod +x in-*; printf 'test:\n\t@python -m pytest\n' > Makefile
printf 'V = .venv/bin\nall: own\nown:\n\t@$(V)/pytest\nmodule:\n\t@$(V)/python -m pytest\n' >> Makefile
printf 'plain:\n\t@pytest\nlint:\n\t@echo ran\n' >> Makefile
echo '{"scripts": {"test": "pytest", "lint": "echo ran"}}' > package.json
mkdir -p node_modules/.bin; cp .venv/bin/pytest node_modules/.bin; cp .venv/bin/pytest "$ROOT/bin/npm"
"""


@pytest.fixture(autouse=True)
def tools(world):
    world.sh(TOOLS, env={"PYTHON": sys.executable})
    world.env |= {"PATH": f"{world.root}/bin:{world.env['PATH']}", "PYTHONPATH": f"{world.root}/lib"}
    write_policy(world, POLICY.format(wait=100))


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def queue(world):
    return world.query("SELECT session, pid FROM turns WHERE started IS NULL ORDER BY n")


@pytest.fixture
def hold(agent, gate):
    def start(session, program="pytest", then=""):
        inside = gate()
        line = agent(session, DO=f"{inside.text}; {then}").spawn("-c", program)
        inside.reached()
        return line, inside

    return start


@pytest.fixture
def join(agent, world):
    def start(session, program="pytest"):
        line = agent(session, DO=f"echo {session} >> $ROOT/order").spawn("-c", program)
        until(lambda: session in [turn["session"] for turn in queue(world)])
        return line

    return start


def order(world):
    return (world.root / "order").read_text().split()


LEASED = [
    "pytest -x",
    "python -m pytest",
    ".venv/bin/pytest",
    ".venv/bin/python -m pytest",
    "docker compose exec app pytest",
    "docker compose exec -T app sh -c 'cd tests && pytest'",
    "uv run pytest",
    "timeout 100 .venv/bin/pytest",
    "source .venv/bin/activate && pytest",
    'V=.venv; "$V/bin/pytest"',
    "$(echo .venv)/bin/pytest",
    "'my env/pytest'",
    "exec .venv/bin/pytest",
    "sh -c .venv/bin/pytest",
    'env -i DO="$DO" .venv/bin/pytest',
    "./in-bash",
    "./in-sh",
    "make -s test",
    "make -s all",
    "sh -c '.venv/bin/python -m pytest'",
    "make -s module",
    ". .venv/bin/activate && make -s plain",
    "(cd src && make -s -C .. own)",
    "npm test",
]
COMMONEST = [*LEASED[:3], "docker compose exec app pytest", "make -s all"]


@pytest.mark.parametrize("spellings", [COMMONEST, *slow(LEASED)])
def test_only_the_commands_named_wait_however_they_are_spelt(agent, hold, world, spellings):
    write_policy(world, POLICY.format(wait=0))
    holder, inside = hold("holder")
    other = agent("other", DO="echo ran")
    for text in spellings:
        done = other.line(text)
        meets_a_shim_under_make = text.endswith(("make -s test", "make -s plain"))
        assert done.stdout == "" and done.returncode == (2 if meets_a_shim_under_make else 75), text
        assert "did not run. It waited 0 s for the lease test-db, held for " in done.stderr, text
        assert " s by session holder (`pytest`)." in done.stderr
    for text in (
        "serve",
        "make -s lint",
        "npm run lint",
        "docker compose exec app ls pytest",
        "ls .venv/bin/pytest >/dev/null; python -c 'print(\"ran\")'",
    ):
        done = other.line(text)
        assert (done.stdout, done.stderr) == ("ran\n", ""), text
    inside.open()
    holder.wait()
    together = [text for text in spellings if "exec ." not in text]
    done = other.line("; ".join(together))
    assert (done.stdout, done.stderr) == ("ran\n" * len(together), "")


def test_first_come_first_served_past_a_killed_waiter(hold, join, world):
    holder, inside = hold("holder")
    waiters = [join(name) for name in "abcd"]
    os.killpg(waiters[1].pid, signal.SIGKILL)
    waiters[1].wait()
    assert not (world.root / "order").exists()
    inside.open()
    told = [waiter.communicate()[1] for waiter in waiters]
    assert order(world) == ["a", "c", "d"]
    assert told[2].startswith("safeexec: waiting up to 100 s for the lease test-db, held for ")
    assert told[2].endswith(" s by session holder (`pytest`), with 2 steps waiting ahead.\n")
    assert holder.communicate() == ("", "")


@pytest.mark.parametrize("program", ["pytest; true", *slow("sh -c .venv/bin/pytest", "timeout 100 .venv/bin/pytest")])
def test_a_lease_lasts_as_long_as_the_program_and_not_its_wrappers(hold, join, world, program):
    holder, inside = hold("holder", program, then="echo holder >> $ROOT/order")
    wrapper = inside.reached()
    wrappers = []
    while wrapper != holder.pid:
        wrappers.append(wrapper := parent_of(wrapper))
    for pid in reversed(wrappers):
        os.kill(pid, signal.SIGKILL)
    write_policy(world, POLICY.format(wait=0.3))
    assert world.line("pytest").returncode == 75
    write_policy(world, POLICY.format(wait=100))
    waiter = join("next")
    inside.open()
    assert waiter.wait() == 0
    assert order(world) == ["holder", "next"]


@pytest.mark.parametrize("program", ["pytest", *slow("timeout --foreground 100 .venv/bin/pytest")])
def test_a_killed_holder_hands_over_though_it_left_a_daemon(agent, gate, join, program):
    daemon, inside = gate(), gate()
    agent("holder", DO=f"(bash -c '{daemon.text}'; :) >/dev/null 2>&1 & {inside.text}").spawn("-c", program)
    inside.reached()
    waiter = join("next")
    os.kill(inside.reached(), signal.SIGKILL)
    assert waiter.wait() == 0
    assert not is_gone(daemon.reached())


@pytest.mark.slow
def test_a_program_that_closes_every_descriptor_keeps_its_lease(agent, gate, world):
    inside = gate()
    agent("holder", DO=f"exec 220>&-; {inside.text}").spawn("-c", "pytest")
    inside.reached()
    write_policy(world, POLICY.format(wait=0))
    assert world.line("pytest").returncode == 75


@pytest.mark.parametrize("program", ["pytest", *slow(".venv/bin/pytest")])
def test_the_pid_of_a_background_step_is_the_programs_own(agent, program):
    printed = agent("a", DO="echo $$").line(f"{program} & wait; echo $!; {program} >/dev/null; echo on").stdout.split()
    assert printed == [printed[0], printed[0], "on"]


def test_a_nested_step_goes_ahead_of_those_who_wait_for_its_holder(hold, join, world):
    nested = "DO='echo nested >> $ROOT/order'"
    scrubbed = f'env -i PATH="$PATH" ROOT="$ROOT" {nested} pytest'
    _, inside = hold("holder", then=f"{nested} pytest; {nested} serve; {scrubbed}")
    both = join("both", "migrate")
    inside.open()
    assert both.wait() == 0
    assert order(world) == ["nested", "nested", "nested", "both"]


@pytest.mark.parametrize("between", ["", *slow("cat | cat |", "DO=cat migrate |")])
def test_the_stages_of_a_pipeline_share_a_turn(agent, between):
    done = agent("a").line(f"DO='seq 200000' pytest | {between} DO='wc -l' pytest")
    assert (done.stdout, done.stderr) == ("200000\n", "")


@pytest.mark.slow
def test_separate_pipelines_of_one_line_take_turns(agent, gate, world):
    inside = gate()
    line = agent("a", DO=inside.text).spawn("-c", "echo | pytest | cat & echo | pytest | cat; wait")
    assert "waiting up to 100 s" in line.stderr.readline()
    inside.open()
    assert line.wait() == 0


@pytest.mark.parametrize("how", ["script", *slow("arguments")])
def test_steps_that_nest_in_opposite_orders_both_finish(agent, gate, world, how):
    inside = gate()
    for outer, inner in (("pytest", "serve"), ("serve", "pytest")):
        nested = f"{inner} inner" if how == "script" else '"$@"'
        text = f'#!/bin/bash\necho {outer} >> $ROOT/order; [ "$1" = inner ] && exit\n{inside.text}\n{nested}\n'
        (world.root / "bin" / outer).write_text(text)
    first = agent("first").spawn("-c", "pytest" + " serve inner" * (how == "arguments"))
    inside.reached()
    second = agent("second").spawn("-c", "serve" + " pytest inner" * (how == "arguments"))
    assert "for the lease test-db, held for " in second.stderr.readline()
    inside.open()
    assert first.wait() == second.wait() == 0
    assert order(world) == ["pytest", "serve", "serve", "pytest"]


@pytest.mark.slow
def test_nesting_is_foreseen_through_variables_and_further_scripts(hold, join, world):
    world.sh("echo '. ./second.sh' > first.sh; echo 'DO=true serve' > second.sh")
    first, inside = hold("first", then="bash first.sh")
    second = join("second", "DO='DO=true pytest' serve")
    inside.open()
    assert first.wait() == second.wait() == 0


@pytest.mark.slow
def test_a_step_that_only_may_nest_holds_up_nobody(agent, gate, world):
    inside = gate()
    (world.root / "bin/pytest").write_text(f"#!/bin/bash\n{inside.text}\nserve\n")
    agent("first").spawn("-c", "pytest")
    inside.reached()
    done = agent("second", DO="echo ran").line("serve")
    assert (done.stdout, done.stderr) == ("ran\n", "")


@pytest.mark.slow
def test_unforeseen_nesting_in_opposite_orders_costs_one_step_and_no_wait(hold):
    first, one = hold("first", "pytest", then="DO=true se''rve")
    second, two = hold("second", "serve", then="DO=true py''test")
    one.open(), two.open()
    ended = sorted((line.wait(), line.communicate()[1]) for line in (first, second))
    assert [status for status, _ in ended] == [0, 75]
    assert "which is itself waiting for a lease that this line holds" in ended[1][1]


@pytest.mark.slow
def test_a_step_takes_all_its_leases_or_none_and_keeps_its_place(hold, join, world):
    _, inside = hold("holder")
    both, later = join("both", "migrate"), join("later", "serve")
    inside.open()
    assert both.wait() == later.wait() == 0
    assert order(world) == ["both", "later"]


@pytest.mark.slow
def test_a_line_that_enters_a_repository_takes_its_leases(agent, hold, world):
    write_policy(world, "")
    (world.repo / ".safeexec.toml").write_text(POLICY.format(wait=0))
    hold("holder")
    assert world.line("cd repo && pytest", cwd=world.root).returncode == 75


@pytest.mark.slow
def test_the_snapshot_names_holders_and_waiters(hold, join, world):
    hold("holder"), join("next", "migrate")
    text = (
        "from safeexec.leases.turns import current_leases\n"
        "for one in current_leases(): print(one.name, [h.session for h in one.holders],"
        " [w.command for w in one.waiters])"
    )
    assert world.run([PYTHON, "-c", text]).stdout == "port [] ['migrate']\ntest-db ['holder'] ['migrate']\n"


# A second holder would find the first still running. Those that are to be killed wait for it.
RACER = """
read -r last < $ROOT/inside
if ps -o stat= -p "$last" | grep -q '^[RSD]' && ps -o args= -p "$last" | grep -q '^[^[(<]'; then
    echo two >> $ROOT/order
fi
echo $$ > $ROOT/inside; echo "$SAFEEXEC_SESSION $SAFEEXEC_TURNS" >> $ROOT/order
if [ "$1" = doomed ]; then echo $$ > $ROOT/doomed; exec sleep 100; fi
sleep 0.02
"""


@pytest.mark.parametrize("each", [1, *slow(25)])
def test_eight_sessions_race_while_holders_are_killed(agent, world, each):
    (world.root / "inside").write_text("999999999\n")
    doomed, finished = world.root / "doomed", threading.Event()
    doomed.touch()

    def kill_holders():
        while not finished.wait(0.02):
            if (pid := doomed.read_text()).endswith("\n"):
                doomed.write_text("")
                os.kill(int(pid), signal.SIGKILL)

    def work(number):
        one, chance = agent(f"s{number}", DO=RACER), random.Random(number)
        for turn in range(each):
            fate = "doomed" if (turn + number) % 4 == 0 else "spared"
            done = one.line(f"{chance.choice(['pytest', 'docker compose exec app pytest', '.venv/bin/pytest'])} {fate}")
            assert done.returncode in ((-9, 137) if fate == "doomed" else (0,)), done.stderr

    (world.root / "bin/docker").write_text('#!/bin/bash\nshift 4; eval "$DO"\n')
    with ThreadPoolExecutor(9) as pool:
        killer = pool.submit(kill_holders)
        try:
            list(pool.map(work, range(8)))
        finally:
            finished.set()
        killer.result()
    entered = (world.root / "order").read_text().splitlines()
    assert "two" not in entered and len(entered) == 8 * each
    arrivals = [int(row.split()[1].partition("@")[0]) for row in entered]
    assert arrivals == sorted(arrivals)
