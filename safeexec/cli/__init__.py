"""Parse each verb's arguments and print its results. The other packages make the decisions.

A line that names a script imports this file to tell it from a verb, so it imports nothing.
"""

# For each heading of `safeexec --help`, its verbs and their modules. A module defines `VERB_command` for each of its
# verbs: a function, or a Typer app for a verb that has verbs of its own.
HELP_SECTIONS = {
    "Everyday": {
        "setup": "install",
        "doctor": "install",
        "review": "audit",
        "undo": "saved_work",
        "approve": "consent",
    },
    "The log": {"log": "audit", "show": "audit", "sessions": "audit", "remote": "remote", "sync": "fleet"},
    "Saved work": {"diff": "rewind", "rewind": "rewind", "discard": "saved_work", "snapshots": "saved_work"},
    "Policy": {"init": "policy", "check": "policy", "policy": "policy", "pause": "consent"},
    "Parallel agents": dict.fromkeys(("status", "claim", "release", "mine", "handoff"), "parallel"),
    "Background work": {"job": "jobs", "inbox": "jobs"},
    "Installation": dict.fromkeys(("demo", "paths", "hook", "mcp"), "install"),
}
VERBS = {verb: module for section in HELP_SECTIONS.values() for verb, module in section.items()}
