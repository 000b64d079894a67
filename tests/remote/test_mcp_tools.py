"""Writes through MCP tools, as the hooks see them. tests/clients drives the real clients."""

import json
import re
from pathlib import Path

import pytest

from safeexec.harnesses import install
from safeexec.harnesses.mcp_calls import answer_mcp_call
from safeexec.harnesses.registry import load_harness
from safeexec.policy.compiled import load_policy
from safeexec.remote.check import forget_intent
from safeexec.remote.mcp.results import read_result
from safeexec.remote.mcp.tools import McpCall, hook_matcher
from safeexec.store.ledger import open_ledger
from tests.remote.agent import ISSUE

TABLES = ("lines", "intents", "intent_events")
TIMED_OUT = "MCP error -32001: Request timed out"
CRASH = {"owner": "o", "repo": "r", "title": "Crash on save", "body": "Steps: open, save."}


def text(value):
    return [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]


class Hooks:
    """Plays a client's hooks in this process. Each call has a new id."""

    def __init__(self, world):
        self.world, self.calls = world, 0

    def tell(self, name, **fields):
        event = load_harness("claude").parse(self.call | {"hook_event_name": name} | fields)
        return answer_mcp_call(event, event.mcp)

    def before(self, tool="tracker__create_issue", given=CRASH):
        self.calls += 1
        self.call = {"session_id": "s", "cwd": str(self.world.root), "tool_use_id": str(self.calls)}
        self.call |= {"tool_name": f"mcp__{tool}", "tool_input": given}
        return self.tell("PreToolUse")

    def succeed(self, result="ok", **fields):
        return self.tell("PostToolUse", tool_response=text(result), **fields)

    def fail(self, error=TIMED_OUT):
        return self.tell("PostToolUseFailure", error=error)

    def set_policy(self, settings):
        path = self.world.home / ".config/safeexec/policy.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"[remote]\n{settings}\n")


@pytest.fixture
def hooks(sealed_process):
    return Hooks(sealed_process)


@pytest.fixture
def github(hooks, agent, hub, monkeypatch):
    for name, value in hub.env.items():
        monkeypatch.setenv(name, value)
    return hooks


def states():
    return [intent.state for intent in reversed(open_ledger().latest(20))]


def test_a_tools_name_says_whether_it_writes_and_creates(hooks):
    creates = "create_issue createJiraIssue slack_send_message chat_postMessage API-post-page GITHUB_CREATE_AN_ISSUE"
    creates += " add_issue_comment save_issue create_list post_status comment_on_issue create_merge_request"
    changes = "issue_write update_issue merge_pull_request push_files create_or_update_file get_or_create_user"
    reads = "list_issues get_post issue_read merge_request_list searchJiraIssuesUsingJql get_settings address_of"
    reads += " getTransitionsForJiraIssue browser_click browser_file_upload get_issue_comment query"
    policy = load_policy()
    calls = [McpCall("tracker", name, {}) for name in f"{creates} {changes} {reads}".split()]
    writes = [call for call in calls if call.is_write(policy)]
    assert [call.tool for call in writes] == f"{creates} {changes}".split()
    assert [call.tool for call in writes if call.creates] == creates.split()
    matcher = hook_matcher("mcp__", policy)
    assert [call.tool for call in writes if not re.search(matcher, f"mcp__tracker__{call.tool}")] == []
    assert not any(re.search(matcher, name) for name in ("mcp__t__list_issues", "mcp__t__get_settings", "TodoWrite"))
    assert McpCall("github", "issue_write", {"method": "create"}).creates
    assert not McpCall("linear", "save_issue", {"id": "A-1"}).creates
    assert not McpCall("filesystem", "create_directory", {}).is_write(policy)


@pytest.mark.parametrize(
    ("error", "state"),
    [
        (TIMED_OUT, "unresolved"),
        ("MCP error -32000: Connection closed", "unresolved"),
        ("failed to create issue: POST https://api.github.com/repos/o/r/issues: 502 []", "unresolved"),
        ("Streamable HTTP error: Error POSTing to endpoint: Bad Gateway", "unresolved"),
        ("Request failed with status code 503", "unresolved"),
        ("", "unresolved"),
        ("MCP error -32602: Invalid arguments: timeout must be a number", "failed"),
        ("POST https://api.github.com/repos/o/r/issues: 422 Validation Failed", "failed"),
        ("The title must be under 500 characters", "failed"),
        ("connect ECONNREFUSED 127.0.0.1:9", "failed"),
        ('error for function call: {"title":"It timed out"} with response: no such team', "failed"),
    ],
)
def test_an_error_is_clear_or_not(error, state):
    call = McpCall("tracker", "create_issue", {"title": "It timed out"})
    assert read_result(call, None, error).state == state
    assert read_result(call, {"isError": True, "content": text(error)}, None).state == state


