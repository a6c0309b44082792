"""Zeroes the unused space inside the pages of a SQLite file.

With `secure_delete`, SQLite overwrites a row that is deleted. But when it moves rows to balance a tree, it leaves their
old bytes in the unused middle of a page. Only `VACUUM` clears those, and that locks the file while it copies all of it.
The layouts are those of https://sqlite.org/fileformat.html, for a file with `auto_vacuum`.
"""

import functools
import os
import struct
from collections.abc import Iterable
from pathlib import Path

# A pointer map has an entry for each of the pages after it. These kinds are a tree's root and its other pages.
_MAP_ENTRY_BYTES = 5
_TREE_KINDS = (1, 5)
# By a tree page's first byte: interior pages, then leaves.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
# The page at this offset is kept empty, for locks.
_LOCK_OFFSET = 1 << 30
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24

# By device and inode. They stay open, since closing any descriptor of a file drops all of the process's locks on it.
_descriptors: dict[tuple[int, int], int] = {}


class PageFile:
    """A database file and its write-ahead log. Pages are numbered from 1."""

    def __init__(self, path: Path) -> None:
        self._log = Path(f"{path.resolve()}-wal")
        stat = path.stat()
        if (key := (stat.st_dev, stat.st_ino)) not in _descriptors:
            _descriptors[key] = os.open(path, os.O_RDWR)
        self._file = _descriptors[key]
        size, reserved = struct.unpack(">H2xB", os.pread(self._file, 5, 16))
        self._page_size: int = 65536 if size == 1 else size
        self._pages_per_map: int = (self._page_size - reserved) // _MAP_ENTRY_BYTES + 1

    def logged_pages(self) -> set[int]:
        """The pages that have a version in the log."""
        with self._log.open("rb", buffering=0) as log:
            frames = range(_LOG_HEADER_BYTES, log.seek(0, os.SEEK_END), _FRAME_HEADER_BYTES + self._page_size)
            return {int.from_bytes(os.pread(log.fileno(), 4, start)) for start in frames}

    def zero_unused(self, pages: Iterable[int]) -> None:
        """The caller holds the write lock, and the log is empty. No byte that SQLite uses is written."""
        read_map = functools.lru_cache(maxsize=1)(self._read)
        for number in pages:
            map_number = self._map_of(number)
            entry = (number - map_number - 1) * _MAP_ENTRY_BYTES
            # No map has page 1, which holds only the schema, or the maps themselves.
            if number > 1 and entry >= 0 and read_map(map_number)[entry] in _TREE_KINDS:
                self._zero_gap(number)
        os.fsync(self._file)

    def _zero_gap(self, number: int) -> None:
        """The gap lies between the pointers to a page's cells, which follow its header, and the cells themselves."""
        page = self._read(number)
        kind, cells, content = struct.unpack_from(">B2xHH", page)
        if kind in _HEADER_BYTES:
            start = _HEADER_BYTES[kind] + 2 * cells
            gap = page[start : content or 65536]
            if gap != (zeros := bytes(len(gap))):
                os.pwrite(self._file, zeros, (number - 1) * self._page_size + start)

    def _map_of(self, number: int) -> int:
        first = number - (number - 2) % self._pages_per_map
        return first + ((first - 1) * self._page_size == _LOCK_OFFSET)

    def _read(self, number: int) -> bytes:
        return os.pread(self._file, self._page_size, (number - 1) * self._page_size)
