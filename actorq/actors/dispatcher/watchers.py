"""The clients that wait for a job to end."""

from actorq.actors.dispatcher.records import record
from actorq.actors.dispatcher.tables import JOBS, JobRow
from actorq.model.tables import join_key
from actorq.wire.messages import Question
from actorq.wire.transaction import Transaction

MOST_WATCHERS = 100


def add(tx: Transaction, row: JobRow, reply_to: str, asked_for: str) -> None:
    """Answer when the job ends, under the id that the asker knows it by."""
    watcher = reply_to if asked_for == row.id else join_key(reply_to, asked_for)
    if watcher not in row.watchers:
        row.watchers = (*row.watchers[1 - MOST_WATCHERS :], watcher)  # One that is pushed out asks again.
        tx.rows(JOBS).put(row)


def answer(tx: Transaction, watched: JobRow, ended: JobRow) -> None:
    """The two jobs differ if the watched one was a duplicate of the other."""
    watchers, watched.watchers, ending = watched.watchers, (), record(ended)
    for watcher in watchers:
        reply_to, _, asked_for = watcher.partition("\n")
        tx.answer(Question(reply_to, asked_for or watched.id), ending)
