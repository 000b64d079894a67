"""`safeexec.Shell`."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import safeexec
from tests.api.support import DIRTY, alive
from tests.waiting import until
from tests.world import IS_BASH_3, PYTHON, REPOSITORY, World, need, undo_id


@pytest.fixture
def shell(world):
    with safeexec.Shell(cwd=world.repo, env=world.env) as shell:
        yield shell


def said(shell, line):
    result = shell.run(line, timeout=120)
    assert (result.status, result.stderr) == (0, ""), result
    return result.stdout


def test_it_keeps_its_state_and_logs_each_line(world, shell):
    lines = ["cd src; declare -a a=(1 'b c'); f() { echo f$1; }; (exit 3)", 'echo $? "${a[1]}"; f x; ls', "ls"]
    assert shell.run(lines[0]).status == 3
    assert said(shell, lines[1]) == "3 b c\nfx\napp.py\nutil.py\n"
    said(shell, lines[2])
    assert shell.cwd == world.repo / "src"
    rows = world.query("SELECT command, status, cwd, read_only, session FROM lines")
    assert [(row["command"], row["status"]) for row in rows] == list(zip(lines, (3, 0, 0), strict=True))
    assert (rows[2]["cwd"], rows[2]["read_only"]) == (str(shell.cwd), 1)
    assert rows[0]["session"].startswith(f"pid-{os.getpid()}")


def test_a_loss_is_told_on_its_own_line_even_behind_a_harmless_name(world, shell):
    world.sh("seq 50 > notes.txt")
    said(shell, "ls() { : > notes.txt; }")
    said(shell, f"safeexec undo {undo_id(shell.run('ls').stderr)}")
    assert world.read("notes.txt").endswith("50\n")


def test_a_refusal_gives_paths_from_where_the_shell_is_whatever_became_of_path(world, shell):
    world.sh(DIRTY)
    said(shell, "unset PATH; PATH=/usr/bin:/bin")
    result = shell.run("cd src; env git checkout -- .")
    assert result.refused and "safeexec discard app.py" in result.stderr
    assert said(shell, "echo $?") == "77\n"


@pytest.mark.slow
def test_awkward_lines_do_as_in_bash(world, shell):
    for line in [
        "cat <<END\n\ta $((1 + 1)) !\nEND",
        "cat <<END\nnever closed",
        "echo 'unclosed",
        "if true; then",
        "echo a\\",
        "",
        "# nothing",
        'printf "%s|" "a\tb" "!!" !x é',
        f"wc -c <<<{'x' * 100_000}",
        "printf 'a\\r\\nb\\0c'",
        "PS1=x PS2=y PROMPT_COMMAND='echo z'; IFS=:",
        "exec >/dev/null 2>&1 </dev/null; echo hidden",
        "echo shown",
        "set -e; echo one; false; echo two",
        "false; echo three",
        ": ${UNSET:?}\necho four",
        "yes | head -1",
        "readonly PATH",
        "echo $LINENO\necho $LINENO 'it'\\''s' \\\\n",
        "exec echo five",
        "trap 'echo six' EXIT; exit 6",
    ]:
        plain, ours = world.run(["bash", "-c", line]), shell.run(line, timeout=120)
        assert ours.stdout == plain.stdout.replace("a\nb\0", "a\r\nb\0"), line
        assert ours.status == plain.returncode or (ours.status, plain.returncode) == (1, 127), line
    assert said(shell, "printf '\\377'") == "\ufffd"
    assert said(shell, f"wc -c <<'END'\n{'y' * 2_000_000}\nEND") == "2000001\n"


def test_it_survives_exit_and_being_killed(world, shell):
    line = "cd src; x=$'a\\nb'; export y=2; unset ROOT; f() { echo f; }; set -o pipefail; sleep 300 & echo $!; exit 4"
    result = shell.run(line)
    assert (result.status, result.stderr) == (4, "")
    probe, expected = 'echo "$x" ${ROOT-gone} ${PWD##*/}; printenv y; f; [[ -o pipefail ]]', "a\nb gone src\n2\nf\n"
    assert said(shell, probe) == expected
    assert shell.run("kill -9 $$").status == 137
    assert said(shell, probe) == expected
    assert alive(int(result.stdout))
    shell.close()
    until(lambda: not alive(int(result.stdout)))
    with pytest.raises(safeexec.SafeexecError, match="closed"):
        shell.run("true")


@pytest.mark.parametrize("line", ["sleep 300", "while :; do :; done", "trap '' INT TERM; sleep 300", "yes"])
def test_it_survives_a_time_out_and_so_do_earlier_jobs(world, shell, line):
    job = int(said(shell, "x=kept; sleep 300 & echo $!"))
    result = shell.run(f"{line}; touch after", timeout=0.5)
    assert (result.status, result.timed_out) == (124, True)
    assert len(result.stdout) < 1_000_100
    assert said(shell, "echo $x") == "kept\n"
    assert alive(job) and not (world.repo / "after").exists()


def test_a_wait_for_input_is_reported_and_can_be_answered(shell):
    result = shell.run("read -p 'Name? ' name; echo hello $name")
    assert result.waiting and result.stderr.startswith("Name? \nsafeexec: the line is waiting")
    assert shell.send("you\nleft over\n") == safeexec.Result(status=0, stdout="hello you\n")
    assert shell.run("read x </dev/tty").waiting
    assert shell.run("read -t 300 x").waiting
    if not IS_BASH_3:  # There `read -t` blocks in a plain read, which shows no time limit.
        assert shell.run("read -t 1 x").status > 128
    assert shell.run("cat").waiting
    assert shell.send("a\n\x04").stdout == "a\n"
    assert shell.run(f"{PYTHON} -c 'import getpass; getpass.getpass()'; echo after").waiting
    result = shell.run("echo next")
    assert (result.stdout, "was stopped" in result.stderr) == ("next\n", True)
    assert said(shell, "sleep 1; cat & wait") == ""
    with pytest.raises(safeexec.SafeexecError, match="no line"):
        shell.send("x")


@pytest.mark.slow
def test_an_event_loop_that_waits_for_input_is_reported(shell):
    assert shell.run(f"{need('node')} -e 'process.stdin.on(\"data\", () => process.exit(5))'", timeout=120).waiting
    assert shell.send("x\n").status == 5


@pytest.mark.parametrize("wait", ["select([0], [], [])", "p = poll(); p.register(0, POLLIN); p.poll()"])
@pytest.mark.slow
def test_a_wait_in_select_or_poll_is_reported_unless_it_is_for_something_else(shell, wait):
    python = f"{PYTHON} -ISc 'from select import *; {wait}; raise SystemExit(5)'"
    assert shell.run(python, timeout=120).waiting
    assert shell.send("x\n").status == 5
    assert shell.run(f"sleep 1 | {python}").status == 5


def test_another_thread_can_interrupt(world, shell):
    with ThreadPoolExecutor() as pool:
        result = pool.submit(shell.run, "touch ../started; sleep 300")
        until((world.root / "started").exists)
        shell.interrupt()
        assert result.result().status == 130
    assert said(shell, "echo fine") == "fine\n"


@pytest.mark.slow
def test_a_late_refusal_in_a_job_spares_the_line_that_is_running(world, shell):
    world.sh(DIRTY)
    said(shell, "{ until [ -e ../go ]; do sleep 0.05; done; git checkout -- .; touch ../after; } &")
    result = shell.run("touch ../go; wait; echo went on")
    assert (result.status, result.stdout, "its job" in result.stderr) == (0, "went on\n", True)
    assert not (world.root / "after").exists()


@pytest.mark.slow
def test_shells_in_threads_disturb_neither_each_other_nor_the_host(tmp_path, compiled_policy):
    def host():
        return dict(os.environ), os.getcwd(), [signal.getsignal(number) for number in signal.Signals]

    def work(name):
        world = World(tmp_path / name, compiled_policy)
        world.sh(f"{REPOSITORY}\n{DIRTY}")
        with safeexec.Shell(cwd=world.repo, env=world.env, session=name) as shell:
            assert shell.run(f"x={name}; git checkout -- .").refused
            assert said(shell, "echo $x") == f"{name}\n"
        return [row["session"] for row in world.query("SELECT session FROM lines")]

    before = host()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(work, "ab")) == [["a", "a"], ["b", "b"]]
    assert host() == before


def test_the_shell_ends_with_its_host(world):
    code = "import os, safeexec; s = safeexec.Shell(); print(s.run('echo $$').stdout, flush=True); os._exit(0)"
    bash = int(world.run([PYTHON, "-c", code]).stdout)
    until(lambda: not alive(bash))
