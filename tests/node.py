import subprocess

from tests.world import PROJECT, need


def installed_from_npm(package):
    """The program of a package named as `NAME@VERSION`, installed once beside the virtual environment."""
    folder = PROJECT / ".venv/npm" / package
    program = folder / "node_modules/.bin" / package.partition("@")[0]
    if not program.exists():
        options = ["--no-package-lock", "--no-audit", "--no-fund", "--prefix", folder]
        subprocess.run([need("npm"), "install", *options, package], check=True, capture_output=True)
    return program
