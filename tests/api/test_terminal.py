"""`safeexec-bash` as a person's interactive shell."""

import pexpect
import pytest

from tests.api.support import DIRTY, alive
from tests.world import BIN, undo_id

NO = "git checkout -- ."


class Terminal:
    def __init__(self, world, *args):
        env = world.env | {"TERM": "dumb"}
        self.bash = pexpect.spawn(str(BIN / "safeexec-bash"), [*args], cwd=world.repo, env=env, encoding="utf-8")
        self.bash.timeout, self.bash.delaybeforesend = 60, None
        self.prompt()

    def prompt(self):
        self.bash.expect_exact("ready> ")
        return self.bash.before.replace("\r", "")

    def type(self, line):
        self.bash.sendline(line)
        return self.prompt().partition("\n")[2]


@pytest.fixture
def start(world):
    started = []
    world.sh(DIRTY)
    for name in (".bashrc", ".bash_profile"):
        (world.home / name).write_text(f"PS1='ready> '; PATH=/usr/bin:/bin:$PATH; came_from={name}\n")
    world.sh("echo PROMPT_COMMAND=: >> ~/.bashrc")

    def start(*args):
        started.append(Terminal(world, *args))
        return started[-1]

    yield start
    for terminal in started:
        terminal.bash.close(force=True)


@pytest.mark.parametrize(("args", "file"), [((), ".bashrc"), (("-l",), ".bash_profile")])
@pytest.mark.slow
def test_the_guard_outlasts_start_up_files_that_change_path(world, start, args, file):
    terminal = start(*args)
    assert terminal.type("echo $came_from") == f"{file}\n"
    assert f"refused `{NO}`" in terminal.type(NO)
    assert "work = 1" in world.read("src/app.py")


def test_a_refusal_ends_the_typed_line_and_spares_the_shell_and_its_jobs(world, start):
    terminal = start()
    job = int(terminal.type("x=kept; sleep 300 &").split()[-1])
    for line in (f"{NO} || true", f"{NO} 2>/dev/null", f"sh -c '{NO}; touch after'", f"y=$({NO})", f"{NO} | cat"):
        assert terminal.type(f"{line}; touch after").count("safeexec: refused") == 1, line
        assert terminal.type("echo $x") == "kept\n"
        assert not (world.repo / "after").exists(), line
    said = terminal.type(f"({NO}; touch after) & wait $! ; echo went on")
    assert "its job" in said and "went on" in said
    assert alive(job) and not (world.repo / "after").exists()


@pytest.mark.slow
def test_a_loss_is_told_at_once_and_ctrl_c_and_exit_work(world, start):
    world.sh("seq 50 > notes.txt")
    terminal = start()
    terminal.type(f"safeexec undo {undo_id(terminal.type('rm notes.txt'))}")
    assert world.read("notes.txt").endswith("50\n")
    terminal.bash.sendline("sh -c 'echo $((6 * 7)); exec sleep 300'")
    terminal.bash.expect_exact("42")
    terminal.bash.sendintr()
    terminal.prompt()
    terminal.bash.sendline("exit 3")
    terminal.bash.expect(pexpect.EOF)
    assert terminal.bash.wait() == 3
