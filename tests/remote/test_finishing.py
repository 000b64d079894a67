"""An object that gh left incomplete is finished, or the caller is told what it lacks."""

import os
import signal

import pytest

from tests.remote.agent import ISSUE, PULL
from tests.remote.standin import Fault
from tests.waiting import until

slow = pytest.mark.slow
RELEASE = "gh release create v1.0 app.bin 'notes.txt#Read me' -R o/r -n Notes --latest=false"


@pytest.fixture
def files(agent):
    agent.world.sh("echo payload > app.bin; echo text > notes.txt")


@slow
def test_a_pull_request_gets_the_details_that_gh_never_sent(agent, hub):
    hub.fail_write(Fault.COMMIT_THEN_502)
    done = agent.ok(f"{PULL} -l bug,enhancement -a @me -r hubot")
    pull = hub.pulls[1]
    assert done.stdout == f"{pull.url}\n"
    assert (pull.labels, pull.assignees, pull.reviewers) == (["bug", "enhancement"], ["monalisa"], ["hubot"])


@slow
def test_what_cannot_be_finished_is_named_and_a_retry_finishes_it(agent, hub):
    hub.write_weather = lambda request: None if "createPullRequest" in request.name else (Fault.REJECT_422, 0)
    done = agent.run(f"{PULL} -a hubot")
    assert (done.returncode, done.stdout) == (1, f"{hub.pulls[1].url}\n")
    assert "lacks assignee hubot" in done.stderr
    hub.write_weather = lambda _: None
    hub.unsupported.clear()  # `gh pr edit` was tried too
    assert agent.ok(f"{PULL} -a hubot").stdout == done.stdout
    assert [pull.assignees for pull in hub.pulls[1:]] == [["hubot"]]


@slow
def test_a_retry_adds_the_label_that_only_it_asks_for(agent, hub):
    agent.killed(ISSUE, lambda: len(hub.issues))
    agent.ok(f"{ISSUE} --label bug")
    assert [issue.labels for issue in hub.issues[1:]] == [["bug"]]


@pytest.mark.parametrize(
    ("fault", "on"),
    [
        (Fault.COMMIT_THEN_502, "POST"),
        pytest.param(Fault.COMMIT_THEN_502, "assets", marks=slow),
        pytest.param(Fault.COMMIT_THEN_502, "PATCH", marks=slow),
        pytest.param(Fault.NO_COMMIT_502, "PATCH", marks=slow),
    ],
)
def test_a_release_with_files_ends_published_and_whole(agent, hub, files, fault, on):
    hub.fail_write(fault, on=on)
    done = agent.ok(RELEASE)
    [release] = hub.releases
    assert (done.stdout, release.draft, sorted(release.assets)) == (f"{release.url}\n", False, ["app.bin", "notes.txt"])
    assert "Read me" in [write.query.get("label") for write in hub.writes[-3:]]


@pytest.mark.parametrize("killed", [False, pytest.param(True, marks=slow)])
def test_a_draft_that_gh_deletes_late_is_not_taken_for_the_release(agent, hub, files, killed):
    agent.set_policy(settle_seconds=6)
    hub.fail_write(Fault.REJECT_422, on="PATCH")
    hub.fail_write(Fault.COMMIT_LATE, on="DELETE", seconds=4)
    if killed:
        with agent.start(RELEASE) as child:
            until(lambda: any("DELETE" in write.name for write in hub.writes))
            os.killpg(child.pid, signal.SIGKILL)
    done = agent.ok(RELEASE)
    deleted = next(write.name for write in hub.writes if "DELETE" in write.name)
    [release] = hub.releases
    assert not deleted.endswith(f"/{release.id}")
    assert (done.stdout, release.draft, len(release.assets)) == (f"{release.url}\n", False, 2)


