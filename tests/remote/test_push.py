"""A push to a real `git daemon` on loopback, whose hooks cut the connection."""

import socketserver
import subprocess
import threading

import pexpect
import pytest

from tests.world import SAFEEXEC

slow = pytest.mark.slow
# A hook's parent is receive-pack, the server's end of the connection.
DROP = "kill -9 $PPID"
DROP_AFTER_UPDATE = f'[ "$1" != committed ] || {{ cat > /dev/null; {DROP}; }}'


@pytest.fixture
def served(world):
    """`origin` is served by git daemon, and `main` is one commit ahead of it."""

    class Daemon(socketserver.BaseRequestHandler):
        def handle(self):
            options = ["--inetd", "--export-all", "--enable=receive-pack", "--log-destination=none"]
            argv = ["git", "daemon", *options, f"--base-path={world.root}"]
            subprocess.run(argv, stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL, env=world.env)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Daemon) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        world.sh(f"git remote set-url origin git://127.0.0.1:{server.server_address[1]}/origin.git")
        world.sh("git commit -qm three --allow-empty")
        yield world
        server.shutdown()


def hook(world, name, script):
    path = world.root / "origin.git/hooks" / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_a_push_that_arrived_succeeds_and_is_tracked(served):
    hook(served, "reference-transaction", DROP_AFTER_UPDATE)
    done = served.line("git checkout -qb topic && git push -qu origin HEAD")
    tip = served.sh("git rev-parse HEAD")
    assert done.returncode == 0
    assert done.stderr.endswith(f"the connection dropped; the push arrived: git ls-remote shows topic at {tip[:7]}.\n")
    assert served.sh("git rev-parse @{upstream}") == tip


def test_a_push_that_did_not_arrive_keeps_gits_status(served):
    hook(served, "pre-receive", f"echo x >> ../pushes; {DROP}")
    plain, done = served.run(["git", "push"]), served.line("git push")
    assert done.returncode == plain.returncode != 0
    assert "git ls-remote does not show main at" in done.stderr
    assert (served.root / "pushes").read_text() == "x\nx\n"


def test_a_remote_that_cannot_be_asked_leaves_it_unknown(served):
    hook(served, "pre-receive", f"mv ../origin.git ../gone.git; {DROP}")
    done = served.line("git push")
    assert done.returncode == 75 and "may have happened" in done.stderr


@slow
def test_a_push_that_arrived_in_part_names_both_parts(served):
    hook(served, "reference-transaction", DROP_AFTER_UPDATE)
    done = served.line("git tag -am One v1 && git push origin main v1")
    assert done.returncode not in (0, 75)
    assert "does not show v1 at" in done.stderr and "It does show main at" in done.stderr


@slow
@pytest.mark.parametrize("words", ["--delete old", ":old", ":refs/heads/old"])
def test_a_deletion_that_arrived_succeeds(served, words):
    served.sh("git push -q origin origin/main:refs/heads/old")
    hook(served, "reference-transaction", f"git show-ref -q refs/heads/old || {{ {DROP_AFTER_UPDATE}; }}")
    done = served.line(f"git push origin {words}")
    assert done.returncode == 0 and "the push arrived" in done.stderr
    assert "origin/old" not in served.sh("git branch -r")


@slow
def test_a_rejected_push_is_as_in_bash(served):
    hook(served, "pre-receive", "echo 'RPC failed, says the hook'; exit 1")
    line = "git push --porcelain 2>&1"
    plain, done = served.run(["bash", "-c", line]), served.line(line)
    assert (done.returncode, done.stdout, done.stderr) == (1, plain.stdout, "")


@slow
def test_a_hooks_background_child_neither_holds_up_the_push_nor_loses_its_output(served):
    script = "(until [ -e ../go ]; do sleep 0.05; done; echo late >&2) > /dev/null &"
    served.sh(f"printf '#!/bin/sh\\n%s\\n' '{script}' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push")
    done = served.line("git push -q && touch ../go")
    assert (done.returncode, done.stderr) == (0, "late\n")


@slow
def test_at_a_terminal_a_push_shows_progress(served):
    with pexpect.spawn(SAFEEXEC, ["-c", "git push"], env=served.env, cwd=served.repo, timeout=100) as push:
        push.expect(r"Writing objects: 100%[^\n]*done\.\r\n")
        push.expect("main -> main\r\n")


@slow
def test_a_ref_that_is_merely_locked_keeps_gits_own_error(served):
    (served.root / "origin.git/refs/heads/main.lock").touch()
    plain, done = served.run(["git", "push", "-q"]), served.line("git push -q")
    assert (done.returncode, done.stderr) == (1, plain.stderr)
    assert "cannot lock ref" in done.stderr
