"""A throwaway Kubernetes API server. It has no kubelets, so it checks and places pods but runs none."""

import json
import secrets
import subprocess
from pathlib import Path

import trustme

from devkit.ports import LOOPBACK, free_port, is_listening
from devkit.programs import install
from devkit.server import Server
from devkit.workspace import Process, ProcessError

VERSION = "1.34"


def kubectl(*arguments: str | Path, stdin: str = "", home: Path | None = None) -> str:
    """It inherits no settings, so it cannot reach the user's own clusters."""
    command = [install(f"kubernetes-client {VERSION}.*") / "bin/kubectl", *arguments]
    environment = {"HOME": str(home)} if home else {}
    done = subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, timeout=120)
    if done.returncode:
        raise ProcessError(f"kubectl failed:\n{done.stderr}")
    return done.stdout


def _server_program(name: str) -> Path:
    return install(f"kubernetes-server {VERSION}.*") / "bin" / name


class ApiServer(Server):
    """`with` starts it and its etcd, and removes them."""

    kind = "kubernetes"

    def __init__(self) -> None:
        self._port = free_port()
        self._token = secrets.token_hex(16)

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        folder = self._workspace.folder
        return kubectl(f"--kubeconfig={folder / 'kubeconfig'}", *arguments, stdin=stdin, home=folder)

    def start_scheduler(self) -> Process:
        """Start the real scheduler, which gives pods to whatever Node objects have been created."""
        options = ["--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"]
        return self._workspace.spawn("scheduler", [_server_program("kube-scheduler"), *options], env={})

    def _prepare(self) -> None:
        folder, authority = self._workspace.folder, trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        server = authority.issue_cert(LOOPBACK)
        server.cert_chain_pems[0].write_to_path(folder / "cert.pem")
        server.private_key_pem.write_to_path(folder / "key.pem")
        (folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        cluster = {"server": f"https://{LOOPBACK}:{self._port}", "certificate-authority": "ca.pem"}
        kubeconfig = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        self._etcd = self._start_etcd()

    def _start_etcd(self) -> str:
        port = free_port()
        url, peer = f"http://{LOOPBACK}:{port}", f"http://{LOOPBACK}:{free_port()}"
        options = [
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        ]
        etcd = self._workspace.spawn("etcd", [install("etcd 3.*") / "bin/etcd", *options], env={})
        etcd.wait_until(lambda: is_listening(port), "listen")
        return url

    def _launch(self) -> None:
        options = [
            f"--etcd-servers={self._etcd}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",  # Any other refuses a loopback address.
            "--tls-cert-file=cert.pem",
            "--tls-private-key-file=key.pem",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-issuer=https://{LOOPBACK}:{self._port}",
            "--service-account-key-file=key.pem",
            "--service-account-signing-key-file=key.pem",
            "--service-cluster-ip-range=10.0.0.0/24",
            # No controller is there to create the default account, or to remove a new node's "not ready" taint.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        ]
        self._server = self._workspace.spawn("apiserver", [_server_program("kube-apiserver"), *options], env={})
        self._server.wait_until(self._is_ready, "be ready", interval=0.5)

    def _is_ready(self) -> bool:
        try:
            return is_listening(self._port) and self.kubectl("get", "--raw=/readyz") == "ok"
        except ProcessError:
            return False
