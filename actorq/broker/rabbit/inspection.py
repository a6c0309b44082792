"""Finds out by trying what AMQP does not let a client ask: alarms, the user's rights, limits and policies."""

import contextlib
import secrets
from typing import Any

import aiormq
import anyio

from actorq.broker.port import BrokerState
from actorq.broker.rabbit.arguments import SCRATCH_ARGUMENTS
from actorq.broker.rabbit.sockets import Socket, describe

ALARM_TIMEOUT = 1.0
# A queue that is over its length takes a little longer to start refusing.
OVERFLOW_TRIES = 10


async def inspect(socket: Socket, prefix: str) -> BrokerState:
    """`prefix` starts the name of a queue and an exchange that are made for this, and deleted again."""
    about, channel = socket.amqp.server_properties, await socket.channel(confirms=True)
    state = BrokerState(str(about["product"]), str(about["version"]), alarm=False)
    name = f"{prefix}{secrets.token_hex(8)}"
    try:
        if await _is_in_alarm(socket, channel):
            return state._replace(alarm=True)
        return state._replace(drops_messages=await _drops_when_full(channel, name))
    except aiormq.ChannelAccessRefused as error:
        return state._replace(missing_right=describe(error))
    except aiormq.ChannelPreconditionFailed as error:
        return state._replace(queue_limit=describe(error))
    finally:
        socket.amqp.create_task(channel.close())  # In an alarm this waits for its end.


async def _is_in_alarm(socket: Socket, channel: aiormq.Channel) -> bool:
    # The broker tells of an alarm only those who publish. These reach no queue, and the first may slip through.
    for _ in range(2):
        with anyio.move_on_after(ALARM_TIMEOUT):
            await channel.basic_publish(b"probe", wait=False)
    return await socket.is_blocked(ALARM_TIMEOUT)


async def _drops_when_full(channel: aiormq.Channel, name: str) -> bool:
    """Overfill a queue that was declared to refuse. On the way this uses every right that actorq needs."""
    arguments: dict[str, Any] = SCRATCH_ARGUMENTS | {"x-max-length": 1, "x-overflow": "reject-publish"}
    await channel.queue_declare(name, durable=True, arguments=arguments)
    await channel.exchange_declare(name, exchange_type="fanout", auto_delete=True)
    await channel.queue_bind(name, name)
    drops = False
    with contextlib.suppress(aiormq.DeliveryError):
        for _ in range(OVERFLOW_TRIES):
            await channel.basic_publish(b"probe", exchange=name)
        drops = True
    await channel.basic_get(name)
    await channel.queue_delete(name)
    return drops
