"""Writes that nothing can check: curl's, glab's, pushes and packages, against servers on loopback."""

import http.server
import json
import shlex
import socket
import threading

import pytest

from tests.remote.agent import forget_command
from tests.world import need

slow = pytest.mark.slow
POST = "curl -s http://tracker.test/tickets -d summary=Crash"


class Service(http.server.ThreadingHTTPServer):
    """A proxy that answers for every host. Writes get the statuses in `answers`, and then 201. 0 drops the line."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.writes, self.pages = [], [], {}
        self.address = f"127.0.0.1:{self.server_address[1]}"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        page = next((page for end, page in self.server.pages.items() if self.path.endswith(end)), None)
        self.answer(404 if page is None else 200, page or {"message": "Not Found"})

    def do_POST(self):
        self.server.writes.append(self.rfile.read(int(self.headers.get("content-length", 0))))
        if status := self.server.answers.pop(0) if self.server.answers else 201:
            self.answer(status, {"id": 1})

    do_PUT = do_PATCH = do_DELETE = do_POST

    def do_CONNECT(self):
        self.answer(503, {})

    def answer(self, status, page):
        body = json.dumps(page).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def service(world):
    need("curl")
    with Service() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        world.env |= dict.fromkeys(("http_proxy", "HTTP_PROXY", "https_proxy"), f"http://{server.address}")
        yield server
        server.shutdown()


def intents(world):
    return [json.loads(row) for row in world.verb("remote", "list", "--json").stdout.splitlines()]


def set_policy(world, text):
    (world.home / ".config/safeexec").mkdir(parents=True, exist_ok=True)
    (world.home / ".config/safeexec/policy.toml").write_text(f"[remote]\n{text}\n")


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ("", 502),
        pytest.param("-S", 0, marks=slow),
        *(pytest.param(one, 502, marks=slow) for one in ("-fS", "-i", "-D -", "-D headers", "-w %{http_code}", "-m 9")),
    ],
)
def test_an_unclear_post_looks_like_curls_own_and_is_then_held(world, service, options, answer):
    line, service.answers = f"{POST} {options}", [answer, answer]
    plain, first, held = world.run(["bash", "-c", line]), world.line(line), world.line(line)
    assert (first.returncode, first.stdout, first.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert (held.returncode, held.stdout, len(service.writes)) == (75, "", 2)
    assert "A remote write of unknown outcome" in world.verb("review").stdout
    assert world.line(f"{forget_command(held.stderr)} && {line} && {line}").returncode == 0
    assert len(service.writes) == 4


@pytest.mark.parametrize(
    ("line", "answer", "states"),
    [
        (POST, 422, "failed made"),
        (f"{POST} -X PUT", 502, "made made"),
        (f"{POST} -H 'Idempotency-Key: 1'", 502, "made made"),
        ("curl -s --noproxy '*' http://SERVICE/tickets -d a", 502, "unresolved made"),
        ("curl -s https://tracker.test/tickets -d a", 502, "failed failed"),
        ("curl -s --noproxy '*' --resolve a.test:CLOSED:127.0.0.1 http://a.test:CLOSED -d a", 502, "failed failed"),
        ("""curl -s http://tracker.test/graphql --json '{"query": "{ mutationLog }"}'""", 502, ""),
        ("curl -sG http://tracker.test/search -d q=a", 502, ""),
    ],
)
def test_what_is_never_held(world, service, line, answer, states):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        line = line.replace("SERVICE", service.address).replace("CLOSED", str(closed.getsockname()[1]))
        service.answers = [answer]
        done = world.line(f"{line}; {line}")
    assert done.returncode != 75 and done.stderr == ""
    assert [one["state"] for one in intents(world)] == states.split()


@pytest.mark.parametrize("setting", [pytest.param("hold = false", marks=slow), 'hold_exempt_hosts = ["*.test"]'])
def test_a_policy_can_turn_holding_off(world, service, setting):
    set_policy(world, setting)
    service.answers = [502]
    assert world.line(f"{POST}; {POST}").returncode == 0 and len(service.writes) == 2


def test_a_body_from_a_stream_or_a_config_reaches_curl_and_tells_writes_apart(world, service):
    service.answers = [502]
    send = "curl -s http://tracker.test/tickets"
    done = world.line(f"echo a | {send} -d @-; echo b | {send} -d @-; echo 'data = \"a\"' | {send} -K -")
    assert (done.returncode, service.writes) == (75, [b"a", b"b"])


def test_curls_own_resend_is_remarked(world, service):
    service.answers = [502]
    done = world.line(f"{POST} --retry 1")
    assert (done.returncode, len(service.writes)) == (0, 2) and "more than once" in done.stderr


def test_no_body_or_credential_reaches_the_ledger(world, service):
    url = "http://me:hunter2@tracker.test/hooks/Zq81LmPwX0aa77TTbc91Kd?code=hunter2"
    world.line(f"curl -s {shlex.quote(url)} -H 'X-Auth: hunter2' -d hunter2")
    assert [(one["place"], one["summary"]) for one in intents(world)] == [
        ("tracker.test", "POST tracker.test/hooks/[redacted]")
    ]


def test_a_quiet_push_records_each_refs_commits(world):
    old = world.sh("git rev-parse --short=7 origin/main").strip()
    world.sh("git commit -qm three --allow-empty; git push -q origin HEAD:gone; git tag é")
    new = world.sh("git rev-parse --short=7 HEAD").strip()
    done = world.line("git push -q origin main é :gone && git push -qn origin main:dry")
    assert done.returncode == 0
    assert {(one["summary"].partition(" to ")[0], one["state"]) for one in intents(world)} == {
        (f"git push main {old}..{new}", "made"),
        (f"git push tag é {new} (new)", "made"),
        (f"git push gone (deleted, was {new})", "made"),
    }
    world.line("git status")
    assert len(world.verb("log", "--remote", "--json").stdout.splitlines()) == 1
    assert "Remote writes (3)" in world.verb("review").stdout


