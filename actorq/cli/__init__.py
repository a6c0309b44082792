"""The `actorq` command."""

import errno
import gc
import io
import os
import sys

from actorq.cli.output import print_error, with_notes
from actorq.cli.usage import UsageError
from actorq.model.errors import ActorqError, MissingExtra


def main(arguments: list[str] | None = None) -> None:
    gc.freeze()  # What was imported stays. Searching it for garbage, also at exit, takes a tenth of a short command.
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # Closed, as by `>&-`. A socket would take its number.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), "r+", errors="replace"))
            os.set_inheritable(number, True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As JSON must be, whatever the locale.
    try:
        with MissingExtra.guard("all"):
            from actorq.cli.commands import dispatch

            try:
                dispatch(sys.argv[1:] if arguments is None else arguments)
            finally:
                sys.stdout.flush()
    except ActorqError as error:
        print_error(with_notes(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            print_error("Cannot write: the disk is full. What the command had done by then stays done.")
        elif not isinstance(error, BrokenPipeError):  # As with `| head`.
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit would fail again.
        sys.exit(1)
