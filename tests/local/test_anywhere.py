"""Work is kept outside repositories, behind links, in every worktree and whatever its size."""

import json

import pytest

from tests.world import undo_id

AGENT = {"SAFEEXEC_SESSION": "agent"}
NOTES = "mkdir -p ~/notes/old; echo first > ~/notes/a.md; echo second > ~/notes/old/b.md; echo 'export A=1' > ~/.zshrc"
LARGE = "seq 400000"


def limit(world, text):
    (world.home / ".config/safeexec").mkdir(parents=True, exist_ok=True)
    (world.home / ".config/safeexec/policy.toml").write_text(f"[limits]\n{text}\n")


def run(world, line):
    world.sh("sleep 0.03")  # Within one tick, a file's time cannot say whether it came before the line.
    return world.line(line, env=AGENT)


def assert_undone(world, line, path):
    before = path.read_bytes()
    done = run(world, line)
    assert done.returncode == 0, done.stderr
    assert not path.exists() or path.read_bytes() != before
    assert world.verb("undo", undo_id(done.stderr)).returncode == 0
    assert path.read_bytes() == before


def saved_paths(world):
    line = json.loads(world.verb("log", "--json").stdout.splitlines()[-1])["id"]
    shown = json.loads(world.verb("snapshots", "show", line, "--json").stdout)
    return {file["path"].rpartition("/")[2] for snapshot in shown["snapshots"] for file in snapshot["files"]}


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("echo x > ~/.zshrc", ".zshrc"),
        ('cd; : > ".zshrc"', ".zshrc"),
        ("rm -f ${HOME}/notes/*.{md,txt}", "notes/a.md"),
        ("find ~/notes -type f -delete", "notes/old/b.md"),
        ("echo other > .zshrc && cp .zshrc ~", ".zshrc"),
        ('cd ~/notes && for f in a.md old/b.md; do mv "$f" "$nothing.md"; done', "notes/a.md"),
    ],
)
def test_a_loss_outside_any_repository_is_undone(world, line, name):
    world.sh(NOTES)
    assert_undone(world, line, world.home / name)


@pytest.mark.slow
def test_appends_moves_caches_and_own_files_draw_no_remark(world):
    world.sh(f"{NOTES}; mkdir -p ~/.cache/tool; echo cached > ~/.cache/tool/index")
    lines = [
        "echo more >> ~/.zshrc; rm ~/.cache/tool/index",
        'cd ~/notes && for f in *.md; do mv "$f" "new-$f"; done',
        "mv ~/notes ~/kept",
        "mkdir ~/scratch && echo mine > ~/scratch/try.txt",
        "rm -rf ~/scratch",
    ]
    assert [run(world, line).stderr for line in lines] == [""] * len(lines)


@pytest.mark.parametrize(
    ("scene", "status"),
    [
        ("mkdir -p ~/w/build; echo x > ~/w/build/plan.txt", 77),
        ("mkdir -p ~/w/build; echo x > ~/w/build/app.js; echo {} > ~/w/package.json", 0),
    ],
)
def test_a_name_is_disposable_only_in_a_tools_project(world, scene, status):
    world.sh(scene)
    assert run(world, "rm -rf ~/w/build").returncode == status


def test_editing_a_file_does_not_make_it_the_sessions(world):
    world.sh(NOTES)
    assert run(world, "perl -pi -e s/second/2nd/ ~/notes/old/b.md").stderr == ""
    assert run(world, "rm -rf ~/notes/old").returncode == 77


def test_a_virtual_environment_is_not_disposable_for_its_other_files(world):
    world.sh("echo venv/ >> .git/info/exclude; mkdir -p venv/lib/python3.12; echo x | tee venv/pyvenv.cfg venv/app.py")
    world.sh("echo y > venv/lib/python3.12/site.py; echo mine >> venv/app.py")
    assert_undone(world, "rm -rf venv", world.repo / "venv/app.py")
    assert not (world.repo / "venv/lib").exists()


@pytest.mark.parametrize(("work", "status"), [("true", 0), ("git commit -q --allow-empty -m fix", 77)])
def test_a_clone_in_vendor_is_disposable_only_without_work(world, work, status):
    world.sh(f"echo vendor/ >> .git/info/exclude; git clone -q . vendor/lib; cd vendor/lib; {work}")
    assert run(world, "rm -rf vendor").returncode == status


