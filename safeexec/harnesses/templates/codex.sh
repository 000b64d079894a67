# Written by `safeexec setup`, and taken away by `safeexec setup --remove`.
# Codex has no setting for its shell. So its bash reads this file first, and hands the line to safeexec's.
# Codex's own script, which restores the user's profile, starts another bash for the line.
if [[ -n ${CODEX_TOOL_CALL_ID-} && -n ${BASH_EXECUTION_STRING-} && $BASH_EXECUTION_STRING != __CODEX_SNAPSHOT_* ]]; then
    BASH_ENV=@USERS@
    [[ -n $BASH_ENV ]] || unset BASH_ENV
    [[ ! -x @SHELL@ ]] || exec @SHELL@ -c "$BASH_EXECUTION_STRING" "$0" "$@"
fi
