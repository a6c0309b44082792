"""Checks actorq's promises on real processes, under faults. Run `python -m chaos --help`."""
