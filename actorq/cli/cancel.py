"""Commands that cancel jobs."""

from typing import Annotated

from cyclopts import App, Parameter

from actorq.cli import UsageError
from actorq.cli.matching import AreYouSure, DryRun, Filter, apply_to_matching, report
from actorq.cli.options import Asking, JobId, Queue, Tag
from actorq.model.errors import ActorqError

ERASED = " Every job with the tag is erased as soon as it has ended."
Wait = Annotated[bool, Parameter(help="Return only once the running ones have stopped.")]

cancel = App(name="cancel", help="Cancel jobs, in whatever state they are.")
purge = App(name="purge", help="Cancel jobs, and erase their data.")


@cancel.command(name="tag")
def cancel_tag(tag: Tag, /, *, wait: Wait = False, asking: Asking = Asking()) -> None:
    """Cancel every job with this tag, and its retries and children."""
    with asking.client() as client:
        report("cancel", client.cancel_tag(tag, wait=wait), json=asking.json)


@cancel.command(name="job")
def cancel_job(id: JobId, /, *, wait: Wait = False, asking: Asking = Asking()) -> None:
    """Cancel one job."""
    with asking.client() as client:
        job = client.job(id)
        if not job.cancel(wait=wait):
            raise ActorqError(f"Job {id} has already ended, as {job.status().state}.")
    report("cancel", 1, json=asking.json)


@cancel.command(name="queue")
def cancel_queue(queue: Queue, /, *, wait: Wait = False, asking: Asking = Asking()) -> None:
    """Cancel every job in a queue."""
    with asking.client() as client:
        report("cancel", client.cancel_queue(queue, wait=wait), json=asking.json)


@cancel.command(name="jobs")
def cancel_jobs(
    *, matching: Filter = Filter(), dry_run: DryRun = False, yes: AreYouSure = False, asking: Asking = Asking()
) -> None:
    """Cancel every job that matches a filter."""
    if matching == Filter():
        raise UsageError("Which jobs? Give a filter, such as --task send_receipt --state delayed.")
    apply_to_matching("cancel", matching, asking, dry_run=dry_run, yes=yes)


@purge.command(name="tag")
def purge_tag(tag: Tag, /, *, wait: Wait = False, asking: Asking = Asking()) -> None:
    """Cancel every job with this tag, then erase the arguments and results of all that have it, ended ones too."""
    with asking.client() as client:
        report("cancel", client.purge_tag(tag, wait=wait), json=asking.json, more=ERASED)