@pytest.mark.parametrize(
    ("result", "address"),
    [
        ({"user": {"html_url": "https://t.test/me"}, "html_url": "https://t.test/7"}, "https://t.test/7"),
        ("Noted https://sent.test/a as https://me:pw@t.test/7?token=x.", "https://t.test/7"),
        ({"id": 10001, "key": "PROJ-7"}, "PROJ-7"),
        ("Done", ""),
    ],
)
def test_a_results_address(result, address):
    call = McpCall("tracker", "create_issue", {"body": "See https://sent.test/a"})
    assert read_result(call, text(result), None).url == address


@pytest.mark.parametrize("closes", [True, False])
def test_an_unknown_outcome_holds_the_identical_retry_until_it_is_forgotten(hooks, closes):
    assert hooks.before() == ""
    assert not closes or "nobody knows" in hooks.fail()
    [intent] = open_ledger().unresolved()
    assert hooks.before(given=dict(reversed(CRASH.items()))).endswith(f"safeexec remote forget {intent.id}")
    assert hooks.before(given={"title": "Another"}) == ""
    forget_intent(intent, open_ledger(), load_policy())
    assert hooks.before() == ""


def test_a_rejected_call_and_a_repeated_update_are_sent_again(hooks):
    hooks.before()
    assert (hooks.fail("No such team"), hooks.before()) == ("", "")
    for _ in range(2):
        assert (hooks.before("tracker__update_issue"), hooks.succeed()) == ("", "")
    assert states() == ["failed", "unresolved", "made", "made"]


@pytest.mark.parametrize("address", [{"url": "https://t.test/7"}, {"key": "PROJ-7"}])
def test_a_repeated_create_gets_the_first_address_until_something_is_removed(hooks, address):
    hooks.before(), hooks.succeed(address)
    assert f"and made {next(iter(address.values()))}\n" in hooks.before()
    hooks.before("tracker__delete_issue", {"id": 7}), hooks.succeed()
    assert hooks.before() == ""


def test_a_call_that_two_hooks_announce_and_another_rewrites_is_one_write(hooks):
    assert (hooks.before(), hooks.tell("PreToolUse")) == ("", "")
    hooks.succeed(tool_input={"title": "Rewritten"})
    assert states() == ["made"]


def test_a_policy_adds_and_exempts_tools_and_turns_denials_off(hooks):
    hooks.set_policy('mcp_tools = ["my-ci__run_*"]\nmcp_exempt_tools = ["create_issue"]')
    assert (hooks.before(), hooks.before(), states()) == ("", "", [])
    assert [bool(hooks.before("my-ci__run_job")) for _ in range(2)] == [False, True]
    assert re.search(hook_matcher("mcp_", load_policy()), "mcp_my-ci_run_job")
    hooks.set_policy("hold = false\nrepeat_seconds = 0")
    assert [hooks.before(), hooks.before(), hooks.succeed(), hooks.before()] == [""] * 4


@pytest.mark.parametrize("author", ["", "the-servers-account"])
def test_githubs_issue_is_found_after_a_time_out(github, hub, author):
    assert github.before("github__issue_write", CRASH | {"method": "create"}) == ""
    hub.add_issue(CRASH["title"], CRASH["body"], author=author)
    assert "it is checked first" in github.fail()
    assert re.search(r"attempt succeeded.*/o/r/issues/3$", github.before("github__create_issue"))
    assert "/o/r/issues/3\n" in github.before("github__create_issue")
    assert states() == ["made"]


def test_githubs_comment_is_sent_again_if_it_was_not_made(github, hub):
    comment = ("github__add_issue_comment", {"owner": "o", "repo": "r", "issue_number": 1, "body": "Seen again."})
    github.before(*comment), github.fail()
    assert github.before(*comment) == ""
    hub.add_comment(hub.issues[0], "Seen again.")
    assert "/o/r/issues/1#issuecomment-" in github.before(*comment)
    assert "Seen again" not in repr(open_ledger().latest(5))


