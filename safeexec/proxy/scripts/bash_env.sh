# bash reads this after any login profile, which may have replaced PATH. It leaves no trace in `set -x` or `$_`.
__safeexec_start() {
    unset -f __safeexec_start
    local shims=@SHIMS@ names=@NAMES@ flags=$- text=${BASH_EXECUTION_STRING-} rest folder name
    set +a
    if [[ :${PATH-}: != *":$shims:"* ]] || { [[ $PATH != "$shims":* ]] && shopt -q login_shell; }; then
        PATH=$shims:${PATH-}
    fi
    # A function can catch a call by absolute path. sh cannot read such a name, so define only those in the text.
    if [[ -z $text && -f $0 ]]; then IFS= read -rd '' -n 65536 text <"$0" || :; fi
    for name in $names; do
        [[ $text == */"$name"* ]] || continue
        rest=$PATH:/bin:/usr/bin:/usr/local/bin:/opt/homebrew/bin:
        while [[ -n $rest ]]; do
            folder=${rest%%:*} rest=${rest#*:}
            if [[ $folder == /* && $folder != *[!A-Za-z0-9_./+@-]* && $text == *"$folder/$name"* && -x $folder/$name &&
                ! -e $folder/.safeexec-shims ]]; then
                eval "function $folder/$name { SAFEEXEC_PROGRAM=$folder/$name "@QUOTED_SHIMS@"/$name \"\$@\"; }"
            fi
        done
    done
    for name in ${SAFEEXEC_CATCH-}; do
        [[ $name != *[!A-Za-z0-9_./+@-]* ]] || continue
        eval "function $name { if type -P $name >/dev/null; then SAFEEXEC_PROGRAM=$name "@QUOTED_SHIMS@"/.safeexec-caught \"\$@\"
            else command $name \"\$@\"; fi; }"
    done
    # Only a shell that may go on to change PATH is watched. A script on stdin cannot be read in advance.
    if [[ -z ${BASH_EXECUTION_STRING+set} && ! -f $0 ]]; then text='PATH='; fi
    [[ -z ${SAFEEXEC_TYPED+set} ]] || __safeexec_is_line=1
    text=$'\n'${SAFEEXEC_TYPED:-$text}
    unset SAFEEXEC_TYPED
    case $text in
    *[!A-Za-z_\$]PATH[=+\ \;]* | *source[\ $'\t']* | *eval\ * | *hash\ -* | *trap\ *\ DEBUG*) ;;
    *[\;\&\|\(\{$'\n\t'].\ * | *[\;\&\|\(\)\{\!$'\n'\ ]\ .\ * | *then\ .\ * | *do\ .\ * | *else\ .\ * | *\\.\ *) ;;
    *activate* | *conda\ * | *mamba\ * | *nvm\ * | *direnv* | *workon\ * | *module\ * | *\ use\ * | *env\ shell*) ;;
    *) text= ;;
    esac
    if [[ $flags == *a* ]]; then set -a; fi
    [[ -n $text && -z ${__safeexec_is_debugged-} ]]
}
{
    if __safeexec_start "${_-}" && [[ -z $(builtin trap -p DEBUG) ]]; then
        builtin . @SHIMS@/.safeexec-watch-path "$_"
    fi
} 2>/dev/null
