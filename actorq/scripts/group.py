"""Scripts as a group of tasks."""

import os
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from actorq.model.errors import ConfigError, suggest
from actorq.model.names import DEFAULT_QUEUE, check_queue
from actorq.model.options import check_list
from actorq.model.retry import Backoff, Retry
from actorq.model.schedules import Cron
from actorq.model.times import LONGEST, Duration
from actorq.scripts.errors import BadScript, NoEngine
from actorq.scripts.header import parse_script
from actorq.scripts.loading import Loader, Parser
from actorq.scripts.script import Engine, Script, log
from actorq.scripts.sources import FolderSource, Source
from actorq.sdk.task import Task
from actorq.sdk.tasks import Tasks

ScriptTask = Task[..., Any, Coroutine[Any, Any, Any]]


def log_problem(problem: BadScript) -> None:
    (log.warning if isinstance(problem, NoEngine) else log.error)("Skipped %s", problem)


class Scripts(Tasks):
    """Each script of each source, as a task that is named after its path. Pass it to `App(include=[...])`.

    A script that cannot be loaded goes to `on_error` and into `problems`, and the others still load.
    """

    def __init__(
        self,
        *sources: Source | str | os.PathLike[str],
        engines: Iterable[Engine] = (),
        queue: str = DEFAULT_QUEUE,
        backoff: Duration | Backoff | None = None,
        name: Callable[[str], str] = str,
        parser: Parser = parse_script,
        on_error: Callable[[BadScript], None] = log_problem,
    ) -> None:
        super().__init__()
        self.loaded: dict[str, Script] = {}
        self.problems: list[BadScript] = []
        self._tasks: dict[str, ScriptTask] = {}
        self._loader = Loader(check_list("engines", engines), parser)
        self._queue = check_queue(queue)
        self._backoff = backoff
        self._name = name
        self._on_error = on_error
        for source in sources:
            self._discover(FolderSource(source) if isinstance(source, str | os.PathLike) else source)

    def __getitem__(self, name: str) -> ScriptTask:
        if name not in self._tasks:
            raise KeyError(f"There is no script {name!r}. {suggest(name, self._tasks)}".strip())
        return self._tasks[name]

    def add_text(self, name: str, text: str) -> ScriptTask:
        """Add a script that is in no source. The name's ending, or its header, picks the engine."""
        return self.add(self._loader.load(name, text, name))

    def add(self, script: Script) -> ScriptTask:
        if script.name in self.loaded:
            raise BadScript(f"There is already a script {script.name!r}. Rename one.")

        async def run(**parameters: Any) -> Any:
            return await script.run(parameters)

        header, cron = script.header, None
        if header.schedule is not None:
            cron = Cron(header.schedule.expression, max_runs=header.max_runs, until=header.deadline)
        retry = Retry(header.retries + 1, backoff=self._backoff)
        timeout = header.timeout or LONGEST  # None would mean the app's.
        task = self.task(run, name=script.name, queue=self._queue, retry=retry, timeout=timeout, cron=cron)
        self._tasks[script.name], self.loaded[script.name] = task, script
        return task

    def _discover(self, source: Source) -> None:
        for path in source.list():
            file = source.root / path if isinstance(source, FolderSource) else None
            try:
                self.add(self._loader.load(path, source.get(path), self._name(path), file and file.absolute()))
            except (ConfigError, OSError, RecursionError) as error:
                self.problems.append(as_problem(error, str(file or path)))
                self._on_error(self.problems[-1])


def as_problem(error: Exception, path: str) -> BadScript:
    if isinstance(error, OSError):
        error = BadScript(f"It cannot be read: {error.strerror or error}.")
    problem = error if isinstance(error, BadScript) else BadScript(str(error))
    problem.path = path
    return problem