def test_a_protected_branch_is_judged_by_what_would_really_move(world):
    set_policy(world, 'protected_branches = ["main", "release/*"]')
    assert world.line("git push").returncode == 0, "nothing would move"
    world.sh("git commit -qm three --allow-empty; git switch -qc topic -t origin/main; git merge -q main")
    lines = ["git -c push.default=upstream push", "git push --all", "git push origin @:refs/heads/release/1"]
    assert [world.line(line).returncode for line in [*lines, "git push origin topic"]] == [77, 77, 77, 0]
    refusal = world.line("git push origin main").stderr
    assert "remote.protected_branches" in refusal
    world.verb("approve", refusal.split()[-1], "--yes")
    assert world.line("git push origin main").returncode == 0


@pytest.fixture
def github(world, service):
    """Repository o/r. `theirs` has a commit that only GitHub has, and `ours` one that a local branch has held."""
    need("gh")
    world.env |= {"GH_HOST": "github.localhost", "GH_TOKEN": "dummy"}
    ours = world.sh("git commit -qm ours --allow-empty; git rev-parse HEAD; git reset -q --hard HEAD~").strip()
    tips = {"main": "a" * 40, "merged": "b" * 40, "theirs": "c" * 40, "ours": ours}
    service.pages = {f"o/r/git/ref/heads/{name}": {"object": {"sha": oid}} for name, oid in tips.items()}
    service.pages |= {"up/r/git/ref/heads/main": {"object": {"sha": "e" * 40}}, "up/r": {"default_branch": "main"}}
    service.pages |= {"o/r": {"default_branch": "main", "parent": {"full_name": "up/r"}}}
    service.pages |= {end: {"status": "ahead"} for end in (f"{'b' * 40}...main", f"{'a' * 40}...{'d' * 40}")}
    return service


REFS = "repos/o/r/git/refs/heads"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"gh api -X PATCH {REFS}/main -f sha={'e' * 40} -F force=true", 77),
        (f"gh api -X DELETE {REFS}/merged", 0),
        ("gh repo sync o/r --force", 77),
        pytest.param(f"gh api -X PATCH {REFS}/main -f sha={'d' * 40} -F force=true", 0, marks=slow),
        pytest.param(f"gh api -X PATCH {REFS}/main -f sha={'e' * 40}", 0, marks=slow),
        pytest.param(
            f"""echo '{{"sha": "e", "force": true}}' | gh api -XPATCH {REFS}/main --input -""", 77, marks=slow
        ),
        pytest.param(f"gh api -X DELETE {REFS}/theirs", 77, marks=slow),
        pytest.param(f"gh api -X DELETE {REFS}/ours", 0, marks=slow),
        pytest.param("gh api graphql -f query='mutation { deleteRef(input: {refId: 1}) { a } }'", 77, marks=slow),
    ],
)
def test_a_ref_changed_through_gh_is_judged_as_a_push(world, github, line, status):
    done = world.line(line)
    assert (done.returncode, len(github.writes)) == (status, int(status == 0)), done.stderr
    assert not status or "(overwrite-remote)" in done.stderr


def test_gh_records_its_writes_and_not_its_queries(world, github):
    query = "echo '{ search(query: \"mutation\") { a } }' | gh api graphql -F query=@-"
    world.line(f"{query}; gh api repos/o/r; gh api -X PATCH 'repos/o/r?token=x' -f description=Secret")
    assert b"search" in github.writes[0]
    assert [one["summary"] for one in intents(world)] == ["PATCH repos/o/r on github.localhost"]


@slow
def test_glab_is_held_after_a_dropped_create(world, service):
    need("glab")
    settings = world.home / "glab/config.yml"
    settings.parent.mkdir()
    host = "hosts:\n  lab.test:\n    api_protocol: http\n    token: dummy\n"
    settings.write_text(f"telemetry: false\ncheck_update: false\n{host}")
    settings.chmod(0o600)
    world.env |= {"GLAB_CONFIG_DIR": str(settings.parent), "GITLAB_HOST": "lab.test"}
    service.pages, service.answers = {"o%2Fr": {"id": 1, "issues_enabled": True, "path_with_namespace": "o/r"}}, [0]
    service.pages["with_custom_attributes=true"] = service.pages["o%2Fr"]
    line = "glab issue create -R o/r -t Crash -d Steps --yes"
    first, again = world.line(line), world.line(line)
    assert "glab resends by itself" in first.stderr
    assert (again.returncode, len(service.writes)) == (75, 1)
    assert [one["summary"] for one in intents(world)] == ["glab issue create in lab.test/o/r"]


@slow
def test_publishing_is_recorded_with_its_version(world, service):
    need("npm")
    (world.repo / "package.json").write_text('{"name": "shop", "version": "1.2.0"}')
    (world.home / ".npmrc").write_text(f"//{service.address}/:_authToken=dummy\nupdate-notifier=false\n")
    line = f"npm publish --registry http://{service.address}/"
    assert world.line(f"{line} --dry-run && {line}").returncode == 0
    assert [(one["summary"], one["state"]) for one in intents(world)] == [
        (f"npm publish shop@1.2.0 to http://{service.address}/", "made")
    ]
