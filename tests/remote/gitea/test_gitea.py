"""Creates and pushes against a server that we did not write, behind a relay that spoils their replies."""

import itertools

import pytest

from tests.remote.agent import Agent
from tests.remote.gitea.relay import Relay
from tests.remote.gitea.server import running_gitea
from tests.remote.standin import Fault
from tests.world import need

pytestmark = pytest.mark.gitea
NAMES = (f"r{number}" for number in itertools.count())
# For each kind: where it is sent and listed, and its fields.
CREATES = {
    "issue": ("issues", "-f title=Crash -f body=New"),
    "comment": ("issues/1/comments", "-f body=New"),
    "pull comment": ("issues/2/comments", "-f body=New"),
    "pull": ("pulls", "-f title=Fix -f body=New -f head=topic -f base=main"),
    "review": ("pulls/2/reviews", "-f event=COMMENT -f body=New"),
    "release": ("releases", "-f tag_name=v1 -f name=One -f body=New"),
    "draft": ("releases", "-f tag_name=v1 -f name=One -f body=New -F draft=true"),
}
FAULTS = (Fault.COMMIT_THEN_502, Fault.COMMIT_THEN_DROP, Fault.NO_COMMIT_502)


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture
def relay(gitea):
    with Relay(gitea) as relay:
        yield relay


@pytest.fixture
def agent(empty_world, relay):
    need("gh")
    return Agent(empty_world, relay)


@pytest.fixture
def repo(gitea):
    """The API path of a new repository."""
    return "repos/" + gitea.api("user/repos", name=next(NAMES), auto_init=True, default_branch="main")["full_name"]


def made(gitea, repo, path):
    return [each["html_url"] for each in gitea.api(f"{repo}/{path}") if each["body"] == "New"]


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
@pytest.mark.parametrize("kind", CREATES)
def test_a_create_and_its_repeat_make_one_object(gitea, relay, agent, repo, kind, fault):
    path, fields = CREATES[kind]
    gitea.api(f"{repo}/issues", title="Older issue")
    gitea.api(f"{repo}/issues/1/comments", body="Older comment")
    if "pull" in path + kind:
        branch = "topic" if kind == "pull" else "older"
        gitea.api(f"{repo}/contents/a.txt", content="YQ==", new_branch=branch)
        if kind != "pull":
            gitea.api(f"{repo}/pulls", title="Older pull", head=branch, base="main")
    relay.faults.append(fault)
    first, again = (agent.ok(f"gh api {repo}/{path} {fields} --jq .html_url") for _ in range(2))
    assert made(gitea, repo, path) == [first.stdout.strip()] == [again.stdout.strip()]
    assert len(relay.writes) == 1 + (fault is Fault.NO_COMMIT_502)


@pytest.mark.parametrize(
    ("faults", "arrives"),
    [
        ([Fault.COMMIT_THEN_502], True),
        ([Fault.NO_COMMIT_502], False),
        # After a drop, git sends the push once more by itself.
        ([Fault.COMMIT_THEN_DROP], True),
        ([Fault.COMMIT_THEN_DROP] * 2, True),
        ([Fault.NO_COMMIT_DROP] * 2, False),
    ],
    ids=["502", "lost", "dropped", "dropped twice", "lost twice"],
)
def test_a_push_over_http_succeeds_only_if_it_arrived(gitea, relay, agent, repo, faults, arrives):
    world, url = agent.world, f"http://o:{gitea.token}@github.localhost/{repo.removeprefix('repos/')}.git"
    world.sh(f"git clone -q {url} repo; cd repo; git checkout -qb topic; git commit -qm two --allow-empty")
    relay.faults += faults
    done = agent.run("git push -u origin topic")
    assert bool(world.sh("git ls-remote origin topic")) == arrives
    assert (done.returncode == 0) == arrives, done.stderr
    assert ("the push arrived" if arrives else "does not show topic") in done.stderr
    assert (world.run(["git", "rev-parse", "@{upstream}"]).returncode == 0) == arrives
    assert [intent["state"] for intent in agent.intents()] == ["made" if arrives else "failed"]
    assert gitea.token not in done.stderr + str(world.query("SELECT * FROM intents"))
