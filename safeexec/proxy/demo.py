"""A tour of the proxy, run for real in a throwaway repository, home and state home."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE, STDOUT

from safeexec.errors import REFUSED, SafeexecError
from safeexec.proxy.shell import real_bash
from safeexec.proxy.shims import without_shims
from safeexec.state.paths import launcher_folder

_SCENE = """
git init -q -b main . && git config user.name demo && git config user.email demo@example.invalid
printf 'def total(prices):\\n    return sum(prices)\\n' > shop.py
git add . && git commit -qm 'Add totals'
printf '\\ndef with_tax(price):\\n    return round(price * 1.2, 2)\\n' >> shop.py
"""
_WORK = "with_tax"
# What happens, the line, its status, and whether the uncommitted work is in the file afterwards.
_TOUR = (
    ("shop.py has uncommitted work. A revert that would lose it is refused.", "git checkout -- .", REFUSED, True),
    (
        "With the work stashed, a hard reset loses nothing, so it just runs.",
        "git stash -q && git reset --hard && git stash pop -q",
        0,
        True,
    ),
    ("A redirection loses the work with no risky program involved.", "git show HEAD:shop.py > shop.py", 0, False),
    ("It was saved before the line ran, and comes back.", "safeexec undo", 0, True),
    ("Here it is.", "tail -n 2 shop.py", 0, True),
    ("Every line is in the log.", "safeexec log", 0, True),
)


def run_demo(show: Callable[[str], None]) -> None:
    with tempfile.TemporaryDirectory(prefix="safeexec-demo-") as top:
        repository = Path(top, "shop")
        repository.mkdir()
        env = {
            "PATH": without_shims(dict(os.environ)).get("PATH", os.defpath),
            "HOME": top,
            "SAFEEXEC_HOME": f"{top}/state",
            "SAFEEXEC_SESSION": "demo",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

        def run(*argv: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(argv, cwd=repository, env=env, text=True, input="", stdout=PIPE, stderr=STDOUT)

        if (scene := run(real_bash(), "-ec", _SCENE)).returncode:
            raise SafeexecError(f"could not make the demo's repository: {scene.stdout.strip()}")
        for caption, line, status, has_work in _TOUR:
            done = run(f"{launcher_folder()}/safeexec", "-c", line)
            show(f"# {caption}\n$ {line}\n{done.stdout}" + f"(exit {done.returncode})\n" * bool(done.returncode))
            if (done.returncode, _WORK in (repository / "shop.py").read_text()) != (status, has_work):
                raise SafeexecError(f"the demo went wrong at `{line}`")
