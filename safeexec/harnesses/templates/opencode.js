const TOOLS = ["write", "edit", "multiedit", "apply_patch", "patch", "interactive_bash"];
const MCP_WRITES = new RegExp(@MCP@);

export const SafeexecPlugin = async ({ client, directory }) => {
  const families = new Map();
  const waits = new Map();
  let servers = [];

  // OpenCode joins a server's name to its tool's with one underscore. Returns the hook's name for a tool that may write.
  function mcpName(tool) {
    const server = servers.find((name) => tool.startsWith(`${name}_`));
    const name = server && `mcp__${server}__${tool.slice(server.length + 1)}`;
    return name && !TOOLS.includes(tool) && MCP_WRITES.test(name) ? name : undefined;
  }
  const isWatched = (tool) => TOOLS.includes(tool) || mcpName(tool);

  // A session's id, after those of its ancestors.
  async function family(id) {
    if (!families.has(id)) {
      const parent = (await client.session.get({ path: { id } }).catch(() => ({}))).data?.parentID;
      families.set(id, parent ? [...(await family(parent)), id] : [id]);
    }
    return families.get(id);
  }
  async function who(id) {
    const [root, ...agents] = await family(id);
    return { session_id: root, agent_id: agents.join("/"), cwd: directory };
  }
  async function call(input, args) {
    return { ...(await who(input.sessionID)), tool_name: mcpName(input.tool) ?? input.tool, tool_input: args, tool_use_id: input.callID };
  }
  function stopWaiting(id) {
    waits.get(id)?.abort();
    waits.delete(id);
  }
  async function idle(id) {
    stopWaiting(id);
    const { signal } = waits.set(id, new AbortController()).get(id);
    const session = await who(id);
    if (session.agent_id) return ask("SubagentStop", session);
    const wake = (await ask("Stop", session)).wake ?? (await ask("Stop", session, { wait: true, signal })).wake;
    if (wake) await client.session.promptAsync({ path: { id }, body: { ...lastPrompts.get(id), parts: [{ type: "text", text: wake }] } });
  }
  // Waking a session must not change its agent or model.
  const lastPrompts = new Map();

  return {
    config: async ({ mcp }) => {
      servers = Object.keys(mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
      servers.sort((one, other) => other.length - one.length);
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (!sessionID) return;
      const [root, ...agents] = await family(sessionID);
      env.SAFEEXEC_SESSION = [process.env.SAFEEXEC_SESSION || root, ...agents].join("/");
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      stopWaiting(sessionID);
      lastPrompts.set(sessionID, { agent: message.agent, model: message.model });
      const prompt = parts.find((part) => part.type === "text" && !part.synthetic)?.text;
      if (prompt) await ask("UserPromptSubmit", { ...(await who(sessionID)), prompt });
    },
    "tool.execute.before": async (input, { args }) => {
      if (!isWatched(input.tool)) return;
      const { refusal } = await ask("PreToolUse", await call(input, args));
      if (refusal) throw new Error(refusal);
    },
    "tool.execute.after": async (input, result) => {
      if (result && mcpName(input.tool)) {
        const { remarks } = await ask("PostToolUse", { ...(await call(input, input.args)), tool_response: result });
        if (remarks) result.content?.push({ type: "text", text: remarks });
      }
      if (!result || ![...TOOLS, "task"].includes(input.tool)) return;
      const { remarks } = await ask("PostToolUse", await call(input, input.args));
      if (remarks) result.output += `\n\n${remarks}`;
    },
    event: async ({ event: { type, properties } }) => {
      const part = type === "message.part.updated" ? properties.part : undefined;
      if (part?.state?.status === "error" && isWatched(part.tool)) {
        await ask("PostToolUseFailure", { ...(await call(part, part.state.input)), error: mcpName(part.tool) && part.state.error });
      }
      if (type === "session.idle") await idle(properties.sessionID).catch(() => {});
      if (type === "session.deleted") await ask("SessionEnd", await who(properties.info.id));
    },
    dispose: async () => {
      for (const id of [...waits.keys()]) stopWaiting(id);
      const roots = [...families.values()].filter((ids) => ids.length === 1);
      await Promise.all(roots.map(async ([id]) => ask("SessionEnd", await who(id))));
    },
  };
};
