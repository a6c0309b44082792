"""Several hosts on one machine: network namespaces on a bridge, which can be cut off from it. Linux only."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from devkit.ports import LOOPBACK
from devkit.workspace import Workspace

SUBNET = "10.77.0"
ISOLATED = "ACTORQ_DEVKIT_ISOLATED"


@dataclass(frozen=True)
class Host:
    """`enter` goes before a command to run it on this host."""

    name: str
    address: str
    enter: tuple[str, ...] = ()

    @contextmanager
    def cut_off_from(self, addresses: Sequence[str]) -> Iterator[None]:
        """Drop all that this host sends to these addresses, with no word to either side."""
        for address in addresses:
            _ip(f"route add blackhole {address}", self.enter)
        try:
            yield
        finally:
            for address in addresses:
                _ip(f"route del blackhole {address}", self.enter)


LOCALHOST = Host("localhost", LOOPBACK)
# This process's own address, as the hosts see it.
BRIDGE = f"{SUBNET}.254"


def leave_the_machines_network() -> None:
    """Start this program again in a network namespace of its own, so that the machine's network is never touched."""
    if not os.environ.get(ISOLATED):
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvpe("unshare", ["unshare", "--net", *as_root, *sys.orig_argv], os.environ | {ISOLATED: "1"})


@contextmanager
def hosts(count: int) -> Iterator[list[Host]]:
    assert os.environ.get(ISOLATED), "Call leave_the_machines_network() first."
    for command in ("link set lo up", "link add name hub up type bridge", f"address add {BRIDGE}/24 dev hub"):
        _ip(command)
    with Workspace("hosts") as workspace:
        yield [_add_host(workspace, number) for number in range(1, count + 1)]


def _add_host(workspace: Workspace, number: int) -> Host:
    keeper = workspace.spawn(f"host{number}", ["unshare", "--net", "sleep", "infinity"])
    namespace, address = Path(f"/proc/{keeper.popen.pid}/ns/net"), f"{SUBNET}.{number}"
    keeper.wait_until(lambda: namespace.readlink() != Path("/proc/self/ns/net").readlink(), "make its namespace")
    host = Host(address, address, ("nsenter", f"--net={namespace}"))
    _ip(f"link add name port{number} master hub up type veth peer name eth0 netns {keeper.popen.pid}")
    for command in ("link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up"):
        _ip(command, host.enter)
    return host


def _ip(command: str, enter: Sequence[str] = ()) -> None:
    subprocess.run([*enter, "ip", *command.split()], check=True)
