"""Test an app's tasks with no server."""

from actorq.testing.harness import Harness

__all__ = ["Harness"]
