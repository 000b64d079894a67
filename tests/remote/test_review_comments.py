"""Inline review comments and replies in review threads, by REST and GraphQL."""

import json

import pytest

from tests.remote.standin import Fault

slow = pytest.mark.slow
REPLY = "gh api repos/o/r/pulls/2/comments/ID/replies -f body=Fixed. --jq .html_url"
INLINE = "gh api repos/o/r/pulls/2/comments -f body=Fixed. -f path=a.py -F line=3 -f commit_id=abc --jq .html_url"
THREAD_REPLY = """gh api graphql -f thread=PRRT_ID -f query='mutation($thread: ID!, $body: String = "Fixed.") {
    sent: addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $thread, body: $body}) {
        clientMutationId comment { ...shown } } }
    fragment shown on PullRequestReviewComment { link: url }' -f body=Fixed. --jq .data.sent.comment.link"""
THREAD = """gh api graphql -f query='mutation {
    addPullRequestReviewThread(input: {pullRequestId: "PULL", path: "a.py", line: 3, body: "Fixed."}) {
        thread { comments(first: 1) { nodes { url } } } } }' --jq '.data[].thread.comments.nodes[0].url'"""


@pytest.fixture
def fill(hub):
    """Start a thread on #2, and return a function that puts its ids into a command."""
    first = hub.add_review_comment(hub.pulls[0], "This leaks.", author="hubot", age=9000)
    return lambda line, comment=first: (
        line.replace("_ID", f"_{comment.id}").replace("/ID", f"/{comment.id}").replace("PULL", hub.pulls[0].node_id)
    )


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (REPLY, Fault.COMMIT_THEN_502),
        (THREAD_REPLY, Fault.COMMIT_THEN_ERROR),
        pytest.param(INLINE, Fault.COMMIT_THEN_DROP, marks=slow),
        pytest.param(THREAD, Fault.COMMIT_THEN_502, marks=slow),
        pytest.param(THREAD_REPLY, Fault.NO_COMMIT_502, marks=slow),
    ],
    ids=["reply", "thread reply", "inline", "thread", "lost thread reply"],
)
def test_a_failed_send_and_its_repeat_make_one_comment(agent, hub, fill, line, fault):
    hub.fail_write(fault)
    first, again = agent.ok(fill(line)), agent.ok(fill(line))
    assert [f"{each.url}\n" for each in hub.review_comments[1:]] == [first.stdout] == [again.stdout]


@slow
@pytest.mark.parametrize("line", [REPLY, THREAD_REPLY], ids=["REST", "GraphQL"])
def test_the_same_words_are_sent_in_another_thread_or_after_an_answer(agent, hub, fill, line):
    first, second = hub.review_comments[0], hub.add_review_comment(hub.pulls[0], "So does this.", author="hubot")
    agent.ok(fill(line) + " > /dev/null")
    hub.fail_write(Fault.NO_COMMIT_502)
    agent.ok(fill(line, second))
    hub.add_reply(first.id, "It is not.", author="hubot")
    agent.ok(fill(line))
    assert [each.parent for each in hub.review_comments if each.body == "Fixed."] == [first.id, second.id, first.id]


@slow
def test_a_reply_to_a_reply_is_found_under_the_first_comment(agent, hub, fill):
    answer = hub.add_reply(hub.review_comments[0].id, "Agreed.", author="hubot")
    hub.fail_write(Fault.COMMIT_THEN_502)
    agent.ok(f"gh api repos/o/r/pulls/2/comments -f body=Fixed. -F in_reply_to={answer.id}")
    agent.ok(fill(REPLY, answer))
    assert len(hub.writes) == 1


@slow
def test_a_recovered_mutation_prints_what_a_clean_one_does(agent, hub, fill):
    line = fill(THREAD_REPLY).partition(" --jq")[0]
    clean, repeated = agent.ok(line), agent.ok(line)
    assert json.loads(repeated.stdout) == json.loads(clean.stdout)
    assert len(hub.writes) == 1
