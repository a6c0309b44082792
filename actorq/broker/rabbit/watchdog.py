"""Decides when to give up a node that has gone silent, or that has lost touch with the rest of its cluster."""

from typing import Literal, NamedTuple

# A node that works is never silent for more than one heartbeat period. It is given up this many seconds later.
SILENCE_MARGIN = 3
# Seconds with no confirm before a node of a cluster is probed, and before it is given up.
PROBE_AFTER = 2
STALL_TIMEOUT = 8
LOG_INTERVAL = 60


class Action(NamedTuple):
    """`trouble` completes a sentence about the node."""

    kind: Literal["probe", "log", "abandon"]
    trouble: str = ""


class Watchdog:
    """It is ticked once a second and reads no clock, so a pause of this process is not blamed on the node."""

    def __init__(self, heartbeat: int, clustered: bool) -> None:
        # Seconds spent waiting since the last confirm. Whoever sees a confirm resets it.
        self.stalled_seconds = 0
        self._alarm_seconds = 0
        self._heartbeat = heartbeat
        self._clustered = clustered

    def tick(self, silent_seconds: int, *, waiting: bool, in_alarm: bool) -> Action | None:
        """`waiting` means that this process needs the node to make progress."""
        if silent_seconds >= self._heartbeat + SILENCE_MARGIN:
            return Action("abandon", f"was silent for {silent_seconds} s")
        if in_alarm:  # It holds for the whole cluster, so another node would be no better.
            self.stalled_seconds, self._alarm_seconds = 0, self._alarm_seconds + 1
            due = self._alarm_seconds % LOG_INTERVAL == STALL_TIMEOUT
            return Action("log", "is short of memory or disk, and takes no messages") if due else None
        self.stalled_seconds, self._alarm_seconds = self.stalled_seconds + 1 if waiting else 0, 0
        if self.stalled_seconds % LOG_INTERVAL == STALL_TIMEOUT:
            return Action(
                "abandon" if self._clustered else "log", f"has confirmed nothing for {self.stalled_seconds} s"
            )
        return Action("probe") if self._clustered and self.stalled_seconds == PROBE_AFTER else None
