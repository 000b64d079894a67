# Follows bash_env.sh. Both variables are for the line's own shell, whose text they were worked out from.
if { [[ -n ${SAFEEXEC_CATCH_EXEC-}${SAFEEXEC_HOLD-} ]]; } 2>/dev/null; then
    # In a subshell these words become their program, so that `$!` is the program's pid. bash 3.2 has no BASHPID.
    for __safeexec_word in ${SAFEEXEC_CATCH_EXEC-}; do
        eval "function $__safeexec_word {
            if ! type -P $__safeexec_word >/dev/null; then command $__safeexec_word \"\$@\"
            elif [[ \${BASHPID-\$\$} != \$\$ || \$BASH_SUBSHELL != 0 ]]; then
                SAFEEXEC_PROGRAM=$__safeexec_word exec "@QUOTED_SHIMS@"/.safeexec-caught \"\$@\"
            else SAFEEXEC_PROGRAM=$__safeexec_word "@QUOTED_SHIMS@"/.safeexec-caught \"\$@\"; fi; }"
    done
    if [[ -n ${SAFEEXEC_HOLD-} ]]; then
        eval "$(SAFEEXEC_PROGRAM=SAFEEXEC_HOLD @SHIMS@/.safeexec-caught $$ "$SAFEEXEC_HOLD")" || exit 75
    fi
    unset SAFEEXEC_CATCH_EXEC SAFEEXEC_HOLD __safeexec_word
fi
