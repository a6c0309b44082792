"""Commands that list and try scripts. They need no broker."""

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from cyclopts import App, Parameter

from actorq.cli.options import AsJson
from actorq.cli.output import as_json, print_error, print_list
from actorq.cli.usage import UsageError
from actorq.link.tasks import STOP_SIGNALS
from actorq.model import values
from actorq.model.errors import ActorqError, ConfigError
from actorq.model.outcomes import RequestedOutcome
from actorq.telemetry.logs import printable, set_up_logging

if TYPE_CHECKING:
    from actorq.scripts import Script

scripts = App(name="scripts", help="List and try scripts, without a broker.")


@scripts.command(name="list")
def list_scripts(folder: Annotated[Path, Parameter(name="DIR")], /, *, json: AsJson = False) -> None:
    """List a folder's scripts with their settings. Fails, after the list, if one cannot be loaded."""
    from actorq.scripts import NoEngine, Scripts

    found = Scripts(folder, on_error=lambda problem: print_error(str(problem)))
    summaries = [_summary(script) for script in found.loaded.values()]
    header = ["NAME", "ENGINE", "SCHEDULE", "TIMEOUT", "RETRIES"]
    print_list(summaries, header, map(_row, summaries), json=json, empty=f"No scripts in {printable(str(folder))}.")
    if not all(isinstance(problem, NoEngine) for problem in found.problems):
        sys.exit(1)


@scripts.command(name="run")
def run_script(
    file: Annotated[Path, Parameter(help="The script.")],
    parameters: Annotated[str, Parameter(name="JSON", help="An object with a key for each parameter.")] = "{}",
    /,
    *,
    json: AsJson = False,
) -> None:
    """Run a script here and now, with its header's timeout and retries."""
    try:
        given = msgspec.json.decode(parameters, type=dict[str, Any])
    except values.CODEC_ERRORS as error:
        raise UsageError(f'JSON must be an object such as {{"user_id": 7}}: {error}.') from None
    script = _load(file, capture=json)
    set_up_logging("info" if script.header.debug else "warning")
    try:
        result = asyncio.run(_run_with_retries(script, given))
    except RequestedOutcome as outcome:
        raise ActorqError(str(outcome)) from None
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    if json:
        print(as_json({"name": script.name, "result": result}))
    elif result:
        print(as_json(result))


def _summary(script: "Script") -> dict[str, Any]:
    header = script.header
    return {
        "name": script.name,
        "engine": script.engine.name,
        "schedule": header.schedule and header.schedule.expression,
        "timeout": header.timeout,
        "retries": header.retries,
        "run_once": header.run_once,
        "max_runs": header.max_runs,
        "deadline": header.deadline,
    }


def _row(summary: dict[str, Any]) -> list[object]:
    timeout = f"{summary['timeout']:g}s" if summary["timeout"] else "none"
    return [summary["name"], summary["engine"], summary["schedule"], timeout, summary["retries"]]


def _load(file: Path, capture: bool) -> "Script":
    from actorq.scripts import JavaScriptEngine, ShellEngine
    from actorq.scripts.group import as_problem
    from actorq.scripts.loading import Loader

    loader = Loader([ShellEngine(capture=capture), JavaScriptEngine(capture=capture)])
    try:
        return loader.load(file.name, file.read_bytes(), file.name, file.absolute())
    except (ConfigError, OSError, RecursionError) as error:
        raise as_problem(error, str(file)) from None


async def _run_with_retries(script: "Script", parameters: dict[str, Any]) -> Any:
    from actorq.scripts import ScriptFailed

    if task := asyncio.current_task():  # The script has a group of its own, which no Ctrl-C reaches.
        for number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    failure = ""
    for _ in range(script.header.retries + 1):
        if failure:
            print_error(f"{failure} Trying again.")
        try:
            async with asyncio.timeout(script.header.timeout):
                return await script.run(parameters)
        except ScriptFailed as error:
            failure = str(error)
        except TimeoutError:
            fix = "Raise the timeout in its header, or set no_timeout."
            failure = f"{script.name} timed out after {script.header.timeout:g} s. {fix}"
    raise ScriptFailed(failure)
