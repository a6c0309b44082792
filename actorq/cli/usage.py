"""The error that makes a command exit with 2."""

from actorq.model.errors import ActorqError


class UsageError(ActorqError):
    """The command line is wrong."""
