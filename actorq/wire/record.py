"""The ledger's answer about one job."""

import msgspec
from msgspec import Struct

from actorq.model.status import JobStatus


class Record(Struct, array_like=True):
    """Arguments, meta and result travel as their JSON, so that the asker can read them with its own types."""

    status: JobStatus
    args: bytes
    meta: bytes
    result: bytes
    result_hints: bytes = b""
    # When its latest attempt started, or 0.
    started_at: float = 0.0

    def to_status(self) -> JobStatus:
        args, meta, result = (msgspec.json.decode(raw or b"null") for raw in (self.args, self.meta, self.result))
        return msgspec.structs.replace(self.status, args=args, meta=meta or {}, result=result)
