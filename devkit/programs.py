"""Programs from conda-forge, installed once per user and with no tool but Python, or else from Debian."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler

from devkit.waiting import run_blocking


class InstallError(RuntimeError):
    """A program could not be found or downloaded."""


def install(spec: str) -> Path:
    """Return the prefix that holds `spec`, such as "rabbitmq-server 4.2.*", installing it if need be."""
    name = re.sub(r"[^\w.]+", "-", spec).strip("-.")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "actorq-devkit"
    cache.mkdir(parents=True, exist_ok=True)
    prefix = cache / name
    # Packages have their prefix written into them, so we cannot install elsewhere and then rename.
    # A marker, written last, tells a whole install from an interrupted one.
    marker = prefix / ".installed"
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            print(f"Installing {spec} from conda-forge into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                run_blocking(_install(spec, prefix))
            except Exception as error:  # The errors of py-rattler share no base class.
                raise InstallError(f"Could not install {spec!r} from conda-forge: {error}") from error
            marker.touch()
    return prefix


def python_environment(version: str, extras: Sequence[str], *requirements: str) -> Path:
    """The interpreter of an environment with another Python, actorq's dependencies for `extras`, and `requirements`.

    It does not have actorq itself, so put the checkout on its path. It is made again when pyproject.toml changes.
    """
    prefix, project = install(f"python {version}.*"), Path(__file__).parents[1] / "pyproject.toml"
    wanted = [f"--requirement={project}", *(f"--extra={extra}" for extra in extras), *requirements]
    key = hashlib.sha256(project.read_bytes() + repr([extras, requirements]).encode()).hexdigest()[:12]
    folder = prefix / "environments" / key
    with (prefix / ".environments.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".installed").exists():
            _uv("venv", "--clear", f"--python={prefix / 'bin/python'}", str(folder))
            _uv("pip", "install", "--compile-bytecode", f"--python={folder}", *wanted)
            (folder / ".installed").touch()
    return folder / "bin/python"


def path_with_node() -> str:
    """A PATH that has Node.js, which is installed if this one lacks it."""
    path = os.environ["PATH"]
    return path if shutil.which("node") else f"{install('nodejs 22.*') / 'bin'}{os.pathsep}{path}"


def debian_program(names: Sequence[str], *packages: str) -> str:
    """The path of the system's program with one of these names. As root on Debian, it is installed if need be."""

    def find() -> str | None:
        path = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
        return next(filter(None, (shutil.which(name, path=path) for name in names)), None)

    with Path(__file__).open() as lock:  # Tests run side by side, and apt does not.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not find() and os.geteuid() == 0 and shutil.which("apt-get"):
            _apt("update")
            _apt("install", "--no-install-recommends", *packages)
    if found := find():
        return found
    raise InstallError(f"These tests need `{names[0]}` on PATH. On Debian: sudo apt-get install {packages[0]}")


def _apt(*arguments: str) -> None:
    command = ["apt-get", "--yes", "--quiet", "--option", "DPkg::Lock::Timeout=120", *arguments]
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive", "RUNLEVEL": "1"}  # At that, no service starts.
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise InstallError(f"`apt-get {' '.join(arguments)}` failed: {done.stderr[-1000:]}")


def _uv(*arguments: str) -> None:
    done = subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise InstallError(f"`uv {' '.join(arguments)}` failed: {done.stderr[-1000:]}")


async def _install(spec: str, prefix: Path) -> None:
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=False)
