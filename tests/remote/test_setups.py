"""A create is made once with gh as people set it up: its settings files, its route, its token and its repository."""

import httpx2
import pytest

from safeexec.remote.github import config
from safeexec.remote.github.transport import RoutingTransport, proxy_for
from tests.remote.agent import COMMENT, ISSUE, PULL, PULL_COMMENT, RELEASE, REVIEW
from tests.remote.standin import ENTERPRISE_HOST, GATEWAY_HOST, TOKEN, Fault
from tests.remote.standin.objects import HOST

slow = pytest.mark.slow
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")


def assert_recovered(agent, hub, line=ISSUE, made="issues"):
    """The write lands and gets a 502. The caller gets the object, and so does a repeat."""
    objects = getattr(hub, made)
    before = len(objects)
    hub.fail_write(Fault.COMMIT_THEN_502)
    first, repeat = agent.ok(line), agent.ok(line)
    assert (len(objects) - before, len(hub.writes)) == (1, 1)
    assert first.stdout == repeat.stdout == ("" if made == "reviews" else f"{objects[-1].url}\n")


def test_a_socks_all_proxy_and_lower_case_names_are_ignored_as_gh_ignores_them(agent, hub):
    agent.world.env |= {"ALL_PROXY": hub.url.replace("http", "socks5h"), "http_proxy": "ftp://127.0.0.1"}
    assert_recovered(agent, hub)


def test_a_socks_proxy_that_gh_uses_is_used(agent, hub):
    agent.world.env |= dict.fromkeys(PROXY_VARIABLES, hub.listen_as_socks_proxy())
    assert_recovered(agent, hub)


