"""The job filter in a page's address. Links, lists and actions all read it here, so that they reach the same jobs."""

from typing import cast

import msgspec

from actorq.client.queries import Filters, check_filters
from actorq.dashboard.context import Context
from actorq.model.errors import check_choice
from actorq.model.listings import JobFilter, JobSummary
from actorq.model.status import ENDED, STATES, State

# The filters that the form has fields for, with their labels.
TYPED = {"state": "State", "queue": "Queue", "task": "Task", "tag": "Tag", "match": "Arguments", "error": "Error"}
# The filters that only links set.
LINKED = {
    "cause": "Cause",
    "worker": "Running on",
    "gate": "In line at",
    "batch": "Part of",
    "key": "Key",
    "can": "Can take",
}
LABELS = TYPED | LINKED
# The values of `can`, and the states of the jobs that each verb reaches.
STATES_BY_VERB: dict[str, tuple[State, ...]] = {
    "kick": ("buried",),
    "cancel": tuple(state for state in STATES if state not in ENDED),
    "delete": ("delayed", "ready", "waiting", "buried"),
}


async def job_filter(context: Context, verb: str | None = None) -> JobFilter:
    """What the ledger should look for. `can_take` must be applied to what it finds."""
    given = context.parameters(LABELS)
    if can := given.pop("can", None):
        check_choice("verb", can, list(STATES_BY_VERB))
    wanted = await check_filters(context.transport, cast(Filters, given))
    if "kick" in (can, verb):
        wanted = msgspec.structs.replace(wanted, state=wanted.state or "buried")
    return msgspec.structs.replace(wanted, ended=False) if "cancel" in (can, verb) else wanted


def can_take(job: JobSummary, *verbs: str | None) -> bool:
    return all(job.state in STATES_BY_VERB[verb] for verb in verbs if verb)
