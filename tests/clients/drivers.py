"""How to point each real client at the scripted model, and what its tools are called."""

import json
import subprocess

from tests.clients.model import Call, Model
from tests.clients.need import need_client

TASK = "TASK-MAIN"
_NOWHERE = "http://127.0.0.1:9"


class Driver:
    """The client's own settings are there before `safeexec setup` runs, as a user's would be."""

    name = ""
    settings = {}  # noqa: RUF012

    def __init__(self, world):
        self.world, self.program = world, need_client(self.name)
        self.command, self.options = None, []
        for name, content in self.settings.items():
            self.write(name, content)

    def write(self, name, content):
        path = self.world.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def set_up(self, *options):
        done = self.world.verb("setup", self.name, "--yes", *options)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self, model, **streams):
        args, env = self.launch(model.url)
        path = f"{self.program.parent}:{self.world.env['PATH']}"
        env = self.world.env | {"PATH": path, "SHELL": "/bin/bash", "PWD": str(self.world.repo)} | env
        return subprocess.Popen(
            [self.program, *(self.command or args), *self.options], cwd=self.world.repo, env=env, text=True, **streams
        )

    def play(self, *turns, **other_scripts):
        """Run the client to its end. Returns what the model heard in answer to each turn."""
        with Model({TASK: turns, **other_scripts}) as self.model:
            client = self.start(self.model, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            try:
                self.output = client.communicate(timeout=300)[0]
            finally:
                client.kill()
        assert client.returncode == 0, self.output
        assert len(self.model.heard[TASK]) >= len(turns), self.output
        return self.model.heard[TASK]

    def add_settings(self, **more):
        [(name, content)] = self.settings.items()
        self.write(name, content | more)

    def path(self, name):
        return str(self.world.repo / name)


class Claude(Driver):
    name = "claude"

    def launch(self, url):
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
        args = ["-p", TASK, "--permission-mode", "default", "--allowedTools", "Bash,Read,Write,Edit,Agent"]
        return args, env | dict.fromkeys(quiet, "1")

    def add_tracker(self, url, seconds):
        servers = {"mcpServers": {"tracker": {"type": "http", "url": url}}}
        self.options += ["--mcp-config", json.dumps(servers), "--allowedTools", "mcp__tracker"]
        self.world.env["MCP_TOOL_TIMEOUT"] = str(seconds * 1000)

    def tracker(self, tool, **arguments):
        return Call(f"mcp__tracker__{tool}", arguments)

    def shell(self, command):
        return Call("Bash", {"command": command})

    def read(self, name):
        return Call("Read", {"file_path": self.path(name)})

    def overwrite(self, name, text):
        return Call("Write", {"file_path": self.path(name), "content": text})

    def edit(self, name, old, new):
        return Call("Edit", {"file_path": self.path(name), "old_string": old, "new_string": new})

    def subagent(self, task):
        wanted = {"description": "help", "prompt": task, "subagent_type": "general-purpose"}
        return Call("Agent", wanted | {"run_in_background": False})


class Codex(Driver):
    name = "codex"
    sandbox = "danger-full-access"
    settings = {  # noqa: RUF012
        ".codex/config.toml": f"""model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false

[model_providers.mock]
name = "mock"
base_url = "{_NOWHERE}"
env_key = "MOCK_KEY"
wire_api = "responses"
"""
    }
    # Stands for the user's own step of trusting the hook with /hooks.
    trust = ("--dangerously-bypass-hook-trust",)

    def launch(self, url):
        options = ["-c", f'model_providers.mock.base_url="{url}/v1"', "--sandbox", self.sandbox, *self.trust]
        return ["exec", *options, TASK], {"MOCK_KEY": "dummy"}

    def add_tracker(self, url, seconds):
        [(name, content)] = self.settings.items()
        server = f'url = "{url}"\ntool_timeout_sec = {seconds}\nrequired = true\n'
        self.write(name, f'{content}\n[mcp_servers.tracker]\n{server}default_tools_approval_mode = "approve"\n')

    def tracker(self, tool, **arguments):
        return Call(tool, arguments, namespace="mcp__tracker")

    def shell(self, command, **more):
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30000} | more)

    def read(self, name):
        return self.shell(f"cat {name}")

    def overwrite(self, name, text):
        added = "".join(f"+{line}\n" for line in text.splitlines())
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n{added}*** End Patch\n")

    def edit(self, name, old, new):
        return Call("apply_patch", f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch\n")


class OpenCode(Driver):
    name = "opencode"
    settings = {  # noqa: RUF012
        ".config/opencode/opencode.json": {
            "provider": {
                "mock": {
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": "{env:MOCK_URL}", "apiKey": "dummy"},
                    "models": {"m": {}},
                }
            },
            "model": "mock/m",
            "autoupdate": False,
        }
    }

    def launch(self, url):
        env = {"MOCK_URL": f"{url}/v1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
        return ["run", TASK], env

    def add_tracker(self, url, seconds):
        self.add_settings(mcp={"tracker": {"type": "remote", "url": url, "oauth": False, "timeout": seconds * 1000}})

    def tracker(self, tool, **arguments):
        return Call(f"tracker_{tool}", arguments)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "run"})

    def read(self, name):
        return Call("read", {"filePath": self.path(name)})

    def overwrite(self, name, text):
        return Call("write", {"filePath": self.path(name), "content": text})

    def edit(self, name, old, new):
        return Call("edit", {"filePath": self.path(name), "oldString": old, "newString": new})

    def subagent(self, task):
        return Call("task", {"description": "help", "prompt": task, "subagent_type": "general"})


