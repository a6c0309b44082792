"""Runs the pods of an overlay as containers, in place of a kubelet.

Each gets its manifest's image, command, variables, user, read-only root, capabilities, memory limit and probes.
A volume is a tmpfs, and a Service is a name on a network that the pods share.
"""

import io
import secrets
import tarfile

from devkit.ports import LOOPBACK, is_listening
from devkit.waiting import wait_until
from tests.deploy import rendered
from tests.deploy.machine import get


class Pods:
    """It adds the removal of whatever it creates to `stack`."""

    def __init__(self, engine, overlay, stack):
        self.containers = {}
        self._engine, self._overlay, self._stack = engine, overlay, stack
        workloads = rendered.named(overlay, "Deployment", "StatefulSet")
        self.specs = {name: each["spec"]["template"]["spec"] for name, each in workloads.items()}
        self._network = engine.networks.create(f"actorq-test-{secrets.token_hex(4)}")
        stack.callback(self._network.remove)

    def start_all(self):
        """Start them in the overlay's order, in which the servers come last, and wait until all are ready."""
        # An init container may wait for another pod.
        for name, pod in sorted(self.specs.items(), key=lambda item: "initContainers" in item[1]):
            for spec in pod.get("initContainers", []):
                assert self._run(f"{name}-{spec['name']}", pod, spec).wait(timeout=300)["StatusCode"] == 0
            [spec] = pod["containers"]
            self.containers[name] = self._run(name, pod, spec)
        for name, pod in self.specs.items():
            for probe in rendered.probes_of(pod["containers"][0]):
                self.await_probe(name, probe)

    def await_probe(self, name, probe, passing=True):
        reached = wait_until(lambda: self.passes(name, probe) == passing, timeout=180, interval=1)
        assert reached, f"{name} did not {'pass' if passing else 'fail'} {probe}"

    def passes(self, name, probe):
        container, [spec] = self.containers[name], self.specs[name]["containers"]
        container.reload()
        assert container.status == "running", f"{name} has stopped: {container.attrs['State']}"
        if "exec" in probe:
            return container.exec_run(probe["exec"]["command"]).exit_code == 0
        port = int(container.ports[f"{_port_of(spec, probe)}/tcp"][0]["HostPort"])
        if "tcpSocket" in probe:
            return is_listening(port)
        return get(f"http://{LOOPBACK}:{port}{probe['httpGet']['path']}")[0] == 200

    def execute(self, name, *command):
        status, output = self.containers[name].exec_run(list(command))
        assert status == 0, output.decode()
        return output.decode()

    def stop(self, name):
        """Stop it as a kubelet would, and give its exit status."""
        self.containers[name].stop(timeout=self.specs[name]["terminationGracePeriodSeconds"])
        return self.containers[name].wait()["StatusCode"]

    def _run(self, name, pod, spec):
        env = rendered.environment(spec, rendered.stored_values(self._overlay))
        files = rendered.mounted_files(self._overlay, pod, spec)
        folders = {each["mountPath"] for each in spec.get("volumeMounts", [])} - files.keys()
        security, limit = pod["securityContext"] | spec["securityContext"], spec["resources"]["limits"]["memory"]
        probed_ports = {_port_of(spec, probe) for probe in rendered.probes_of(spec) if "exec" not in probe}
        container = self._engine.containers.create(
            spec["image"],
            entrypoint=[rendered.expand(word, env) for word in spec.get("command", [])] or None,
            command=[rendered.expand(word, env) for word in spec.get("args", [])] or None,
            environment=env,
            user=f"{security['runAsUser']}:{security['runAsGroup']}",
            read_only=security.get("readOnlyRootFilesystem", False),
            cap_drop=security["capabilities"]["drop"],
            security_opt=[] if security["allowPrivilegeEscalation"] else ["no-new-privileges"],
            mem_limit=rendered.in_bytes(limit),
            memswap_limit=rendered.in_bytes(limit),
            init=pod.get("shareProcessNamespace", False),
            tmpfs=dict.fromkeys(folders, "exec,mode=1777"),
            ports={f"{port}/tcp": (LOOPBACK, None) for port in probed_ports},
            network=self._network.name,
            networking_config={self._network.name: self._engine.api.create_endpoint_config(aliases=[name])},
        )
        self._stack.callback(_remove, name, container)
        for path, text in files.items():
            container.put_archive("/", _archive(path, text.encode()))
        container.start()
        return container


def _port_of(spec, probe):
    return rendered.port_number(spec, (probe.get("httpGet") or probe["tcpSocket"])["port"])


def _archive(path, content):
    buffer, entry = io.BytesIO(), tarfile.TarInfo(path.removeprefix("/"))
    entry.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def _remove(name, container):
    print(f"--- {name}\n{container.logs(tail=30).decode()}")  # pytest shows this if the test failed.
    container.remove(force=True, v=True)
