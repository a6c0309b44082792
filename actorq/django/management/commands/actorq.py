"""`manage.py actorq`."""

import argparse
import os
import sys
from typing import Any

from django.core.management import BaseCommand

from actorq.cli import main
from actorq.django.app import project_app
from actorq.model.errors import ActorqError
from actorq.model.settings import Settings


class Command(BaseCommand):
    help = "Run any actorq command with the project's settings and app."
    requires_system_checks = ()

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("args", nargs=argparse.REMAINDER, metavar="COMMAND", help="See `manage.py actorq --help`.")

    def run_from_argv(self, argv: list[str]) -> None:
        """Pass every option on to actorq, except the two that Django has acted on already."""
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--settings")
        parser.add_argument("--pythonpath")
        try:
            self.handle(*parser.parse_known_args(argv[2:])[1])
        except ActorqError as error:
            sys.exit(str(error))

    def handle(self, *args: str, **options: Any) -> None:
        """Run the command. Workers start as new interpreters, so they learn of the project from the environment."""
        if (broker := project_app().settings) != Settings.load():
            os.environ.update(ACTORQ_URL=broker.url, ACTORQ_NAMESPACE=broker.namespace)
        os.environ.setdefault("ACTORQ_APP", "actorq.django.project:app")
        pythons_own = tuple(f"{prefix}{os.sep}lib" for prefix in (sys.prefix, sys.base_prefix))
        os.environ["PYTHONPATH"] = os.pathsep.join(
            str(each) for each in sys.path if not str(each).startswith(pythons_own)
        )
        main(list(args))
