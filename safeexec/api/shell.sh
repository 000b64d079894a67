# What a Shell's bash is given first. Descriptors: 40 terminal, 41 stdout, 42 stderr, 43 the next line, 44 reports.
set +m +H +o history
unset HISTFILE MAILCHECK TMOUT PROMPT_COMMAND
if [[ -n ${SAFEEXEC_BASH_ENV-} ]]; then eval "__safeexec_file=\"$SAFEEXEC_BASH_ENV\""; . "$__safeexec_file" </dev/null; fi
unset __safeexec_file

# Takes the shims' folder, their start-up file and the line. Whatever earlier lines did to PATH, the shims come first.
__safeexec_prepare() {
    local path=:${PATH-}: IFS=$' \t\n' BASH_EXECUTION_STRING=$3
    __safeexec_is_line=1
    while [[ $path == *":${__safeexec_shims-$1}:"* ]]; do path=${path/":${__safeexec_shims-$1}:"/:}; done
    __safeexec_shims=$1
    builtin export "PATH=$1${path%:}"
    builtin . "$2"
}

# Only SIGINT takes an interactive bash from any depth back to its prompt.
# After `trap - INT`, SIGINT makes bash 3.2 exit and the keeper starts another, so there it is done only if it must be.
__safeexec_abandon() {
    if [[ $BASH_VERSION != 3.* || -n $(builtin trap -p INT) ]]; then builtin trap - INT; fi
    builtin kill -INT $$
}

__safeexec_return() {
    builtin unset PROMPT_COMMAND TMOUT
    return "$1"
}

# Sends the line's number, its status, whether bash is exiting, the directory, what could run unseen, and its state.
__safeexec_report() {
    builtin trap : VTALRM # one that comes late must not end the next line
    builtin printf '%s\0' '' "safeexec $1" "$2" "${3-}" "${PWD-}"
    builtin compgen -A function -A alias
    builtin trap -p DEBUG RETURN ERR CHLD
    builtin printf '\0'
    builtin shopt -p
    builtin declare -f
    builtin declare -F
    builtin alias -p
    builtin umask -p
    builtin set +o
    builtin printf '\0'
    if [[ $BASH_VERSION == 3.* ]]; then
        # Given no names, bash 3.2 leaves out the attributes, and so what is exported.
        builtin eval "$(builtin compgen -v -P 'builtin declare -p ')" || :
    else
        builtin declare -p
    fi
    builtin printf '\0'
} >&44

# After `exit` or `set -e`, the keeper starts another bash from this report. This one stays for as long as it
# has jobs, since its end would hang up on them.
trap '{ __safeexec_report "${__safeexec_number-0}" "$?" exiting; builtin kill -STOP $$; } 2>/dev/null' EXIT
