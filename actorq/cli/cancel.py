"""Commands that cancel jobs."""

from typing import Annotated

from cyclopts import App, Parameter

from actorq.cli.filters import DryRun, Filter, Yes, apply_to_matching, report
from actorq.cli.options import ClientOptions, JobId, Queue, Tag
from actorq.cli.usage import UsageError
from actorq.model.errors import ActorqError

ERASED = " Every job with the tag is erased as soon as it has ended."
Wait = Annotated[bool, Parameter(help="Return only once the running ones have stopped.")]

cancel = App(name="cancel", help="Cancel jobs, in whatever state they are.")
purge = App(name="purge", help="Cancel jobs, and erase their data.")


@cancel.command(name="tag")
def cancel_tag(tag: Tag, /, *, wait: Wait = False, common: ClientOptions = ClientOptions()) -> None:
    """Cancel every job with this tag, and its retries and children."""
    with common.client() as client:
        report("cancel", client.cancel_tag(tag, wait=wait), json=common.json)


@cancel.command(name="job")
def cancel_job(id: JobId, /, *, wait: Wait = False, common: ClientOptions = ClientOptions()) -> None:
    """Cancel one job."""
    with common.client() as client:
        job = client.job(id)
        if not job.cancel(wait=wait):
            raise ActorqError(f"Job {id} has already ended, as {job.status().state}.")
    report("cancel", 1, json=common.json)


@cancel.command(name="queue")
def cancel_queue(queue: Queue, /, *, wait: Wait = False, common: ClientOptions = ClientOptions()) -> None:
    """Cancel every job in a queue."""
    with common.client() as client:
        report("cancel", client.cancel_queue(queue, wait=wait), json=common.json)


@cancel.command(name="jobs")
def cancel_jobs(
    *, matching: Filter = Filter(), dry_run: DryRun = False, yes: Yes = False, common: ClientOptions = ClientOptions()
) -> None:
    """Cancel every job that matches a filter."""
    if matching == Filter():
        raise UsageError("Which jobs? Give a filter, such as --task send_receipt --state delayed.")
    apply_to_matching("cancel", matching, common, dry_run=dry_run, yes=yes)


@purge.command(name="tag")
def purge_tag(tag: Tag, /, *, wait: Wait = False, common: ClientOptions = ClientOptions()) -> None:
    """Cancel every job with this tag, then erase the arguments and results of all that have it, ended ones too."""
    with common.client() as client:
        report("cancel", client.purge_tag(tag, wait=wait), json=common.json, more=ERASED)
