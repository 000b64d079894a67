import shlex

import pytest

from safeexec.shell.runners import unwrap


def test_each_layer_is_given():
    assert unwrap(["sudo", "-Eu", "me", "npx", "jest"]) == [["npx", "jest"], ["jest"]]


@pytest.mark.parametrize(
    "wrapper",
    [
        "/usr/bin/env -i -u X A=1",
        "env -S 'A=1 nice'",
        "timeout --signal=KILL -k 1 5",
        "nice -10 stdbuf -oL time -p",
        "flock -w 1 lock",
        "xargs -0 -P4 -n 1",
        "npx -y -p other",
        "npm exec --",
        "pnpm --filter web exec",
        "pnpm dlx",
        "pnpm",
        "yarn --cwd web",
        "uv --directory x run --with y --frozen",
        "uv run python3.12 -X dev -um",
        "uvx --from y",
        "poetry run",
        "bundle exec",
        "conda run -n base",
        "docker exec -it -e A=1 box",
        "docker compose -f x.yml exec -T web",
        "docker-compose run --rm web",
    ],
)
def test_the_program_behind_a_wrapper(wrapper):
    assert unwrap([*shlex.split(wrapper), "tool", "-m", "x"])[-1] == ["tool", "-m", "x"]


def test_a_package_loses_its_version():
    assert unwrap(["npx", "prisma@5", "db"]) == [["prisma", "db"]]
    assert unwrap(["npx", "@scope/tool"]) == [["@scope/tool"]]


@pytest.mark.parametrize(
    "line",
    ["", "ls sudo", "env", "sudo -l rm", "command -v rm", "python x.py -m y", "pnpm rm x", "uv add x", "timeout"],
)
def test_other_commands_wrap_nothing(line):
    assert unwrap(line.split()) == []
