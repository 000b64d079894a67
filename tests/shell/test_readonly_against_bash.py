"""A line that is classed read-only changes nothing when the real bash runs it."""

import os
import shutil

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from safeexec.shell.readonly import is_read_only

# Each program with arguments that read and arguments that write. No path leaves the repository.
PROGRAMS = {
    "sort": "-r -o -ro --output=out --out --o=out -k 1 -- -oout",
    "uniq": "-c -f 1 - --",
    "sed": "-n -i -e -ne -ni --in -s p 1d 'w\tout' s/a/b/ 's/a/b/w\tout' 's/[/]/p/w\tout' '1{p;w\tout\n}' '1e\t>out'",
    "awk": """-F -v x=1 1 '{print}' '{print>"out"}' 'NR>1' '{print|"cat>out"}' 'BEGIN{system(">out")}'""",
    "find": r". -name -delete -fprint -exec cat rm sort {} \; + -o -print",
    "ls | xargs": "-n 1 -I{} {} -r cat rm sort uniq -i",
    "git diff": "--stat --output=out --output --outp=out -S -- HEAD",
    "git log": "-p -1 --output=out -S --grep -- HEAD",
    "git branch": "new -v -a -l --list --no-list -D -m --contains --merged --sort --format --color HEAD refname",
    "git tag": "new -l -n -d --list --contains --points-at --sort --format HEAD refname",
    "git config": "a.b value --get --list -l --unset --local --bool true get",
    "git symbolic-ref": "HEAD -q --short refs/heads/new -d",
    "git": "stash list show drop reflog expire --all remote -v add status -C . grep -O -Orm",
    "printf": "-v x %s %n PATH",
    "test": "-v -f -o ! = 'a[$(>out)]'",
    "timeout 9": "cat rm env time command -v",
    "echo": "a",
    "cat": "-",
}
WORDS = ["README.md", "src/app.py", "out", "*", "-*", "src/*", "$x", '"$x"', "${y:--oout}", "{-o,out}", "-{o,}", "''"]
NOISE = [
    *"'\"\\#(){};&|<>!$`\n ",
    "\\\n",
    "$(",
    "<(",
    "${",
    "$'",
    "2>&1",
    ">&",
    "&>",
    ">/dev/null ",
    "<<<",
    ">out",
    "rm *",
]
FRAMES = [
    "%s",
    "%s",
    "x=-oout; %s",
    "x='a[$(>out)]'; %s",
    "for x in *; do %s; done",
    "(%s)",
    'echo "$(%s)"',
    "cat <(%s)",
]


def random_line(random):
    program = random.choice(list(PROGRAMS))
    args = random.choices(PROGRAMS[program].split(" ") * 3 + WORDS, k=random.choice([1, 1, 2, 2, 3, 5]))
    args += random.choice([[], ["src/app.py"], ["out", "src/app.py"]])
    line = random.choice(FRAMES) % " ".join([program, *args])
    for noise in random.choices(NOISE, k=random.choice([0, 0, 0, 1, 2, 3])):
        at = random.randint(0, len(line))
        line = line[:at] + noise + line[at:]
    return line


def contents(world):
    """The index is left as bytes too, since the fixture turns its refresh off."""
    return {path: path.read_bytes() for path in world.repo.rglob("*") if path.is_file()}


@pytest.mark.parametrize("examples", [8, pytest.param(150, marks=pytest.mark.slow)])
def test_a_read_only_line_changes_nothing(world, monkeypatch, examples):
    shutil.rmtree(world.repo / ".git" / "hooks", ignore_errors=True)
    world.sh(
        "echo new >> README.md; git stash -q; echo edit >> src/app.py; touch ./-oout ./-i ./-delete ./--output=out"
    )
    world.sh("touch -t 200001010000 README.md .gitignore docs/* src/*; git status")
    world.env["GIT_OPTIONAL_LOCKS"] = "0"
    for name in set(os.environ) - set(world.env):
        monkeypatch.delenv(name)
    before = contents(world)
    proved = set()

    @settings(max_examples=examples, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
    @given(st.randoms(use_true_random=True))
    def check(random):
        for line in filter(is_read_only, sorted({random_line(random) for _ in range(200)} - proved)):
            world.run(["bash", "-c", line])
            assert contents(world) == before, line
            proved.add(line)

    check()
    assert len(proved) > 10 * examples
