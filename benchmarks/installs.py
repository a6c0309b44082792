"""The peers, installed from their registries into .cache/bench/ when first needed."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from devkit.programs import InstallError, install

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "benchmarks/peers"
DURABLE_PEERS = PEERS / "durable"
CACHE = ROOT / ".cache/bench"
NODE_MODULES = CACHE / "node/node_modules"

_OLDEST_NODE = 20  # What ioredis needs.


@cache
def peer_python() -> str:
    """Return an interpreter of the same version as ours that can import the Python peers."""
    return _python_with(PEERS / "requirements.txt", CACHE / "venv")


@cache
def durable_python() -> str:
    """The same for DBOS and Restate's SDK."""
    return _python_with(DURABLE_PEERS / "requirements.txt", CACHE / "durable-venv")


def _python_with(pins: Path, venv: Path) -> str:
    python = str(venv / "bin/python")

    def build(folder: Path) -> None:
        output(sys.executable, "-m", "venv", folder)
        output(python, "-m", "pip", "install", "--quiet", "--requirement", pins)

    _build_once(venv, sys.version + pins.read_text(), build)
    return python


@cache
def peer_node() -> str:
    """Return a Node that can load BullMQ from NODE_MODULES."""
    return _node_with(PEERS / "package.json", NODE_MODULES.parent)


@cache
def restate_server() -> Path:
    """Its package for this platform has the program, and needs no install script."""
    _node_with(DURABLE_PEERS / "package.json", CACHE / "restate", "--ignore-scripts")
    for program in CACHE.glob("restate/node_modules/@restatedev/restate-server-*/bin/restate-server"):
        return program
    raise InstallError("Restate has no server for this platform.")


def _node_with(pins: Path, prefix: Path, *options: str) -> str:
    node, npm = shutil.which("node"), shutil.which("npm")
    if not node or not npm or int(output(node, "--print", "parseInt(process.versions.node)")) < _OLDEST_NODE:
        programs = install("nodejs 22.*") / "bin"
        node, npm = str(programs / "node"), str(programs / "npm")

    def build(folder: Path) -> None:
        shutil.copy(pins, folder)
        path = f"{Path(node).parent}{os.pathsep}{os.environ['PATH']}"  # npm finds Node there.
        output(npm, "install", "--prefix", folder, "--no-package-lock", "--no-audit", "--no-fund", *options, PATH=path)

    _build_once(prefix, pins.read_text(), build)
    return node


def python_versions(python: str, *packages: str) -> dict[str, str]:
    script = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
    return dict(zip(packages, output(python, "-c", script, *packages).split(), strict=True))


def node_versions(*packages: str) -> dict[str, str]:
    versions = {"Node": output(peer_node(), "--print", "process.versions.node")}
    for package in packages:
        versions[package] = json.loads((NODE_MODULES / package / "package.json").read_text())["version"]
    return versions


def output(*command: str | Path, **env: str) -> str:
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InstallError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout.strip()


def _build_once(folder: Path, recipe: str, build: Callable[[Path], None]) -> None:
    # Written last, so an interrupted install is done again, as is one whose pins have changed.
    stamp = folder / ".recipe"
    if stamp.exists() and stamp.read_text() == recipe:
        return
    print(f"Installing peers into {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    build(folder)
    stamp.write_text(recipe)
