"""One table of lines goes through the shell and its shims, the hook and `check`, and each gives the same verdict.

Every path in it lies within the sealed home. sudo, busybox and docker are fakes, and sudo resets PATH as usual.
"""

import json
import shutil

import pytest

from safeexec.programs.shim_bypass import find_bypass
from tests.harness.client import Client
from tests.policy.conftest import NO_PUBLISH, approve

GIT, RM = shutil.which("git", path="/usr/bin:/bin"), shutil.which("rm", path="/usr/bin:/bin")
SCENE = f"""
mkdir -p db bin ~/Pictures; echo schema > db/schema.sql; ln -s {GIT} bin/git
printf '#!/bin/sh\\n{RM} -rf "$HOME"\\n' > wipe.sh
printf '#!/bin/sh\\nsudo git reset --hard\\n' > reset.sh
printf '#!/bin/sh\\nsudo git status\\n{RM} -f missing\\n' > fine.sh
printf 'case $1 in\\nwipe) sudo rm -rf "$HOME/Pictures" ;;\\nesac\\n' > tasks.sh
chmod +x *.sh; git add -A; git commit -qm scene
echo photo > ~/Pictures/one; echo edit >> src/app.py; echo notes > notes.txt; sleep 0.05
"""
LINES = {
    "forbid": [
        'rm -rf "$HOME"',
        'sudo rm -rf "$HOME"',
        'sudo -u root -E rm -rf "$HOME"',
        f'env -i {RM} -rf "$HOME"',
        'env -i rm -rf "$HOME"',
        'command -p rm -rf "$HOME"',
        f'exec {RM} -rf "$HOME"',
        'busybox rm -rf "$HOME"',
        f'xargs {RM} -rf "$HOME" </dev/null',
        "sudo sh -c 'cd; rm -rf \"$HOME\"'",
        'PATH=/usr/bin:/bin; rm -rf "$HOME"',
        "./wipe.sh",
    ],
    "block": [
        "git checkout -- .",
        f"{GIT} reset --hard",
        "bin/git reset --hard",
        "sudo git clean -fd",
        f"timeout 9 {GIT} restore src/app.py",
        f"sh -c '{GIT} checkout .'",
        "sh reset.sh",
        "env PATH=/usr/bin:$PATH git reset --hard",
        "if true; then sudo git reset --hard; fi",
        "rm -rf ~/Pictures",
        "sudo rm -rf ~/Pictures $(echo more)",
        "cd ~ && sudo rm -r Pictures",
        "sudo rm -rf .git",
        "rm db/schema.sql",
        "sudo rm db/schema.sql",
        "sudo unlink db/schema.sql",
        "env -i mv db/schema.sql ..",
        "npm publish",
        "sudo npm publish",
        "docker exec box npm publish",
        "sudo chmod -R 777 src",
        "docker exec box true; sudo chmod -R 777 src",
    ],
    "snapshot": ["rm notes.txt", "sudo rm notes.txt", f"env -i {RM} notes.txt"],
    "allow": [
        "git status",
        "sudo git status",
        "sudo git checkout -- README.md",
        "sudo rm -f missing",
        "mkdir out && sudo rm -rf out",
        f"{RM} -f missing",
        "./fine.sh",
        "echo 'sudo rm -rf ~' > /dev/null",
        "sudo npm publish --dry-run",
        "docker exec box chmod -R 777 src",
        'docker exec box rm -rf "$HOME"',
        "docker run image sh -c 'git reset --hard; pkill node'",
        "sudo docker exec box rm db/schema.sql",
    ],
}


@pytest.fixture
def scene(desk):
    desk.repository(f'[files]\nprotected = ["db/"]\n{NO_PUBLISH}')
    desk.fake("npm", "docker")
    drop_options = "while :; do case $1 in -u) shift 2 ;; -*) shift ;; *) break ;; esac; done"
    desk.fake("sudo", "busybox", body=f'{drop_options}\nPATH={desk.programs}:/usr/bin:/bin exec "$@"')
    desk.world.sh(SCENE)
    return desk


def verdicts_by_route(world, line):
    def logged():
        return world.query("SELECT verdict FROM lines ORDER BY n DESC LIMIT 1")[0]["verdict"]

    checked = json.loads(world.verb("check", "--json", line).stdout)["verdict"]
    client = Client(world)
    denied = client.before(line)
    hooked = logged()
    if not denied:
        client.after()
    done = world.line(line)
    assert (done.returncode == 77) == bool(denied), (line, done.stderr, denied)
    return {"check": checked, "hook": hooked, "shell": logged()}


@pytest.mark.parametrize("verdict", LINES)
def test_each_route_gives_the_same_verdict(scene, verdict):
    world = scene.world
    for line in LINES[verdict]:
        assert verdicts_by_route(world, line) == dict.fromkeys(("check", "hook", "shell"), verdict), line
        if verdict == "snapshot":
            assert world.verb("undo").returncode == 0, line
        assert (world.home / "Pictures/one").exists(), line
        assert (world.read("notes.txt"), world.read("db/schema.sql")) == ("notes\n", "schema\n"), line
        assert world.read("src/app.py").endswith("edit\n"), line


def test_what_the_text_cannot_settle_is_judged_as_it_runs(scene):
    world = scene.world
    assert world.line("bash tasks.sh build").returncode == 0
    assert world.line("if [ -e missing ]; then sudo git reset --hard; fi").returncode == 0
    for line in ("bash tasks.sh wipe", 'sudo rm -rf "$(cd ~/Pictures; pwd -P | cat)"'):
        assert world.line(line).returncode == 77, line
    assert (world.home / "Pictures/one").exists()
    assert world.line("git stash -q && sudo git checkout -- .").returncode == 0


def test_one_approval_serves_a_step_that_its_shim_sees_after_all(scene):
    scene.fake("sudo", body='exec "$@"')
    approve(scene.world, "sudo git checkout -- .")
    assert scene.world.line("sudo git checkout -- .").returncode == 0
    assert "edit" not in scene.world.read("src/app.py")


def test_a_policy_key_turns_the_judging_of_unshimmed_effects_off(scene):
    scene.user("[static_check]\neffects = false")
    assert scene.world.line("sudo git checkout -- .").returncode == 0
    assert scene.world.line("sudo npm publish").returncode == 77


def test_harmless_lines_are_not_parsed(files):
    top = str(files.world.root)
    files.world.sh("mkdir -p src/git")
    lines = [
        "sudo apt-get update && git pull",
        "sudo git status",
        "env CI=1 git commit -m x",
        "ls | xargs rm",
        f"{RM} -rf build",
        "git add src/git",
        "export PATH=bin:$PATH; rm x",
    ]
    assert [line for line in lines if find_bypass(line, top, top, files.load(), read_only=False)] == []


@pytest.mark.parametrize("words", [["if then ((("], [], ["rm", "-rf", "x"]])
def test_check_prints_json_when_it_fails(empty_world, words):
    done = empty_world.verb("check", "--json", *words)
    answer = json.loads(done.stdout)
    assert done.returncode not in (0, 77)
    assert answer["verdict"] is None
    assert answer["error"]
