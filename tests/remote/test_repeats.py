"""When the same command after a success is a repeat, and when it is meant."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.remote.agent import COMMENT, ISSUE, PULL, PULL_COMMENT, RELEASE, REVIEW, forget_command
from tests.remote.standin import Fault
from tests.remote.standin.shapes import Shapes

slow = pytest.mark.slow


def test_a_repeat_returns_the_first_until_it_is_forgotten(agent, hub):
    first = agent.ok(ISSUE)
    again = agent.ok("printf 'Steps: open, save.\\r\\n' | GH_REPO=o/r gh issue new -F- --title 'Crash on save'")
    assert (again.stdout, len(hub.writes)) == (first.stdout, 1)
    assert again.stderr.startswith(f'safeexec: issue "Crash on save" in o/r ({hub.issues[1].url}) was already made')
    agent.ok(forget_command(again.stderr))
    assert agent.ok(ISSUE).stdout == f"{hub.issues[2].url}\n"


@slow
@pytest.mark.parametrize(
    ("first", "again"),
    [
        (PULL, PULL.replace("-H topic -B main", "--head o:topic")),
        (COMMENT, "gh issue comment http://github.localhost/o/r/issues/1 --body='Seen again.'"),
        (PULL_COMMENT, "gh pr comment older -R o/r -b Rebased."),
        (REVIEW, "gh pr review '#2' -R o/r -ab Fine."),
        (RELEASE, RELEASE),
        (RELEASE + " -d", RELEASE + " --draft=true"),
        ("gh api repos/o/r/issues -f title=T --jq .number", "gh api repos/o/r/issues -F title=T -q .number"),
        (f"{COMMENT}; {COMMENT.replace('Seen', 'And')}",) * 2,
        (f"{REVIEW.replace('--approve', '--comment')}; {REVIEW}",) * 2,
    ],
)
def test_each_kind_is_known_again_in_another_spelling(agent, hub, first, again):
    printed, writes = agent.ok(first).stdout, len(hub.writes)
    done = agent.ok(again)
    assert (done.stdout, len(hub.writes)) == (printed, writes)
    assert "already made" in done.stderr


def test_racing_callers_make_one(agent, hub):
    with ThreadPoolExecutor(3) as pool:
        printed = {done.stdout for done in pool.map(agent.ok, [ISSUE] * 3)}
    assert (printed, len(hub.writes)) == ({f"{hub.issues[1].url}\n"}, 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ISSUE, ISSUE.replace("open, save", "paste, save")),
        pytest.param(COMMENT, COMMENT.replace(" 1 ", " 2 "), marks=slow),
        pytest.param(ISSUE, ISSUE.replace("o/r", "me/r"), marks=slow),
        pytest.param(PULL, PULL.replace("main", "stable"), marks=slow),
        pytest.param(PULL, PULL.replace("topic", "me:topic"), marks=slow),
        pytest.param(f"{REVIEW}; gh pr review 2 -R o/r -rb No.", REVIEW, marks=slow),
    ],
)
def test_other_content_or_another_target_is_new(agent, hub, first, second):
    agent.ok(first)
    writes = len(hub.writes)
    assert "nothing was sent" not in agent.ok(second).stderr
    assert len(hub.writes) == writes + 1


@slow
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (RELEASE, RELEASE + " --prerelease"),
        (PULL, PULL.replace("Fix", "Mend")),
        (RELEASE, "gh api repos/o/r/releases -f tag_name=v1.0 -f body=Notes."),
    ],
)
def test_other_content_for_a_name_that_is_taken_gets_ghs_error(agent, hub, first, second):
    agent.ok(first)
    plain, done = agent.world.run(["bash", "-c", second]), agent.run(second)
    assert (done.returncode, done.stdout, done.stderr) == (1, plain.stdout, plain.stderr)


def reply(hub):
    hub.add_comment(hub.pulls[0], "Mended, please check.", author="hubot")


def push(hub):
    hub.clock_skew += 5
    hub.push_to(hub.pulls[0], "b" * 40)


def review(hub):
    hub.clock_skew += 5
    hub.add_review(hub.pulls[0], "COMMENT", "Hm.", author="hubot")


def review_from_elsewhere(hub):
    hub.clock_skew += 5
    hub.add_review(hub.pulls[0], "COMMENT", "Hm.")


def other_account(hub):
    hub.login = "hubot"


def hidden_reply(hub):
    hub.list_lag = 600
    reply(hub)


@pytest.mark.parametrize(
    ("line", "meanwhile"),
    [
        (PULL_COMMENT, reply),
        *(
            pytest.param(*case, marks=slow)
            for case in [
                (PULL_COMMENT, push),
                (RELEASE + " -d", lambda hub: hub.releases.clear()),
                (PULL_COMMENT, review),
                (PULL_COMMENT, review_from_elsewhere),
                (PULL_COMMENT, hidden_reply),
                (PULL_COMMENT, lambda hub: hub.comments.clear()),
                (REVIEW, reply),
                (REVIEW, push),
                (REVIEW, other_account),
                (ISSUE, lambda hub: hub.delete_issue(hub.issues[1])),
                (PULL, lambda hub: vars(hub.pulls[1]).update(state="closed")),
                (RELEASE, lambda hub: hub.releases.clear()),
            ]
        ),
    ],
)
def test_a_repeat_is_sent_once_things_have_moved_on(agent, hub, line, meanwhile):
    agent.ok(line)
    meanwhile(hub)
    assert "safeexec" not in agent.ok(line).stderr
    assert len(hub.writes) == 2


@pytest.mark.parametrize("verdict", ["--comment", pytest.param("--approve", marks=slow)])
def test_our_own_later_review_is_no_reply(agent, hub, verdict):
    first = agent.ok(PULL_COMMENT).stdout
    hub.clock_skew += 5
    agent.ok(REVIEW.replace("--approve", verdict))
    assert (agent.ok(PULL_COMMENT).stdout, len(hub.writes)) == (first, 2)


@slow
def test_a_change_to_a_pull_request_that_is_no_push_leaves_a_comment_a_repeat(agent, hub):
    agent.ok(PULL_COMMENT)
    hub.pulls[0].updated += 5
    assert "already made" in agent.ok(PULL_COMMENT).stderr


@slow
@pytest.mark.parametrize(("line", "seconds"), [(ISSUE, 86400), (COMMENT, 600)])
def test_a_repeat_after_its_window_is_new(agent, hub, line, seconds):
    agent.ok(line)
    agent.world.query("UPDATE intents SET resolved = resolved - ?", seconds + 1)
    agent.ok(line)
    assert len(hub.writes) == 2


@slow
def test_an_object_made_a_moment_ago_is_not_taken_for_a_failed_second(agent, hub):
    agent.ok(COMMENT)
    hub.add_comment(hub.issues[0], "Mended.", author="hubot")
    hub.fail_write(Fault.NO_COMMIT_502)
    assert agent.ok(COMMENT).stdout == f"{hub.comments[2].url}\n"


@slow
def test_a_release_that_was_deleted_and_made_again_is_recovered(agent, hub):
    agent.ok(RELEASE)
    hub.releases.clear()
    hub.fail_write(Fault.COMMIT_THEN_502)
    assert agent.ok(RELEASE).stdout == f"{hub.releases[0].url}\n"


@slow
def test_with_reads_down_an_issue_is_answered_from_the_ledger_and_a_comment_is_not(agent, hub):
    printed = agent.ok(f"{ISSUE}; {COMMENT}").stdout.splitlines()
    agent.set_policy(deadline_seconds=1)
    hub.fail_reads(10_000)
    done = agent.run(f"{ISSUE}; {COMMENT}")
    assert (done.returncode, done.stdout.splitlines(), len(hub.writes)) == (75, printed[:1], 2)


@slow
def test_a_draft_that_the_list_omits_is_still_a_repeat(agent, hub):
    hub.list_lag = 600
    assert agent.ok(RELEASE + " -d").stdout == agent.ok(RELEASE + " -d").stdout
    assert len(hub.releases) == 1


@slow
@pytest.mark.parametrize("later", [PULL_COMMENT.replace("Rebased", "Tested"), REVIEW])
def test_our_own_later_words_are_not_taken_for_a_push_where_pushes_cannot_be_read(agent, hub, monkeypatch, later):
    shape = Shapes.pull

    def from_a_deleted_fork(self, pull):
        data = shape(self, pull)
        return data | {"head": data["head"] | {"repo": None}}

    monkeypatch.setattr(Shapes, "pull", from_a_deleted_fork)
    first = agent.ok(PULL_COMMENT).stdout
    hub.clock_skew += 5
    agent.ok(later)
    assert agent.ok(PULL_COMMENT).stdout == first
    push(hub)
    assert agent.ok(PULL_COMMENT).stdout == f"{hub.comments[-1].url}\n" != first


@slow
def test_an_object_whose_url_was_never_printed_is_not_taken_for_a_failed_second(agent, hub):
    line = "gh api repos/o/r/issues/2/comments -f body=Hm --jq .id"
    hub.clock_skew += 60  # so that the first looks no older than the second send, however slow the machine
    agent.ok(line)
    reply(hub)
    hub.clock_skew -= 60
    hub.fail_write(Fault.NO_COMMIT_502)
    assert agent.ok(line).stdout == f"{hub.comments[2].id}\n"


def test_a_window_of_zero_sends_every_repeat(agent, hub):
    agent.set_policy(comment_repeat_seconds=0)
    assert agent.ok(COMMENT).stdout != agent.ok(COMMENT).stdout
    assert len(hub.comments) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("gh api repos/o/r/issues -f title='Crash on save' --silent", ISSUE),
        pytest.param(PULL, PULL.replace("topic", "other"), marks=pytest.mark.slow),
    ],
)
def test_the_same_title_again_is_sent_and_names_the_first(agent, hub, first, second):
    assert agent.ok(first).stderr.count("safeexec") == 0
    done = agent.ok(second)
    earlier, later = hub.issues[1:] + hub.pulls[1:]
    assert done.stdout == f"{later.url}\n"
    assert f"({earlier.url}) was made" in done.stderr and "with the same title" in done.stderr
