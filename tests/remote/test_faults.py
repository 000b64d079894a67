"""Each kind of create, under each fault, makes one object and prints what a clean run prints."""

import signal

import pytest

from tests.remote.agent import COMMENT, ISSUE, PULL, PULL_COMMENT, RELEASE, REVIEW, forget_command
from tests.remote.standin import TOKEN, Fault
from tests.waiting import until

slow = pytest.mark.slow
URL = " --jq .html_url"
CREATES = {
    "issue": (ISSUE, "issues"),
    "pull": (PULL, "pulls"),
    "comment": (COMMENT, "comments"),
    "pull-comment": (PULL_COMMENT, "comments"),
    "review": (REVIEW, "reviews"),
    "release": (RELEASE, "releases"),
    "draft": (RELEASE + " --draft", "releases"),
    "api-issue": ("gh api repos/o/r/issues -f title=T -f body=B" + URL, "issues"),
    "api-pull": ("gh api /repos/o/r/pulls -f title=T -f head=topic -f base=main" + URL, "pulls"),
    "api-comment": ("gh api -X POST repos/o/r/issues/1/comments -F body=Hm" + URL, "comments"),
    "api-review": ("gh api repos/o/r/pulls/2/reviews -f event=COMMENT -f body=Hm" + URL, "reviews"),
    "api-release": ("gh api repos/o/r/releases -f tag_name=v2 -F draft=true" + URL, "releases"),
}
UNCLEAR = [
    Fault.COMMIT_THEN_502,
    Fault.COMMIT_THEN_DROP,
    Fault.COMMIT_THEN_TRUNCATE,
    Fault.COMMIT_THEN_ERROR,
    Fault.NO_COMMIT_502,
    Fault.NO_COMMIT_DROP,
]
QUICK = dict(zip(["issue", "pull", "comment", "review", "release", "api-issue"], UNCLEAR, strict=True))


def every_create_under_every_fault():
    """`make test` has each fault once, each with another create."""
    for name in CREATES:
        for fault in UNCLEAR:
            marks = () if QUICK.get(name) is fault else slow
            yield pytest.param(name, fault, marks=marks, id=f"{name}-{fault.name.lower()}")


@pytest.mark.parametrize(("name", "fault"), list(every_create_under_every_fault()))
def test_an_unclear_failure_ends_as_a_clean_run_does(agent, hub, name, fault):
    line, kind = CREATES[name]
    before = len(getattr(hub, kind))
    hub.fail_write(fault)
    done = agent.ok(line)
    [made] = getattr(hub, kind)[before:]
    assert done.stdout == ("" if name == "review" else f"{made.url}\n")
    assert len(hub.writes) == (2 if fault.name.startswith("NO_COMMIT") else 1)
    [remark] = [row for row in done.stderr.splitlines() if row.startswith("safeexec: ")]
    assert ("sent again and made" if len(hub.writes) == 2 else "Nothing was sent again") in remark


@pytest.mark.parametrize("name", [name if name == "issue" else pytest.param(name, marks=slow) for name in CREATES])
def test_a_success_costs_no_extra_request_and_says_nothing(agent, hub, name):
    line, kind = CREATES[name]
    plain = agent.world.run(["bash", "-c", line])
    requests = [(request.name, request.body) for request in hub.requests]
    getattr(hub, kind).pop()
    hub.requests.clear()
    done = agent.ok(line)
    assert sorted(name for name, _ in requests) == sorted(request.name for request in hub.requests)
    assert hub.writes[0].body == requests[-1][1]
    assert done.stderr == plain.stderr


@slow
def test_a_late_write_is_waited_for(agent, hub):
    agent.set_policy(settle_seconds=90)
    hub.fail_write(Fault.COMMIT_LATE, seconds=1.5)
    assert agent.ok(ISSUE).stdout == f"{hub.issues[1].url}\n"
    assert len(hub.writes) == 1


def test_a_write_later_than_the_settling_time_is_reported_and_kept(agent, hub):
    hub.fail_write(Fault.NO_COMMIT_502)
    agent.ok(ISSUE)
    hub.add_issue("Crash on save", "Steps: open, save.")
    both = f"{hub.issues[1].url} and {hub.issues[2].url}"
    assert both in agent.world.verb("remote", "check").stderr
    assert both in agent.ok(ISSUE).stderr
    assert len(hub.issues) == 3


@pytest.mark.parametrize("fault", [Fault.REJECT_422, pytest.param(Fault.RATE_LIMIT_403, marks=slow)])
def test_a_rejection_is_ghs_own_and_holds_nothing_back(agent, hub, fault):
    agent.set_policy(settle_seconds=1000)
    hub.fail_write(fault)
    plain = agent.world.run(["bash", "-c", ISSUE])
    hub.fail_write(fault)
    done = agent.run(ISSUE)
    assert (done.returncode, done.stdout, done.stderr) == (1, plain.stdout, plain.stderr)
    assert agent.ok(ISSUE).stdout == f"{hub.issues[1].url}\n"


@slow
@pytest.mark.parametrize(
    ("line", "words"),
    [
        (ISSUE.replace("o/r", "o/typo") + " -a hubot", "o/typo"),
        (f"GH_TOKEN=wrong {ISSUE} -a hubot", "401"),
        (f"GH_CONFIG_DIR=logged-out {ISSUE} -a hubot", ""),
        (f"{ISSUE} --label timeout", "timeout"),
        (f"{ISSUE} --no-such-flag", "unknown flag"),
        ("gh pr comment nowhere -R o/r -b B", "nowhere"),
        ("gh issue create -R o/r -t T -F no-such-file", "no-such-file"),
    ],
)
def test_a_mistake_gets_ghs_own_error(agent, hub, line, words):
    plain, done = agent.world.run(["bash", "-c", line]), agent.run(line)
    assert (done.returncode, done.stderr) == (plain.returncode, plain.stderr)
    assert done.returncode and words in done.stderr


