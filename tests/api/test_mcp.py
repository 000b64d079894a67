"""`safeexec mcp`, driven by the SDK's own client over stdio."""

from importlib.metadata import version

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client, types

from tests.api.support import DIRTY, alive
from tests.waiting import until
from tests.world import SAFEEXEC, undo_id


async def converse(world, session):
    async def call(tool, **arguments):
        reply = (await session.call_tool(tool, arguments)).model_dump(by_alias=True)
        return reply["content"][0]["text"], reply["isError"]

    tools = [tool.name for tool in (await session.list_tools()).tools]
    assert tools == ["shell", "send_input", "check", "undo", "log"]
    assert await call("shell", line="cd src; x=1") == ("[no output]", False)
    text, failed = await call("check", line="git checkout -- app.py")
    assert text.startswith("block") and not failed
    text, failed = await call("shell", line="git checkout -- .")
    assert failed and "refused `git checkout -- .`" in text and text.endswith("[exit status 77]")

    text, _ = await call("shell", line=": > ../notes.txt")
    assert "would restore" in (await call("undo", id=undo_id(text), dry_run=True))[0]
    assert world.read("notes.txt") == ""
    assert not (await call("undo"))[1]
    assert world.read("notes.txt").endswith("50\n")
    assert (await call("undo", id="9zzzzz"))[1]

    assert "waiting for input" in (await call("shell", line="read y; echo $x $y"))[0]
    assert await call("send_input", text="2\n") == ("1 2\n", False)
    assert await call("send_input", text="3\n") == ("safeexec: no line is waiting for input", True)
    assert "time limit" in (await call("shell", line="sleep 300", timeout=0.2))[0]
    assert (await call("shell", line="true", timeout=-1))[1]

    async with anyio.create_task_group() as group:
        group.start_soon(lambda: call("shell", line="touch $ROOT/started; sleep 300", timeout=300))
        await anyio.to_thread.run_sync(until, (world.root / "started").exists)
        group.cancel_scope.cancel()
    if version("mcp").startswith("1."):  # This client does not tell the server that it has given up a call.
        params = types.CancelledNotificationParams(requestId=session._request_id - 1)
        await session.send_notification(types.ClientNotification(types.CancelledNotification(params=params)))

    world.line("echo elsewhere", env={"SAFEEXEC_SESSION": "other"})
    assert "elsewhere" in (await call("log", all_sessions=True))[0]
    text, _ = await call("log")
    assert "cd src; x=1" in text and "elsewhere" not in text
    return int((await call("shell", line="echo $$"))[0])


def test_a_whole_conversation(world):
    world.sh(f"{DIRTY}; seq 50 > notes.txt")

    async def main():
        server = StdioServerParameters(command=SAFEEXEC, args=["mcp"], env=world.env, cwd=world.repo)
        with anyio.fail_after(200), (world.home / "stderr").open("w") as errors:
            async with stdio_client(server, errors) as streams, ClientSession(*streams) as session:
                await session.initialize()
                return await converse(world, session)

    bash = anyio.run(main)
    until(lambda: not alive(bash))
    assert world.query("SELECT status FROM lines WHERE command LIKE 'touch%'") == [{"status": 130}]
