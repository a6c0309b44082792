"""The `App` of a Django project, and how `manage.py actorq` and `django.tasks` find it."""

import contextlib
import functools
import logging
import os
import pkgutil
from collections.abc import Sequence
from typing import Any, Self
from weakref import WeakSet

import django
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings
from django.utils.module_loading import autodiscover_modules, import_string

import actorq
from actorq.client.portal import process_lock
from actorq.django.commits import Commits
from actorq.django.connections import Connections
from actorq.django.leftovers import sending_leftovers
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError
from actorq.model.settings import Settings
from actorq.wire.groups import Seal

NAME_THE_APP = 'Name the project\'s app in its settings, as in ACTORQ_APP = "jobs:app".'


class DjangoTasks(actorq.Tasks):
    """The tasks that were made with `django.tasks`. They may be defined before the app that they come to belong to."""

    def __init__(self) -> None:
        super().__init__()
        self.app: App | None = None
        # The queues that the backends allow. A call can name any of them.
        self.queues: set[str] = set()

    def move_to(self, app: "App") -> None:
        """Register these tasks on `app`, and take them off the last one, since tests may prepare several in turn."""
        if self.app is not app:
            app.include(self)
            if self.app is not None:
                for name in self.definitions:
                    del self.app.definitions[name]
            self.app = app


django_tasks = DjangoTasks()
_apps: "WeakSet[App]" = WeakSet()


class App(actorq.App):
    """Its workers set Django up, find each installed app's `tasks` module, and treat an attempt as a request."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        _apps.add(app := super().__new__(cls))
        return app

    @property
    def queues(self) -> list[str]:
        return sorted({*super().queues, *(django_tasks.queues if django_tasks.app is self else ())})

    def prepare(self) -> None:
        _load_project()
        _enable_our_loggers()
        self.scope = self.scope or Connections()
        named = _named_app()
        is_unknown_to_producers = named is None and django_tasks.app is not self
        # A web process may never import this app, and would then enqueue by the environment's settings.
        if is_unknown_to_producers and django_tasks.definitions and self.settings != Settings.load():
            raise ConfigError(f"django.tasks must use this app's URL and namespace too. {NAME_THE_APP}")
        django_tasks.move_to(named or self)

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


def project_app() -> App:
    """The app that the setting ACTORQ_APP names, or else the one that the `tasks` modules use, or else a new one."""
    if django_tasks.app is None:
        _load_project()
        named = _named_app()
        with process_lock():
            if named is None and len(_apps) > 1:
                raise ConfigError(f"The project has {len(_apps)} actorq apps. {NAME_THE_APP}")
            django_tasks.move_to(named or next(iter(_apps), None) or App())
    assert django_tasks.app is not None
    return django_tasks.app


def _named_app() -> App | None:
    if (reference := getattr(settings, "ACTORQ_APP", None)) is None:
        return None
    try:
        app = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ConfigError(f"Cannot load ACTORQ_APP = {reference!r}: {error}. {NAME_THE_APP}") from error
    if not isinstance(app, App):
        raise ConfigError(f"ACTORQ_APP = {reference!r} is not an actorq.django.App. {NAME_THE_APP}")
    return app


def _enable_our_loggers() -> None:
    """By default LOGGING disables the loggers that already exist, and a worker imports actorq before Django."""
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if name.partition(".")[0] == "actorq" and isinstance(logger, logging.Logger):
            logger.disabled = False


def _load_project() -> None:
    """Set Django up, and import the project's tasks."""
    if not apps.ready:
        if not (settings.configured or os.environ.get(ENVIRONMENT_VARIABLE)):
            raise ConfigError(f"Django has no settings. Set {ENVIRONMENT_VARIABLE}, as manage.py does.")
        django.setup()
    autodiscover_modules("tasks")
    for backend in import_string("django.tasks.task_backends").all() if django.VERSION >= (6,) else ():
        if hasattr(backend, "find_actorq_tasks"):
            backend.find_actorq_tasks()
