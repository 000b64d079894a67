// pi's lines go through its shell. oh-my-pi has a shell built in, so they come this way.
const TOOLS = ["write", "edit", ...(HARNESS === "omp" ? ["bash", "apply_patch", "ast_edit"] : [])];

export default async function (pi) {
  const { shims } = HARNESS === "omp" ? await ask("Load", { cwd: process.cwd() }) : {};
  if (shims && !process.env.PATH.includes(shims)) process.env.PATH = `${shims}:${process.env.PATH}`;

  const who = (ctx) => ({ session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd });
  const call = (event, ctx) => ({ ...who(ctx), tool_name: event.toolName, tool_input: event.input, tool_use_id: event.toolCallId });

  pi.on("before_agent_start", async ({ prompt }, ctx) => {
    await ask("UserPromptSubmit", { ...who(ctx), prompt });
  });
  pi.on("tool_call", async (event, ctx) => {
    if (!TOOLS.includes(event.toolName)) return;
    const { refusal } = await ask("PreToolUse", call(event, ctx));
    if (refusal) return { block: true, reason: refusal };
  });
  pi.on("tool_result", async (event, ctx) => {
    if (!TOOLS.includes(event.toolName)) return;
    const exit_code = event.details?.exitCode ?? Number(Boolean(event.isError));
    const { remarks } = await ask("PostToolUse", { ...call(event, ctx), exit_code });
    if (remarks) return { content: [...event.content, { type: "text", text: remarks }] };
  });
  pi.on("session_shutdown", async (_event, ctx) => {
    await ask("SessionEnd", who(ctx));
  });
}
