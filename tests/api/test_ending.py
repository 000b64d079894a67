"""A refusal ends the rest of its line, or of its background job, and nothing else."""

import pytest

import safeexec
from tests.api.support import DIRTY, alive
from tests.waiting import until
from tests.world import IS_BASH_3, SAFEEXEC, need

NO, AFTER = "git checkout -- .", "touch $ROOT/after"
SCENE = f"""{DIRTY}; cd ..
printf '%s\\n' '{NO}' '{AFTER}' > inner.sh
printf '%s\\n' 'bash ../inner.sh' '{AFTER}' > outer.sh
printf 'all:\\n\\t-{NO}\\n\\ttouch $$ROOT/after\\n' > Makefile
"""
ENDED = [
    f"{NO} 2>/dev/null || true",
    "bash ../outer.sh",
    "sh ../inner.sh",
    f"( {NO}; {AFTER} )",
    f"x=$({NO}; {AFTER})",
    f"{NO} 2>&1 | {{ cat; {AFTER}; }}",
    f"f() {{ for i in 1 2; do {NO} || {AFTER}; done; }}; f",
    "make -f ../Makefile",
    f"seq 2 | xargs -I@ sh -c 'if [ @ = 1 ]; then {NO}; else {AFTER}; fi'",
    f"find src -type f \\( -exec {NO} \\; -o -exec {AFTER} \\; \\)",
    f"trap '{AFTER}' INT TERM USR2 PIPE ERR; {NO}",
    f"trap '' INT TERM USR2 PIPE; {NO}",
    f"bash -c \"trap '' INT; {NO}; {AFTER}\"",
    f"timeout 100 {NO}",
    f'env -i PATH="$PATH" {NO}',
    f"/usr/bin/{NO}",
]


@pytest.fixture(params=["-c", "Shell"])
def run(request, world):
    world.sh(SCENE)
    if request.param == "-c":
        yield lambda line: safeexec.run(line, cwd=world.repo, env=world.env, timeout=120)
    else:
        with safeexec.Shell(cwd=world.repo, env=world.env) as shell:
            before = shell.run("echo $$")
            yield lambda line: shell.run(line, timeout=120)
            # bash 3.2 cannot abandon a line that traps SIGINT, so it is started again.
            if "a_refusal_ends_the_line" not in request.node.name or not IS_BASH_3:
                assert shell.run("echo $$").stdout == before.stdout


def test_a_refusal_ends_the_line(world, run):
    need("make")
    for line in ENDED:
        result = run(f"{line}; {AFTER}\n{AFTER}")
        assert (result.status, result.output.count("safeexec: refused")) == (77, 1), (line, result)
        assert not (world.root / "after").exists(), line
    assert "work = 1" in world.read("src/app.py")


def test_an_exit_trap_still_cleans_up(world, run):
    assert run(f"bash -c 'trap \"touch ../cleaned\" EXIT; {NO}; {AFTER}'; {AFTER}").refused
    until((world.root / "cleaned").exists)
    assert not (world.root / "after").exists()


@pytest.mark.slow
def test_in_a_background_job_it_ends_only_that_job(world, run):
    for job in (NO, f"{{ {NO}; {AFTER}; }}", f"( {NO} || {AFTER} )", "bash ../outer.sh", "sh ../inner.sh"):
        result = run(f"{job} & wait; echo went on")
        assert (result.status, result.stdout) == (0, "went on\n"), (job, result)
        assert result.stderr.count("The rest of its job did not run") == 1, (job, result)
        assert not (world.root / "after").exists(), job


def test_earlier_jobs_live_on(world, run):
    result = run(f"(until [ -e ../go ]; do sleep 0.05; done; touch ../done) & echo $!; {NO}")
    assert result.refused and alive(int(result.stdout))
    (world.root / "go").touch()
    until((world.root / "done").exists)


def test_the_caller_lives_on(world):
    world.sh(DIRTY)
    assert world.sh(f"{SAFEEXEC} -c '{NO}; true' || echo $?") == "77\n"
