from safeexec import Shell
from tests.jobs.conftest import write_policy


def test_a_line_holds_the_lease_of_a_step_that_nothing_catches(world):
    write_policy(world, '[[leases]]\nname = "db"\ncommands = ["suite"]\nwait_seconds = 0\n')
    world.sh("printf '#!/bin/sh\\n[ -z \"$1\" ] || read -r _; echo ran\\n' > suite; chmod +x suite")
    with Shell(cwd=world.repo, env=world.env) as one, Shell(cwd=world.repo, env=world.env) as two:
        one.run("sh -c './suite waits'")
        late = two.run("sh -c ./suite")
        assert (late.status, late.stdout) == (75, "") and "for the lease db" in late.stderr
        assert one.send("\n").stdout == "ran\n"
        assert two.run("sh -c ./suite").stdout == "ran\n"
