"""The images, the Compose file and the manifests, on the container engine at DOCKER_HOST. Run by `make containers`."""

import contextlib
import json
import os
import secrets
from functools import partial

import docker
import pytest

from devkit.ports import LOOPBACK
from devkit.rabbitmq import rabbitmq
from devkit.waiting import wait_until
from tests.deploy import rendered
from tests.deploy.machine import get
from tests.deploy.pods import Pods
from tests.support.fleet import ROOT
from tests.test_demo import STORY, run_demo

pytestmark = pytest.mark.timeout(1200)

LOGIN = "admin:s3cret"
ENQUEUE_FOR_USER_123 = """
import services.shop.app
from services.shop.mail import send_receipt
print(send_receipt.options(delay=600).enqueue_sync(123, 1).id)
"""
CONFINEMENT = """
import os, pathlib
limits = [pathlib.Path("/sys/fs/cgroup", name) for name in ("memory.max", "memory/memory.limit_in_bytes")]
[limit] = (path.read_text() for path in limits if path.exists())
print(os.getuid(), bool(os.statvfs("/").f_flag & os.ST_RDONLY), limit)
"""


@pytest.fixture(scope="module")
def engine():
    try:
        client = docker.from_env(timeout=600)
    except docker.errors.DockerException as error:
        pytest.exit(f"No container engine answers. Start one, or set DOCKER_HOST. {error}", returncode=1)
    with contextlib.closing(client):
        yield client


@pytest.fixture(scope="module")
def images(engine):
    for tag, dockerfile in (("actorq:0.2.0", "services/Dockerfile"), ("shop:0.2.0", "services/shop/Dockerfile")):
        try:
            engine.images.build(path=str(ROOT), dockerfile=dockerfile, tag=tag, forcerm=True)
        except docker.errors.BuildError as error:
            pytest.fail("".join(line.get("stream", "") for line in error.build_log) + error.msg)


@pytest.fixture
def compose(images):
    """Runs a Compose command in a project of its own, so that the user's volumes are left alone."""
    env = os.environ | {"ACTORQ_DASHBOARD_LOGIN": LOGIN, "COMPOSE_PROJECT_NAME": f"actorq-test-{secrets.token_hex(4)}"}

    def run(*arguments):
        done = rendered.compose(*arguments, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    yield run
    print(run("logs", "--tail=30"))  # pytest shows this if the test failed.
    run("down", "--volumes", "--timeout=0")


@pytest.fixture
def pods(engine, images):
    with contextlib.ExitStack() as stack:
        yield Pods(engine, "trial", stack)


def assert_the_story_is_in(told):
    assert [line for line in STORY if line not in told] == [], told


def assert_a_cancel_by_tag_works(in_worker):
    """Gives the id of the job that it cancelled."""
    job = in_worker("python", "-c", ENQUEUE_FOR_USER_123).strip()
    assert json.loads(in_worker("actorq", "cancel", "tag", "user:123", "--json"))["cancelled"] == 1
    assert state_of(job, in_worker) == "cancelled"
    return job


def assert_customers_are_served(in_worker):
    def shipped():
        return len(json.loads(in_worker("actorq", "jobs", "--task=ship", "--state=done", "--json")))

    before = shipped()
    assert wait_until(lambda: shipped() > before, timeout=120, interval=2)


def state_of(job, in_worker):
    return json.loads(in_worker("actorq", "show", job, "--json"))["state"]


def test_compose_runs_the_shop_stops_cleanly_and_keeps_its_data(compose):
    in_worker = partial(compose, "exec", "--no-TTY", "worker")
    compose("up", "--no-build", "--wait", "--scale=shop=0")  # Customers would disturb the story.

    assert_the_story_is_in(in_worker("python", "-m", "services.shop.traffic", "story"))
    job = assert_a_cancel_by_tag_works(in_worker)
    status, page = get(f"http://{LOOPBACK}:7420/queues", LOGIN)
    assert (status, "payments" in page) == (200, True)
    assert get(f"http://{LOOPBACK}:16686/")[0] == 200

    compose("down")
    compose("up", "--no-build", "--wait")
    assert state_of(job, in_worker) == "cancelled"
    assert_customers_are_served(in_worker)

    compose("stop")
    containers = map(json.loads, compose("ps", "--all", "--format=json").splitlines())
    assert {each["ExitCode"] for each in containers if each["Image"].endswith(tuple(rendered.OUR_IMAGES))} == {0}


def test_the_trials_pods_run_the_shop_within_their_limits_and_stop_cleanly(pods):
    in_worker = partial(pods.execute, "worker")
    ours = {name: pod["containers"][0] for name, pod in pods.specs.items() if name not in ("postgres", "rabbitmq")}
    pods.start_all()

    for name, spec in ours.items():
        limit = rendered.in_bytes(spec["resources"]["limits"]["memory"])
        assert pods.execute(name, "python", "-c", CONFINEMENT).split() == ["10001", "True", str(limit)]
    broker = json.loads(pods.execute("rabbitmq", "rabbitmq-diagnostics", "status", "--formatter=json"))
    assert broker["vm_memory_high_watermark_limit"] == 600 * 2**20
    assert_customers_are_served(in_worker)

    assert pods.stop("shop") == 0
    del ours["shop"]
    in_worker("actorq", "cancel", "tag", "user:123")  # A customer may have had that number.
    assert_a_cancel_by_tag_works(in_worker)

    pods.stop("rabbitmq")
    for name, spec in ours.items():
        pods.await_probe(name, spec["readinessProbe"], passing=False)
        assert pods.passes(name, spec["livenessProbe"])
    assert {name: pods.stop(name) for name in ours} == dict.fromkeys(ours, 0)


def test_the_launcher_runs_rabbitmq_in_a_container_and_removes_it(engine):
    def brokers():
        return {each.id for each in engine.containers.list() if each.attrs["Config"]["Image"].endswith("rabbitmq:4.2")}

    before = brokers()
    with rabbitmq("4.2"):
        assert len(brokers() - before) == 1
    assert brokers() == before


@pytest.mark.usefixtures("engine")
def test_the_demo_runs_on_the_launchers_container(tmp_path):
    demo = run_demo("", tmp_path)
    assert (demo.returncode, demo.stderr) == (0, "")
    assert_the_story_is_in(demo.stdout)
