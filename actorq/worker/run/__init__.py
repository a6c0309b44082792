"""Runs the attempts that the state machine starts: on the event loop, in threads, and in child processes."""
