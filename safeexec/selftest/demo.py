"""A tour of the proxy, run for real in a throwaway repository and state home."""

from collections.abc import Callable

from safeexec import wording
from safeexec.errors import REFUSED, SafeexecError
from safeexec.proxy.shell import real_bash
from safeexec.selftest.github_server import REPOSITORY, serving_github
from safeexec.selftest.scratch import Scratch, launcher, temporary_scratch
from safeexec.system.run import find_programs

_COMMITTED = "def total(prices):\n    return sum(prices)\n"
_WORK = "\ndef with_tax(price):\n    return round(price * 1.2, 2)\n"
# What happens, the line, its status, and whether the uncommitted work is in the file afterwards.
_LOCAL_TOUR = (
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
)
_CREATE = f"gh issue create -R {REPOSITORY} -t 'Add tax' -b 'Prices need it.'"


def run_demo(show: Callable[[str], None], client_prefixes: tuple[str, ...]) -> None:
    """Run the tour, and `show` each part of it. `client_prefixes` are as for `Scratch`."""
    with temporary_scratch(client_prefixes) as scratch:
        tour = _Tour(scratch, show)
        tour.show_local_work()
        if find_programs("gh"):
            tour.show_create()
        else:
            show("# gh is not installed. With it, the demo also shows a create that fails with 502 and is made once.\n")
        tour.run("Every line is in the log.", "safeexec log")


class _Tour:
    """Shows each line with its real output, and stops if one does not do what its caption says."""

    def __init__(self, scratch: Scratch, show: Callable[[str], None]) -> None:
        self._scratch, self._show = scratch, show
        self._variables = {"SAFEEXEC_SESSION": "demo"}

    def show_local_work(self) -> None:
        file = self._scratch.commit("shop.py", _COMMITTED)
        file.write_text(_COMMITTED + _WORK)
        for caption, line, status, has_work in _LOCAL_TOUR:
            self.run(caption, line, status)
            self._expect((_WORK in file.read_text()) == has_work, line)

    def show_create(self) -> None:
        caption = "A stand-in for GitHub on loopback makes each issue and then answers 502. In plain bash, a retry"
        with serving_github() as github:
            self._variables |= github.log_gh_in(self._scratch.top / "gh")
            retried = f"{_CREATE} ||\n  {_CREATE}"
            self.run(f"{caption} makes two.", retried, 1, shell=real_bash())
            self._expect(len(github.issues) == 2, retried)
            self._show(f"# The server has {wording.count(len(github.issues), 'issue')}. They are now cleared away.\n")
            github.issues.clear()
            self.run("The same line through safeexec, which looks before anything is sent again.", retried)
            self._expect(len(github.issues) == 1, retried)
            self._show(f"# The server has {wording.count(len(github.issues), 'issue')}.\n")

    def run(self, caption: str, line: str, status: int = 0, shell: str = "") -> None:
        done = self._scratch.run([shell or launcher(), "-c", line], self._variables)
        ending = f"(exit {done.returncode})\n" if done.returncode else ""
        self._show(f"# {caption}\n$ {line}\n{done.stdout}{done.stderr}{ending}")
        self._expect(done.returncode == status, line)

    def _expect(self, went_well: bool, line: str) -> None:
        if not went_well:
            fault = self._scratch.take_fault()
            cause = f" ({fault})" if fault else ""
            raise SafeexecError(f"the demo went wrong at `{line}`{cause}. To find out why, run: safeexec doctor")
