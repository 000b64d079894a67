"""GitHub creates that curl sends."""

import json

import pytest

from tests.remote.standin import TOKEN, Fault
from tests.world import need

slow = pytest.mark.slow
CURL = f"curl -sS -H 'Authorization: Bearer {TOKEN}' http://api.github.localhost"
ISSUE = f"""{CURL}/repos/o/r/issues -d '{{"title": "Crash"}}'"""


@pytest.fixture(autouse=True)
def curl_and_no_login(hub):
    need("curl")
    (hub.gh_config / "hosts.yml").unlink()


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("", Fault.COMMIT_THEN_502),
        pytest.param("-f --retry 3", Fault.COMMIT_THEN_502, marks=slow),
        pytest.param("-D headers", Fault.COMMIT_THEN_TRUNCATE, marks=slow),
        pytest.param("-L", Fault.NO_COMMIT_DROP, marks=slow),
    ],
)
def test_output_and_status_are_those_of_a_clean_send(agent, hub, options, fault):
    hub.fail_write(fault)
    done = agent.ok(f"{ISSUE} {options} -o reply.json -w '%{{http_code}}'")
    reply = json.loads((agent.world.root / "reply.json").read_text())
    assert (done.stdout, [reply["html_url"]]) == ("201", [issue.url for issue in hub.issues[1:]])
    assert TOKEN not in str(agent.world.query("SELECT * FROM intents"))


@slow
def test_a_rejection_keeps_curls_own_output_and_status(agent, hub):
    hub.fail_write(Fault.REJECT_422)
    done = agent.run(ISSUE)
    assert (done.returncode, json.loads(done.stdout)["status"], done.stderr) == (0, "422", "")
    assert [intent["state"] for intent in agent.intents()] == ["failed"]


@slow
def test_a_body_from_stdin_is_sent_again_and_its_repeat_is_not(agent, hub):
    line = f"""echo '{{"body": "Zoë"}}' | {CURL}/repos/o/r/issues/1/comments --json @-"""
    hub.fail_write(Fault.NO_COMMIT_502)
    first, again = agent.ok(line), agent.ok(line)
    assert json.loads(first.stdout) == json.loads(again.stdout)
    assert [comment.body for comment in hub.comments] == ["Zoë"]


@slow
def test_a_graphql_error_in_a_200_is_checked(agent, hub):
    thread = hub.add_review_comment(hub.pulls[0], "This leaks.", author="hubot").thread_id
    query = "mutation($in: In!) { addPullRequestReviewThreadReply(input: $in) { comment { url } } }"
    body = json.dumps({"query": query, "variables": {"in": {"pullRequestReviewThreadId": thread, "body": "Fixed."}}})
    hub.fail_write(Fault.COMMIT_THEN_ERROR)
    done = agent.ok(f"{CURL}/graphql -d '{body}'")
    (reply,) = hub.review_comments[1:]
    assert json.loads(done.stdout) == {"data": {"addPullRequestReviewThreadReply": {"comment": {"url": reply.url}}}}
