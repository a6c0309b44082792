"""A job system for Python services on RabbitMQ."""

from actorq import durable
from actorq.client.batch import Batch, SyncBatch
from actorq.client.client import Client, SyncClient
from actorq.client.job import Job, SyncJob
from actorq.client.request import NewJob
from actorq.model.errors import (
    ActorqError,
    ActorUnavailable,
    BrokerError,
    BrokerUnreachable,
    ConfigError,
    EnqueueError,
    EnqueueRefused,
    EnqueueUnknown,
    InvalidArguments,
    JobFailed,
    JobNotFound,
    LoginRefused,
    RemoteError,
    ResultTimeout,
    WrongState,
)
from actorq.model.gates import Breaker, BreakerOpen, Concurrency, GateStatus, RateLimit
from actorq.model.groups import BatchStatus
from actorq.model.keys import Unique
from actorq.model.listings import (
    ActorHealth,
    FailureGroup,
    Finding,
    JobSummary,
    LineInfo,
    QueueInfo,
    ScheduleInfo,
    Taken,
    TenantInfo,
    WorkerInfo,
)
from actorq.model.outcomes import AttemptTimeout, Discard, Interrupted, Permanent, Release, Retryable
from actorq.model.placement import OrderBy
from actorq.model.retry import Retry, exponential, fibonacci
from actorq.model.schedules import Cron
from actorq.model.secret import Secret
from actorq.model.status import JobStatus, QueueStats, StepStatus
from actorq.sdk.app import App
from actorq.sdk.current import Attempt, current
from actorq.sdk.hooks import JobEvent
from actorq.sdk.task import Call, Task
from actorq.sdk.tasks import Tasks
from actorq.sdk.workflow import Graph, GraphJob, Pipeline, chain, graph

__all__ = [
    "ActorHealth",
    "ActorUnavailable",
    "ActorqError",
    "App",
    "Attempt",
    "AttemptTimeout",
    "Batch",
    "BatchStatus",
    "Breaker",
    "BreakerOpen",
    "BrokerError",
    "BrokerUnreachable",
    "Call",
    "Client",
    "Concurrency",
    "ConfigError",
    "Cron",
    "Discard",
    "EnqueueError",
    "EnqueueRefused",
    "EnqueueUnknown",
    "FailureGroup",
    "Finding",
    "GateStatus",
    "Graph",
    "GraphJob",
    "Interrupted",
    "InvalidArguments",
    "Job",
    "JobEvent",
    "JobFailed",
    "JobNotFound",
    "JobStatus",
    "JobSummary",
    "LineInfo",
    "LoginRefused",
    "NewJob",
    "OrderBy",
    "Permanent",
    "Pipeline",
    "QueueInfo",
    "QueueStats",
    "RateLimit",
    "Release",
    "RemoteError",
    "ResultTimeout",
    "Retry",
    "Retryable",
    "ScheduleInfo",
    "Secret",
    "StepStatus",
    "SyncBatch",
    "SyncClient",
    "SyncJob",
    "Taken",
    "Task",
    "Tasks",
    "TenantInfo",
    "Unique",
    "WorkerInfo",
    "WrongState",
    "chain",
    "current",
    "durable",
    "exponential",
    "fibonacci",
    "graph",
]
