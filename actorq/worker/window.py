"""How many deliveries of a queue a worker accepts at a time.

No fixed number suits both: a stream of lone no-op jobs needs hundreds in flight, and with slow jobs
even one spare parcel is hoarding. So the window grows only while it leaves slots empty.
"""

from msgspec import Struct

SMALLEST = 2
LARGEST = 512
GROWTH = 4
# What a window may hold, going by the parcels seen lately.
MOST_JOBS = 8192
MOST_BYTES = 32 << 20
# A turn that has waited this long in a worker shows that the worker has too much.
STALE = 0.5


class Demand(Struct, kw_only=True):
    open: int
    # The most that were open at once in the last few seconds.
    peak: int
    parcel_jobs: int
    parcel_bytes: int
    # How long the oldest turn of this queue has waited here, if any does.
    waited: float | None
    free_slots: bool
    # Every slot is busy and has been for a while, or the jobs' loop is blocked.
    stalled: bool


def next_window(window: int, demand: Demand) -> int:
    """0 means "do not consume". Each change costs a new consumer, so the steps are large."""
    if demand.stalled or (demand.waited or 0) > STALE:
        return 0
    affordable = min(LARGEST, MOST_JOBS // max(demand.parcel_jobs, 1), MOST_BYTES // max(demand.parcel_bytes, 1))
    # A new consumer's window comes on top of what is open, and nothing is acked while a report awaits its confirm.
    has_room = demand.waited is None and demand.open <= affordable
    if window == 0:
        return SMALLEST if has_room else 0
    if has_room and demand.free_slots and demand.open >= window and window * GROWTH <= affordable:
        return window * GROWTH
    if window > affordable * GROWTH or window > demand.peak * GROWTH**2:
        return max(window // GROWTH, SMALLEST)
    return window
