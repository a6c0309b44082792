"""Whether this process has the keys that a job needs."""

from actorq.model.values import encryption
from actorq.worker.core.job import Start


def lacking_key(start: Start, *, returns_secret: bool) -> str:
    """Why the job must be left for another worker, or the empty string. It is known before any of its code runs."""
    results = start.turn.inputs.results if start.turn.inputs else ()
    for hints in (start.job.hints, *(result.hints for result in results)):
        if key_id := encryption.missing_key(hints):
            return f"no worker has its key, {key_id}, in {encryption.VARIABLE}"
    if returns_secret and not encryption.ciphers():
        return f"no worker has a key in {encryption.VARIABLE} to encrypt its result"
    return ""
