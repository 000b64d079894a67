"""Find what a command runs in its turn: behind a wrapper such as `sudo` or `npx`, or as a shell's script."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from safeexec.shell.argv import WRAPPER, Options, parse, parse_shell, taking_values
from safeexec.shell.lexer import split_words

_MOST_COMMANDS = 64


@dataclass(frozen=True)
class Launch:
    """A command that a wrapper starts."""

    argv: list[str]
    directory: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    placeholder: str | None = None
    """Text in `argv` that the wrapper replaces with what it finds."""
    appends: bool = False
    """Whether the wrapper adds arguments from its input."""
    elsewhere: bool = False
    """Whether it runs in a container, or in a directory that the arguments do not give."""


@dataclass(frozen=True)
class _Wrapper:
    """Describes a wrapper's command line. Each set of options is one string, with spaces between them."""

    valued: str = ""
    chdir: str = ""
    runs_nothing: str = ""
    script: str = ""
    operands: int = 0
    assigns: bool = False
    elsewhere: bool = False
    versioned: bool = False


_NPX = _Wrapper("-p --package -w --workspace --cache --registry", script="-c --call", versioned=True)
_UV_OPTIONS = (
    "--with -w --with-editable --with-requirements --python -p --project --package --extra --group --no-group "
    "--only-group --env-file --index --index-url --default-index --extra-index-url --from --config-file --cache-dir"
)
_UV = _Wrapper(_UV_OPTIONS, chdir="--directory")
_UVX = replace(_UV, versioned=True)
_IN_CONTAINER = _Wrapper("-e --env --env-file -u --user -w --workdir --index --detach-keys", operands=1, elsewhere=True)
_RUN_CONTAINER = replace(
    _IN_CONTAINER,
    valued=f"{_IN_CONTAINER.valued} -v --volume -p --publish --name --entrypoint -l --label --network --mount "
    "--platform -m --memory --cpus --gpus --add-host --cap-add -h --hostname --pull",
)
_COMPOSE_OPTIONS = "-f --file -p --project-name --profile --env-file --project-directory"
_CONDA = _Wrapper("-n --name -p --prefix", chdir="--cwd")
_TIMEOUT = _Wrapper("-k --kill-after -s --signal", operands=1)

_WRAPPERS = {
    **dict.fromkeys(["builtin", "busybox", "chronic", "corepack", "nohup", "setsid", "toybox", "unbuffer"], _Wrapper()),
    **dict.fromkeys(["bundle exec", "pipenv run", "poetry run", "pdm run", "hatch run", "rye run"], _Wrapper()),
    **dict.fromkeys(["yarn exec", "pnpm exec", "pixi run", "composer exec"], _Wrapper()),
    **dict.fromkeys(["npx", "pnpx", "bunx", "bun x", "npm exec", "npm x", "pnpm dlx", "yarn dlx"], _NPX),
    **dict.fromkeys(["conda run", "mamba run", "micromamba run"], _CONDA),
    **dict.fromkeys(["docker exec", "docker container exec", "docker compose exec"], _IN_CONTAINER),
    **dict.fromkeys(["docker run", "docker compose run"], _RUN_CONTAINER),
    "caffeinate": _Wrapper("-t -w"),
    "command": _Wrapper(runs_nothing="-v -V"),
    "cross-env": _Wrapper(assigns=True),
    "dotenv": _Wrapper("-e -v -f --file"),
    "direnv exec": _Wrapper(operands=1),
    "doas": _Wrapper("-u -C"),
    "pkexec": _Wrapper("--user"),
    "run0": _Wrapper("-u --user -g --group --setenv", chdir="-D --chdir"),
    "su": _Wrapper("-s --shell -g --group", script="-c --command", operands=1),
    "env": _Wrapper("-u --unset -P -S --split-string", chdir="-C --chdir", assigns=True),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper("-w --wait --timeout -E --conflict-exit-code", script="-c --command", operands=1),
    "ionice": _Wrapper("-c --class -n --classdata", runs_nothing="-p --pid"),
    "nice": _Wrapper("-n --adjustment"),
    "pipx run": _Wrapper("--spec --python --index-url --pip-args", versioned=True),
    "stdbuf": _Wrapper("-i -o -e --input --output --error"),
    "sudo": _Wrapper(
        "-u --user -g --group -h --host -p --prompt -C --close-from -r --role -t --type -T --command-timeout -U",
        chdir="-D --chdir",
        runs_nothing="-l --list -e --edit -v --validate",
        assigns=True,
    ),
    "taskset": _Wrapper(runs_nothing="-p --pid", operands=1),
    "time": _Wrapper("-f --format -o --output"),
    "timeout": _TIMEOUT,
    "uv run": _UV,
    "uv tool run": _UVX,
    "uvx": _UVX,
    "watch": _Wrapper("-n --interval"),
    "xargs": _Wrapper("-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars"),
    "xvfb-run": _Wrapper("-n --server-num -s --server-args -e --error-file -f --auth-file"),
}
# The options that may come before a subcommand.
_PARENTS = {
    "docker": _Wrapper("-H --host -c --context --config -l --log-level"),
    "docker compose": _Wrapper(_COMPOSE_OPTIONS),
    "npm": _Wrapper("--prefix -w --workspace"),
    "pnpm": _Wrapper("-F --filter --package", chdir="-C --dir"),
    "poetry": _Wrapper("-P --project", chdir="-C --directory"),
    "uv": _UV,
    "yarn": _Wrapper(chdir="--cwd"),
}
_ALIASES = {"podman": "docker", "docker-compose": "docker compose", "gtimeout": "timeout", "gxargs": "xargs"}
# To pnpm and yarn, any other word names a script or an installed program.
_PACKAGE_VERBS = {"add", "audit", "cache", "config", "create", "env", "i", "info", "init", "install", "link", "list"}
_PACKAGE_VERBS |= {"ls", "pack", "patch", "publish", "remove", "rm", "run", "set", "test", "unlink", "up", "update"}

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_VERSION = re.compile(r"(?<=.)(?:@|==)[^/]*$")


