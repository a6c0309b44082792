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


def stored_values(overlay):
    """The data of each ConfigMap and Secret, by its name."""
    sources = {name: each["data"] for name, each in named(overlay, "ConfigMap").items()}
    for name, secret in named(overlay, "Secret").items():
        sources[name] = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
    return sources


def environment(container, sources):
    env = {}
    for source in container.get("envFrom", []):
        env |= sources[(source.get("configMapRef") or source["secretRef"])["name"]]
    for each in container.get("env", []):
        secret = each.get("valueFrom", {}).get("secretKeyRef")
        env[each["name"]] = sources[secret["name"]][secret["key"]] if secret else expand(each["value"], env)
    return env


def expand(text, env):
    return re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], text)


def mounted_files(overlay, pod, container):
    """The text of each file that comes from a ConfigMap, by its path in the container."""
    maps = {each["name"]: each["configMap"]["name"] for each in pod.get("volumes", []) if "configMap" in each}
    mounts = (each for each in container.get("volumeMounts", []) if each["name"] in maps)
    return {each["mountPath"]: stored_values(overlay)[maps[each["name"]]][each["subPath"]] for each in mounts}


def probes_of(container):
    return [container[key] for key in ("startupProbe", "livenessProbe", "readinessProbe") if key in container]


def port_number(container, port):
    """A probe gives its port by name or by number."""
    return {each["name"]: each["containerPort"] for each in container.get("ports", [])}.get(port, port)


def in_bytes(quantity):
    return int(quantity[:-2]) * {"Mi": 2**20, "Gi": 2**30}[quantity[-2:]]


def kubernetes_workloads(overlay, secrets=None):
    """`secrets` are those that the operator creates."""
    sources, deployments = stored_values(overlay) | (secrets or {}), named(overlay, "Deployment")
    return [_of_pod(name, each["spec"]["template"]["spec"], sources) for name, each in deployments.items()]


def _of_pod(name, pod, sources):
    [container] = pod["containers"]

    def probe(action):
        if "exec" in action:
            return action["exec"]["command"]
        return f"http://127.0.0.1:{port_number(container, action['httpGet']['port'])}{action['httpGet']['path']}"

    env = environment(container, sources)
    command = [expand(word, env) for word in container.get("command", entrypoint()) + container.get("args", [])]
    probes = list(map(probe, probes_of(container)))
    return Workload(name, command, env, probes, pod["terminationGracePeriodSeconds"], {})


def entrypoint():
    return json.loads(re.search(r"^ENTRYPOINT (.*)", (ROOT / "services/Dockerfile").read_text(), re.MULTILINE)[1])


def compose(*arguments, env):
    """Run Compose on our file. It reads no .env."""
    command = [install("docker-compose") / "bin/docker-compose", "--env-file", os.devnull, *arguments]
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(command, cwd=ROOT, env=env, timeout=600, **streams)


def compose_config(**env):
    return compose("config", "--format=json", env=env)


def compose_services():
    done = compose_config(ACTORQ_DASHBOARD_LOGIN="admin:s3cret")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def _health_command(form, *words):
    return ["/bin/sh", "-c", *words] if form == "CMD-SHELL" else list(words)


def compose_workloads():
    return [
        Workload(
            name,
            (service["entrypoint"] or entrypoint()) + service["command"],
            service["environment"],
            [_health_command(*service["healthcheck"]["test"])],
            int(service["stop_grace_period"].removesuffix("s")),
            {each["target"]: each["source"] for each in service.get("volumes", [])},
        )
        for name, service in compose_services().items()
        if service["image"] in OUR_IMAGES
    ]
