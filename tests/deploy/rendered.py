"""The workloads that kustomize and Compose make of our files."""

import base64
import functools
import json
import os
import re
import subprocess
from dataclasses import dataclass

import yaml

from devkit.kubernetes import kubectl
from devkit.programs import install
from tests.support.fleet import ROOT

OUR_IMAGES = {"actorq:0.2.0", "shop:0.2.0"}


@dataclass
class Workload:
    """A probe is a URL or a command. The last of them says that the process is ready."""

    name: str
    command: list
    env: dict
    probes: list
    grace: int
    volumes: dict


@functools.cache
def manifests(overlay):
    return list(yaml.safe_load_all(kubectl("kustomize", ROOT / "k8s" / overlay)))


def named(overlay, *kinds):
    return {each["metadata"]["name"]: each for each in manifests(overlay) if each["kind"] in kinds}


def kubernetes_workloads(overlay, secrets=None):
    """`secrets` are those that the operator creates."""
    sources = {name: each["data"] for name, each in named(overlay, "ConfigMap").items()} | (secrets or {})
    for name, secret in named(overlay, "Secret").items():
        sources[name] = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
    deployments = named(overlay, "Deployment")
    return [_of_pod(name, each["spec"]["template"]["spec"], sources) for name, each in deployments.items()]


def _of_pod(name, pod, sources):
    [container], env = pod["containers"], {}

    def expand(text):
        return re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], text)

    def probe(action):
        if "exec" in action:
            return action["exec"]["command"]
        [port] = (each["containerPort"] for each in container["ports"] if each["name"] == action["httpGet"]["port"])
        return f"http://127.0.0.1:{port}{action['httpGet']['path']}"

    for source in container.get("envFrom", []):
        env |= sources[(source.get("configMapRef") or source["secretRef"])["name"]]
    for each in container["env"]:
        secret = each.get("valueFrom", {}).get("secretKeyRef")
        env[each["name"]] = sources[secret["name"]][secret["key"]] if secret else expand(each["value"])
    command = list(map(expand, container.get("command", entrypoint()) + container.get("args", [])))
    probes = [probe(container[key]) for key in ("startupProbe", "livenessProbe", "readinessProbe") if key in container]
    return Workload(name, command, env, probes, pod["terminationGracePeriodSeconds"], {})


def entrypoint():
    return json.loads(re.search(r"^ENTRYPOINT (.*)", (ROOT / "services/Dockerfile").read_text(), re.MULTILINE)[1])


def compose_config(**env):
    """It reads no .env, and talks to no engine."""
    command = [install("docker-compose") / "bin/docker-compose", "--env-file", os.devnull, "config", "--format=json"]
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=60)


def compose_services():
    done = compose_config(ACTORQ_DASHBOARD_LOGIN="admin:s3cret")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def compose_workloads():
    return [
        Workload(
            name,
            (service["entrypoint"] or entrypoint()) + service["command"],
            service["environment"],
            [service["healthcheck"]["test"][1:]],
            int(service["stop_grace_period"].removesuffix("s")),
            {each["target"]: each["source"] for each in service.get("volumes", [])},
        )
        for name, service in compose_services().items()
        if service["image"] in OUR_IMAGES
    ]
