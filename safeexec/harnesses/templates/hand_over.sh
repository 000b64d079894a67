# Written by `safeexec setup`, and taken away by `safeexec setup --remove`.
# This client has no setting for its shell. Started with this file as BASH_ENV, its bash hands each line to safeexec's.
# It sets the variable below for the agent's lines, and not for hooks.
if [[ -n ${@SIGN@-} && -n ${BASH_EXECUTION_STRING-} ]]; then
    unset BASH_ENV
    [[ ! -x @SHELL@ ]] || exec @SHELL@ -c "$BASH_EXECUTION_STRING" "$0" "$@"
fi
