"""Install pinned coding clients under .tools/clients: `python -m tests.clients.install [NAME…]`, or all of them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]
CLIENTS = PROJECT / ".tools" / "clients"

# Each client's program, then its packages. pi and Qwen Code need a newer Node than Debian has, and oh-my-pi needs Bun.
FROM_NPM = {
    "claude": ("claude", "@anthropic-ai/claude-code@2.1.358"),
    "codex": ("codex", "@openai/codex@0.177.3"),
    "opencode": ("opencode", "opencode-ai@1.19.5"),
    "pi": ("pi", "@earendil-works/pi-coding-agent@1.10.0", "node@22"),
    "omp": ("omp", "@oh-my-pi/pi-coding-agent@18.2.3", "bun@1.5.0"),
    "gemini": ("gemini", "@google/gemini-cli@0.72.0"),
    "copilot": ("copilot", "@github/copilot@1.0.102"),
    "qwen": ("qwen", "@qwen-code/qwen-code@0.24.4", "node@22"),
}
SDKS = ("claude-agent-sdk==0.2.205", "openai-agents==0.28.0", "deepagents==0.7.32", "langchain-openai==1.8.11")
FROM_PYPI = {
    "mini": ("mini", "mini-swe-agent==2.4.6"),
    "gptme": ("gptme", "gptme==0.35.1"),
    "sdks": ("python", *SDKS),
}
PINNED = FROM_NPM | FROM_PYPI


def program(name):
    """The client's program. Its folder also has whatever runs it."""
    return CLIENTS / name / ("node_modules/.bin" if name in FROM_NPM else "bin") / PINNED[name][0]


def is_installed(name):
    stamp = CLIENTS / name / ".installed"
    return stamp.exists() and stamp.read_text() == " ".join(PINNED[name])


def install(name):
    folder, packages = CLIENTS / name, PINNED[name][1:]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if name in FROM_NPM:
        (folder / "package.json").write_text('{"private": true}\n')
        quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
        subprocess.run(["npm", "install", *quiet, *packages], cwd=folder, check=True)
    else:
        # These load safeexec as a library, so it goes into their environment.
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q", "--no-compile"]
        subprocess.run([*pip, "--disable-pip-version-check", *packages, "-e", PROJECT], check=True)
    if not os.access(program(name), os.X_OK):
        sys.exit(f"{' '.join(packages)} did not install {program(name)}")
    (folder / ".installed").write_text(" ".join(PINNED[name]))


def main(names):
    if unknown := [name for name in names if name not in PINNED]:
        sys.exit(f"unknown client {unknown[0]}; choose from {', '.join(PINNED)}")
    for name in names or PINNED:
        if not is_installed(name):
            print(f"installing {' '.join(PINNED[name][1:])}", flush=True)
            install(name)


if __name__ == "__main__":
    main(sys.argv[1:])
