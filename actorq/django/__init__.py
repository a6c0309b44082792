"""actorq for Django projects. This package is also the Django app that goes in INSTALLED_APPS."""

from typing import Any

from actorq.model.errors import MissingExtra

with MissingExtra.guard("django"):
    from actorq.django.app import App

__all__ = ["App"]


def __getattr__(name: str) -> Any:
    """`Backend` is imported on first use, since it needs Django 6."""
    if name != "Backend":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from actorq.django.backend import Backend

    return Backend
