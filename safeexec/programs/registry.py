"""List the programs that safeexec understands. On the start-up path, so each is imported only when it is needed."""

from __future__ import annotations

from safeexec.policy.compiled import REMOTE_CLIENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.programs.base import Step
    from safeexec.programs.program import Program

# Each program's module in this package, and its class. These get a shim wherever they are installed.
GUARDED = {
    "git": ("git.program", "GitProgram"),
    "gh": ("gh", "GhProgram"),
    "curl": ("curl", "CurlProgram"),
    "rm": ("rm", "RmProgram"),
}
# These lose nothing local, but can write to a remote. They get a shim wherever they are installed too.
RECORDED = dict.fromkeys(REMOTE_CLIENTS, ("clients", "PublisherProgram")) | {"glab": ("clients", "GlabProgram")}
# These get a shim only if the policy protects files.
CAN_REMOVE_PROTECTED_FILES = {
    "mv": ("protected_removals", "MvProgram"),
    "find": ("protected_removals", "FindProgram"),
    "unlink": ("protected_removals", "UnlinkProgram"),
    "shred": ("protected_removals", "UnlinkProgram"),
}


def program_class(name: str) -> type[Program]:
    """Return the class for a program's name, or the base class if only the policy's rules can judge it."""
    module, class_name = (GUARDED | RECORDED | CAN_REMOVE_PROTECTED_FILES).get(name, ("program", "Program"))
    found: type[Program] = getattr(__import__(f"safeexec.programs.{module}", fromlist=[class_name]), class_name)
    return found


def program_for(step: Step) -> Program:
    # find may also be about to empty the home, which the text of a line shows without a shim.
    if step.program in CAN_REMOVE_PROTECTED_FILES and step.program != "find" and not step.protects_files():
        return program_class("")(step)
    return program_class(step.program)(step)
