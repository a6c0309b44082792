"""Enqueues for a Resque or goworker worker."""

import os
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any

import anyio.to_thread
import redis

from actorq.client.sync import needs_loop
from actorq.model import values
from actorq.model.errors import ConfigError, EnqueueRefused, EnqueueUnknown, InvalidArguments
from actorq.model.names import check_name
from actorq.resque.formats import LARGEST_SAFE_INTEGER, numbers
from actorq.resque.settings import DEFAULT_CONNECTIONS, DEFAULT_NAMESPACE, RedisSettings


class Resque(AbstractContextManager["Resque"], AbstractAsyncContextManager["Resque"]):
    """Enqueues Resque jobs. It connects on first use, and is safe across threads and `fork`.

    `redis` is its pooled client, for commands of your own.

    Set `big_integers` if the workers read integers past 2**53 exactly: Ruby does, and goworker with `UseNumber`.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str = DEFAULT_NAMESPACE,
        connections: int = DEFAULT_CONNECTIONS,
        tls_cert: str | os.PathLike[str] | None = None,
        insecure_tls: bool = False,
        big_integers: bool = False,
    ) -> None:
        self.settings = RedisSettings(
            url, namespace=namespace, connections=connections, tls_cert=tls_cert, insecure_tls=insecure_tls
        )
        self._big_integers = big_integers
        self.redis: redis.Redis = self.settings.open(redis)

    def enqueue_sync(self, queue: str, class_name: str, /, *args: Any) -> None:
        """Append a job to `queue`. Returns once Redis has it."""
        payload = self._write(class_name, args)
        key = self.settings.key("queue", check_name("queue name", queue))
        try:
            self.redis.sadd(self.settings.key("queues"), queue)
        except redis.RedisError as error:
            raise EnqueueRefused(f"Not enqueued. {self._explain(error)}") from None
        try:
            self.redis.rpush(key, payload)
        except redis.ResponseError as error:
            raise EnqueueRefused(f"Not enqueued. {self._explain(error)}") from None
        except redis.RedisError as error:
            raise EnqueueUnknown(f"Outcome unknown: the job may or may not run. {self._explain(error)}") from None

    async def _enqueue(self, queue: str, class_name: str, /, *args: Any) -> None:
        """Append a job to `queue`. Returns once Redis has it."""
        await anyio.to_thread.run_sync(self.enqueue_sync, queue, class_name, *args)

    enqueue = needs_loop(_enqueue, "enqueue")

    def close(self) -> None:
        """Disconnect. Harmless to repeat; the next use connects again."""
        self.redis.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _write(self, class_name: str, args: tuple[Any, ...]) -> bytes:
        if not isinstance(class_name, str):
            raise ConfigError(f"Give the worker's class by its name, not as a {type(class_name).__name__}.")
        try:
            payload = values.encode_finite({"class": check_name("class name", class_name), "args": args})
        except values.CODEC_ERRORS as error:
            raise InvalidArguments(f"The call of {class_name} cannot be sent: {error}.") from None
        integers = () if self._big_integers else (each for each in numbers(payload) if isinstance(each, int))
        if any(abs(each) > LARGEST_SAFE_INTEGER for each in integers):
            raise InvalidArguments(
                f"An argument of {class_name} holds an integer past 2**53, which JavaScript and goworker round. "
                "Send it as a string, or use Resque(big_integers=True) if the worker reads it exactly."
            )
        return payload

    def _explain(self, error: redis.RedisError) -> str:
        return f"Redis at {self.settings.label}: {error}"