def test_a_linked_file_is_saved_even_if_the_line_does_not_name_it(world):
    world.sh("echo TOKEN=1 > ~/app.env; ln -s ~/app.env .env; echo 'echo > .env' > setup.sh")
    assert_undone(world, "sh setup.sh", world.home / "app.env")
    assert (world.repo / ".env").is_symlink()


def test_a_program_that_the_line_runs_through_a_link_is_not_saved(world):
    world.sh("mkdir ~/tools; cp /bin/bash ~/tools/installed; ln -s ~/tools/installed python")
    assert run(world, "./python -c true").stderr == ""
    assert saved_paths(world) == {"python"}


def test_keys_are_copied_only_for_a_step_that_destroys_them(world):
    world.sh("mkdir ~/.ssh ~/proj; echo FAKE > ~/.ssh/id_test; cd; echo a > .bashrc; git init -q; git add .bashrc")
    run(world, "cd ~/proj; wc ~/.ssh/id_test > size; ls ~/.ssh ~ > list")
    assert "id_test" not in saved_paths(world)
    assert_undone(world, "echo > ~/.ssh/id_test", world.home / ".ssh/id_test")


def test_a_named_ignored_file_is_saved_up_to_the_higher_limit(world):
    limit(world, "ignored_file_mb = 1")
    world.sh(f"echo app.db >> .git/info/exclude; {LARGE} > app.db")
    assert_undone(world, "cp README.md app.db", world.repo / "app.db")


def test_a_file_too_large_to_copy_is_held_only_while_it_is_needed(world):
    limit(world, "file_mb = 1")
    world.sh(f"mkdir ~/films; {LARGE} > ~/films/one; seq 5 400000 > ~/films/two")
    assert "dropped" not in run(world, "mv ~/films/one ~/films/first").stderr
    assert run(world, "gzip ~/films/two && rm -f ~/films/none").returncode == 0
    assert (world.home / "films/first").stat().st_nlink == 1
    assert_undone(world, "rm ~/films/first", world.home / "films/first")
    assert not [path for path in (world.state / "held").rglob("*") if path.is_file()]


@pytest.mark.slow
def test_data_does_not_crowd_out_source_and_what_is_left_out_is_said_once(world):
    limit(world, "snapshot_files = 120\noutside_files = 5")
    world.sh(
        "mkdir src/data ~/many; for n in $(seq 150); do echo $n | tee src/data/$n ~/many/$n; done; seq 99 > src/new.py"
    )
    said = run(world, "touch ~/many").stderr
    assert "limits.outside_files = 5" in said
    assert "limits.snapshot_files = 120" in said
    assert "new.py" in saved_paths(world)
    assert run(world, "touch ~/many").stderr == ""


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("find ~ -mindepth 1 -delete", 77),
        ("cd && find . -type f -exec rm {} +", 77),
        ("find ~ -name '*.orig' -delete", 0),
    ],
)
def test_find_may_not_empty_the_home(world, line, status):
    world.sh(NOTES)
    assert run(world, line).returncode == status
    assert (world.home / "notes/a.md").exists()


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('if [ -n "$1" ]; then echo given; fi\nsudo rm -rf "$HOME"', 77),
        ('if [ -n "$1" ]; then sudo rm -rf "$HOME"; fi', 77),
        ("[ -d src ] || exit 1\nsudo git reset --hard", 77),
        ('if [ -n "$1" ]; then sudo git reset --hard; fi', 0),
        ('[ -n "$1" ] || exit 0\nsudo git reset --hard', 0),
    ],
)
def test_a_script_is_excused_only_for_a_step_that_it_may_skip(world, body, status):
    world.sh("mkdir ~/fake; printf '#!/bin/sh\\ntouch ~/sudo-ran\\n' > ~/fake/sudo; chmod +x ~/fake/sudo")
    world.sh("echo x >> README.md")
    (world.repo / "run.sh").write_text(f"#!/bin/sh\n{body}\n")
    done = world.line("sh run.sh", env={"PATH": f"{world.home}/fake:{world.env['PATH']}"})
    assert done.returncode == status, done.stderr
    assert not (world.home / "sudo-ran").exists()


def test_a_stamp_file_in_an_environment_does_not_make_its_programs_work(world):
    world.sh("echo .venv >> .git/info/exclude; mkdir -p .venv/bin; touch .venv/pyvenv.cfg .venv/.installed")
    world.sh('cp "$(command -v bash)" .venv/bin/linter; truncate -s 20M .venv/bin/linter')
    assert world.line("touch x").stderr == ""
