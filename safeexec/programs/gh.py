"""Guard `gh`. It loses nothing local, but a command that writes to GitHub must not be repeated blindly."""

from safeexec.programs.program import Program
from safeexec.remote.gh import run_gh
from safeexec.remote.github.call import WATCHED_COMMANDS

# The commands that the shim lets through, unless they are watched.
# Any other command may be an alias, and users put aliases under `issue`, `pr` and `release` too.
_READERS = ("", "list", "ls", "view", "status", "diff", "checks", "download")
_UNWATCHED_GROUPS = (
    *("gist", "label", "repo", "workflow", "run", "auth", "browse", "completion", "config", "search", "status"),
    *("secret", "variable", "cache", "alias", "extension", "help", "version", "--help", "--version", ""),
)


class GhProgram(Program):
    @classmethod
    def shim_test(cls) -> str:
        watched = [f"'{command}'" if " " in command else f"'{command} '*" for command in WATCHED_COMMANDS]
        watched += [pattern.replace(" create'", " new'") for pattern in watched if pattern.endswith(" create'")]
        # An option may stand between a group and its command.
        watched += dict.fromkeys(f"'{command.split()[0]} -'*" for command in WATCHED_COMMANDS)
        harmless = [f"'{group} {reader}'" for group in ("issue", "pr", "release") for reader in _READERS]
        harmless += [f"'{group} '*" for group in _UNWATCHED_GROUPS]
        cases = f"{'|'.join(watched)}) false ;;\n{'|'.join(harmless)}) ;;\n*) false ;;"
        return f'_se_harmless() {{\ncase "${{1-}} ${{2-}}" in\n{cases}\nesac\n}}\n'

    def run_remote(self, executable: str) -> int | None:
        step = self.step
        return run_gh(executable, step.args, step.policy, step.line.id, step.line.session, step.read_input)
