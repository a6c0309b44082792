import json

import pytest
import redis
import trustme

from actorq import EnqueueRefused, InvalidArguments
from actorq.resque import Resque
from devkit.ports import free_port
from devkit.redis import RedisNode


@pytest.fixture
def resque(space):
    with Resque(space.node.url, namespace=space.prefix) as resque:
        yield resque


@pytest.mark.anyio
async def test_a_node_resque_worker_finds_the_queue_and_runs_what_python_enqueued(space, resque):
    resque.enqueue_sync("images", "Resize", 7, "små")
    await resque.enqueue("images", "Resize", {"ids": [2**53]}, None)

    assert space.redis.lindex(f"{space.prefix}queue:images", 0) == '{"class":"Resize","args":[7,"små"]}'.encode()
    assert space.peer("work", {"kind": "Resize", "count": 2}) == [[7, "små"], [{"ids": [2**53]}, None]]


def test_its_connections_can_be_borrowed_and_closing_is_safe_to_repeat(space, resque):
    for count in (1, 2):
        resque.enqueue_sync("images", "Resize")
        assert resque.redis.llen(f"{space.prefix}queue:images") == count
        resque.close()
        resque.close()


@pytest.mark.parametrize("number", [2**53 + 1, -(2**63), 2**70])
def test_an_integer_that_a_worker_might_round_is_sent_only_on_request(space, resque, number):
    with pytest.raises(InvalidArguments, match="big_integers"):
        resque.enqueue_sync("q", "Count", {"n": [number]})
    assert space.keys() == []
    with Resque(space.node.url, namespace=space.prefix, big_integers=True) as exact:
        exact.enqueue_sync("q", "Count", number)
    assert json.loads(space.redis.lpop(f"{space.prefix}queue:q"))["args"] == [number]


def test_what_cannot_be_enqueued_says_so(space, resque):
    for value in (float("nan"), object()):
        with pytest.raises(InvalidArguments, match="cannot be sent"):
            resque.enqueue_sync("q", "Count", value)
    with pytest.raises(RuntimeError, match="enqueue_sync"):
        resque.enqueue("q", "Count", 1)
    space.redis.set(f"{space.prefix}queue:q", "not a list")
    with pytest.raises(EnqueueRefused, match="WRONGTYPE"):
        resque.enqueue_sync("q", "Count", 1)


def test_tls_a_socket_a_password_and_a_database_all_reach_a_real_server(fleet):
    authority, port, folder = trustme.CA(), free_port(), fleet.folder
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    config = {"tls-port": port, "tls-auth-clients": "no", "unixsocket": folder / "r.sock", "requirepass": "hunter2"}
    config |= dict.fromkeys(["tls-cert-file", "tls-key-file"], folder / "server.pem")
    secure = f"rediss://:hunter2@127.0.0.1:{port}/3"

    def enqueue(url, **options):
        with Resque(url, **options) as resque:
            resque.enqueue_sync("default", "Unknown")

    with RedisNode(config={key: str(value) for key, value in config.items()}) as node:
        enqueue(secure, tls_cert=folder / "ca.pem")
        enqueue(secure, insecure_tls=True)
        enqueue(f"unix://:hunter2@{folder}/r.sock?db=3")
        with pytest.raises(EnqueueRefused, match="certificate verify failed"):
            enqueue(secure)

        bridge = ["resque", "tests.resque.app", "--queues", "default", "--exit-when-empty"]
        trusting = [*bridge, "--tls-cert", folder / "ca.pem"]
        refused = fleet.cli(*trusting, "--redis", secure.replace("hunter2", "hunter3"))
        assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
        assert "password" in refused.stderr and "hunter" not in refused.stderr
        assert fleet.cli(*trusting, env={"REDIS_PROVIDER": "HOSTED", "HOSTED": secure}).returncode == 0
        with redis.Redis("127.0.0.1", node.port, db=3, password="hunter2") as plain:
            assert plain.get("resque:stat:failed") == b"3"