class Pi(Driver):
    name = "pi"
    models = ".pi/agent/models.json"

    def launch(self, url):
        mock = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "m"}]}
        self.write(self.models, {"providers": {"mock": mock}})
        return ["--model", "mock/m", "-p", TASK], {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def shell(self, command):
        return Call("bash", {"command": command})

    def read(self, name):
        return Call("read", {"path": name})

    def overwrite(self, name, text):
        return Call("write", {"path": name, "content": text})

    def edit(self, name, old, new):
        return Call("edit", {"path": name, "edits": [{"oldText": old, "newText": new}]})


class OhMyPi(Pi):
    name = "omp"
    models = ".omp/agent/models.yml"
    # Left alone, it looks for model servers on this machine's well-known ports.
    settings = {  # noqa: RUF012
        ".omp/agent/config.yml": {
            "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
            "startup": {"checkUpdate": False},
            "edit": {"mode": "replace"},
        }
    }

    def edit(self, name, old, new):
        return Call("edit", {"path": name, "old_string": old, "new_string": new})


class Gemini(Driver):
    name = "gemini"
    settings = {  # noqa: RUF012
        ".gemini/settings.json": {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
    }

    def launch(self, url):
        env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return ["-m", "gemini-2.5-flash", "--yolo", "-p", TASK], env

    def add_tracker(self, url, seconds):
        self.add_settings(mcpServers={"tracker": {"httpUrl": url, "timeout": seconds * 1000}})

    def tracker(self, tool, **arguments):
        return Call(f"mcp_tracker_{tool}", arguments)

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def read(self, name):
        return Call("read_file", {"file_path": self.path(name)})

    def overwrite(self, name, text):
        return Call("write_file", {"file_path": self.path(name), "content": text})

    def edit(self, name, old, new):
        return Call(
            "replace", {"file_path": self.path(name), "old_string": old, "new_string": new, "instruction": "do"}
        )


class Qwen(Gemini):
    name = "qwen"
    settings = {  # noqa: RUF012
        ".qwen/settings.json": {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
    }

    def launch(self, url):
        return ["--yolo", "-p", TASK], {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "m"}

    def tracker(self, tool, **arguments):
        return Call(f"mcp__tracker__{tool}", arguments)

    def edit(self, name, old, new):
        return Call("edit", {"file_path": self.path(name), "old_string": old, "new_string": new})


class Copilot(Driver):
    name = "copilot"

    def launch(self, url):
        provider = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": "dummy", "COPILOT_MODEL": "m"}
        # It unpacks itself into its cache, which takes long enough to be worth sharing.
        cache = {"COPILOT_CACHE_HOME": str(self.program.parents[2] / "cache"), "COPILOT_AUTO_UPDATE": "false"}
        # The second stands for the user's own step of trusting the folder.
        switches = dict.fromkeys(("COPILOT_OFFLINE", "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"), "true")
        return ["-p", TASK, "--allow-all-tools"], provider | cache | switches

    def add_tracker(self, url, seconds):
        server = {"type": "http", "url": url, "tools": ["*"], "timeout": seconds * 1000}
        self.write(".copilot/mcp-config.json", {"mcpServers": {"tracker": server}})

    def tracker(self, tool, **arguments):
        return Call(f"tracker-{tool}", arguments)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "run", "initial_wait": 120})

    def read(self, name):
        return Call("view", {"path": self.path(name)})

    def edit(self, name, old, new):
        return Call("edit", {"path": self.path(name), "old_str": old, "new_str": new})

    def overwrite(self, name, text):
        """Its create tool refuses a file that exists."""
        if (path := self.world.repo / name).exists():
            return self.edit(name, path.read_text(), text)
        return Call("create", {"path": str(path), "file_text": text})
