"""A repository that the session made on the side is its own to remove."""

import pytest

MAKE = "mkdir ~/demo && cd ~/demo && git init -q && seq 9 > a && git add a && git commit -qm try"


@pytest.mark.parametrize("more", ["true", "cd ~/demo; echo 10 >> a; seq 20 29 > b"])
def test_it_is_saved_and_removed(checkout, ann, more):
    ann.does(MAKE)
    ann.does(more)
    before = checkout.sh("cd ~/demo; git log --format=%H; git status -s; cat a")
    assert "dropped" in ann.does("rm -rf ~/demo").stderr
    assert not (checkout.home / "demo").exists()
    assert checkout.verb("undo", checkout.log()[-1]["id"]).returncode == 0
    assert checkout.sh("cd ~/demo; git log --format=%H; git status -s; cat a") == before


@pytest.mark.parametrize("by_person", ["echo 10 >> a", "seq 20 29 > b", "git commit -q --allow-empty -m theirs"])
@pytest.mark.parametrize("later", ["true", "echo 11 >> ~/demo/a"])
def test_it_is_refused_once_the_person_has_worked_there(checkout, ann, by_person, later):
    ann.does(MAKE)
    checkout.sh(f"cd ~/demo; {by_person}")
    ann.does(later)
    assert ann.line("rm -rf ~/demo").returncode == 77


def test_it_is_refused_from_inside_and_to_another_session(checkout, ann, bob):
    ann.does(MAKE)
    assert ann.line("rm -rf .git", cwd=checkout.home / "demo").returncode == 77
    assert bob.line("rm -rf ~/demo").returncode == 77


@pytest.mark.parametrize("policy", ['profile = "strict"', '[effects]\ndelete-repo = "block"'])
@pytest.mark.parametrize("is_users", [True, False])
def test_a_stricter_policy_refuses_it(checkout, ann, policy, is_users):
    (checkout.home / ".config/safeexec").mkdir(parents=True)
    path = checkout.home / ".config/safeexec/policy.toml" if is_users else checkout.repo / ".safeexec.toml"
    path.write_text(policy)
    ann.does(MAKE)
    assert ann.line("rm -rf ~/demo").returncode == 77
