"""Publishes a lone message from the caller's own thread or event loop.

Waking the link's thread and being woken by it costs a busy machine several times what the publish does.
"""

import asyncio
import logging
import select
import time

from actorq.broker.port import DirectSocket
from actorq.link.reconnector import Reconnector
from actorq.link.tasks import resolve, start_quietly
from actorq.model.errors import BrokerError

# The socket is one more connection for the broker, so a process opens it only after this many lone messages that
# come close together, and closes it when a whole interval has passed without one.
OPEN_AFTER = 20
IDLE_INTERVAL = 10.0
CLOSE_TIMEOUT = 1.0

log = logging.getLogger("actorq")


class DirectSender:
    """Owns a `DirectSocket` while that is worth having, and lends it to one caller at a time.

    It never tries again. After any failure the socket is closed, and the caller sends through the link.
    """

    def __init__(self, reconnector: Reconnector) -> None:
        self._reconnector = reconnector
        self._socket: DirectSocket | None = None
        # Holds the socket while no caller has it. A lock would stay locked if a signal's handler raised at the wrong
        # moment; a socket that is never put back only counts as idle, and is replaced.
        self._free: list[DirectSocket] = []
        self._used = False
        self._missed = 0
        self._missed_at = 0.0
        self._keeping: asyncio.Task[None] | None = None
        # While an async caller waits for its confirm: that caller's loop, and the others on it that wait their turn.
        self._queued: tuple[asyncio.AbstractEventLoop, list[asyncio.Future[bool]]] | None = None

    def count_missed(self) -> None:
        """On the link's loop: a message went through the link that could have gone directly."""
        now = time.monotonic()
        self._missed, self._missed_at = (self._missed + 1 if now - self._missed_at < IDLE_INTERVAL else 1), now
        if self._missed >= OPEN_AFTER and (self._keeping is None or self._keeping.done() or self._is_broken()):
            self._stop()
            self._missed, self._keeping = 0, start_quietly(self._keep_open())

    async def close(self) -> None:
        """On the link's loop. A message that is on its way has a moment to be confirmed."""
        deadline = time.monotonic() + CLOSE_TIMEOUT
        while self._socket is not None and not self._free and time.monotonic() < deadline:
            await asyncio.sleep(CLOSE_TIMEOUT / 100)
        self._stop()

    async def publish(self, queue: str, body: bytes, headroom: int, timeout: float, *, block: bool) -> bool:
        """True once the message is stored, or False at once if it cannot go this way.

        After BrokerRefused it was not stored. After BrokerUnreachable or TimeoutError it may have been.
        """
        if (socket := _take(free := self._free)) is None:
            return False
        try:
            if socket.interrupted or len(body) + headroom > socket.max_bytes:
                return False
            self._used, deadline = True, time.monotonic() + timeout
            socket.publish(queue, body)
            if block:
                _block_until_confirmed(socket, deadline)
            else:
                await self._await_confirm(socket, deadline)
            return True
        finally:
            if socket.unconfirmed or socket.interrupted:
                socket.close()
            free.append(socket)

    async def wait_for_turn(self) -> bool:
        """For an async caller: wait for what its own loop is publishing, which nothing on the link may overtake.

        Returns False if that was not confirmed.
        """
        if (queued := self._queued) is None or queued[0] is not asyncio.get_running_loop():
            return True
        turn: asyncio.Future[bool] = queued[0].create_future()
        queued[1].append(turn)
        return await turn

    async def _await_confirm(self, socket: DirectSocket, deadline: float) -> None:
        loop, descriptor = asyncio.get_running_loop(), socket.fileno()
        behind: list[asyncio.Future[bool]] = []
        self._queued = (loop, behind)
        try:
            while True:
                woken = loop.create_future()
                loop.add_reader(descriptor, resolve, woken)
                timer = loop.call_later(deadline - time.monotonic(), resolve, woken)
                try:
                    await woken
                finally:
                    timer.cancel()
                    loop.remove_reader(descriptor)
                if socket.is_confirmed():  # First, since the loop may have been blocked past the deadline.
                    return
                if time.monotonic() >= deadline:
                    raise TimeoutError
        finally:
            self._queued = None
            for turn in behind:
                if not turn.done():
                    turn.set_result(not socket.unconfirmed)

    async def _keep_open(self) -> None:
        try:
            socket = await (await self._reconnector.connect()).open_direct_socket()
            self._socket, self._free = socket, [socket] if socket else []
        except BrokerError as error:  # As at a limit on connections. Messages go on through the link.
            log.debug("%s", error)
        self._used = True
        while self._used:
            self._used = False
            await asyncio.sleep(IDLE_INTERVAL)
        self._discard()

    def _stop(self) -> None:
        if self._keeping is not None:
            self._keeping.cancel()
        self._discard()

    def _is_broken(self) -> bool:
        return self._socket is not None and self._socket.interrupted

    def _discard(self) -> None:
        socket, self._socket = self._socket, None
        if socket is None:
            return
        if _take(self._free) is None:
            socket.interrupt()  # The caller that has it closes it.
        else:
            socket.close()
        self._free = []


def _take(free: list[DirectSocket]) -> DirectSocket | None:
    try:
        return free.pop()
    except IndexError:
        return None


def _block_until_confirmed(socket: DirectSocket, deadline: float) -> None:
    while True:
        left = max(deadline - time.monotonic(), 0)
        if hasattr(select, "poll"):
            poll = select.poll()
            poll.register(socket.fileno(), select.POLLIN)
            poll.poll(1000 * left)
        else:  # eventlet takes `poll` away. The system's own `select` fails in a process with many files.
            select.select([socket.fileno()], [], [], left)
        if socket.is_confirmed():
            return
        if not left:
            raise TimeoutError