@pytest.mark.parametrize(
    ("variables", "url", "proxy"),
    [
        ({"ALL_PROXY": "socks5://p"}, "https://api.a.test", ""),
        ({"HTTP_PROXY": "http://p"}, "https://api.a.test", ""),
        ({"HTTPS_PROXY": "p:1", "https_proxy": "q:1"}, "https://api.a.test", "http://p:1"),
        ({"HTTPS_PROXY": "", "https_proxy": "socks5://q"}, "https://api.a.test", "socks5://q"),
        ({"HTTPS_PROXY": "p"}, "https://localhost:8443", ""),
        ({"HTTPS_PROXY": "p"}, "https://127.0.0.2", ""),
        ({"HTTPS_PROXY": "p", "NO_PROXY": "x, A.test"}, "https://api.a.test", ""),
        ({"HTTPS_PROXY": "p", "NO_PROXY": "a.test"}, "https://data.test", "http://p"),
        ({"HTTPS_PROXY": "p", "NO_PROXY": ".a.test"}, "https://a.test", "http://p"),
        ({"HTTPS_PROXY": "p", "no_proxy": "*.a.test:443"}, "https://api.a.test", ""),
        ({"HTTPS_PROXY": "p", "NO_PROXY": "a.test:80,,[::1],fd00::/8"}, "https://a.test", "http://p"),
        ({"HTTPS_PROXY": "p", "NO_PROXY": "192.0.2.0/24"}, "https://192.0.2.7", ""),
        ({"HTTPS_PROXY": "p", "NO_PROXY": "x,*"}, "https://a.test", ""),
    ],
)
def test_the_proxy_is_chosen_as_go_chooses_it(sealed_process, monkeypatch, variables, url, proxy):
    for name in (*PROXY_VARIABLES, "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(httpx2.URL(url)) == proxy


def test_the_token_goes_only_to_githubs_own_hosts(sealed_process, monkeypatch, hub):
    for name, value in (hub.env | {"NO_PROXY": "", "no_proxy": ""}).items():
        monkeypatch.setenv(name, value)
    route = RoutingTransport(HOST, config.api_root(HOST, GATEWAY_HOST), TOKEN, "")
    with httpx2.Client(transport=route) as client:
        for host in (GATEWAY_HOST, f"uploads.{HOST}", f"not{HOST}", ENTERPRISE_HOST):
            client.get(f"http://{host}/user")
    assert ["authorization" in request.headers for request in hub.requests] == [True, True, False, False]


@pytest.mark.parametrize("host", [pytest.param(HOST, marks=slow), ENTERPRISE_HOST])
def test_a_unix_socket_carries_plain_http_and_overrides_the_proxy(agent, hub, host):
    agent.world.sh(f"gh config set http_unix_socket {hub.listen_on_unix_socket()}")
    agent.world.env |= dict.fromkeys(PROXY_VARIABLES, "ftp://127.0.0.1")
    agent.world.env |= {"GH_ENTERPRISE_TOKEN": TOKEN} if host == ENTERPRISE_HOST else {}
    assert_recovered(agent, hub, ISSUE.replace("o/r", f"{host}/o/r"))


@pytest.mark.parametrize("moved", [False, pytest.param(True, marks=slow)])
def test_an_api_host_is_used_if_this_gh_uses_it(agent, hub, moved):
    """A redirect names the host's own API, and the token must follow it there."""
    agent.world.sh(f"gh config set -h {HOST} api_host {GATEWAY_HOST}")
    if moved:
        hub.move("o/r", "new/name")
    assert_recovered(agent, hub)
    assert {request.host for request in hub.requests if "/repositories/" not in request.path} == {hub.writes[0].host}


@pytest.mark.parametrize(
    ("permission", "line", "made"),
    [
        ("pulls", PULL_COMMENT, "comments"),
        pytest.param("pulls", PULL, "pulls", marks=slow),
        pytest.param("pulls", REVIEW, "reviews", marks=slow),
        ("issues", ISSUE, "issues"),
        pytest.param("issues", COMMENT, "comments", marks=slow),
    ],
)
def test_a_token_with_one_permission_is_enough_even_if_lists_lag(agent, hub, permission, line, made):
    hub.add_pull("Newer pull", head="newer")
    hub.permissions, hub.list_lag = {permission}, 600
    assert_recovered(agent, hub, line, made)


@pytest.mark.parametrize(
    ("line", "made"),
    [
        (PULL, "pulls"),
        ("gh pr comment older -R o/r -b Rebased.", "comments"),
        pytest.param(ISSUE, "issues", marks=slow),
        pytest.param(RELEASE, "releases", marks=slow),
    ],
)
def test_a_moved_repository_is_followed(agent, hub, line, made):
    hub.move("o/r", "new/name")
    objects = getattr(hub, made)
    before = len(objects)
    # A REST write is redirected first, so fail the write that follows the redirect.
    hub.fail_write(Fault.COMMIT_THEN_502, on="/repositories/" if made == "releases" else "")
    done = agent.ok(line)
    assert [f"{each.url}\n" for each in objects[before:]] == [done.stdout]
    assert "/new/name/" in done.stdout and "Nothing was sent again" in done.stderr


@slow
def test_a_draft_is_not_made_again_after_its_repository_moves(agent, hub):
    agent.ok(f"{RELEASE} -d")
    hub.move("o/r", "new/name")
    assert agent.ok(f"{RELEASE} -d").stdout == f"{hub.releases[0].url}\n"
    assert len(hub.releases) == 1


@slow
@pytest.mark.parametrize(
    ("settings", "hosts"),
    [
        ("", f"{HOST}:\n    oauth_token: {TOKEN}\n    user: monalisa\n"),
        (f'version: "1"\nhosts:\n    {HOST}:\n        oauth_token: {TOKEN}\n        user: monalisa\n', ""),
        ('version: "1"\r\neditor:\tvim\t\r\nhttp_unix_socket:\r\nhttp_unix_socket: unused\r\n---\r\n[]\r\n', None),
    ],
    ids=["before-several-accounts", "hosts-in-config", "edited-by-hand"],
)
def test_settings_that_gh_accepts_are_read_as_gh_reads_them(agent, hub, settings, hosts):
    (hub.gh_config / "config.yml").write_text(settings)
    if hosts is not None:
        (hub.gh_config / "hosts.yml").write_text(hosts)
    del agent.world.env["GH_HOST"]
    assert_recovered(agent, hub)


@slow
def test_a_token_need_not_be_in_the_files(agent, hub):
    """This is hosts.yml as a login to the keyring leaves it. The variable stands in for the keyring."""
    (hub.gh_config / "hosts.yml").write_text(f"{HOST}:\n    users:\n        monalisa:\n    user: monalisa\n")
    agent.world.env["GH_TOKEN"] = TOKEN
    assert_recovered(agent, hub)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_settings_read_the_same_however_they_were_saved(sealed_process, monkeypatch, tmp_path, encoding, newline):
    monkeypatch.setenv("GH_CONFIG_DIR", str(tmp_path))
    settings = "http_unix_socket: /run/gh\naliases:\n  bug: issue create -l café\n"
    (tmp_path / "config.yml").write_text(settings, encoding, newline=newline)
    (tmp_path / "hosts.yml").write_text("a.test:\n  api_host: b.test\n", encoding, newline=newline)
    assert (config.unix_socket(), config.default_host(), config.api_host("a.test")) == ("/run/gh", "a.test", "b.test")
    assert config.expand_alias(["bug"]) == ["issue", "create", "-l", "café"]


@pytest.mark.parametrize("text", ["", "# a comment\n", "{}", "aliases:\nhttp_unix_socket: [a]\n? [a]\n: b\n"])
def test_empty_and_odd_settings_set_nothing(sealed_process, monkeypatch, tmp_path, text):
    monkeypatch.setenv("GH_CONFIG_DIR", str(tmp_path))
    (tmp_path / "config.yml").write_text(text)
    (tmp_path / "hosts.yml").write_text("a.test:\n")
    assert (config.unix_socket(), config.api_host("a.test"), config.expand_alias(["co"])) == ("", "", None)
    assert config.default_host() == "a.test"


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("hosts.yml", f"{HOST}:\n  oauth_token: {TOKEN}: x\n".encode(), "not valid YAML at line 2"),
        ("config.yml", b"editor: \xff\n", "not valid YAML"),
        pytest.param("hosts.yml", b"- a\n", "does not hold", marks=slow),
        pytest.param("config.yml", None, "Is a directory", marks=slow),
    ],
)
def test_unreadable_settings_are_named_and_nothing_is_sent(agent, hub, name, content, reason):
    path = hub.gh_config / name
    path.unlink()
    if content is None:
        path.mkdir()
    else:
        path.write_bytes(content)
    plain, done = agent.world.run(["bash", "-c", ISSUE]), agent.run(f"{ISSUE} -a hubot; echo $?")
    assert (done.stdout, plain.returncode, hub.requests, agent.intents()) == ("1\n", 1, [], [])
    assert str(path) in done.stderr and reason in done.stderr and TOKEN not in done.stderr
    assert agent.run("gh co 1").stderr == agent.world.run(["bash", "-c", "gh co 1"]).stderr
