"""Run the commands of docs/tutorial.md, and compare what they print with what the page shows."""

import re
import shlex

from tests.world import PROJECT

# Dates and times, commit hashes, and the ids of lines and refusals.
VARIES = re.compile(r"\d{4}-\d\d-\d\d [^,\n]*|\d\d:\d\d|\b[0-9a-f]{7}\b|\b\d[0-9a-z]{5}\b")
SEPARATOR = "--- next command ---"


def examples():
    """Return each command with the output that the page shows. A TOML block is appended to the policy."""
    found = []
    page = (PROJECT / "docs/tutorial.md").read_text()
    for language, block in re.findall(r"```(console|toml)\n(.*?)```", page, re.DOTALL):
        if language == "toml":
            found.append((f"printf %s {shlex.quote(block)} >> .safeexec.toml", ""))
        else:
            found += [tuple(one.split("\n", 1)) for one in re.split(r"(?m)^\$ ", block)[1:]]
    return found


def test_the_tutorial_shows_what_its_commands_print(world):
    commands, shown = zip(*examples(), strict=True)
    done = world.run(["bash", "-c", "exec 2>&1\n" + f"\necho {SEPARATOR}\n".join(commands)])
    printed = done.stdout.replace(str(world.home), "/home/you").split(f"{SEPARATOR}\n")
    for command, expected, actual in zip(commands, shown, printed, strict=True):
        pattern = ".*".join(map(re.escape, VARIES.sub("#", expected).split("…\n")))
        assert re.fullmatch(pattern, VARIES.sub("#", actual), re.DOTALL), f"$ {command}\n{actual}"
