# Stands in for ~/.bashrc, which may replace the PROMPT_COMMAND that keeps the shims first.
__safeexec_shims_first=${PROMPT_COMMAND##*$'\n'}
if [[ -r ~/.bashrc ]]; then . ~/.bashrc; fi
[[ ${PROMPT_COMMAND[*]-} == *"$__safeexec_shims_first"* ]] || PROMPT_COMMAND+=$'\n'$__safeexec_shims_first
unset __safeexec_shims_first
__safeexec_is_line=1
if [[ -z $(trap -p DEBUG) ]]; then . "$SAFEEXEC_SHIMS/.safeexec-watch-path"; fi
