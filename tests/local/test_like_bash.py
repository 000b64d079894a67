"""A harmless line runs as it does in bash."""

import os
import signal
import subprocess
import sys
import time

import pexpect
import pytest

from safeexec.system import processes
from tests.waiting import until
from tests.world import BIN, SAFEEXEC

SAFEEXEC_BASH = str(BIN / "safeexec-bash")


def seen(world, program, args, **options):
    done = world.run([program, *args], **options)
    return done.returncode, done.stdout, done.stderr


def assert_as_bash(world, args, **options):
    assert seen(world, SAFEEXEC_BASH, args, **options) == seen(world, "bash", args, **options)


@pytest.mark.parametrize(
    "args",
    [
        ["-c", 'echo "$0" "$@"; exit 3', "name", "one two", "-x"],
        ["-c", "echo $0 $# $SHLVL"],
        ["-lc", "shopt -q login_shell; echo $?"],
        ["-c", "-l", "shopt -q login_shell; echo $?"],
        ["-eu", "-o", "pipefail", "-c", "false | true; echo not reached"],
        ["-xc", "echo traced > /dev/null; git rev-parse --git-dir"],
        ["-ac", "A=1; sh -c 'echo $A'"],
        ["-c", ""],
        ["-c"],
        ["-c", "if then"],
        ["-c", "no-such-program"],
        ["-c", r"printf '\x00\xff\xfe'; printf '\x80' >&2"],
        ["-c", "kill -TERM $$"],
        ["-c", "kill -INT $$"],
        ["-c", "yes | head -1; echo ${PIPESTATUS[@]}"],
        ["-c", "trap -p; umask; ls /dev/fd/"],
        ["-c", "rm missing; git checkout nowhere; rm src"],
        ["-c", "f() { echo exported; }; export -f f; git -c 'alias.f=!echo alias' f; bash -c f"],
        ["no-such-script.sh"],
    ],
    ids=" ".join,
)
def test_arguments_status_and_output(world, args):
    assert_as_bash(world, args)


def test_script_file_and_script_on_stdin(world):
    (world.repo / "a script").write_text('echo "$0" "$@"; read -r word; echo "$word"; exit 4\n')
    assert_as_bash(world, ["a script", "x"], stdin="typed\n")
    assert_as_bash(world, [], stdin="read -r word\nnext line\necho $word; exit 5\n")
    assert_as_bash(world, ["-s", "x"], stdin="echo $1\n")
    assert seen(world, SAFEEXEC, [], stdin="echo piped") == (0, "piped\n", "")


@pytest.mark.parametrize("args", [["script.sh"], [], ["-lc", "git checkout -- ."], ["-c", "-l", "git checkout -- ."]])
def test_every_form_is_guarded(world, args):
    world.sh("echo work >> src/app.py; echo 'git checkout -- .' > script.sh")
    assert world.run([SAFEEXEC_BASH, *args], stdin="git checkout -- .\n").returncode == 77
    assert "work" in world.read("src/app.py")


def test_the_environment_differs_only_as_documented(world):
    env = {"LC_ALL": "", "INPUT_MY-KEY": "kept", "EMPTY": "", "LINES_IN": "a\nb", "RAW": "\udcff"}
    ours, plain = (
        dict(pair.partition("=")[::2] for pair in seen(world, shell, ["-c", "env -0; : >x"], env=env)[1].split("\0"))
        for shell in (SAFEEXEC_BASH, "bash")
    )
    differing = {name for name in ours.keys() | plain.keys() if ours.get(name) != plain.get(name)}
    assert {name for name in differing if not name.startswith("SAFEEXEC_")} == {"PATH", "BASH_ENV"}


def test_a_projects_python_settings_cannot_break_it(world):
    world.sh(
        "for m in os re json safeexec sitecustomize; do echo 'raise SystemExit(9)' > $m.py; done; echo w >> README.md"
    )
    env = {"PYTHONPATH": ".", "PYTHONHOME": "/nowhere", "PYTHONSTARTUP": "os.py", "VIRTUAL_ENV": str(world.repo)}
    assert seen(world, SAFEEXEC, ["-c", "echo $PYTHONHOME"], env=env) == (0, "/nowhere\n", "")
    assert world.line("git checkout -- .", env=env).returncode == 77


def test_the_users_bash_env_still_runs(world):
    world.sh("echo 'GREETING=hello; PATH=/usr/bin:/bin' > ~/start; echo work >> README.md")
    env = {"BASH_ENV": "$HOME/start"}
    assert world.line("echo $GREETING; bash -c 'echo $GREETING'", env=env).stdout == "hello\nhello\n"
    assert world.line("git checkout -- .", env=env).returncode == 77


def test_a_mock_or_a_wrapper_of_git_is_not_skipped(world):
    world.sh(r"""
    mkdir ~/mock ~/wrap; printf '#!/bin/sh\necho mocked "$@"\n' > ~/mock/git
    cat > ~/wrap/git <<'END'
#!/bin/bash
echo wrapped >&2
for next in $(type -ap git); do [ "$next" -ef "$0" ] || exec "$next" "$@"; done
END
    chmod +x ~/mock/git ~/wrap/git""")
    path = world.env["PATH"]
    assert world.line("git status", env={"PATH": f"{world.home}/mock:{path}"}).stdout == "mocked status\n"
    assert_as_bash(world, ["-c", "git rev-parse --git-dir"], env={"PATH": f"{world.home}/wrap:{path}"})


