"""gh's ways of naming a text, a repository and a host, end to end."""

import json
import ssl

import pexpect
import pytest

from tests.remote.agent import ISSUE
from tests.remote.standin import ENTERPRISE_HOST, TOKEN, Fault
from tests.world import SAFEEXEC, need

slow = pytest.mark.slow
TEXT = r"printf 'Zoë\r\nline two\n'"
CLONE = """
git init -q -b main repo; cd repo; git commit -qm one --allow-empty
git remote add origin http://github.localhost/me/r.git
git remote add upstream git@github.localhost:o/r.git
git update-ref refs/remotes/upstream/main HEAD
git checkout -qb topic; git commit -qm 'Fix save' --allow-empty
git update-ref refs/remotes/origin/topic HEAD; git branch -qu origin/topic
"""


@pytest.mark.parametrize(
    "line",
    [
        f"gh issue create -R o/r -t T --body-file=<({TEXT})",
        *(
            pytest.param(line, marks=slow)
            for line in [
                f"{TEXT} | gh issue create -R o/r -t T -F -",
                f"{TEXT} | gh api repos/o/r/issues -f title=T -F body=@-",
                f"{TEXT} | gh issue create -R o/r -t T -F/dev/stdin",
                f"{TEXT} > b; gh -R o/r issue create -t=T -F b",
                f"mkfifo f; {TEXT} > f & gh issue create -R o/r -t T -F f",
                r"""gh api repos/o/r/issues --input <(echo '{"title": "T", "body": "Zoë\r\nline two\n"}')""",
            ]
        ),
    ],
)
def test_a_streamed_body_survives_a_resend(agent, hub, line):
    hub.fail_write(Fault.NO_COMMIT_502)
    hub.fail_write(Fault.COMMIT_THEN_502)
    agent.ok(line)
    assert [issue.body for issue in hub.issues[1:]] == ["Zoë\r\nline two\n"]


@slow
def test_stdin_is_left_for_the_loop_that_owns_it(agent, hub):
    agent.ok("printf 'A\\nB\\n' | while read -r t; do gh issue create -R o/r -t $t -b ''; done")
    assert [issue.title for issue in hub.issues[1:]] == ["A", "B"]


@slow
def test_an_endless_body_is_refused(agent, hub):
    done = agent.run("yes | gh issue create -R o/r -t T -F -")
    assert done.returncode and "stdin holds over 10 MB" in done.stderr and not hub.requests


@slow
def test_invalid_utf8_is_found_again(agent, hub):
    hub.fail_write(Fault.COMMIT_THEN_502)
    agent.ok(r"gh issue create -R o/r -t $'caf\xe9' -F <(printf '\xef\xbb\xbfa\xff\xe2\x82b')")
    assert len(hub.writes) == 1


@slow
def test_gh_is_seen_when_called_by_its_full_path(agent, hub):
    hub.fail_write(Fault.COMMIT_THEN_502)
    assert agent.ok(f"url=$({ISSUE.replace('gh', need('gh'), 1)}); echo $url").stdout == f"{hub.issues[1].url}\n"


def test_an_alias_is_seen_through(agent, hub):
    agent.world.sh("gh alias set bug 'issue create -R o/r --title \"$1\" -b B'")
    hub.fail_write(Fault.COMMIT_THEN_502)
    assert agent.ok("gh bug 'Two words' -l bug").stdout == f"{hub.issues[1].url}\n"
    assert [(issue.title, issue.labels) for issue in hub.issues[1:]] == [("Two words", ["bug"])]


@slow
@pytest.mark.parametrize("shaping", ["", "--template '{{.number}} {{.title}}'", "--silent", "-i --jq .number"])
def test_api_output_is_that_of_a_clean_call(agent, hub, shaping):
    line = f"gh api repos/o/r/issues -f title=T {shaping}"
    plain = agent.world.sh(line)
    hub.issues.pop()
    hub.fail_write(Fault.COMMIT_THEN_502)
    recovered = agent.ok(line).stdout
    if shaping:
        assert (
            recovered.splitlines()[:1] + recovered.splitlines()[-1:] == plain.splitlines()[:1] + plain.splitlines()[-1:]
        )
    else:
        assert json.loads(recovered).keys() == json.loads(plain).keys()


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("", "gh pr create --fill"),
        *(
            pytest.param(setup, line, marks=slow)
            for setup in ("", "git config remote.origin.gh-resolved base", "git config remote.origin.gh-resolved o/r")
            for line in ("gh issue create -t T -b B", "gh api 'repos/{owner}/{repo}/issues' -f title=T -q .html_url")
        ),
        pytest.param("", "GH_REPO=me/r gh api repos/:owner/:repo/issues -F 'title={branch}' -q .html_url", marks=slow),
    ],
)
def test_in_a_fork_the_check_reads_where_gh_wrote(agent, hub, setup, line):
    agent.world.sh(CLONE + setup)
    hub.fail_write(Fault.COMMIT_THEN_502)
    done = agent.ok(line)
    [made] = hub.issues[1:] + hub.pulls[1:]
    assert (done.stdout, len(hub.writes)) == (f"{made.url}\n", 1)


@slow
def test_a_comment_on_the_current_branch_is_found(agent, hub):
    agent.world.sh(CLONE)
    hub.add_pull("Theirs", head="hubot:topic", age=500)
    ours = hub.add_pull("Ours", head="me:topic", age=100)
    hub.fail_write(Fault.COMMIT_THEN_502)
    agent.ok("gh pr comment -b B")
    assert [comment.issue for comment in hub.comments] == [ours]


@slow
def test_an_enterprise_host_is_read_over_tls_with_its_own_token(agent, hub):
    key, certificate = agent.world.top / "key.pem", agent.world.top / "certificate.pem"
    agent.world.sh(
        f"{need('openssl')} req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        f"-subj /CN=stand-in -addext subjectAltName=DNS:{ENTERPRISE_HOST} -keyout {key} -out {certificate}"
    )
    hub.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    hub.tls.load_cert_chain(certificate, key)
    hub.fail_write(Fault.COMMIT_THEN_DROP)
    env = {"SSL_CERT_FILE": str(certificate), "GH_ENTERPRISE_TOKEN": TOKEN, "GH_TOKEN": "no", "GITHUB_JWT_TOKEN": "no"}
    done = agent.ok(ISSUE.replace("o/r", f"{ENTERPRISE_HOST}/o/r"), env=env)
    assert (done.stdout, len(hub.writes)) == (f"{hub.issues[1].url}\n", 1)
    assert {request.host for request in hub.requests} == {ENTERPRISE_HOST}


def test_web_and_reads_leave_no_intent(agent, hub):
    agent.ok("BROWSER=true gh issue create -R o/r -t T -b B --web; gh api -X GET repos/o/r/issues -f state=all")
    assert not hub.writes and not agent.intents()


@slow
def test_at_a_terminal_gh_still_prompts_and_a_whole_command_is_still_guarded(agent, hub):
    env = {name: value for name, value in agent.world.env.items() if name != "GH_PROMPT_DISABLED"} | {"TERM": "dumb"}

    def at_terminal(line):
        return pexpect.spawn(SAFEEXEC, ["-c", line], env=env, cwd=agent.world.root, timeout=100, encoding="utf-8")

    with at_terminal("gh pr review 2 -R o/r") as prompting:
        prompting.expect("What kind of review")
    hub.fail_write(Fault.COMMIT_THEN_502)
    with at_terminal(ISSUE) as whole:
        whole.expect("issues/3\r\n.*Nothing was sent again")
