"""Works out which jobs an action reaches, and applies one to all that match a filter."""

import contextlib
from dataclasses import dataclass, field

from actorq.client.admin import BulkVerb, apply_to_jobs
from actorq.client.client import Client
from actorq.client.queries import PAGE, JobSearch
from actorq.dashboard.filters import can_take
from actorq.model.groups import member_id
from actorq.model.listings import JobFilter, JobSummary
from actorq.model.status import ENDED

MOST_WORKFLOWS = 20


@dataclass
class Reach:
    """`count` jobs, and the `later_steps` of their workflows, which end when they do."""

    count: int = 0
    # Whether the jobs belong to more workflows than were counted.
    is_partial: bool = False
    _steps: set[str] = field(default_factory=set)
    _workflows: dict[str, list[JobSummary]] = field(default_factory=dict)

    @property
    def later_steps(self) -> int:
        ending = set(self._steps)
        for steps in self._workflows.values():
            for step in steps:  # Each comes after all that it needs.
                if step.state not in ENDED and not ending.isdisjoint(step.needs):
                    ending.add(step.id)
        return len(ending) - len(self._steps)

    async def add_steps(self, client: Client, jobs: list[JobSummary]) -> None:
        """Count the later steps of these jobs' workflows. Call it before the jobs are ended."""
        for job in jobs:
            if not (job.step and job.batch) or job.state in ENDED:
                continue
            if job.batch not in self._workflows and len(self._workflows) == MOST_WORKFLOWS:
                self.is_partial = True
                continue
            self._steps.add(job.id)
            if job.batch not in self._workflows:
                self._workflows[job.batch] = await _read_steps(client, job.batch)


async def _read_steps(client: Client, workflow: str) -> list[JobSummary]:
    total = 0
    with contextlib.suppress(LookupError):  # It has been forgotten.
        total = (await client.get_batch(workflow).status()).total
    return await client.summaries([member_id(workflow, index) for index in range(total)])


class BulkRun:
    """Applies a verb to the jobs that match, a page at a time. A dry run only counts them."""

    def __init__(self, client: Client, verb: BulkVerb, wanted: JobFilter, can: str | None, *, dry_run: bool) -> None:
        self.search = JobSearch(client.transport(), wanted)
        self.reach = Reach()
        self.running: list[str] = []
        self.finished = False
        self.examined = 0
        self._client, self._verb, self._can, self._dry_run = client, verb, can, dry_run

    async def advance(self) -> None:
        listing = await self.search.look(PAGE)
        jobs = [job for job in listing.items.values() if can_take(job, self._verb, self._can)]
        await self.reach.add_steps(self._client, jobs)
        self.reach.count += await apply_to_jobs(self._client.transport(), self._verb, jobs, dry_run=self._dry_run)
        self.running += [job.id for job in jobs if job.state == "running"]
        self.finished, self.examined = self.search.finished, self.examined + listing.examined
