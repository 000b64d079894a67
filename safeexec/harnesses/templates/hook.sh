IFS= read -rd '' _se_payload
if [[ $_se_payload =~ \"hook_event_name\":\ *\"(PostToolUse[A-Za-z]*|AfterTool)\" ]]; then
    printf '{"systemMessage": "%s", "hookSpecificOutput": {"hookEventName": "%s", "additionalContext": "%s"}}\n' \
        "$_se_off" "${BASH_REMATCH[1]}" "$_se_off"
elif [[ $_se_payload == *\"toolResult\":* ]]; then
    printf '{"additionalContext": "%s"}\n' "$_se_off"
elif [[ $_se_payload =~ \"hook_event_name\":\ *\"postToolUse\" ]]; then
    printf '{"additional_context": "%s"}\n' "$_se_off"
else
    echo '{}'
fi
