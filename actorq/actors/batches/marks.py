"""The set of a group's members that have ended."""

from actorq.actors.batches.tables import MARKS, MarksRow
from actorq.model.tables import join_key
from actorq.wire.transaction import Transaction

MEMBERS_PER_ROW = 4096


def has_ended(tx: Transaction, group: str, index: int) -> bool:
    row, byte, bit = _locate(tx, group, index)
    return byte < len(row.ended) and bool(row.ended[byte] & bit)


def mark(tx: Transaction, group: str, index: int) -> bool:
    """Returns whether this is news."""
    row, byte, bit = _locate(tx, group, index)
    if byte >= len(row.ended):
        row.ended += bytes(byte + 1 - len(row.ended))
    if row.ended[byte] & bit:
        return False
    row.ended[byte] |= bit
    tx.rows(MARKS).put(row)
    return True


def unmark(tx: Transaction, group: str, index: int) -> bool:
    """Returns whether it was marked."""
    if was_marked := has_ended(tx, group, index):
        row, byte, bit = _locate(tx, group, index)
        row.ended[byte] &= ~bit
        tx.rows(MARKS).put(row)
    return was_marked


def _locate(tx: Transaction, group: str, index: int) -> tuple[MarksRow, int, int]:
    run, offset = divmod(index, MEMBERS_PER_ROW)
    key = join_key(group, run)
    return tx.rows(MARKS).get(key) or MarksRow(key, bytearray()), offset >> 3, 1 << (offset & 7)
