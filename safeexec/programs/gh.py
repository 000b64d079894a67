"""Guard `gh`. It can drop commits from GitHub, and a command that writes there must not be repeated blindly."""

from safeexec.programs.base import Risk
from safeexec.programs.program import Program
from safeexec.remote.gh import run_gh
from safeexec.remote.github.call import WATCHED_COMMANDS, read_call
from safeexec.system.run import find_programs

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

    def risks(self) -> list[Risk]:
        program = next(iter(find_programs("gh")), "gh")
        call = read_call(program, self.step.args)
        if not call or call.verb not in ("api", "repo sync") or not call.writes:
            return []
        if call.verb == "api" and not any(word in call.operands[0] for word in ("git/refs", "graphql")):
            return []
        from safeexec.programs.github_refs import ref_risks  # Reads need not pay for its imports.

        return ref_risks(self.step, call)

    def run_remote(self, executable: str) -> int | None:
        step = self.step
        return run_gh(executable, step.args, step.policy, step.line.id, step.line.session, step.read_input)
