# Succeeds if this run of git needs no judging. An unknown verb may be an alias.
_se_harmless() {
    while [[ ${1-} == -* ]]; do
        case $1 in -C | -c | --git-dir | --work-tree | --namespace | --config-env | --super-prefix | --attr-source) shift ;; esac
        shift
    done
    case ${1-} in
    '' | status | diff | log | show | add | commit | rev-parse | rev-list | ls-files | ls-tree | ls-remote | cat-file | \
        grep | blame | config | remote | fetch | pull | clone | init | describe | shortlog | show-ref | symbolic-ref | \
        for-each-ref | merge-base | merge-tree | merge-file | diff-tree | diff-index | diff-files | hash-object | \
        write-tree | commit-tree | mktree | update-index | check-ignore | check-attr | check-ref-format | name-rev | \
        apply | archive | bisect | bundle | cherry | count-objects | format-patch | fsck | help | notes | patch-id | \
        range-diff | sparse-checkout | var | version | verify-commit | credential | lfs) ;;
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
