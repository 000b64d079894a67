# Succeeds if this run of git writes to an index that another git may be writing to.
_se_contended() {
    local folder=$PWD link
    while [[ ${1-} == -* ]]; do
        case $1 in
        -C) shift && if [[ ${1-} == /* ]]; then folder=$1; else folder=$folder/${1-}; fi ;;
        @GLOBALS_WITH_VALUE@) shift ;;
        esac
        shift
    done
    case ${1-} in
    @INDEX_WRITERS@) ;;
    # It would lock the index only to speed up the next one.
    status) [[ ! -e $_se_concurrent ]] || export GIT_OPTIONAL_LOCKS=${GIT_OPTIONAL_LOCKS-0}; return 1 ;;
    *) return 1 ;;
    esac
    while [[ $folder == */* && ! -e $folder/.git ]]; do folder=${folder%/*}; done
    link=$folder/.git
    if [[ -f $link ]] && IFS= read -r link <"$link"; then
        link=${link#gitdir: }
        [[ $link == /* ]] || link=$folder/$link
    fi
    [[ -e $link/index.lock ]] && return
    [[ -e $_se_concurrent ]] || return
    ! _se_is_scratch "$folder"
}

# Succeeds if a folder is in a temporary repository other than the line's, as a test suite's are. The line's worktree is
# the sixth field of its variable.
_se_is_scratch() {
    local folder=$1 own=${SAFEEXEC_LINE-}
    [[ -n $folder ]] || return 1
    [[ $folder == /* ]] || folder=$PWD/$folder
    while [[ $folder == */* && ! -e $folder/.git ]]; do folder=${folder%/*}; done
    own=${own#*$'\x1f'*$'\x1f'*$'\x1f'*$'\x1f'*$'\x1f'}
    own=${own%%$'\x1f'*}
    [[ -n $own && ! $folder -ef $own && ($folder == /tmp/* || $folder == "${TMPDIR:-/tmp}"*) ]]
}

# Succeeds if a commit takes only what its line has staged by name (named_commits.py), or is in a scratch repository.
_se_commits_no_more() {
    _se_is_scratch "$folder" && return
    [[ -n ${SAFEEXEC_NAMED_COMMITS-} && $folder == . ]] || return 1
    while shift && (($#)); do
        case $1 in
        -m | -qm | -sm | -F | --message) shift ;;
        -[qns] | --quiet | --no-verify | --signoff | --amend | --no-edit | --allow-empty | --message=*) ;;
        *) return 1 ;;
        esac
    done
    return 0
}

# Succeeds if `git add` can stage no untracked file with a secret's name. It has none to find if it names plain files.
_se_adds_no_secret() {
    local word sweeps= unignored=--exclude-standard
    for word in "${@:2}"; do
        [[ $word != --f* && ($word == --* || $word != -*f*) ]] || unignored=--others
        [[ $word == -- || ($folder == . && -f $word) ]] || sweeps=1
    done
    [[ -z $sweeps ]] || _se_is_scratch "$folder" ||
        [[ -z $("$_se_real" "${globals[@]}" ls-files --others $unignored -- @SECRETS@ </dev/null 2>/dev/null) ]]
}

# Succeeds if another session may be live in the worktree that holds a folder. Each marker names a worktree or a git
# directory. A folder of "" could be anywhere. With `stash`, linked worktrees count, since they share their stashes.
_se_shared() {
    local folder=$1 marker place
    for marker in "$_se_state"/shared/*; do
        [[ -f $marker ]] || continue
        [[ -n $folder ]] || return 0
        while [[ -d $folder && ! -e $folder/.git && ! $folder -ef $folder/.. ]]; do folder=$folder/..; done
        place=
        { IFS= read -rd '' place <"$marker"; } 2>/dev/null
        place=${place%$'\n'}
        [[ $folder -ef $place || ($2 == stash && ($folder/.git -ef $place || -f $folder/.git)) ]] && return 0
    done
    return 1
}

# Succeeds if a fetch or a pull can force and prune only remote-tracking branches. Neither its arguments nor git's
# settings may ask for more. Reading the settings takes one run of git, which is far cheaper than starting the judge.
_se_is_ordinary_fetch() {
    local word
    for word in "${@:2}"; do
        case $word in
        *[+:]* | --fo* | --prune-* | --ref* | --st | --std*) return 1 ;;
        --*) ;;
        -*[fP]*) return 1 ;;
        esac
    done
    "$_se_real" "${globals[@]}" config --get-regexp '^(fetch|remote\..*)\.(fetch|prunetags)$' '!:refs/remotes/' \
        </dev/null >/dev/null 2>&1
    [[ $? == 1 ]] # git found no such setting.
}

# Succeeds if this run of git needs no judging. The cases come from verbs.py, and any other verb may be an alias.
_se_harmless() {
    local folder=. elsewhere=${GIT_DIR-}${GIT_WORK_TREE-} globals=()
    while [[ ${1-} == -* ]]; do
        case $1 in
        --git-dir* | --work-tree*) elsewhere=1 ;;
        -C) if [[ ${2-} == /* ]]; then folder=$2; else folder=$folder/${2-}; fi ;;
        esac
        case $1 in @GLOBALS_WITH_VALUE@) globals+=("$1") && shift ;; esac
        globals+=("${1-}") && shift
    done
    [[ -z $elsewhere ]] || folder=
    local words=" ${*:2}"
    case ${1-} in
    '') ;;
    @VERBS@
    *) false ;;
    esac
}

_se_contended "$@" && @CONTENDED_VARIABLE@=1 _se_judge "$@"