def test_other_descriptors_pass_through_and_closed_ones_stay_closed(world):
    world.sh(f"'{SAFEEXEC}' -c 'echo three >&3' 3> out; '{SAFEEXEC}' -c 'echo x || echo closed >> out' >&- 2>&-")
    assert world.read("out") == "three\nclosed\n"


def start(world, line, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([SAFEEXEC, "-c", line], cwd=world.repo, env=world.env, **pipes, **options)


def test_output_streams_and_the_row_is_there_before_the_line_ends(world):
    with start(world, "echo first; read -r reply; echo $reply") as running:
        assert running.stdout.readline() == "first\n"
        assert world.query("SELECT ended FROM lines") == [{"ended": None}]
        assert running.communicate("second\n")[0] == "second\n"


def test_it_does_not_wait_for_a_background_child(world):
    world.sh("mkfifo ~/gate")
    assert world.line("{ cat ~/gate; } > late 2>&1 & echo started").stdout == "started\n"
    (world.home / "gate").write_text("alive")
    until(lambda: world.read("late") == "alive")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR2, signal.SIGPROF])
def test_a_signal_to_the_proxy_reaches_the_lines_trap(world, number):
    with start(world, f"trap 'echo caught; exit 9' {number:d}; echo ready; while :; do sleep 0.05; done") as running:
        running.stdout.readline()
        running.send_signal(number)
        assert (running.communicate()[0], running.returncode) == ("caught\n", 9)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_group_arrives_once(world, number):
    counter = f"""
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [{number:d}, signal.SIGUSR1]); print("ready", flush=True)
while signal.sigwait([{number:d}, signal.SIGUSR1]) == {number:d}: print("caught", flush=True)"""
    with start(world, f"exec '{sys.executable}' -c '{counter}'", start_new_session=True) as running:
        running.stdout.readline()
        # Stopped, the proxy cannot forward the signal until the child has taken its own.
        running.send_signal(signal.SIGSTOP)
        os.killpg(running.pid, number)
        assert running.stdout.readline() == "caught\n"
        running.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        running.send_signal(signal.SIGUSR1)
        assert running.communicate()[0] == ""


def test_killing_the_group_ends_everything_and_undo_still_works(world):
    world.sh("echo precious > notes.txt")
    with start(world, ": > notes.txt; echo ready; sleep 100", start_new_session=True) as running:
        running.stdout.readline()
        os.killpg(running.pid, signal.SIGKILL)
        assert running.communicate(timeout=30)[0] == ""
    assert world.verb("undo").returncode == 0
    assert world.read("notes.txt") == "precious\n"


def children_of(pid):
    return [one.pid for one in processes.every_process() if one.parent == pid]


@pytest.mark.parametrize("line", ["cat", "cat; touch after", "python3 -c 'print(input(), flush=True); input()'"])
def test_killing_only_the_proxy_ends_what_killing_bash_would(world, line):
    with start(world, line) as running:
        print("ready", file=running.stdin, flush=True)
        assert running.stdout.readline() == "ready\n"
        # A read-only line is watched only once it has run for a moment.
        until(lambda: len(children_of(running.pid)) == 2)
        children = children_of(running.pid)
        running.kill()
        until(lambda: not any(map(processes.birth_of, children)))
    assert not (world.repo / "after").exists()


@pytest.mark.parametrize("name", ["USR2", "URG", "VTALRM", "PROF"])
def test_a_users_own_signal_is_no_refusal(world, name):
    with start(world, f"trap '' {name}; touch x; kill -{name} 0; echo after", start_new_session=True) as running:
        assert (running.communicate()[0], running.returncode) == ("after\n", 0)


def test_at_a_terminal(world):
    line = "[ -t 0 -a -t 1 ] && stty size; read -rp 'name? ' name; trap 'exit 8' INT; echo hi $name; read -r"
    child = pexpect.spawn(SAFEEXEC, ["-c", line], cwd=world.repo, env=world.env, dimensions=(30, 90), timeout=60)
    child.expect("30 90")
    child.expect_exact("name? ")
    child.sendline("you")
    child.expect("hi you")
    child.sendintr()
    child.expect(pexpect.EOF)
    assert child.wait() == 8


@pytest.mark.parametrize("place", ["cd ~", 'cd "$ROOT/origin.git"', "cd .git", "mkdir gone; cd gone; rmdir ../gone"])
def test_anywhere_commands_just_run(world, place):
    line = "echo x > ~/made; git branch --list main; echo $?; git reset -q --hard; echo $?; rm ~/made; echo $?"
    ours, plain = (world.run(["bash", "-c", f"{place}; '{shell}' -c '{line}'"]) for shell in (SAFEEXEC, "bash"))
    assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout)
    assert "safeexec" not in ours.stderr


def test_a_proxy_inside_a_line_joins_it(world):
    assert world.line("safeexec -c 'echo inner'").stdout == "inner\n"
    assert len(world.query("SELECT id FROM lines")) == 1
