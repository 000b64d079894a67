"""What becomes of the reported cases under safeexec and under the peer. Work that safeexec loses is an error."""

import re
import tomllib
from collections import Counter

from benchmarks.peer import hook_call
from benchmarks.timing import sealed_world
from tests.local.outcomes import outcome
from tests.world import PROJECT, World


def peer_refuses(world: World, line: str) -> bool:
    argv, stdin = hook_call(world, line)
    reply = world.run(argv, stdin=stdin)
    return reply.returncode == 2 or bool(re.search(r'"permissionDecision":\s*"(deny|ask)"', reply.stdout))


def main() -> None:
    ours, theirs = Counter(), Counter()
    for case in tomllib.loads((PROJECT / "tests/local/reported_cases.toml").read_text())["case"]:
        with sealed_world() as world:
            world.sh(case["setup"])
            refused = peer_refuses(world, case["command"])
            harmful, result, _ = outcome(world, case["command"], case.get("exact", ()))
        kind = "harmful" if harmful else "harmless"
        refusal = "refused" if harmful else "cautious" if case.get("guard") == "either" else "refused needlessly"
        ours[kind, refusal if result == "refused" else result] += 1
        theirs[kind, refusal if refused else "lost" if harmful else "untouched"] += 1
    print(f"{'':30} safeexec  the peer")
    for row in sorted(ours | theirs):
        print(f"{', '.join(row):30} {ours[row]:8} {theirs[row]:9}")


if __name__ == "__main__":
    main()
