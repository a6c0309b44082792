from actorq.model.envelope import Envelope
from actorq.wire.codec import encode
from actorq.wire.messages import Turn
from actorq.worker.local_job import LocalJob


def local(job_id="job", queue="default", deadline=0.0, **turn):
    job = Envelope(job_id, "task", queue, b"{}", 0.0, deadline=deadline)
    return LocalJob(job, Turn(encode(job), **turn), queue)
