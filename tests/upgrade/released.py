"""The last release, taken from git."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.support.fleet import ROOT

COMMIT = "0c3ace1"
FOLDER = ROOT / ".cache" / "released" / COMMIT


@cache
def source():
    if not (folder := FOLDER / "source").exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--force", COMMIT], cwd=folder, check=True)
    return folder


@cache
def python():
    """An interpreter in which the release is installed, and today's code is not."""
    uv, environment = Path(sys.executable).with_name("uv"), FOLDER / "venv"
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, environment], check=True)
    install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", environment]
    subprocess.run([*install, f"{source()}[all]", "pydantic"], check=True)
    return environment / "bin" / "python"
