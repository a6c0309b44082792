import traceback

import pytest

from actorq import ConfigError
from actorq.broker.urls import parse_urls, without_passwords


@pytest.mark.parametrize(
    ("url", "hint"),
    [
        ("me:hunter2@host", "amqp://"),
        ("redis://me:hunter2@host", "amqp://"),
        ("amqp://me:hunter2", "host and port"),
        *((f"amqp://me:1{sign}hunter2@host/", "%-encoded") for sign in "/?# "),
        ("amqp://me:hunter2@host:99999/", "host and port"),
        ("amqp://me:hunter2@host/?hartbeat=5", "Did you mean 'heartbeat'"),
        ("amqp://me:hunter2@host/?heartbeat=30s", "whole seconds"),
        ("amqp://me:hunter2@host/?auth=magic", "plain or external"),
        ("amqps://me:hunter2@host/?no_verify_ssl=false", "unknown option"),
        ("amqp://me:hunter2@host/?cafile=ca.pem", "amqps://"),
        ("amqps://me:hunter2@host/?cafile=missing.pem", "missing.pem"),
        ("amqp://me:hunter2@host/?name=\udc88", "printable"),
        ("memory://", "Harness"),
    ],
)
def test_a_bad_url_gets_its_fix_and_never_shows_the_password(url, hint):
    with pytest.raises(ConfigError, match=hint) as caught:
        parse_urls(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_several_urls_are_known_by_host_and_port_alone():
    endpoints = parse_urls(" amqp://me:hunter2@one/\n amqps://me:hunter2@two/ ")
    assert [each.label for each in endpoints] == ["one:5672", "two:5671"]
    assert "hunter2" not in repr(endpoints)
    assert endpoints[1].tls.check_hostname


def test_a_quoted_url_loses_its_password():
    assert without_passwords("got 'amqp://me:a@b/c@host/v' here") == "got 'amqp://me:***@host/v' here"