@slow
def test_a_draft_that_gh_failed_to_delete_is_finished(agent, hub, files):
    hub.fail_write(Fault.REJECT_422, on="PATCH")
    hub.fail_write(Fault.NO_COMMIT_502, on="DELETE")
    agent.ok(RELEASE)
    assert [(release.draft, len(release.assets)) for release in hub.releases] == [(False, 2)]


@slow
def test_a_release_killed_between_uploads_is_finished(agent, hub, files):
    agent.killed(RELEASE, lambda: any(release.assets for release in hub.releases), on="assets")
    agent.ok(RELEASE)
    assert [(release.draft, len(release.assets)) for release in hub.releases] == [(False, 2)]


@slow
def test_a_release_that_lacks_a_file_is_not_published(agent, hub, files):
    hub.fail_write(Fault.COMMIT_THEN_502)
    hub.fail_write(Fault.REJECT_422, on="assets")
    done = agent.run(RELEASE)
    assert (done.returncode, done.stdout, hub.releases[0].draft) == (1, f"{hub.releases[0].url}\n", True)
    assert "lacks the file app.bin, publication" in done.stderr


@slow
def test_another_draft_of_the_same_tag_is_left_alone(agent, hub, files):
    older = hub.add_release("v1.0", draft=True, body="Notes", age=60)
    hub.fail_write(Fault.COMMIT_THEN_502)
    agent.ok(RELEASE)
    assert (older.draft, older.assets, [release.draft for release in hub.releases]) == (True, [], [True, False])


@slow
def test_a_filter_that_fails_does_not_hide_the_object(agent, hub):
    done = agent.run("gh api repos/o/r/issues -f title=T --jq '.title | keys'")
    assert done.returncode == 1 and hub.issues[1].url in done.stderr
    assert agent.ok("gh api repos/o/r/issues -f title=T --jq .number").stdout == "3\n"
    assert len(hub.writes) == 1


@slow
def test_an_upload_of_ours_that_fails_and_yet_arrives_counts(agent, hub, files):
    hub.fail_write(Fault.COMMIT_THEN_502)
    hub.fail_write(Fault.COMMIT_THEN_502, on="assets")
    agent.ok(RELEASE)
    assert [(release.draft, len(release.assets)) for release in hub.releases] == [(False, 2)]


@slow
def test_a_draft_that_lands_after_the_resend_is_reported_and_kept(agent, hub, files):
    hub.fail_write(Fault.NO_COMMIT_502)
    agent.ok(RELEASE)
    late = hub.add_release("v1.0", draft=True, body="Notes")
    assert f"{hub.releases[0].url} and {late.url}" in agent.ok(RELEASE).stderr
    assert len(hub.releases) == 2


def leave_stubs(hub, stubs):
    """Make the first upload fail, and leave these assets in the state `starter`."""

    def weather(request):
        if request.name.endswith("/assets"):
            hub.releases[0].stubs |= stubs
            hub.write_weather = lambda _: None
            return Fault.NO_COMMIT_502, 0
        return None

    hub.write_weather = weather


@pytest.mark.parametrize("uploader", ["gh", pytest.param("safeexec", marks=slow)])
def test_the_stub_that_our_failed_upload_left_is_replaced(agent, hub, files, uploader):
    if uploader == "safeexec":
        hub.fail_write(Fault.COMMIT_THEN_502)
    leave_stubs(hub, {"app.bin": hub.login, "other.bin": hub.login})
    agent.ok("gh release create v1.0 app.bin -R o/r -n Notes --draft")
    assert [(release.assets, release.stubs) for release in hub.releases] == [(["app.bin"], {"other.bin": hub.login})]


def test_somebody_elses_stub_is_never_deleted(agent, hub, files):
    leave_stubs(hub, {"app.bin": "hubot"})
    done = agent.run("gh release create v1.0 app.bin -R o/r -n Notes --draft")
    assert (done.returncode, hub.releases[0].stubs) == (1, {"app.bin": "hubot"})
    assert "lacks the file app.bin" in done.stderr
