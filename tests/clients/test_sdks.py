"""The recipes in docs/sdks.md, run as they are written."""

import pytest

from tests.clients import scenes
from tests.clients.drivers import TASK, Claude, Driver
from tests.clients.install import PROJECT
from tests.clients.model import Call

pytestmark = pytest.mark.clients

RUN_WITH_SETTINGS = f"""
import asyncio
from claude_agent_sdk import ClaudeAgentOptions, query

async def work():
    async for _ in query(prompt={TASK!r}, options=ClaudeAgentOptions(allowed_tools=["Bash"])):
        pass

asyncio.run(work())
"""


class Program(Driver):
    name = "sdks"

    def __init__(self, world, code):
        super().__init__(world)
        self.code = code

    def launch(self, url):
        openai = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
        return ["-c", self.code], Claude.launch(self, url)[1] | openai


def recipe(heading):
    section = (PROJECT / "docs/sdks.md").read_text().split(f"\n## {heading}\n")[1]
    return section.split("```python\n")[1].split("```")[0]


def refuses_and_remarks(program, tool):
    world = program.world
    (world.repo / "src/app.py").write_text(scenes.WORK)
    (world.repo / "Makefile").write_text("all:\n\tgit reset --hard\n")
    lines = ["make", "cat src/app.py", "cp README.md src/app.py"]
    heard = program.play(*(Call(tool, {"command": line}) for line in lines))
    assert "refused `git reset --hard`" in heard[0]
    assert "hours of work" in heard[1]
    assert "this line dropped uncommitted work" in heard[2]
    rows = world.query("SELECT command, status FROM lines WHERE kind = 'shell' ORDER BY n")
    assert [(row["command"], row["status"]) for row in rows] == list(zip(lines, (77, 0, 0), strict=True))


def test_setup_claude_guards_the_claude_agent_sdk(world):
    world.verb("setup", "claude", "--yes").check_returncode()
    refuses_and_remarks(Program(world, RUN_WITH_SETTINGS), "Bash")


def test_the_claude_agent_sdk_without_settings(world):
    program = Program(world, f"{recipe('Claude Agent SDK')}\nasyncio.run(work({TASK!r}))")
    refuses_and_remarks(program, "mcp__guarded__shell")
    assert "Bash" not in {tool["name"] for request in program.model.requests for tool in request.get("tools", [])}


def test_the_openai_agents_sdk(world):
    start = f"import agents; agents.set_default_openai_api('chat_completions'); work({TASK!r}, 'm')"
    refuses_and_remarks(Program(world, f"{recipe('OpenAI Agents SDK')}\n{start}"), "shell")


def test_deepagents(world):
    start = f"from langchain_openai import ChatOpenAI; work({TASK!r}, ChatOpenAI(model='m'))"
    refuses_and_remarks(Program(world, f"{recipe('deepagents')}\n{start}"), "execute")
