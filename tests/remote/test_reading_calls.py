"""How a command line is read, without running it."""

import shlex

import pytest

from safeexec.remote.github import config
from safeexec.remote.github.call import read_call
from safeexec.remote.github.failures import sounds_unclear
from safeexec.remote.github.repository import choose_repository
from tests.world import PYTHON


def call(text):
    return read_call("gh", shlex.split(text))


@pytest.fixture
def gh_config(sealed_process):
    folder = sealed_process.home / ".config/gh"
    folder.mkdir(parents=True)
    return folder


@pytest.mark.parametrize(
    "text",
    [
        "pr create --title -T -d",
        "pr new --title=-T --draft=true",
        "pr create -t x -dt-T",
        "pr -R o/r create -dt -T",
        "--repo=o/r pr create -t=-T -d -b --web",
        "pr create --web=false -d -t -T -- --help",
    ],
)
def test_spellings_of_one_call(text):
    read = call(text)
    assert (read.verb, read.options.text("title"), read.options.on("draft")) == ("pr create", "-T", True)
    assert read.writes


@pytest.mark.parametrize(
    "text",
    [
        "issue create -w",
        "issue create -t T -h",
        "issue create -t",
        "pr create --dry-run",
        "issue develop 1 --list",
        "repo deploy-key list",
        "repo sync --force",
        "api repos/o/r/issues",
        "api -XGET repos/o/r/issues -f state=all",
        "api graphql -f query='query { viewer { login } }'",
    ],
)
def test_calls_that_create_nothing(text):
    assert not call(text).writes


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("no -b B", ["issue", "create", "-t", "it's", "-b", "B"]),
        ("say 1 'a b' -R o/r", ["issue", "comment", "1", "-b", "a b", "-R", "o/r"]),
        ("issue bug", ["issue", "create", "-t", "it's", "-l", "bug"]),
        ("say 1", None),
        ("shell", None),
        ("loop", None),
    ],
)
def test_aliases(gh_config, text, args):
    aliases = ['no: issue create -t "it\'s"', 'say: issue comment $1 -b "$2"', "issue bug: no -l bug"]
    aliases += ["shell: '!gh issue create'", "loop: loop"]
    (gh_config / "config.yml").write_text("\ufeffaliases:\r\n" + "".join(f"  {row}\r\n" for row in aliases))
    assert getattr(call(text), "args", None) == args


@pytest.mark.parametrize(
    ("setup", "env", "options", "place"),
    [
        ("", {}, "", "github.com/me/r"),
        ("git remote add upstream ssh://git@ssh.github.com:443/O/R.git/", {}, "", "github.com/o/r"),
        ("git remote add upstream https://unknown.test/o/r", {}, "", "github.com/me/r"),
        ("git remote add z https://u:p@ghe.test/z/r", {"GH_HOST": "ghe.test"}, "", "ghe.test/z/r"),
        ("git remote add z https://ghe.test/z/r; git config remote.z.gh-resolved y/r", {}, "", "ghe.test/y/r"),
        ("", {"GH_REPO": "a/b"}, "", "ghe.test/a/b"),
        ("", {"GH_REPO": "a/b"}, "-R https://www.github.com/c/d.git", "github.com/c/d"),
        ("", {"GH_HOST": "github.com"}, "-R other.test/c/d", "other.test/c/d"),
        ("", {}, "-R nonsense", None),
        ("", {"GH_HOST": "other.test"}, "", None),
    ],
)
def test_the_repository_is_chosen_as_gh_does(sealed_process, gh_config, monkeypatch, setup, env, options, place):
    (gh_config / "hosts.yml").write_text("ghe.test:\n  user: me\n")
    sealed_process.sh(f"git init -q; git remote add origin git@github.com:me/r.git; {setup}")
    monkeypatch.chdir(sealed_process.root)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert getattr(choose_repository(call(f"issue create {options}")), "place", None) == place


@pytest.mark.parametrize(
    ("host", "rest", "graphql"),
    [
        ("github.com", "https://api.github.com", "https://api.github.com/graphql"),
        ("a.ghe.com", "https://api.a.ghe.com", "https://api.a.ghe.com/graphql"),
        ("ghe.test", "https://ghe.test/api/v3", "https://ghe.test/api/graphql"),
    ],
)
def test_api_addresses(host, rest, graphql):
    assert (config.api_root(host), config.graphql_url(host)) == (rest, graphql)


@pytest.mark.parametrize(
    ("errors", "unclear"),
    [
        ("HTTP 504: We couldn't respond to your request in time. (https://api.github.com/graphql)", True),
        ('Post "https://api.github.com/graphql": a message that nobody has seen yet', True),
        ("stream error: stream ID 3; INTERNAL_ERROR; received from peer", True),
        ("GraphQL: Something went wrong while executing your query", True),
        ('Post "https://api.github.com/graphql": dial tcp 192.0.2.1:443: connect: connection refused', False),
        ("error connecting to api.github.com\ncheck your internet connection", False),
        ("GraphQL: was submitted too quickly (createIssue)", False),
        ("could not add label: 'EOF' not found", False),
        ("Creating pull request for fix-EOF into main in o/r\n\nGraphQL: No commits between main and fix-EOF", False),
        ("GraphQL: No commits between main and fix-timeout (createPullRequest)", False),
    ],
)
def test_which_failures_are_unclear(errors, unclear):
    assert sounds_unclear(errors) == unclear


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [
        ("api user", {"re", "json", "subprocess", "dataclasses", "yaml"}),
        ("issue create -R o/r -t T -b B", {"ghapi", "httpx2", "tenacity", "pydantic"}),
    ],
)
def test_a_call_that_goes_well_imports_little(agent, args, unwanted):
    script = (
        "import sys; before = set(sys.modules); from safeexec.policy.compiled import load_policy;"
        "from safeexec.remote.gh import run_gh; from safeexec.system.run import find_programs;"
        "status = run_gh(find_programs('gh')[0], sys.argv[1:], load_policy(), '', 's', bytes);"
        "print(*set(sys.modules) - before); sys.exit(status)"
    )
    agent.ok("true")  # compiles the policy
    done = agent.world.run([PYTHON, "-c", script, *args.split()])
    assert done.returncode == 0 and not unwanted & set(done.stdout.split())
