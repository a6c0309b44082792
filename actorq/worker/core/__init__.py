"""A worker process's decisions, as a state machine with no I/O, no clock and no threads.

`machine.py` is the way in. The worker, the test harness and the simulation all drive it.
"""
