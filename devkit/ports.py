"""Free ports on the loopback interface."""

import secrets
import socket

LOOPBACK = "127.0.0.1"

# Binding port 0 gives an ephemeral port (from 32768 up), which any outgoing connection may take before
# the server binds it, or while it restarts. So we stay below those.
_CANDIDATES = range(15_000, 32_000)

# A port is ours from before its server binds it, and while that is down for a restart. Holding the UDP port
# of the same number says so to other launchers, and leaves the TCP one free.
_reservations: list[socket.socket] = []


def free_port() -> int:
    """Return a port that nothing is bound to, and that no running launcher has been given before."""
    for _ in _CANDIDATES:
        port = secrets.choice(_CANDIDATES)
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        with socket.socket() as probe:
            if _binds(reservation, port) and _binds(probe, port):
                _reservations.append(reservation)
                return port
        reservation.close()
    raise OSError(f"No port from {_CANDIDATES[0]} to {_CANDIDATES[-1]} is free on {LOOPBACK}.")


def is_listening(port: int, address: str = LOOPBACK) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def _binds(probe: socket.socket, port: int) -> bool:
    try:
        probe.bind((LOOPBACK, port))
    except OSError:
        return False
    return True
