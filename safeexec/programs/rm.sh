# Succeeds if another session may be live in a worktree.
_se_shared() {
    for _se_marker in "$_se_state"/shared/*; do
        [ -f "$_se_marker" ] && { IFS= read -r _se_place <"$_se_marker"; } 2>/dev/null || continue
        case $1 in "$_se_place" | "$_se_place
"*) return 0 ;; esac
    done
    return 1
}

# Succeeds if a path's last name is spelled as its folder lists it. A file system may ignore case, but a glob does not.
_se_is_listed() {
    for _se_listed in "$1"*; do
        [ "$_se_listed" = "$1" ] && return 0
    done
    return 1
}

# Succeeds if every operand is a plain file that the line's checkpoint holds, or that is in no repository.
# SAFEEXEC_SAVED is the proxy's pid and the worktree. SAFEEXEC_UNSAVED has the names that the checkpoint lacks.
_se_harmless() {
    _se_saved=${SAFEEXEC_SAVED-}
    kill -0 "${_se_saved%%:*}" 2>/dev/null || _se_saved=
    for _se_path; do
        [ -e "$_se_path" ] || [ -L "$_se_path" ] || continue
        case /$_se_path/ in */../* | */.[Gg][Ii][Tt]/*) return 1 ;; esac
        case $_se_path in /*) ;; *) _se_path=$PWD/${_se_path#./} ;; esac
        case $_se_path in "$_se_state"/*) return 1 ;; esac
        if [ -d "$_se_path" ]; then return 1; fi
        while [ -n "$_se_path" ]; do
            case ${SAFEEXEC_UNSAVED-} in */"${_se_path##*/}"/*) return 1 ;; esac
            case ${SAFEEXEC_UNSAVED-} in *[!/]*) _se_is_listed "$_se_path" || return 1 ;; esac
            _se_path=${_se_path%/*}
            case $_se_path in */.[Gg][Ii][Tt]) return 1 ;; esac
            if [ -L "$_se_path" ] || [ "$_se_path" -ef "$_se_state" ]; then return 1; fi
            if [ -e "$_se_path/.git" ]; then
                [ "$_se_path" = "${_se_saved#*:}" ] || return 1
                if _se_shared "$_se_path"; then return 1; fi
                break
            fi
        done
    done
}