def unwrap(argv: list[str]) -> list[list[str]]:
    """Return the commands inside `argv`, outermost first: `sudo npx jest` gives `npx jest`, then `jest`."""
    found: list[list[str]] = []
    pending = launches(argv)
    while pending and len(found) < _MOST_COMMANDS:
        found.append(pending[0].argv)
        pending = launches(pending[0].argv) + pending[1:]
    return found


def launches(argv: list[str]) -> list[Launch]:
    """Return the commands that `argv` starts directly."""
    if not argv:
        return []
    program, args = argv[0].rpartition("/")[2], argv[1:]
    if program in ("find", "gfind"):
        found = list(_find(args))
    elif program in ("kubectl", "oc") and "--" in args and "exec" in args[: args.index("--")]:
        found = [Launch(args[args.index("--") + 1 :], elsewhere=True)]
    elif program in ("microk8s", "minikube", "k3s", "k0s") and args[:1] in (["kubectl"], ["helm"]):
        found = [Launch([word for at, word in enumerate(args) if (at, word) != (1, "--")])]
    elif _PYTHON.fullmatch(program):
        options, rest = _read_options(args, "-W -X -c -m", stop_after="m")
        found = [Launch([options.text("m"), *rest])] if options.has("m") and not options.has("c") else []
    else:
        found = _by_table(_ALIASES.get(program, program), args)
    return [launch for launch in found if launch.argv]


def _by_table(name: str, args: list[str]) -> list[Launch]:
    if name in _WRAPPERS:
        return _launch(name, _WRAPPERS[name], args)
    if not any(known.startswith(f"{name} ") for known in _WRAPPERS):
        return []
    parent = _PARENTS.get(name, _Wrapper())
    options, rest = _read_options(args, f"{parent.valued} {parent.chdir}")
    if not rest:
        return []
    found = _by_table(f"{name} {rest[0]}", rest[1:])
    if name in ("pnpm", "yarn") and f"{name} {rest[0]}" not in _WRAPPERS and rest[0] not in _PACKAGE_VERBS:
        found = [Launch(rest)]
    return [replace(launch, directory=launch.directory or _value(options, parent.chdir)) for launch in found]


