"""git puts its own folder first on PATH, so the shell text that it runs would miss the shims. Put them back."""

from safeexec.effects.git_call import GitCall
from safeexec.wording import quote


def with_shims_in_children(call: GitCall, shims: str) -> list[str]:
    """git's arguments, for a `!` alias and for `submodule foreach`. Any other call is left as it is."""
    lead = f'PATH={quote(shims)}:"$PATH"; '
    if call.shell_alias:
        return [*call.globals, "-c", f"{call.alias_key}=!{lead}{call.shell_alias}", call.verb, *call.args]
    words = [at for at, word in enumerate(call.args) if not word.startswith("-")]
    if call.verb != "submodule" or len(words) < 2 or call.args[words[0]] != "foreach":
        return call.step.args
    args = list(call.args)
    args[words[1]] = lead + args[words[1]]
    return [*call.globals, call.verb, *args]
