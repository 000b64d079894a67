"""Standing exceptions, and the warnings of `policy check`."""

import tomllib

import pytest

from safeexec.policy.load import load_layers, read_policy
from safeexec.policy.sources import read_sources
from safeexec.proxy.always import add_to_user_policy
from safeexec.proxy.check import check_line
from safeexec.proxy.idle_entries import idle_entries
from safeexec.worktree.repository import find_repository
from tests.policy.conftest import NO_PUBLISH, way_out

FOR_README = '[[exceptions]]\neffect = "revert-file"\npaths = ["/README.md"]\n'


@pytest.fixture
def files(files):
    """Two committed files, each with a change of its own."""
    files.world.repo.mkdir()
    files.world.sh("git init -q; touch README.md app.py; git add .; git commit -qm Start")
    files.world.sh("echo a > README.md; echo b > app.py")
    return files


def verdict(files, line):
    return check_line(line, str(files.world.repo)).verdict


def test_always_lifts_one_effect_for_those_paths(desk):
    world = desk.world
    desk.user("# Mine.\n[limits]\nfile_mb = 60  # Videos.\n")
    world.sh("for f in 'g[1].txt' g1.txt; do echo 1 > $f; done; git add .; git commit -qm g; echo 2 > g1.txt")
    world.sh("echo precious > 'g[1].txt'")
    line = "git checkout -- ':(literal)g[1].txt'"
    assert "[[exceptions]]" in world.sh(f"{way_out(world.line(line))} --always --yes")
    assert desk.user_file.read_text().startswith("# Mine.\n[limits]\nfile_mb = 60  # Videos.\n")
    world.sh("echo 3 > 'g[1].txt'")
    assert world.line(line).returncode == 0
    assert world.read("g[1].txt") == "1\n"
    assert world.line("git checkout -- g1.txt").returncode == 77


def test_an_exception_holds_only_in_its_repository_and_for_all_that_is_at_risk(files):
    files.user(f'{FOR_README}repository = "{files.world.repo}"')
    assert verdict(files, "git checkout -- README.md") == "snapshot"
    assert verdict(files, "git checkout -- README.md app.py") == "block"
    files.user(f'{FOR_README}repository = "{files.world.top}"')
    assert verdict(files, "git checkout -- README.md") == "block"


def test_a_committed_exception_waits_for_trust(files):
    files.repository(FOR_README)
    assert verdict(files, "git checkout -- README.md") == "block"
    assert "loosens   add exception" in files.trust()
    assert verdict(files, "git checkout -- README.md") == "snapshot"


def test_an_exception_lifts_no_other_rule_and_no_forbid(files):
    lifted = f'[[exceptions]]\nrule = "no-publish"\n{NO_PUBLISH}'
    files.user(f'{lifted}[[rules]]\nid = "no-latest"\ncommand = "npm publish --tag latest"')
    assert (verdict(files, "npm publish"), verdict(files, "npm publish --tag latest")) == ("snapshot", "block")
    files.user(f'{lifted}verdict = "forbid"')
    assert verdict(files, "npm publish") == "forbid"


@pytest.mark.parametrize("old", [b"\xef\xbb\xbf# Mine.\r\n[log]\r\n", b"exceptions = []  # Mine.", b"# Mine."])
def test_an_exception_is_added_once_however_the_file_was_saved(files, old):
    files.user(old)
    entries = [{"rule": "one"}, {"effect": "clean", "paths": ['/a"b']}]
    add_to_user_policy(entries[:1])
    add_to_user_policy(entries)
    text = files.user_file.read_bytes().decode()
    assert tomllib.loads(text)["exceptions"] == entries
    assert "# Mine." in text
    assert ("\r\n" in text) == (b"\r\n" in old)


ALLOWING = '[[rules]]\nid = "ok"\nverdict = "allow"\ncommand = '


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('[files]\ndisposable = ["README.md"]', 'paths = ["README.md"]'),
        ('[files]\nprotected = ["./src/"]', 'Write "/src/"'),
        (f'{ALLOWING}"gh pr merge --admin"', 'github-admin-merge = "allow"'),
        (f'{NO_PUBLISH}{ALLOWING}"npm publish --tag beta"', 'unless = ["--dry-run", "--tag beta"]'),
        (f'{ALLOWING}"git checkout -- uv.lock"', "[[exceptions]]"),
        ('[[exceptions]]\nrule = "github-admin-merg"', "github-admin-merge"),
        ("[limits]\nstore_days = 3", "your own policy"),
        (f'[files]\ndisposable = ["out/"]\n{FOR_README}', ""),
    ],
)
def test_an_entry_that_can_do_nothing_is_named(files, text, advice):
    file, under = read_policy(text.encode(), "p", is_users=False), load_layers(read_sources("", "")).users
    warnings = idle_entries(file, under, find_repository(str(files.world.repo)), is_users=False)
    assert [advice in warning for warning in warnings] == [True] * bool(advice)
