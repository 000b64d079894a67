// Written by `safeexec setup`, and taken away by `safeexec setup --remove`.
import { spawn } from "node:child_process";

const HOOK = @HOOK@;
const HARNESS = @NAME@;

// Sends a payload of Claude Code's shape to `safeexec hook`. A hook that fails refuses nothing.
function ask(event, fields, { wait = false, signal } = {}) {
  return new Promise((resolve) => {
    const output = { stdout: "", stderr: "" };
    const args = ["hook", HARNESS, ...(wait ? ["--wait"] : [])];
    const child = spawn(HOOK, args, { cwd: "/", signal, timeout: wait ? undefined : 60000 });
    const off = (cause) => resolve(wait ? {} : { remarks: `safeexec: the guard is off: ${cause}` });
    for (const name in output) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    child.on("error", (error) => off(error.message));
    child.on("close", (status) => {
      if (wait) return resolve(status === 2 ? { wake: output.stderr } : {});
      try {
        const reply = JSON.parse(output.stdout);
        const said = reply.hookSpecificOutput ?? {};
        resolve({ refusal: said.permissionDecisionReason, remarks: said.additionalContext, wake: reply.reason, shims: reply.shims });
      } catch {
        off(output.stderr.trim() || `its hook ended with status ${status}`);
      }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ hook_event_name: event, ...fields }));
  });
}
