import shutil
import sys
from pathlib import Path

import pytest

from tests.world import BIN, PROJECT


def install_copy(prefix):
    """Lays safeexec out as an installer does, with launchers in `prefix`/bin. Returns the package, to be altered."""
    site = prefix / f"lib/python3.{sys.version_info[1]}/site-packages"
    package = shutil.copytree(PROJECT / "safeexec", site / "safeexec")
    shutil.copytree(PROJECT / "policies", package / "policies")
    (site / "libraries.pth").write_text(str(Path(pytest.__file__).parent.parent))
    shutil.copy(BIN.parent / "pyvenv.cfg", prefix)
    (prefix / "bin").mkdir()
    (prefix / "bin/python").symlink_to(Path(sys.executable).resolve())
    for launcher in BIN.glob("safeexec*"):
        shutil.copy(launcher, prefix / "bin")
    return package
