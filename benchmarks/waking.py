"""How soon a waiter goes on: a lease's hand-over and a wake-up, each against an ordinary guarded line.

Each is timed from just before the holder or the job is told to end, to the waiter's first output.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable

from benchmarks.timing import Case, medians, report, sealed_world, timed
from safeexec.events import inbox_topic
from safeexec.system.locks import lock_name
from tests.world import SAFEEXEC, World

LEASE = '[[leases]]\nname = "test-db"\ncommands = ["suite"]\n'
# Long enough for a waiter to be asleep, so that what is timed is its waking.
SETTLE_SECONDS = 0.05


def spawn(world: World, session: str, *args: str) -> subprocess.Popen[bytes]:
    env, pipe = world.env | {"SAFEEXEC_SESSION": session}, subprocess.PIPE
    return subprocess.Popen([SAFEEXEC, *args], cwd=world.repo, env=env, stdin=pipe, stdout=pipe, stderr=pipe)


def until_output(waiter: subprocess.Popen[bytes], release: Callable[[], object]) -> float:
    time.sleep(SETTLE_SECONDS)
    started = time.perf_counter()
    release()
    output = waiter.stdout.readline()
    seconds = time.perf_counter() - started
    errors = waiter.communicate()[1]
    if not output or waiter.returncode:
        raise SystemExit(f"the waiter exited {waiter.returncode}: {errors.decode()}")
    return seconds


def hand_over(world: World, line: str, kill: bool) -> Case:
    def case() -> float:
        holder = spawn(world, "holder", "-c", line)
        pid = int(holder.stdout.readline())
        waiter = spawn(world, "waiter", "-c", line)
        if b"waiting" not in waiter.stderr.readline():
            raise SystemExit("the second step did not wait")
        end = (lambda: os.kill(pid, signal.SIGKILL)) if kill else (lambda: os.write(holder.stdin.fileno(), b"\n"))
        seconds = until_output(waiter, end)
        holder.communicate()
        return seconds

    return case


def wake_up(world: World, kill_runner: bool) -> Case:
    """The job's line is guarded too, so its close is part of the time."""
    gate = world.root / "gate"

    def case() -> float:
        gate.unlink(missing_ok=True)
        os.mkfifo(gate)
        world.verb("job", "start", f"read -r _ < {gate}; true", env={"SAFEEXEC_SESSION": "parent"})
        with open(gate, "wb", buffering=0) as opened:
            proxy = world.query("SELECT pid FROM jobs ORDER BY event DESC")[0]["pid"]
            runner = int(world.sh(f"ps -o ppid= -p {proxy}"))
            waiter = spawn(world, "parent", "inbox", "--wait")
            while not list((world.state / "locks").glob(f"{lock_name('bell', inbox_topic('parent'))}*")):
                time.sleep(0.005)
            end = (lambda: os.kill(runner, signal.SIGKILL)) if kill_runner else (lambda: opened.write(b"\n"))
            return until_output(waiter, end)

    return case


def main() -> None:
    with sealed_world() as plain, sealed_world() as world:
        world.sh(
            'mkdir -p "$ROOT/bin" ~/.config/safeexec\n'
            f"echo '{LEASE}' > ~/.config/safeexec/policy.toml\n"
            """printf '#!/bin/sh\\necho $$; read -r _; true\\n' > "$ROOT/bin/suite"; chmod +x "$ROOT/bin/suite" """
        )
        world.env["PATH"] = f"{world.root}/bin:{world.env['PATH']}"
        for one in (plain, world):
            one.sh("echo work >> src/app.py")
        ordinary = [SAFEEXEC, "-c", "touch src/util.py"]
        waits = {
            "hand-over when the holder exits": hand_over(world, "suite", kill=False),
            "hand-over when the holder is killed": hand_over(world, "suite", kill=True),
            "hand-over from behind a wrapper": hand_over(world, f"timeout 60 {world.root}/bin/suite", kill=False),
            "wake-up when a job ends": wake_up(world, kill_runner=False),
            "wake-up when a job's runner is killed": wake_up(world, kill_runner=True),
        }
        times = medians(waits | {"line": timed(plain, ordinary)}, rounds=int(os.environ.get("ROUNDS", 15)))
        results = [report(f"{name} / a guarded line", times[name], times["line"], 2) for name in waits]
        times = medians({"with": timed(world, ordinary), "without": timed(plain, ordinary)})
        results.append(report("a lone agent's line, with a lease in policy / without", *times.values(), 1.1))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
