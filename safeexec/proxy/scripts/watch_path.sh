# Keeps the shims ahead of the programs that they guard, whatever a shell does to PATH. It must work in bash 3.2.
#
# Only a DEBUG trap can act between `source env/activate` and the next command, and only `set -T` carries that trap into
# functions and subshells. Both are given up before a command that would be disturbed by them.
# PATH is changed as little as it can be, since scripts take back what they put at its front.

__safeexec_flags=$-
builtin set +a

# Sets _se_path to the PATH in $1, with the shims moved in front of the first folder that would hide one of them.
# In a script that the line starts, a `#!` file hides nothing: it is most likely the mock of a test suite.
__safeexec_order_path() {
    local _se_shims=@SHIMS@ _se_rest=$1: _se_before= _se_folder _se_name _se_start
    _se_path=$1
    while [[ -n $_se_rest ]]; do
        _se_folder=${_se_rest%%:*}
        [[ ! -e $_se_folder/.safeexec-shims ]] || return 0
        for _se_name in @NAME_WORDS@; do
            [[ -x ${_se_folder:-.}/$_se_name && -f ${_se_folder:-.}/$_se_name ]] || continue
            _se_start=
            [[ -n ${__safeexec_is_line-} ]] || builtin read -rn 2 _se_start <"${_se_folder:-.}/$_se_name" || :
            [[ $_se_start != '#!' ]] || continue
            _se_rest=:$_se_rest
            [[ $_se_rest != *":$_se_shims:"* ]] || _se_rest=${_se_rest%%":$_se_shims:"*}:${_se_rest#*":$_se_shims:"}
            _se_path=$_se_before$_se_shims${_se_rest%:}
            return 0
        done
        _se_before=$_se_before$_se_folder: _se_rest=${_se_rest#*:}
    done
}

# Turns on those of the options in $2, $3... that are in $1, an earlier value of `$-`.
__safeexec_set_again() {
    local _se_option
    for _se_option in "${@:2}"; do [[ $1 != *$_se_option* ]] || builtin set "-$_se_option"; done
}

__safeexec_mend_path() {
    local _se_path
    __safeexec_order_path "${PATH-}"
    # An assignment would end the shell if PATH is read-only.
    if [[ -n ${PATH-} && $_se_path != "$PATH" ]] && builtin printf -v PATH %s "$_se_path"; then builtin hash -r; fi
    return 0
}

# Moves the first word of _se_text to _se_word. A space ends a word unless a quote or a bracket is open.
__safeexec_next_word() {
    local _se_pair _se_left _se_right
    _se_word=
    while [[ -n $_se_text ]]; do
        _se_word=$_se_word${_se_word:+ }${_se_text%% *} _se_text=${_se_text#* }
        [[ $_se_word != *\\ ]] || continue
        for _se_pair in '""' "''" '``' '()' '{}'; do
            [[ $_se_word == *"${_se_pair:0:1}"* ]] || continue
            _se_left=${_se_word//"${_se_pair:0:1}"/} _se_right=${_se_word//"${_se_pair:1}"/}
            [[ ${#_se_left} == "${#_se_right}" ]] || continue 2
            [[ ${_se_pair:0:1} != "${_se_pair:1}" ]] || (((${#_se_word} - ${#_se_left}) % 2 == 0)) || continue 2
        done
        return 0
    done
}

# Succeeds if expanding a word can neither run anything, nor assign, nor fail.
__safeexec_is_plain() { [[ $1 != *[\`\(\)\[=?\<\>]* ]]; }

# The PATH of `PATH=... command` exists only once the command has started. So if it would hide the shims, a function
# takes the command's name for this one call. The arguments are those of the code that is being watched.
__safeexec_catch_command() {
    local _se_text="${BASH_COMMAND:0:4096} " _se_word _se_value= _se_path _se_words
    while __safeexec_next_word && [[ $_se_word == [A-Za-z_]*=* && ${_se_word%%=*} != *[!A-Za-z0-9_+]* ]]; do
        case $_se_word in PATH=*) _se_value=${_se_word#*=} ;; PATH+=*) _se_value='$PATH'${_se_word#*=} ;; esac
    done
    [[ -n $_se_value || ($_se_word == env && " $_se_text" == *[\ \"\']PATH=*) ]] || return 0
    __safeexec_is_plain "$_se_word" && builtin eval "_se_words=($_se_word)" || return 0
    _se_word=${_se_words[0]-}
    [[ -n $_se_word && $_se_word != *[!A-Za-z0-9_./+@-]* ]] || return 0
    # The trap fires again within a function, `eval` or `source`. POSIX mode allows few names for a function.
    if builtin declare -F -- "$_se_word" >/dev/null || builtin shopt -qo posix; then return 0; fi
    if builtin enable -- "$_se_word"; then
        [[ $_se_word == exec || $_se_word == command ]] && [[ -n $_se_text && $_se_text != [0-9\<\>]* ]] || return 0
    elif [[ $_se_word != env ]] && __safeexec_is_plain "$_se_value"; then
        builtin eval "_se_value=$_se_value"
        __safeexec_order_path "$_se_value"
        [[ $_se_path != "$_se_value" ]] && PATH=$_se_path builtin type -P -- "$_se_word" >/dev/null || return 0
    fi
    __safeexec_caught=$_se_word __safeexec_caller=${BASHPID-}.$BASH_SUBSHELL
    # bash would not have forked for a line of one command.
    [[ $BASH_COMMAND != "${BASH_EXECUTION_STRING-}" || $- == *i* ]] || __safeexec_caller=
    builtin eval "function $_se_word {
        { local _se_flags=\$- _se_status=0; builtin set +aex; builtin export -n _se_flags _se_status; } 2>/dev/null
        __safeexec_run_caught $_se_word \"\$@\" || _se_status=\$?
        { __safeexec_set_again \$_se_flags a e x; return \$_se_status; } 2>/dev/null
    }"
}

__safeexec_run_caught() {
    local _se_command=("$1") _se_path
    builtin unset -f -- "$1"
    __safeexec_mend_path 2>/dev/null
    shift
    while [[ ${_se_command[0]} == env && ${1-} == [!-]*=* ]]; do
        _se_path=${1#*=}
        [[ $1 != PATH=* ]] || __safeexec_order_path "$_se_path" 2>/dev/null
        _se_command+=("${1%%=*}=$_se_path")
        shift
    done
    # Where bash has forked for this command alone, `$!` must be the program's own process.
    if [[ $__safeexec_caller != "${BASHPID-}.$BASH_SUBSHELL" && ${_se_command[0]} != exec &&
        ${_se_command[0]} != command ]]; then
        builtin exec "${_se_command[@]}" ${1+"$@"}
    fi
    builtin command "${_se_command[@]}" ${1+"$@"}
}

# Gives up the trap or `set -T` if the coming command would show them, or would behave differently for them.
__safeexec_step_aside() {
    local _se_command=${BASH_COMMAND#builtin }
    case $_se_command in
    trap\ *__safeexec_*) ;;
    # In a subshell, changing one trap would clear the list of the others.
    trap | trap\ -p | trap\ -p\ *DEBUG* | trap\ -p\ [0-9\>]*) ((BASH_SUBSHELL)) || __safeexec_stop_watching ;;
    trap\ *\ DEBUG* | BASH_XTRACEFD=* | export\ BASH_XTRACEFD=*) __safeexec_is_debugged=1 && __safeexec_stop_watching ;;
    trap\ *\ RETURN*) __safeexec_stop_tracing ;;
    set\ --*) ;;
    set\ -*v*) __safeexec_stop_watching ;; # bash would print the trap's text before every command.
    set\ -*T* | set\ -o\ functrace*) __safeexec_traces= ;;
    set\ [-+]o | shopt\ -*o | echo\ *\$-* | printf\ *\$-* | echo\ *SHELLOPTS*)
        [[ -z $__safeexec_traces ]] || builtin set +T
        __safeexec_path=$'\n'
        ;;
    hash\ *) __safeexec_path=$'\n' __safeexec_hashed=1 ;;
    esac
}

__safeexec_stop_tracing() {
    [[ -z $__safeexec_traces ]] || builtin set +T
    __safeexec_traces=
}

__safeexec_stop_watching() {
    __safeexec_stop_tracing
    builtin trap - DEBUG
}

# Runs before a command if PATH is no longer __safeexec_path, or if the command is of interest. The last argument is
# `$_`, which bash thus sets back.
__safeexec_watch() {
    # bash runs the trap once more for a caught command, as its function starts.
    [[ -z $__safeexec_caught || ${FUNCNAME[1]-} != "$__safeexec_caught" ]] || return 0
    local _se_flags=$- _se_name
    builtin set +aeu
    [[ -z $__safeexec_traces ]] || builtin set -T
    [[ -z $__safeexec_caught ]] || builtin unset -f -- "$__safeexec_caught"
    if [[ -n $__safeexec_hashed ]]; then for _se_name in @NAME_WORDS@; do builtin hash -d "$_se_name"; done; fi
    __safeexec_mend_path
    __safeexec_path=${PATH-} __safeexec_caught= __safeexec_hashed=
    __safeexec_step_aside
    if [[ " $BASH_COMMAND" == *[\ \"\']PATH[=+]* ]]; then __safeexec_catch_command "${@:1:$#-1}"; fi
    [[ -z $__safeexec_caught ]] || __safeexec_path=$'\n'
    __safeexec_set_again "$_se_flags" a e u
}

# Without `set -T`, bash would put the trap back as these return.
builtin declare -ft __safeexec_watch __safeexec_step_aside __safeexec_stop_watching
__safeexec_path=$'\n' __safeexec_caught= __safeexec_caller= __safeexec_hashed=
# __safeexec_traces is set while `set -T` is ours.
[[ $- == *T* ]] || { __safeexec_traces=1 && builtin set -T; }
: "${__safeexec_traces=}"
# In bash 3.2 a trap overwrites PIPESTATUS. So before a command that reads it, the trap is a pipeline that ends alike.
__safeexec_replay=
if [[ $BASH_VERSION == 3.* ]]; then
    __safeexec_pipe='(exit "${PIPESTATUS[0]}")' __safeexec_replay='*PIPESTATUS*) case ${#PIPESTATUS[@]} in'
    __safeexec_replay+=" 1) $__safeexec_pipe && [[ 1 ]] ;;"
    for __safeexec_at in 1 2 3 4 5 6 7; do
        __safeexec_pipe+=" | (exit \"\${PIPESTATUS[$__safeexec_at]}\")"
        __safeexec_replay+=" $((__safeexec_at + 1))) ! $__safeexec_pipe ;;"
    done
    __safeexec_replay+=' esac ;;'
fi
# `case` and `[[` leave `$_` alone, and the redirection hides the trap from `set -x`. A guarded program's name is of
# interest because the program may have been installed in an earlier folder since PATH was set.
builtin trap '{ case $BASH_COMMAND in '"$__safeexec_replay"'
    *PATH[=+]* | @GUARDED@ | *trap* | *set\ [-+]* | hash\ * | shopt\ * | *\$-* | *SHELLOPTS* | *BASH_XTRACEFD*)
        __safeexec_watch ${1+"$@"} "${_-}" ;;
    *) [[ ${PATH-} == "${__safeexec_path-}" ]] || __safeexec_watch "${_-}" ;;
esac; } 2>/dev/null' DEBUG
__safeexec_set_again "$__safeexec_flags" a
builtin unset __safeexec_flags __safeexec_replay __safeexec_pipe __safeexec_at
