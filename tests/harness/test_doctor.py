"""Each check of the machine and the install is seen to fail. test_setup.py has the checks of client settings."""

import json
import select
import socket
from contextlib import chdir

import pytest

from safeexec.harnesses.doctor import versions
from safeexec.harnesses.doctor.checks import check_gh_settings
from safeexec.harnesses.doctor.probe import STEP, Probe
from safeexec.harnesses.registry import HARNESSES, load_harness
from safeexec.selftest.scratch import Scratch
from tests.harness.client import first_then_slow
from tests.harness.test_setup import failures, findings, set_up, write
from tests.installed import install_copy
from tests.world import PATH, PROJECT, need, path_without

REFUSAL = f"safeexec: refused `{STEP}` (revert)."


def program(world, name, script):
    """Put a shell script in a folder of the world's own. Returns a PATH on which it comes first."""
    write(world.home / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return f"{world.home}/bin:{PATH}"


@pytest.fixture
def package(world):
    """The package in a copy of the bare install, to be damaged."""
    return install_copy(world.home / "copy")


def failures_of_copy(world):
    done = world.run([world.home / "copy/bin/safeexec", "doctor", "--json"])
    assert done.returncode == 1, done.stdout + done.stderr
    return [row for row in map(json.loads, done.stdout.splitlines()) if row["outcome"] == "fail"]


def test_a_sound_machine_passes_and_nothing_of_the_users_is_used_or_written(world):
    need("gh")
    with socket.create_server(("127.0.0.1", 0)) as proxy, socket.socket(socket.AF_UNIX) as unix:
        address = f"127.0.0.1:{proxy.getsockname()[1]}"
        env = dict.fromkeys(("HTTP_PROXY", "http_proxy", "HTTPS_PROXY"), f"http://{address}")
        env |= {"ALL_PROXY": f"socks5://{address}", "GH_TOKEN": "the-users-own", "GH_REPO": "their/own"}
        # A socket's path may have only about 100 bytes, so it is bound from inside its folder.
        with chdir(world.home):
            unix.bind("gh.sock")
        unix.listen()
        settings = write(world.home / ".config/gh/config.yml", f"http_unix_socket: {world.home}/gh.sock\n")
        rows = findings(world, 0, env=env)
        assert select.select([proxy, unix], [], [], 0)[0] == []
    passed = "\n".join(row["text"] for row in rows if row["outcome"] == "ok")
    for sign in ("can be imported", "ended there with 77", "a hook denied", "recovered, and made once"):
        assert sign in passed
    assert all(row.keys() == {"subject", "outcome", "text", "remedy"} for row in rows)
    assert world.log() == []
    assert world.verb("remote", "list", "--json").stdout == ""
    assert list(settings.parent.iterdir()) == [settings]
    assert not list((world.home / "tmp").iterdir())


@pytest.mark.slow
def test_without_gh_there_is_one_note(world):
    rows = findings(world, 0, env={"PATH": path_without("gh", world.home / "bin")})
    assert [row["outcome"] for row in rows if row["subject"] == "gh"] == ["note"]


@pytest.mark.parametrize(
    ("module", "library"),
    first_then_slow(("yaml", "pyyaml"), ("pydantic", "pydantic"), ("httpx2", "httpx2"), ("typer", "typer")),
)
def test_a_missing_library_is_named_with_the_command_that_installs_it(world, package, module, library):
    (package.parent / module).unlink()
    rows = failures_of_copy(world)
    assert any(row["text"].startswith(f"{library} cannot be imported") and library in row["remedy"] for row in rows)


def test_a_library_below_its_lower_bound_fails(world, package):
    next(package.parent.glob("tenacity-*.dist-info")).unlink()
    write(package.parent / "tenacity-8.2.dist-info/METADATA", "Name: tenacity\nVersion: 8.2\n")
    assert [row["text"] for row in failures_of_copy(world)] == ["tenacity 8.2 is too old"]


@pytest.mark.parametrize(
    ("module", "subject", "problem"),
    first_then_slow(
        ("remote/github/client.py", "gh", "a create on loopback"),
        ("proxy/abort.py", "guard", "a line "),
        ("harnesses/tool_calls.py", "guard", "a hook did not refuse"),
    ),
)
def test_a_part_that_does_not_work_here_fails(world, package, module, subject, problem):
    need("gh")
    (package / module).write_text("raise ImportError('not on this Python')\n")
    assert any(row["subject"] == subject and problem in row["text"] for row in failures_of_copy(world))


@pytest.mark.parametrize("ps", first_then_slow("echo 'ps: tpgid: keyword not found' >&2; exit 1", "echo 1 2 3"))
def test_a_broken_ps_fails_where_there_is_no_proc(world, package, ps):
    program(world, "broken-ps", ps)
    module = package / "system/processes.py"
    source = module.read_text().replace('"/bin/ps"', f'"{world.home}/bin/broken-ps"')
    module.write_text(source.replace('os.path.exists("/proc/self/stat")', "False"))
    assert [row["subject"] for row in failures_of_copy(world)] == ["processes"]


def test_a_broken_hosts_file_fails_without_showing_its_token(world):
    need("gh")
    hosts = write(world.home / ".config/gh/hosts.yml", 'github.com:\n  oauth_token: "hunter2\n')
    rows = findings(world, 1)
    (failure,) = [row["text"] for row in rows if row["outcome"] == "fail"]
    assert f"{hosts}: it is not valid YAML" in failure
    assert "hunter2" not in str(rows)


@pytest.mark.parametrize(
    ("name", "text", "env", "problem"),
    [
        ("config.yml", "- a list\n", {}, "config.yml"),
        ("hosts.yml/folder", "", {}, "hosts.yml"),
        ("config.yml", "http_unix_socket: gone.sock\n", {}, "gone.sock, does not exist"),
        ("hosts.yml", "github.com:\n  api_host: 'a:b'\n", {}, "is not a host name"),
        ("config.yml", "", {"HTTPS_PROXY": "gopher://me:hunter2@127.0.0.1"}, "cannot be used"),
        ("config.yml", "", {"SSL_CERT_FILE": "gone.pem"}, "cannot be used"),
    ],
)
def test_unusable_settings_for_gh_fail(sealed_process, monkeypatch, name, text, env, problem):
    write(sealed_process.home / ".config/gh" / name, text)
    for variable, value in env.items():
        monkeypatch.setenv(variable, value)
    (failure,) = [finding.text for finding in check_gh_settings() if finding.outcome == "fail"]
    assert problem in failure
    assert "hunter2" not in failure


@pytest.fixture
def probe(sealed_process):
    return Probe(Scratch(sealed_process.root))


@pytest.mark.parametrize(
    ("shell", "problem"),
    [
        ('exec bash "$@"', "did not refuse"),
        ("exit 77", "did not run a line's harmless first step"),
        (f"touch ../before ../after; echo '{REFUSAL}' >&2; exit 77", "ran the rest of the line"),
        (f"touch ../before; echo '{REFUSAL}' >&2", "with status 0 and not 77"),
        ("touch ../before; exit 77", "did not say what it would lose"),
    ],
)
def test_each_way_of_ending_a_line_badly_is_told_apart(sealed_process, probe, shell, problem):
    program(sealed_process, "shell", shell)
    assert problem in probe.shell(f"{sealed_process.home}/bin/shell")


@pytest.mark.parametrize("reply", ["{}", "deny", json.dumps({"decision": "deny", "reason": REFUSAL})])
def test_a_reply_that_the_client_would_not_take_for_a_denial_fails(probe, reply):
    assert "did not refuse" in probe.hook(load_harness("claude"), f"echo '{reply}'")


def test_a_gh_that_makes_the_issue_twice_fails(world):
    gh = need("gh")
    path = program(world, "gh", f'[ "$2" = create ] && {gh} "$@"\nexec {gh} "$@"')
    assert "made 2 issues instead of one" in failures(world, env={"PATH": path})


@pytest.mark.parametrize(
    ("name", "says", "outcome"),
    [
        ("codex", "echo codex-cli 0.153.3", "fail"),
        ("codex", "echo codex-cli 0.99.0", "fail"),
        ("codex", "echo codex-cli 0.160.0", "note"),
        ("codex", "echo codex-cli 0.177.3", "ok"),
        ("gemini", "echo 0.56.2", "fail"),
        ("gemini", "echo 0.100.0-preview.1", "ok"),
        ("claude", "echo '2.1.131 (Claude Code)'", "fail"),
        ("pi", "echo 0.74.2 >&2", "note"),
        ("omp", "exit 1", "note"),
    ],
)
def test_a_clients_version_is_judged(sealed_process, monkeypatch, name, says, outcome):
    monkeypatch.setenv("PATH", program(sealed_process, name, says))
    assert [finding.outcome for finding in versions.check_client_version(load_harness(name))] == [outcome]


@pytest.mark.parametrize("name", [name for name in HARNESSES if name != "cursor"])
def test_every_client_has_a_lowest_version_and_the_docs_give_it(sealed_process, monkeypatch, name):
    monkeypatch.setenv("PATH", program(sealed_process, name, "echo 0.0.1"))
    (finding,) = versions.check_client_version(load_harness(name))
    assert f"| {finding.remedy.split()[3]} |" in (PROJECT / "docs/doctor.md").read_text()


@pytest.mark.slow
def test_an_old_client_that_is_set_up_fails(world):
    set_up(world, "gemini")
    assert "0.56.0 is too old" in failures(world, env={"PATH": program(world, "gemini", "echo 0.56.0")})


@pytest.mark.parametrize(
    ("says", "problem"), [("echo git version 2.9.5", "is too old"), ("exit 1", "does not tell its version")]
)
def test_an_unusable_git_fails(sealed_process, monkeypatch, says, problem):
    monkeypatch.setenv("PATH", program(sealed_process, "git", says))
    finding = versions.check_git()
    assert (finding.outcome, problem in finding.text) == ("fail", True)


def test_an_old_bash_fails(sealed_process, monkeypatch):
    program(sealed_process, "bash", "echo 'GNU bash, version 3.1.17(1)-release'")
    monkeypatch.setattr(versions, "real_bash", lambda: f"{sealed_process.home}/bin/bash")
    assert versions.check_bash().outcome == "fail"
