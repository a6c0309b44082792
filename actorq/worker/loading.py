"""Finds the user's app."""

import functools
import importlib
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

from actorq.client.running import running
from actorq.model.errors import ActorqError, ConfigError, suggest
from actorq.model.values.encryption import ciphers
from actorq.sdk.app import App
from actorq.telemetry.logs import set_up_logging, stamp_records
from actorq.worker.settings import WorkerSettings


def prepare(settings: WorkerSettings) -> App:
    """Load the app in a process that is to run its jobs."""
    app = load_app(settings.app, settings.scripts)
    app.settings = settings.broker
    # After the import, so that the app's own set-up wins.
    set_up_logging(settings.log_level, settings.log_format)
    stamp_records(running)
    return app


def load_app(reference: str, folders: Sequence[str] = (), on_skipped: Callable[[str], None] = lambda _: None) -> App:
    """The app that `reference` names, or else a new one, with the scripts in `folders` added."""
    ciphers()  # A bad key must stop the start, not the first job.
    app = _import_app(reference) if reference else App()
    if folders:
        from actorq.scripts import Scripts

        app.include(Scripts(*folders, on_error=lambda problem: on_skipped(f"Skipped {problem}")))
        if not app.definitions:
            raise ConfigError(f"No script in {', '.join(folders)} could be loaded. Add a .sh, .js or .sql file.")
    return app


def _import_app(reference: str) -> App:
    """Import `MODULE:NAME`. The name defaults to `app`, and the current folder is importable."""
    module_name, _, name = reference.partition(":")
    module_name = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise ConfigError(f"Cannot import {module_name!r}: {_explain(error, module_name)}") from None
    app = getattr(module, name or "app", None)
    if not isinstance(app, App):
        apps = [key for key, value in vars(module).items() if isinstance(value, App)]
        fix = suggest(name, apps, f"Use {module_name}:{apps[0]}." if apps else "Define one with `app = App()`.")
        raise ConfigError(f"Module {module_name!r} has no App named {name or 'app'!r}. {fix}")
    try:
        app.prepare()
    except Exception as error:
        raise ConfigError(f"Cannot set up {reference!r}: {_explain(error, '')}") from None
    for definition in app.definitions.values():
        _ = definition.schema  # A bad signature must stop the start, not the first job.
    return app


def _explain(error: Exception, module_name: str) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
        return "there is no such module. Run from the folder that holds it, or install it."
    ours = (str(Path(__file__).parents[1]), functools.__file__, *importlib.__path__, "<frozen importlib")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{error}{where}" if isinstance(error, ActorqError) else f"{type(error).__name__}: {error}{where}"
