"""The application's own database URL, as it is given to the outbox's commands."""

import pytest
from sqlalchemy import text

from actorq import ConfigError
from actorq.outbox.database import open_engine
from devkit.ports import free_port


def driver_options(url):
    engine = open_engine(url)
    return engine.dialect.create_connect_args(engine.url)[1]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql+asyncpg://postgres@{up}/postgres?ssl=disable",
        "postgresql+asyncpg://postgres@{up}/postgres?ssl=false&prepared_statement_cache_size=0&timeout=9",
        "postgresql://postgres:a%2Cb@{down},{up}/postgres",
        "postgres://postgres@{up},{down}?dbname=postgres",
        "postgresql+asyncpg://postgres@/postgres?host={down}&host={up}&ssl=prefer",
    ],
)
def test_a_url_with_asyncpgs_options_or_two_hosts_connects(url, postgres_node):
    engine = open_engine(url.format(up=f"127.0.0.1:{postgres_node.port}", down=f"127.0.0.1:{free_port()}"))
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT inet_server_port()")) == postgres_node.port
    engine.dispose()


@pytest.mark.parametrize(
    ("given", "mode"), [("require", "require"), ("True", "require"), ("verify_full", "verify-full")]
)
def test_asyncpgs_ssl_is_never_weakened(given, mode):
    assert driver_options(f"postgresql+asyncpg://me@db/shop?ssl={given}")["sslmode"] == mode


def test_of_several_hosts_the_one_that_accepts_writes_is_used():
    options = driver_options("postgresql://me:a,b@db1,[::1]:6432/shop?sslmode=require")
    wanted = {"host": "db1,::1", "port": "5432,6432", "password": "a,b", "target_session_attrs": "read-write"}
    assert wanted.items() <= options.items()
    assert "target_session_attrs" not in driver_options("postgresql://me@replica/shop")


@pytest.mark.parametrize("url", ["postgresql://me:s3cret,x", "postgresql://me:s3cret@a:b,c/shop"])
def test_a_malformed_list_of_hosts_is_refused_without_the_password(url):
    with pytest.raises(ConfigError) as refusal:
        open_engine(url)
    assert "s3cret" not in str(refusal.value)
