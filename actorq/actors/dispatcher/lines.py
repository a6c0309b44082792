"""Lines: the jobs that share an order key. Only the first, the head, may start.

A line is a linked list through its jobs' own rows. So joining and leaving read no index, and many lines can be fetched
at once. A job is in its line from the moment that it could first start until it ends, whatever it waits for meanwhile.
"""

from actorq.actors.dispatcher.tables import JOBS, LINES, JobRow, LineRow, Position
from actorq.model.status import ENDED
from actorq.wire.transaction import Transaction


class Lines:
    def __init__(self, tx: Transaction) -> None:
        self._jobs = tx.rows(JOBS)
        self.rows = tx.rows(LINES)
        # The keys whose head has left in this transaction, until the new head has been sent out.
        self.advanced: dict[str, None] = {}

    def load(self, keys: list[str], leaving: list[Position]) -> None:
        """Fetch the lines with these keys and their last jobs, and what the jobs that may be `leaving` lead to."""
        self.rows.load([*keys, *(each.placement.order_key for each in leaving if each.in_line)])
        tails = (line.tail for line in map(self.rows.get, keys) if line)
        self._jobs.load([*tails, *(each.next for each in leaving if each.next)])

    def load_behind(self, rows: list[JobRow], depth: int) -> None:
        """Fetch the next `depth` jobs behind each of these, as far as they fit in memory."""
        for _ in range(depth):
            found = self._jobs.get_many([row.position.next for row in rows if row.position and row.position.next])
            if not found or not isinstance(found, list):
                return
            rows = found

    def join(self, row: JobRow, position: Position) -> bool:
        """Go to the back of the line, unless the job is in it already. Returns whether it is the head.

        An undo job or an `on_failure` call goes ahead of a buried head, which may be the very job that it is for.
        So do their children.
        """
        key = position.placement.order_key
        line = self.rows.get(key)
        if line is not None and position.in_line:
            return line.head == row.id
        if line is None:
            line = LineRow(key, row.id, row.id)
        elif (row.is_cleanup or row.ensure_extras().serves_cleanup) and (buried := self._blocker(line)):
            self._insert_before(buried, row, position, line)
        else:
            self._changing(line.tail).next = row.id
            position.previous, line.tail = line.tail, row.id
        position.in_line, line.length = True, line.length + 1
        self.rows.put(line)
        return line.head == row.id

    def moved(self, row: JobRow, position: Position) -> None:
        """For a job in a line that has changed state."""
        holds_line = row.state == "buried" and position.placement.on_failure == "wait"
        if row.state in ENDED and not holds_line:
            self.leave(row, position)
        elif (line := self._line(position)).head == row.id and line.blocked != holds_line:
            line.blocked = holds_line
            self.rows.put(line)

    def leave(self, row: JobRow, position: Position) -> None:
        line, previous, following = self._line(position), position.previous, position.next
        position.in_line, position.previous, position.next = False, "", ""
        if line.length == 1:
            self.rows.delete(line.key)
            return
        if following:
            self._changing(following).previous = previous
        else:
            line.tail = previous
        if previous:
            self._changing(previous).next = following
        else:
            line.head, line.blocked = following, self._job(following).state == "buried"
            self.advanced[line.key] = None
        line.length -= 1
        self.rows.put(line)

    def head_before(self, row: JobRow) -> JobRow | None:
        """The head of the job's line, if that is another job."""
        position = row.position
        return self._job(self._line(position).head) if position is not None and position.previous else None

    def _blocker(self, line: LineRow) -> JobRow | None:
        """The buried job that holds up the line, or will once the clean-up jobs ahead of it have ended."""
        row = self._jobs.get(line.head if line.blocked else line.passed) if line.blocked or line.passed else None
        is_in_line = row is not None and row.position is not None and row.position.in_line
        return row if row and is_in_line and row.state == "buried" and row.order_key == line.key else None

    def _insert_before(self, buried: JobRow, row: JobRow, position: Position, line: LineRow) -> None:
        following = self._changing(buried.id)
        position.previous, position.next, following.previous = following.previous, buried.id, row.id
        line.passed = buried.id
        if position.previous:
            self._changing(position.previous).next = row.id
        else:
            line.head, line.blocked = row.id, False

    def _line(self, position: Position) -> LineRow:
        line = self.rows.get(position.placement.order_key)
        assert line is not None
        return line

    def _job(self, job_id: str) -> JobRow:
        row = self._jobs.get(job_id)
        assert row is not None
        return row

    def _changing(self, job_id: str) -> Position:
        self._jobs.put(row := self._job(job_id))
        assert row.position is not None
        return row.position
