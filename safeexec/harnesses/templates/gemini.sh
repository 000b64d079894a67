# Written by `safeexec setup`, and taken away by `safeexec setup --remove`.
# Gemini CLI has no setting for its shell or its PATH. Started with this file as BASH_ENV, its lines find the shims.
if [[ -n ${GEMINI_CLI_IN_SHELL-} && ! -e ${PATH%%:*}/.safeexec-shims ]]; then
    __safeexec_reply=$(@HOOK@ hook gemini <<<'{"hook_event_name": "Load"}')
    if [[ $__safeexec_reply == '{"shims": "'*'"}' ]]; then
        printf -v __safeexec_reply "%b" "${__safeexec_reply:11:${#__safeexec_reply}-13}"
        . "$__safeexec_reply/.safeexec-start"
    fi
    unset __safeexec_reply
fi
