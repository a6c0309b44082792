"""What a real API server and Compose itself say of our files, and the rules that they do not check."""

import copy
import json
import re
from collections import Counter
from urllib.parse import urlsplit

import pytest
import yaml

from actorq.wire.addresses import ACTORS
from devkit.kubernetes import ApiServer
from devkit.workspace import ProcessError
from services.shop.app import app
from tests.deploy.rendered import (
    compose_config,
    compose_services,
    compose_workloads,
    in_bytes,
    kubernetes_workloads,
    manifests,
    mounted_files,
    named,
)

NAMES = {actor.name for actor in ACTORS}
DRY_RUN = ["apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-"]


def stand_in(kind):
    """KEDA is not on conda-forge, so its kinds are defined here, and take any spec."""
    plural, anything = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.keda.sh"},
        "spec": {"group": "keda.sh", "scope": "Namespaced", "names": names, "versions": [version]},
    }


def pod_of(workload):
    """Pod Security refuses only pods. Of a workload it merely warns."""
    pod = copy.deepcopy(workload["spec"]["template"]) | {"apiVersion": "v1", "kind": "Pod"}
    pod["metadata"] |= {key: workload["metadata"][key] for key in ("name", "namespace")}
    for claim in workload["spec"].get("volumeClaimTemplates", []):
        name = claim["metadata"]["name"]
        pod["spec"].setdefault("volumes", []).append({"name": name, "persistentVolumeClaim": {"claimName": name}})
    return pod


def seconds_to_stop(command):
    """A worker exits within its grace and 10 s more. A busy node needs some time beyond that."""
    return int(command[command.index("--grace") + 1].removesuffix("s")) + 10 + 10


def node(name, zone, pods):
    labels = {"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": zone}
    status = {"allocatable": {"cpu": "8", "memory": "32Gi", "pods": str(pods)}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status}


@pytest.fixture(scope="module")
def server():
    with ApiServer() as server:
        yield server


def test_an_api_server_accepts_every_overlay_and_its_pods_under_restricted_pod_security(server):
    kinds = yaml.safe_dump_all(map(stand_in, ["ScaledObject", "TriggerAuthentication"]))
    server.kubectl("apply", "--filename=-", stdin=kinds)
    server.kubectl("wait", "--for=condition=Established", "--timeout=60s", "--filename=-", stdin=kinds)
    for overlay in ("base", "trial", "production"):
        server.kubectl("apply", "--filename=-", stdin=yaml.safe_dump_all(named(overlay, "Namespace").values()))
        pods = list(map(pod_of, named(overlay, "Deployment", "StatefulSet").values()))

        accepted = server.kubectl(*DRY_RUN, stdin=yaml.safe_dump_all(manifests(overlay) + pods))

        assert accepted.count("(server dry run)") == len(manifests(overlay) + pods)
        del pods[0]["spec"]["securityContext"]["runAsNonRoot"]
        with pytest.raises(ProcessError, match='forbidden: violates PodSecurity "restricted'):
            server.kubectl(*DRY_RUN, stdin=yaml.safe_dump(pods[0]))


def test_with_one_node_of_four_full_every_pod_of_production_is_placed_and_spread(server):
    nodes = [node("first", "a", 110), node("second", "b", 110), node("third", "c", 110), node("full", "a", 0)]
    scalers, pods = named("production", "ScaledObject"), []
    for name, deployment in named("production", "Deployment").items():
        for number in range(deployment["spec"].get("replicas") or scalers[name]["spec"]["maxReplicaCount"]):
            pods.append(pod_of(deployment))
            pods[-1]["metadata"]["name"] = f"{name}-{number}"
    objects = [*named("production", "Namespace").values(), *nodes, *pods]
    server.kubectl("apply", "--filename=-", stdin=yaml.safe_dump_all(objects))

    def listed():
        return json.loads(server.kubectl("get", "pods", "--namespace=actorq", "--output=json"))["items"]

    scheduler = server.start_scheduler()
    scheduler.wait_until(lambda: all("conditions" in pod["status"] for pod in listed()), "try each pod", interval=0.5)

    placed = {name: Counter() for name in named("production", "Deployment")}
    for pod in listed():
        placed[pod["metadata"]["labels"]["app.kubernetes.io/name"]][pod["spec"].get("nodeName")] += 1
    for name, counts in placed.items():
        assert counts.keys() <= {"first", "second", "third"}, placed
        assert sorted(counts.values()) == ([6, 7, 7] if name in scalers else [1, 1]), placed


