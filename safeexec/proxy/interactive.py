"""An interactive bash reads no BASH_ENV, and its start-up files may put the real git ahead of the shims."""

from safeexec.state import paths

_OWN_START_UP = {"--norc", "--rcfile", "--init-file", "--posix"}
_SHIMS_FIRST = '[[ $PATH == "$SAFEEXEC_SHIMS":* ]] || PATH=$SAFEEXEC_SHIMS:$PATH'


def keep_shims_first(args: list[str], env: dict[str, str]) -> list[str]:
    """Before each prompt. Changes `env`, whose PATH starts with the shims, and returns bash's arguments."""
    env["SAFEEXEC_SHIMS"] = env["PATH"].partition(":")[0]
    env["PROMPT_COMMAND"] = "\n".join(filter(None, (env.get("PROMPT_COMMAND"), _SHIMS_FIRST)))
    return (
        ["--rcfile", paths.package_file("proxy/scripts/bashrc.sh"), *args] if _OWN_START_UP.isdisjoint(args) else args
    )
