"""`make demo`: a broker, each actor, and the sample shop's worker and customers, which leave nothing behind."""

import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console

from actorq import ActorqError
from actorq.broker.rabbit import RabbitBroker
from actorq.wire.addresses import ACTORS
from devkit.namespaces import remove_namespace
from devkit.programs import InstallError, path_with_node
from devkit.rabbitmq import rabbitmq
from devkit.waiting import run_blocking
from devkit.workspace import ProcessError, Workspace
from services.shop.app import app

ROOT = Path(__file__).parents[1]
ACTORQ = [sys.executable, "-m", "actorq"]

console = Console(highlight=False, soft_wrap=True)


def demo(stack: ExitStack) -> None:
    namespace = f"demo-{secrets.token_hex(4)}"
    console.print("[bold]Starting[/]")
    url = find_broker(stack, namespace)
    workspace = stack.enter_context(Workspace("demo"))
    environment = os.environ | {
        "ACTORQ_URL": url,
        "ACTORQ_NAMESPACE": namespace,
        "ACTORQ_STORE": str(workspace.folder),
        "ACTORQ_LOG_LEVEL": "info",
        "PYTHONPATH": str(ROOT),
        "PATH": path_with_node(),
        "SHOP_DATABASE": f"sqlite:///{workspace.folder / 'shop.db'}",
    }
    start_services(workspace, environment)
    subprocess.run([sys.executable, "-m", "services.shop.traffic", "story"], env=environment, check=True)
    console.print("\n[bold]The ledger[/]\n  [cyan]actorq stat[/]")
    subprocess.run([*ACTORQ, "stat"], env=environment, check=True)


def find_broker(stack: ExitStack, namespace: str) -> str:
    if url := os.environ.get("ACTORQ_URL", "").strip():
        run_blocking(check_broker(url))
        stack.callback(lambda: run_blocking(remove_namespace(url, namespace, app.queues)))
        console.print(f"  the broker at ACTORQ_URL, in namespace {namespace}")
        return url
    console.print("  a throwaway RabbitMQ")
    return stack.enter_context(rabbitmq())


async def check_broker(url: str) -> None:
    """Actors wait for a broker for ever, so a wrong URL is better found here."""
    await (await RabbitBroker(url).connect()).close()


def start_services(workspace: Workspace, environment: dict[str, str]) -> None:
    commands = {actor.name: ["actor", actor.name] for actor in ACTORS} | {"worker": ["worker", "services.shop.app:app"]}
    for process in [workspace.spawn(name, [*ACTORQ, *words], env=environment) for name, words in commands.items()]:
        process.wait_until(lambda log=process.log: " is running" in log.read_text(), "start")
        console.print(f"  [cyan]actorq {' '.join(commands[process.name])}[/] [dim](process {process.popen.pid})[/]")


def main() -> None:
    try:
        with ExitStack() as stack:
            demo(stack)
    except (ActorqError, InstallError, ProcessError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    console.print("\nAll is stopped and removed. Next: the shop's code in services/shop/, or docs/start/quickstart.md")


if __name__ == "__main__":
    main()
