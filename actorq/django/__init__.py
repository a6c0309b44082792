"""actorq for Django projects. This package is also the Django app that goes in INSTALLED_APPS."""

from actorq.model.errors import MissingExtra

with MissingExtra.guard("django"):
    from actorq.django.app import App

__all__ = ["App"]
