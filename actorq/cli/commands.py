"""The list of commands. Each module is imported only when one of its commands is used, to start quickly."""

import importlib.metadata
from typing import Literal

from cyclopts import App, CycloptsError, Group, Parameter, UnknownCommandError

from actorq.cli.usage import UsageError

# MODULE:COMMAND, or MODULE:commands for subcommands under the module's own name.
COMMANDS = {
    "Run": {
        "fleet:run": "Run every actor, a worker and the dashboard, for a laptop.",
        "serve:actor": "Run one or more actors.",
        "serve:worker": "Run the jobs of an app, of folders of scripts, or of both.",
        "dashboard:dashboard": "Serve the web dashboard.",
        "resque:resque": "Move jobs from Resque or goworker queues in Redis to actorq.",
        "outbox:outbox": "Publish jobs that were staged in a database transaction.",
    },
    "Inspect": {
        "status:stat": "Count each queue's jobs by state.",
        "status:show": "Show all that is known about one job, and why it waits.",
        "lists:jobs": "List and find jobs, the latest to change first.",
        "lists:failures": "Count buried and retrying jobs by cause.",
        "lists:workers": "List the worker processes, and what they are running.",
        "lists:lines": "List the blocked and the longest lines of ordered jobs.",
        "lists:tenants": "List the fairness keys with the most jobs ready.",
        "lists:gates": "List the rate limits, concurrency limits and breakers in use.",
        "lists:tags": "Count each tag's jobs that have not ended.",
        "lists:batches": "List the newest batches and graphs, with their progress.",
        "health:health": "Ping each actor, and give its lag. Fails if one does not answer.",
        "health:doctor": "Find what keeps jobs from running, and give the fix.",
    },
    "Manage": {
        "enqueue:enqueue": "Enqueue a job and print its id. Piped lines make one job each.",
        "signals:signal": "Send a signal to a durable function.",
        "cancel:cancel": "Cancel jobs, in whatever state they are.",
        "cancel:purge": "Cancel jobs, and erase their data.",
        "admin:kick": "Run buried jobs again, by id or by filter.",
        "admin:kickall": "Run every buried job again.",
        "admin:delay": "Delay jobs until later.",
        "admin:bury": "Set jobs aside until they are kicked, by id or by filter.",
        "admin:delete": "Remove jobs that no worker is running, by id or by filter.",
        "admin:pause": "Start no more jobs of a queue.",
        "admin:resume": "Resume a paused queue.",
    },
    "Work by hand": {
        "admin:put": "Store a JSON value as a job with no task, and print its id.",
        "admin:take": "Take the next job of a queue, and print its id and body.",
        "admin:ack": "End taken jobs as done.",
    },
    "More": {
        "cron:cron": "List, add, remove and pause schedules, or try an expression.",
        "scripts:scripts": "List and try scripts, without a broker.",
        "store:commands": "Adopt or back up the actors' stores.",
        "keygen:keygen": "Print a new key for secrets.",
        "commands:completion": "Print a script that completes commands in your shell.",
    },
}

# Commands of other job systems, and what does the same here.
EQUIVALENTS = {
    "retry": "`actorq kick ID` runs a buried job again, and `actorq delay ID --by 0` runs a pending retry now.",
    "revoke": "Use `actorq cancel job ID`.",
    "status": "`actorq stat` counts jobs, `actorq show ID` shows one, and `actorq health` pings the actors.",
    "inspect": "`actorq workers` lists the running jobs, and `actorq jobs` finds any.",
    "beat": "The scheduler runs schedules: start it with `actorq actor all` or `actorq run`.",
}

cli = App(
    name="actorq",
    help="Background jobs for Python, on RabbitMQ.",
    help_format="plaintext",  # Markdown takes longer to import than a command does to run.
    version=lambda: importlib.metadata.version("actorq"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)

for title, commands in COMMANDS.items():
    group = Group.create_ordered(title)
    for position, (path, summary) in enumerate(commands.items()):
        name = path.removesuffix(":commands").split(":")[-1]
        cli.command(f"actorq.cli.{path}", name=name, help=summary, group=group, sort_key=position)


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    print(cli.generate_completion(shell=shell))


def dispatch(arguments: list[str]) -> None:
    try:
        cli(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        if isinstance(error, UnknownCommandError) and (equivalent := EQUIVALENTS.get(arguments[0])):
            raise UsageError(f"There is no command {arguments[0]!r}. {equivalent}") from None
        raise UsageError(str(error)) from None
