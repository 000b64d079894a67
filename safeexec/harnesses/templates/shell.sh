export -n SHELLOPTS BASHOPTS
# Claude Code's sandbox starts the shell twice more around each line.
[[ $* == *_srt_sock=* ]] || echo "$_se_off" >&2
exec bash --norc "$@"