def _launch(name: str, wrapper: _Wrapper, args: list[str]) -> list[Launch]:
    valued = f"{wrapper.valued} {wrapper.chdir} {wrapper.script}"
    options, rest = _read_options(args, valued)
    if _value(options, f"{wrapper.runs_nothing} --help --version") is not None:
        return []
    if wrapper.operands:
        later, rest = _read_options(rest[wrapper.operands :], wrapper.script)
        options.given += later.given
    if name == "env" and (packed := _value(options, "-S --split-string")):
        rest = _split(packed) + rest
    env = {}
    while wrapper.assigns and rest and _ASSIGNMENT.match(rest[0]):
        variable, _, env[variable] = rest[0].partition("=")
        rest = rest[1:]
    if script := _value(options, wrapper.script):
        rest = ["sh", "-c", script]
    elif name == "watch" and len(rest) == 1 and " " in rest[0]:
        rest = ["sh", "-c", *rest]
    elif wrapper.versioned and rest:
        rest = [_VERSION.sub("", rest[0]), *rest[1:]]
    launch = Launch(rest, _value(options, wrapper.chdir), env, elsewhere=wrapper.elsewhere)
    if name == "xargs":
        placeholder = _value(options, "-I -J -i --replace")
        launch = replace(launch, placeholder="{}" if placeholder == "" else placeholder, appends=placeholder is None)
    return [launch]


def _find(args: list[str]) -> Iterator[Launch]:
    words = iter(args)
    for action in words:
        if action in ("-exec", "-execdir", "-ok", "-okdir"):
            command: list[str] = []
            for word in words:
                if word == ";" or (word == "+" and command[-1:] == ["{}"]):
                    break
                command.append(word)
            yield Launch(command, placeholder="{}", elsewhere=action.endswith("dir"))


def _read_options(args: list[str], valued: str, stop_after: str = "") -> tuple[Options, list[str]]:
    """Return the leading options, and the words after them. Any option outside `valued` is taken to be a switch."""
    options = parse(taking_values(valued.split()), args, stop_at_operand=True, syntax=WRAPPER, stop_after=stop_after)
    return options, options.operands


def _value(options: Options, names: str) -> str | None:
    """Return the value of the first of these space-separated options that is given."""
    return next((options.value(name) for one in names.split() if options.has(name := one.lstrip("-"))), None)


def _split(text: str) -> list[str]:
    try:
        return split_words(text)
    except ValueError:
        return text.split()


LARGEST_SCRIPT = 64_000

SHELLS = ("bash", "sh", "dash", "zsh", "ksh", "ash", "safeexec-bash")
_SHEBANG = re.compile(rf"#![^\n]*[/ ](?:{'|'.join(SHELLS)})\s")


@dataclass(frozen=True)
class ShellCall:
    """What a shell is asked to run. With neither `text` nor `file`, it reads its input."""

    args: list[str]
    """Starts with the shell's `$0`."""
    text: str | None = None
    file: str | None = None
    stops_on_error: bool = False


def shell_call(argv: list[str]) -> ShellCall | None:
    """Return what a shell would run, or None unless `argv` is a shell that will run something."""
    if os.path.basename(argv[0]) not in SHELLS:
        return None
    options = parse_shell(argv[1:])
    letters, rest = options.on, argv[1 + options.operands_at :]
    stops = "e" in letters
    if options.only_informs or "n" in letters or ("c" in letters and not rest):
        return None
    if "c" in letters:
        return ShellCall(rest[1:] or argv[:1], text=rest[0], stops_on_error=stops)
    if rest and "s" not in letters:
        return ShellCall(rest, file=rest[0], stops_on_error=stops)
    return ShellCall([argv[0], *rest], stops_on_error=stops)


def is_shell_script(text: str) -> bool:
    """Tell whether a shell would run this file. bash runs one with no `#!` itself, unless it is binary."""
    return bool(_SHEBANG.match(text)) if text.startswith("#!") else "\0" not in text


def read_start(path: str) -> str | None:
    """Read a file up to just past the size of the largest script.

    Only regular files are opened, since a FIFO would block.
    """
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb") as file:
            return file.read(LARGEST_SCRIPT + 1).decode(errors="surrogateescape")
    except (OSError, ValueError):
        return None
