"""The `App` of a Django project."""

import contextlib
import functools
import os
from collections.abc import Sequence

import django
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings
from django.utils.module_loading import autodiscover_modules

import actorq
from actorq.django.commits import Commits
from actorq.django.connections import Connections
from actorq.django.leftovers import sending_leftovers
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError
from actorq.wire.groups import Seal


class App(actorq.App):
    """Its workers set Django up, find each installed app's `tasks` module, and treat an attempt as a request."""

    def prepare(self) -> None:
        if not apps.ready:
            if not (settings.configured or os.environ.get(ENVIRONMENT_VARIABLE)):
                raise ConfigError(f"Django has no settings. Set {ENVIRONMENT_VARIABLE}, as manage.py does.")
            django.setup()
        autodiscover_modules("tasks")
        self.scope = self.scope or Connections()

    def in_worker(self) -> contextlib.AbstractContextManager[None]:
        return sending_leftovers(self)

    def on_commit(self, jobs: Sequence[Envelope], seal: Seal | None, using: str | None) -> None:
        if (commits := self._commits.get(os.getpid())) is None:
            commits = self._commits.setdefault(os.getpid(), Commits(self))
        commits.stage(jobs, seal, using)

    @functools.cached_property
    def _commits(self) -> dict[int, Commits]:
        """By process id, since a fork does not inherit the sends that are under way."""
        return {}
