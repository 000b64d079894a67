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

# Succeeds if this run of git needs no judging. An unknown verb may be an alias.
_se_harmless() {
    local folder=. elsewhere=${GIT_DIR-}${GIT_WORK_TREE-}
    while [[ ${1-} == -* ]]; do
        case $1 in --git-dir* | --work-tree*) elsewhere=1 ;; esac
        case $1 in
        -C) shift && if [[ ${1-} == /* ]]; then folder=$1; else folder=$folder/${1-}; fi ;;
        -c | --git-dir | --work-tree | --namespace | --config-env | --super-prefix | --attr-source) shift ;;
        esac
        shift
    done
    [[ -z $elsewhere ]] || folder=
    case "${1-} ${2-}" in
    'stash list' | 'stash show' | 'stash create') ;;
    add\ * | commit\ * | stash\ * | mv\ * | pull\ * | update-index\ * | am\ --c* | cherry-pick\ --c* | revert\ --c*)
        if _se_shared "$folder" "$1"; then return 1; fi
        ;;
    esac
    case ${1-} in
    '' | status | diff | log | show | add | commit | rev-parse | rev-list | ls-files | ls-tree | ls-remote | cat-file | \
        grep | blame | config | remote | clone | init | describe | shortlog | show-ref | symbolic-ref | \
        for-each-ref | merge-base | merge-tree | merge-file | diff-tree | diff-index | diff-files | hash-object | \
        write-tree | commit-tree | mktree | update-index | check-ignore | check-attr | check-ref-format | name-rev | \
        apply | archive | bisect | bundle | cherry | count-objects | format-patch | fsck | help | notes | patch-id | \
        range-diff | var | version | verify-commit | credential | lfs) ;;
    pull) [[ " ${*:2}" != *[+:]* && " ${*:2}" != *\ -[fp]* && " ${*:2}" != *\ --[fp][or][ru]* ]] ;;
    sparse-checkout) [[ ${2-} == list || ${2-} == check-rules || ${2-} == disable ]] ;;
    branch) [[ " ${*:2}" != *\ -*[DMCf]* ]] ;;
    tag) [[ " ${*:2}" != *\ -*[df]* ]] ;;
    mv) [[ " ${*:2}" != *\ -*f* ]] ;;
    checkout | switch) [[ $# == 3 && $2 == -[bc] ]] ;;
    stash) [[ ${2-} != drop && ${2-} != clear ]] ;;
    worktree) [[ ${2-} == list ]] ;;
    reflog) [[ ${2-} != expire && ${2-} != delete && ${2-} != drop ]] ;;
    am | cherry-pick | revert) [[ " ${*:2}" != *\ --[as]* ]] ;;
    *) false ;;
    esac
}
