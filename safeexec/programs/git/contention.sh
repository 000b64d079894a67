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
    # A test suite's scratch repositories are its own. The line's worktree is the sixth field of its variable.
    link=${SAFEEXEC_LINE-}
    link=${link#*$'\x1f'*$'\x1f'*$'\x1f'*$'\x1f'*$'\x1f'}
    link=${link%%$'\x1f'*}
    [[ -z $link || $folder -ef $link || ($folder != /tmp/* && $folder != "${TMPDIR:-/tmp}"*) ]]
}