def test_githubs_pull_request_review_and_reply_are_found(github, hub):
    def retried(tool, given, make):
        call = (f"github__{tool}", {"owner": "o", "repo": "r", "body": "Fine."} | given)
        assert github.before(*call) == ""
        make(), github.fail()
        return github.before(*call).partition("It made ")[2]

    older = hub.pulls[0]
    parent = hub.add_review_comment(older, "Why?", "a.py", 1)
    pull = {"title": "Fix", "head": "topic", "base": "main"}
    review = {"method": "create", "pullNumber": 2, "event": "APPROVE"}
    reply = {"pullNumber": 2, "commentId": parent.id}
    assert retried("create_pull_request", pull, lambda: hub.add_pull("Fix", "Fine.", head="topic")).endswith("/pull/3")
    assert "/2#pullrequestreview-" in retried(
        "pull_request_review_write", review, lambda: hub.add_review(older, "APPROVE", "Fine.")
    )
    assert "/2#discussion_r" in retried(
        "add_reply_to_pull_request_comment", reply, lambda: hub.add_reply(parent.id, "Fine.")
    )


@pytest.mark.slow
def test_gh_finds_what_githubs_tool_made(github, hub, agent):
    github.before("github__create_issue"), github.fail()
    hub.add_issue(CRASH["title"], CRASH["body"])
    assert agent.ok(ISSUE).stdout.endswith("/o/r/issues/3\n")


def test_githubs_tool_is_held_when_github_cannot_be_read(github, hub, agent):
    agent.set_policy(deadline_seconds=1)
    github.before("github__create_issue"), github.fail()
    hub.fail_reads(100)
    assert re.search(r"remote forget \w+\nGitHub could not be checked", github.before("github__create_issue"))


def test_githubs_tool_is_held_without_a_login(hooks):
    hooks.before("github__create_issue"), hooks.fail()
    assert "nobody knows whether it took effect" in hooks.before("github__create_issue")
    assert [intent.safeguard for intent in open_ledger().latest(5)] == ["held"]


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_setup_adds_the_hooks_beside_earlier_ones_and_removes_them_all(hooks, name):
    harness = load_harness(name)

    def set_up(setup):
        install.apply_plans([install.plan_setup(setup, open_sandbox=False)])
        return setup.read(next(file for file in setup.edits if file.suffix == ".json"), "hooks", harness.before_event)

    without_mcp = install.setup_for(harness)
    for edits in without_mcp.edits.values():
        edits[:] = [edit for edit in edits if "^mcp_" not in str(edit.value)]
    [earlier] = set_up(without_mcp)
    assert set_up(install.setup_for(harness))[0] == earlier
    hooks.set_policy('mcp_tools = ["zap"]')
    first, second = set_up(install.setup_for(harness))
    assert (first, bool(re.search(second["matcher"], "mcp__t__zap"))) == (earlier, True)
    install.apply_plans([install.plan_removal(harness, install.setups_in_use(harness), everywhere=True)])
    assert not Path(without_mcp.folder).exists()


def test_the_review_shows_an_unknown_call_and_nothing_keeps_its_body(world):
    call = {"session_id": "s", "cwd": str(world.repo), "tool_name": "mcp_my_tracker_create_issue"}
    call |= {"mcp_context": {"server_name": "my_tracker", "tool_name": "create_issue"}, "tool_input": CRASH}

    def hook(name, **fields):
        return json.loads(
            world.verb("hook", "gemini", stdin=json.dumps(call | {"hook_event_name": name} | fields)).stdout
        )

    assert hook("BeforeTool") == {}
    hook("AfterTool", tool_response={"error": {"message": f"{TIMED_OUT}: {CRASH['body']}"}})
    assert hook("BeforeTool")["decision"] == "deny"
    review = world.verb("review", "--check")
    assert (review.returncode, "MCP tool create_issue of my_tracker" in review.stdout) == (1, True)
    rows = map(json.loads, world.verb("log", "--remote", "--json").stdout.splitlines())
    assert [(row["kind"], row["status"]) for row in rows] == [("mcp", 1), ("mcp", 75)]
    assert "Steps" not in repr([list(map(dict, world.query(f"SELECT * FROM {table}"))) for table in TABLES])