def test_nothing_is_resent_while_reads_are_down(agent, hub):
    agent.set_policy(deadline_seconds=1.5)
    hub.fail_write(Fault.COMMIT_THEN_502)
    hub.fail_reads(10_000)
    first, second = agent.run(ISSUE), agent.run(ISSUE.replace("Steps", "To see it"))
    assert (first.returncode, first.stdout, second.returncode, len(hub.writes)) == (75, "", 75, 1)
    assert 'cannot tell whether issue "Crash on save" in o/r was made' in second.stderr
    hub.clear_faults()
    agent.set_policy()
    assert agent.ok(ISSUE).stdout == f"{hub.issues[1].url}\n"


@slow
def test_forgetting_an_unresolved_intent_lets_it_be_sent(agent, hub):
    agent.set_policy(deadline_seconds=1, settle_seconds=1000)
    hub.fail_write(Fault.NO_COMMIT_502)
    done = agent.run(ISSUE)
    assert done.returncode == 75
    agent.ok(forget_command(done.stderr))
    assert agent.ok(ISSUE).stdout == f"{hub.issues[1].url}\n"


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=slow)])
def test_a_reworded_retry_after_a_kill_finds_the_first(agent, hub, number):
    agent.killed(ISSUE, lambda: len(hub.issues), number=number)
    done = agent.ok("gh issue new --repo=O/R '--title=crash on  save ' -bShorter")
    assert (done.stdout, len(hub.writes)) == (f"{hub.issues[1].url}\n", 1)


@slow
def test_a_kill_of_gh_alone_sends_nothing_more(agent, hub):
    hub.fail_write(Fault.COMMIT_THEN_HANG)
    with agent.start(f"{ISSUE} & echo $!; wait $!; echo $?") as child:
        step = child.stdout.readline().strip()
        until(lambda: len(hub.issues) == 2)
        agent.world.sh(f"kill {step}")
        out, errors = child.communicate()
    assert (out, len(hub.writes)) == ("143\n", 1)
    assert "may have been made" in errors


@slow
def test_a_send_that_hangs_after_making_the_object_is_not_waited_for(agent, hub):
    agent.set_policy(deadline_seconds=25)
    hub.fail_write(Fault.COMMIT_THEN_HANG)
    assert agent.ok(ISSUE).stdout == f"{hub.issues[1].url}\n"


@slow
def test_sends_that_keep_failing_end_at_the_deadline(agent, hub):
    agent.set_policy(deadline_seconds=8)
    hub.write_weather = lambda _: (Fault.NO_COMMIT_502, 0)
    done = agent.run(ISSUE)
    assert (done.returncode, done.stdout, len(hub.issues)) == (75, "", 1)
    assert "HTTP 502" in done.stderr and "safeexec remote check" in done.stderr


@slow
def test_an_unwritable_ledger_refuses_the_create(agent, hub):
    agent.ok("true")
    agent.world.query("CREATE TRIGGER full BEFORE INSERT ON intents BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    done = agent.run(ISSUE)
    assert done.returncode in (70, 77) and not hub.writes
    assert "did not send" in done.stderr and "disk is full" in done.stderr


def test_no_token_is_stored(agent, hub):
    secret = "ghp_" + "a1B2" * 9
    hub.fail_write(Fault.COMMIT_THEN_502)
    agent.ok(f"gh issue create -R o/r -t '{'x' * 40} {secret}' -b \"{secret} $(gh auth token)\"")
    stored = b"".join(path.read_bytes() for path in agent.world.state.rglob("*") if path.is_file())
    assert b"xxxxxxxx" in stored
    assert secret[:12].encode() not in stored and TOKEN.encode() not in stored


@pytest.mark.parametrize(
    "line",
    [
        "gh api repos/o/r/labels -f name=x",
        pytest.param("gh api graphql -f query='mutation { addStar(input: {}) { __typename } }'", marks=slow),
        pytest.param("gh label create x -R o/r", marks=slow),
        pytest.param("echo text | gh gist new -", marks=slow),
        pytest.param('gh api repos/o/r/issues -f title=T -H "Authorization: token $(gh auth token)"', marks=slow),
        pytest.param("echo '{' '\"name\": 1}' | gh api repos/o/r/issues --input -", marks=slow),
    ],
)
def test_a_write_that_cannot_be_checked_is_flagged_and_then_held(agent, hub, line):
    hub.fail_write(Fault.NO_COMMIT_502)
    done = agent.run(line)
    assert (done.returncode, len(hub.writes)) == (1, 1)
    assert "502" in done.stderr and "may have happened" in done.stderr.splitlines()[-1]
    held = agent.run(line)
    assert (held.returncode, len(hub.writes)) == (75, 1)
    agent.ok(forget_command(held.stderr))
    hub.fail_write(Fault.REJECT_422)
    assert "safeexec" not in agent.run(line).stderr


@slow
@pytest.mark.parametrize("mistake", ["--label nosuch", "--label bug --no-such-flag"])
def test_a_mistake_that_stops_gh_before_it_writes_needs_no_check(agent, hub, mistake):
    hub.fail_reads(10_000, on="GET ")
    done = agent.run(f"{ISSUE} {mistake}")
    assert done.returncode == 1 and "safeexec" not in done.stderr
