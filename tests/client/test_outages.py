"""An enqueue tells the truth when the broker is down, full or unwilling. These share a node of their own."""

import contextlib
import gc
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from actorq import BrokerUnreachable, EnqueueRefused, EnqueueUnknown, LoginRefused, SyncClient
from actorq.model.settings import Settings
from devkit.ports import LOOPBACK, free_port
from devkit.rabbitmq import RabbitNode, TlsFiles
from devkit.waiting import wait_until
from tests.support.fleet import Fleet
from tests.support.queues import stored_ids


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    files = TlsFiles(folder / "ca.pem", folder / "cert.pem", folder / "key.pem")
    server = authority.issue_cert(LOOPBACK)
    authority.cert_pem.write_to_path(files.ca)
    server.cert_chain_pems[0].write_to_path(files.cert)
    server.private_key_pem.write_to_path(files.key)
    return files


@pytest.fixture(scope="module")
def node(tls):
    with RabbitNode(tls=tls) as node:
        yield node


@pytest.fixture
def fleet(node):
    with contextlib.closing(Fleet(node.url)) as fleet:
        yield fleet


def refusal(url):
    with SyncClient(url, timeout=30) as client, pytest.raises(EnqueueRefused) as caught:
        client.enqueue("add", id="mine")
    assert caught.value.ids == ["mine"]
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    return caught.value


def test_no_broker_a_wrong_password_and_a_wrong_virtual_host_each_have_their_own_message(node):
    down = refusal(f"amqp://guest:hunter2@{LOOPBACK}:{free_port()}/")
    login = refusal(node.url.replace(":guest@", ":hunter2@"))
    assert "Cannot reach RabbitMQ" in str(down) and isinstance(down.__cause__, BrokerUnreachable)
    assert "refused the login" in str(login) and isinstance(login.__cause__, LoginRefused)
    assert "refused the virtual host" in str(refusal(f"{node.url}nowhere"))


def test_a_failed_connection_leaves_no_warning_behind(recwarn):
    refusal(f"amqp://{LOOPBACK}:{free_port()}/")
    gc.collect()
    assert not [each for each in recwarn if each.category is RuntimeWarning]


def test_tls_works_only_with_a_trusted_certificate_for_that_host(node, tls, fleet):
    with SyncClient(f"{node.tls_url}?cafile={tls.ca}", namespace=fleet.namespace, timeout=30) as client:
        job = client.enqueue("add")
        assert {actor.state for actor in client.health()} == {"away"}  # Through the socket that consumes.
    assert stored_ids(fleet) == [job.id]
    for url in (node.tls_url, f"{node.tls_url.replace(LOOPBACK, 'localhost')}?cafile={tls.ca}"):
        message = str(refusal(url))
        assert "certificate verify failed" in message and "cafile" in message


def test_a_direct_socket_uses_the_urls_tls_login_and_virtual_host_and_tells_the_truth_in_an_alarm(node, tls):
    node.ctl("add_vhost", "a/b c")
    node.ctl("add_user", "shop", "p@ss/word")
    node.ctl("set_permissions", "--vhost", "a/b c", "shop", ".*", ".*", ".*")
    url = f"{node.tls_url.replace('guest:guest', 'shop:p%40ss%2Fword')}a%2Fb%20c?cafile={tls.ca}"
    with SyncClient(url, timeout=30) as client:
        transport = client.transport()
        assert wait_until(lambda: client.put("q", 0) and transport._direct._socket, timeout=30, interval=0.001)
        socket = transport._direct._socket
        client.put("q", "x" * 20_000)
        assert not socket.interrupted
        node.ctl("set_vm_memory_high_watermark", "absolute", "1")
        try:
            transport.timeout = 0.5
            with pytest.raises(EnqueueUnknown, match="short of memory"):
                wait_until(lambda: not client.put("q", 0), timeout=30)
        finally:
            node.ctl("set_vm_memory_high_watermark", "0.6")
        assert socket.interrupted


def test_a_client_fails_over_to_the_url_that_answers(node, fleet):
    fleet.client.settings = Settings(f"amqp://{LOOPBACK}:{free_port()}/ {node.url}", fleet.namespace)
    job = fleet.client.enqueue("add")
    assert stored_ids(fleet) == [job.id]


def test_in_a_memory_alarm_the_outcome_is_unknown_and_enqueue_works_again_after_it(node, fleet):
    with SyncClient(node.url, namespace=fleet.namespace, timeout=2) as client:
        fleet.client.enqueue("add", id="declared")
        client.enqueue("add", id="before")
        node.ctl("set_vm_memory_high_watermark", "absolute", "1")
        try:
            for job_id in ("first", "second"):
                with pytest.raises(EnqueueUnknown, match=f"job {job_id} may or may not run.*within 2 s") as caught:
                    client.enqueue("add", id=job_id)
                assert caught.value.ids == [job_id]
            with pytest.raises(EnqueueUnknown, match="3 jobs") as caught:
                client.enqueue_many(client.bind("add", id=job_id) for job_id in "abc")
            assert (caught.value.ids, caught.value.enqueued) == (["a", "b", "c"], 0)
        finally:
            node.ctl("set_vm_memory_high_watermark", "0.6")
        fleet.client.enqueue("add", id="cleared")
        client.enqueue("add", id="after")
    stored = set(stored_ids(fleet))
    assert {"before", "after"} <= stored
    assert not stored & set("abc"), "Jobs that timed out were kept in memory for as long as the alarm lasted."


def test_a_client_outlives_a_killed_broker_and_what_was_confirmed_is_kept(node, fleet):
    with SyncClient(node.url, namespace=fleet.namespace, timeout=2) as hasty:
        fleet.client.enqueue("add", id="before")
        hasty.enqueue("add", id="also before")
        node.kill()
        try:
            with pytest.raises((EnqueueRefused, EnqueueUnknown), match="Cannot reach RabbitMQ"):
                hasty.enqueue("add", id="during")
        finally:
            node.start()
        fleet.client.enqueue("add", id="after")
    assert stored_ids(fleet) == ["before", "also before", "after"]


def test_a_wait_for_a_result_lasts_through_a_restart_of_the_broker(node, fleet):
    fleet.actors("dispatcher")
    job = fleet.client.enqueue("echo", {"value": 7})
    assert job.status().state == "waiting"
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(job.result, 120)
        node.stop()
        node.start()
        fleet.worker("tests.apps.errands:app")
        assert result.result() == 7
