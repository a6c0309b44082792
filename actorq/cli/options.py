"""Options that several commands share."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from actorq.broker.urls import parse_urls
from actorq.cli.usage import UsageError
from actorq.client.client import BaseClient, SyncClient
from actorq.client.portal import new_event_loop
from actorq.link.tasks import cancel_the_rest
from actorq.model.errors import ConfigError
from actorq.model.names import check_name, check_namespace, check_queue
from actorq.model.settings import Settings
from actorq.model.times import parse_duration, seconds
from actorq.telemetry.logs import set_up_logging
from actorq.telemetry.observe import Listen, observe
from actorq.telemetry.readings import Subject

AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON, for programs.")]
Duration = Annotated[str, Parameter(metavar="DURATION")]
Address = Annotated[str | None, Parameter(metavar="HOST:PORT")]
JobId = Annotated[str, Parameter(validator=lambda _, id: check_name("job id", id))]
Tag = Annotated[str, Parameter(validator=lambda _, tag: check_name("tag", tag))]
Queue = Annotated[str, Parameter(validator=lambda _, queue: check_queue(queue))]
LogLevel = Literal["debug", "info", "warning", "error"]
LogFormat = Literal["text", "json"]
ExtraTags = Annotated[list[str] | None, Parameter(help="A tag, besides the task's own. May be repeated.")]
OtherQueue = Annotated[str | None, Parameter(help="Instead of the task's own queue.")]
Delay = Annotated[Duration, Parameter(help="Not before this long from now, such as 90s, 5m or 2h.")]


@Parameter(name="*", group="Broker")
@dataclass(frozen=True)
class BrokerOptions:
    url: Annotated[str | None, Parameter(help="The broker, instead of ACTORQ_URL.")] = None
    namespace: Annotated[str | None, Parameter(help="The namespace, instead of ACTORQ_NAMESPACE.")] = None

    def __post_init__(self) -> None:
        with checking_usage():
            if self.url:
                parse_urls(self.url)
            if self.namespace:
                check_namespace(self.namespace)

    def client(self) -> SyncClient:
        return SyncClient(self.url, namespace=self.namespace)

    def settings(self, app: BaseClient | None = None) -> Settings:
        """The options come first, then what the app was given, then the environment."""
        if app is None:
            return Settings.load(self.url, self.namespace)
        return Settings.load(self.url or app.settings.url, self.namespace or app.settings.namespace)


@Parameter(name="*", group="Broker")
@dataclass(frozen=True)
class ClientOptions(BrokerOptions):
    json: Annotated[AsJson, Parameter(group="Parameters")] = False


@Parameter(name="*", group="Observing")
@dataclass(frozen=True)
class LogOptions:
    log_level: Annotated[LogLevel, Parameter(env_var="ACTORQ_LOG_LEVEL", help="How much to log.")] = "info"
    log_format: Annotated[LogFormat, Parameter(env_var="ACTORQ_LOG_FORMAT", help="How to write log lines.")] = "text"

    def set_up_logging(self) -> None:
        set_up_logging(self.log_level, self.log_format)


@Parameter(name="*", group="Observing")
@dataclass(frozen=True)
class ServiceOptions(LogOptions):
    http: Annotated[Address, Parameter(env_var="ACTORQ_HTTP", help="Serve /healthz, /readyz and /metrics here.")] = None

    def run(self, role: str, work: Callable[[], Awaitable[object]], *parts: Subject) -> None:
        """Run a process's `work`, with the logs, probes and metrics of its `parts`."""
        with checking_usage():
            listen = Listen.parse(self.http) if self.http else None
        self.set_up_logging()
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            try:
                runner.run(observe(work, role, listen, *parts))
            finally:
                runner.run(cancel_the_rest())


@contextlib.contextmanager
def checking_usage() -> Iterator[None]:
    """Report a `ConfigError` in the block as a usage error, since its value came from the command line."""
    try:
        yield
    except ConfigError as error:
        raise UsageError(str(error)) from None


def duration(option: str, text: str, *, positive: bool = False) -> float:
    with checking_usage():
        return seconds(option, parse_duration(option, text), positive=positive)
