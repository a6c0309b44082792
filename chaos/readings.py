"""What each process of the rig holds at one moment."""

import contextlib
import sqlite3
from collections import Counter
from pathlib import Path

import psutil

from chaos.records import BROKER
from chaos.rig import Rig

MB = 1e6
_BYTES_IN_USE = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
# By process, then by what is measured.
Readings = Counter[tuple[str, str]]


def take(rig: Rig) -> Readings:
    readings, (node,) = Readings(), rig.nodes
    families = {name: member.family() for name, member in rig.members.items()}
    for name, family in (families | {BROKER: [psutil.Process(node.pid)]}).items():
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                readings[name, "memory, MB"] += process.memory_info().rss / MB
                readings[name, "descriptors"] += process.num_fds()
                readings[name, "threads"] += process.num_threads()
    for path in rig.stores.glob("*"):
        readings[path.name.split(".")[1], "disk, MB"] += path.stat().st_size / MB
    for path in rig.stores.glob("*.sqlite3"):
        with contextlib.closing(sqlite3.connect(path)) as store:
            readings[path.name.split(".")[1], "rows, MB"] = store.execute(_BYTES_IN_USE).fetchone()[0] / MB
    readings[BROKER, "disk, MB"] = _size(node.data) / MB
    for line in node.ctl("list_connections", "--no-table-headers", "channels", "client_properties").splitlines():
        owner = next((name for name in rig.members if f'"{name}"' in line), BROKER)
        readings[owner, "connections"] += 1
        readings[owner, "channels"] += int(line.split()[0])
    return readings


def _size(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            size += path.stat().st_size
    return size