@pytest.mark.parametrize("overlay", ["trial", "production"])
def test_every_workload_has_a_probe_resources_and_time_to_stop(overlay):
    workloads = named(overlay, "Deployment", "StatefulSet")
    assert workloads.keys() > NAMES
    for workload in workloads.values():
        pod = workload["spec"]["template"]["spec"]
        [container] = pod["containers"]
        assert container["readinessProbe"] and container["resources"]["limits"]["memory"]
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        if (args := container.get("args", []))[:1] == ["worker"]:
            assert pod["terminationGracePeriodSeconds"] >= seconds_to_stop(args)


def test_compose_gives_a_worker_time_to_stop():
    [worker] = (each for each in compose_workloads() if each.name == "worker")
    assert worker.grace >= seconds_to_stop(worker.command)


def test_the_trials_rabbitmq_blocks_publishers_well_before_its_memory_limit():
    pod = named("trial", "StatefulSet")["rabbitmq"]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    [(path, text)] = mounted_files("trial", pod, container).items()
    watermark = re.search(r"^vm_memory_high_watermark.absolute = (\d+Mi)B$", text, re.MULTILINE)[1]
    assert path.startswith("/etc/rabbitmq/conf.d/")
    assert in_bytes(watermark) <= 0.6 * in_bytes(container["resources"]["limits"]["memory"])


def test_production_has_no_secret_and_no_workload_with_one_pod():
    assert named("production", "Secret") == {}
    assert "://" not in yaml.safe_dump_all(named("production", "ConfigMap", "Deployment").values())
    budgets, scalers = named("production", "PodDisruptionBudget"), named("production", "ScaledObject")
    for name, deployment in named("production", "Deployment").items():
        spec = deployment["spec"]
        assert budgets[name]["spec"]["selector"] == spec["selector"]
        assert spec["template"]["spec"]["topologySpreadConstraints"]
        if name in scalers:
            assert "replicas" not in spec  # Each apply would undo KEDA's choice.
            assert scalers[name]["spec"]["scaleTargetRef"] == {"name": name}
        assert (spec.get("replicas") or scalers[name]["spec"]["minReplicaCount"]) >= 2


def test_each_of_the_shops_queues_has_a_pool_that_scales_on_it():
    deployments, served = named("production", "Deployment"), []
    [(service, dashboard)] = named("production", "Service").items()
    address = f"http://{service}.{dashboard['metadata']['namespace']}.svc:{dashboard['spec']['ports'][0]['port']}"
    for name, scaler in named("production", "ScaledObject").items():
        args = deployments[name]["spec"]["template"]["spec"]["containers"][0]["args"]
        queues = [each.partition("=")[0] for each in args[args.index("--queues") + 1].split(",")]
        urls = [trigger["metadata"]["url"] for trigger in scaler["spec"]["triggers"]]
        assert urls == [f"{address}/backlog/{queue}" for queue in queues]
        served += queues
    assert sorted(served) == sorted(app.queues)


def test_every_url_of_the_trial_names_one_of_its_own_services():
    services = {(name, each["spec"]["ports"][0]["port"]) for name, each in named("trial", "Service").items()}
    urls = {urlsplit(value) for each in kubernetes_workloads("trial") for value in each.env.values() if "://" in value}
    assert urls and {(url.hostname, url.port) for url in urls} <= services


def test_compose_accepts_its_file_where_all_is_checked_and_ports_stay_on_loopback():
    services = compose_services()
    assert services.keys() == NAMES | {"rabbitmq", "worker", "shop", "dashboard", "traces"}
    assert all(service["healthcheck"]["test"] for service in services.values())
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all(services[name]["volumes"][0]["source"] == name for name in (*NAMES, "rabbitmq"))


def test_compose_names_the_login_that_is_missing():
    done = compose_config()
    assert done.returncode and "ACTORQ_DASHBOARD_LOGIN" in done.stderr
