"""`safeexec.run`."""

import pytest

import safeexec
from tests.api.support import DIRTY, alive
from tests.waiting import until
from tests.world import PYTHON, undo_id


@pytest.fixture
def run(world):
    return lambda line, **options: safeexec.run(line, **{"cwd": world.repo, "env": world.env} | options)


def test_it_gives_the_status_and_both_streams(run):
    result = run("cat; echo err >&2; exit 77", input="out")
    assert result == safeexec.Result(status=77, stdout="out", stderr="err\n")
    assert (result.output, result.refused) == ("out\nerr\n", False)
    assert run("echo 1; echo 2 >&2; echo 3; kill -9 $$", merge_stderr=True) == safeexec.Result(
        status=137, stdout="1\n2\n3\n"
    )


def test_a_refusal_is_a_result_and_the_line_is_logged(world, run):
    world.sh(DIRTY)
    result = run("git checkout -- .; echo after", session="mine")
    assert (result.status, result.refused, result.stdout) == (77, True, "")
    assert "src/app.py" in result.stderr
    assert world.query("SELECT session, command FROM lines") == [
        {"session": "mine", "command": "git checkout -- .; echo after"}
    ]


def test_a_time_out_ends_the_whole_line_and_still_reports_the_loss(world, run):
    world.sh("seq 50 > notes.txt")
    line = ": > notes.txt; trap '' TERM; setsid sleep 300 & echo $!; sleep 300"
    result = next(found for seconds in (1, 5, 30) if (found := run(line, timeout=seconds)).stdout)
    assert (result.status, result.timed_out) == (124, True)
    assert "time limit" in result.stderr
    until(lambda: not alive(int(result.stdout)))
    run(f"safeexec undo {undo_id(result.stderr)}")
    assert world.read("notes.txt").endswith("50\n")


def test_a_background_job_neither_holds_up_the_result_nor_dies_of_writing(world, run):
    assert run("{ until [ -e ../go ]; do sleep 0.05; done; seq 100000 && touch ../done; } &").status == 0
    (world.root / "go").touch()
    until((world.root / "done").exists)


def test_output_is_capped_at_both_ends(run):
    result = run("seq 1000000", max_output=10_000)
    assert result.truncated
    assert result.stdout.startswith("1\n2\n") and result.stdout.endswith("\n1000000\n")
    assert "6,878,896 bytes of output left out" in result.stdout


def test_a_line_longer_than_an_argument_can_be(world, run):
    assert run(f"wc -c <<'END'\n{'x' * 300_000}\nEND\ncat", input="in").stdout == "300001\nin"
    assert "wc -c" in world.query("SELECT command FROM lines")[0]["command"]


def test_a_host_that_runs_inside_a_line_outlives_a_refusal(world):
    world.sh(DIRTY)
    done = world.line(f"{PYTHON} -c \"import safeexec; print(safeexec.run('git checkout -- .').refused)\"")
    assert (done.returncode, done.stdout) == (0, "True\n")
    assert len(world.query("SELECT DISTINCT session FROM lines")) == 1


@pytest.mark.parametrize(
    ("line", "options", "error", "cause"),
    [
        (["ls"], {}, TypeError, "one str"),
        ("a\0b", {}, ValueError, "NUL"),
        ("true", {"timeout": 0}, ValueError, "positive"),
        ("true", {"timeout": float("nan")}, ValueError, "positive"),
        ("true", {"max_output": 5}, ValueError, "max_output"),
        ("true", {"cwd": "no-such-folder"}, FileNotFoundError, "no-such-folder"),
        ("true", {"cwd": __file__}, NotADirectoryError, "test_run"),
    ],
)
def test_bad_arguments_name_their_cause(empty_world, line, options, error, cause):
    with pytest.raises(error, match=cause):
        safeexec.run(line, env=empty_world.env, **options)


def test_importing_the_package_imports_nothing_else(empty_world):
    code = "import sys; old = set(sys.modules); import safeexec; print(*set(sys.modules) - old)"
    assert empty_world.run([PYTHON, "-c", code]).stdout == "safeexec\n"
