"""The shims stay ahead of the programs that they guard when a line changes PATH, and the line notices nothing else.

These run bash with the shims' environment but without the proxy. Only the shim turns `git where` into "shim".
"""

import pytest

from safeexec.policy.compiled import load_policy
from safeexec.proxy.shims import shim_folder, with_shims

SCENE = r"""
mkdir -p ~/env/bin ~/empty ~/mock; ln -s "$(command -v git)" ~/env/bin/git
printf '#!/bin/sh\necho mock\n' > ~/mock/git; chmod +x ~/mock/git
echo 'export PATH=~/env/bin:$PATH' > ~/env/activate
printf '#!/bin/sh\ngit where\n' > script; chmod +x script
"""


@pytest.fixture
def scene(sealed_process):
    sealed_process.sh(SCENE)
    return sealed_process


@pytest.fixture
def shimmed(scene):
    """The environment of a line, with a judge that only says which git it was asked to run."""
    folder = shim_folder(load_policy())
    with open(f"{folder}/git", "r+") as shim:
        text = shim.read().replace('_se_harmless "$@" ||', '[[ $1 != where ]] || exec echo "shim $_se_real"\n:||')
        shim.seek(0)
        shim.write(text)
        shim.truncate()
    return with_shims(scene.env, folder)


NEW = "PATH=~/env/bin:$PATH"
CHANGES = [
    "source ~/env/activate && git where",
    ". ~/env/activate; git where",
    "if true; then . ~/env/activate; fi; git where | cat",
    'eval "$(cat ~/env/activate)"; git where',
    f"export {NEW}; git where",
    f"{NEW}; command git where",
    f"{NEW}; exec git where",
    "PATH=~/env/bin:/usr/bin:/bin; git where",
    "set -eu; (source ~/env/activate; git where)",
    'echo "$(source ~/env/activate; git where)"',
    f"f() {{ local {NEW}; git where; }}; f",
    f"f() {{ git where; }}; {NEW} f",
    "source ~/env/activate; ./script",
    "source ~/env/activate; sh -c 'git where'",
    "source ~/env/activate; echo where | xargs git",
    """source ~/env/activate; python3 -ISc 'import os; os.execvp("git", ["git", "where"])'""",
    "source ~/env/activate; trap : EXIT RETURN; git where",
    "bash -c 'source ~/env/activate; git where'",
    "echo 'source ~/env/activate; git where' > s; bash s",
    "echo 'source ~/env/activate; git where' | bash",
    f"{NEW} git where",
    f"{NEW} git where | cat",
    f"{NEW} git where & wait",
    f"A='b c' {NEW} D=\"e f\" ./script",
    f"{NEW} sh -c 'git where'",
    f"{NEW} exec git where",
    f"{NEW} command git where",
    f'f() {{ {NEW} "$@"; }}; f git where',
    'PATH="$(echo ~/env/bin):$PATH" git where',
    'env A=1 PATH="$HOME/env/bin:$PATH" ./script',
    "mv ~/env/bin/git ~; source ~/env/activate; mv ~/git ~/env/bin; git where",
    "source ~/env/activate; hash -p ~/mock/git git; git where",
]


@pytest.mark.parametrize("line", CHANGES)
def test_the_shim_runs_and_finds_the_git_that_path_now_chooses(scene, shimmed, line):
    done = scene.run(["bash", "-c", line], env=shimmed)
    assert (done.stdout, done.stderr) == (f"shim {scene.home}/env/bin/git\n", "")


def test_a_script_keeps_its_mock_to_itself_but_the_line_does_not(scene, shimmed):
    line = "PATH=~/mock:$PATH; git where"
    assert scene.run(["bash", "-c", f"bash -c '{line}'"], env=shimmed).stdout == "mock\n"
    assert scene.run(["bash", "-c", line], env=shimmed).stdout == f"shim {scene.home}/mock/git\n"


HARMLESS = [
    "echo a b; echo $_; false; echo $? $_",
    "true | false | (exit 3); echo ${PIPESTATUS[@]}; (exit 5); echo ${PIPESTATUS[@]}",
    "set -e; false | true; kept=(${PIPESTATUS[@]}); echo ${kept[@]}",
    "[[ ab =~ (b) ]]; rm -f x; echo ${BASH_REMATCH[1]} $LINENO $# $@",
    "set -x; echo a; f() { echo b; }; f; PATH=~/env/bin:/bin ls script; echo $_; export A=1",
    "set -eu; f() { false; echo no; }; f",
    "set -eu; trap 'echo $? $BASH_COMMAND $LINENO' ERR; sh -c 'exit 4'; echo no",
    "set -eu; trap 'echo $?' ERR EXIT; PATH=~/env/bin:/bin sh -c 'exit 4'; echo no",
    "set -v; echo one\necho two",
    "trap 'echo bye' EXIT; trap -p; trap",
    "trap 'echo bye' EXIT; old=$(trap -p EXIT); echo $old",
    "f() { :; }; trap 'echo debug $BASH_COMMAND' DEBUG; f; (f)",
    "g() { echo g; }; f() { trap 'echo returned' RETURN; g; echo f; }; f",
    "echo $-; set +o; set -T; echo $-",
    "set -a; PATH=~/env/bin:/bin:/usr/bin env | grep -c '_se_\\|__safeexec'; env | grep -c '_se_\\|__safeexec'",
    f"{NEW} missing; echo $?; type -t missing",
    f"{NEW} sh -c 'echo $$ > pid' & wait; [[ $! == $(< pid) ]]; echo $?; type -t sh",
    f"{NEW} cat <<< in; {NEW} read -r word <<< out; echo $word",
    f"{NEW} exec 3> out; echo three >&3; cat out",
    "PATH=~/empty:$PATH; echo ${PATH%%:*}; PATH=~/empty; command -v git; echo $? $PATH",
    "readonly PATH=~/env/bin:/bin; echo still here",
    "IFS=/; set -f; PATH=~/env/bin:/bin ls script; unset PATH; echo $?",
    "echo 'declare kept=$1; return 5' > s; . ./s arg; echo $? $kept",
]


@pytest.mark.parametrize("line", HARMLESS)
def test_a_watched_line_runs_as_in_bash(scene, shimmed, line):
    argv = ["bash", "-c", f"source ~/env/activate; {line}", "name", "one", "two"]
    ours, plain = scene.run(argv, env=shimmed), scene.run(argv)
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)


@pytest.mark.parametrize("line", ["git add . && ls", "PYTHONPATH=src ls", "echo $PATH", "find . -name x"])
def test_an_ordinary_line_is_not_watched(scene, shimmed, line):
    assert scene.run(["bash", "-c", f"compgen -A function; exit; {line}"], env=shimmed).stdout == ""


def test_a_real_line_is_refused_after_an_activation(world):
    world.sh(f"{SCENE} echo work >> README.md")
    assert world.line("source ~/env/activate && ./script; sh -c 'git checkout -- .'").returncode == 77
    assert "work" in world.read("README.md")
