import os
from urllib.parse import unquote, urlsplit

import pytest

from actorq import ConfigError
from actorq.model.settings import Settings, store_location

FILES = ["URL", "USER", "PASSWORD", "STORE", "STORE_USER", "STORE_PASSWORD"]


@pytest.fixture
def save(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("ACTORQ_")]:
        monkeypatch.delenv(name)

    def save_one(name, content):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        monkeypatch.setenv(f"ACTORQ_{name}_FILE", str(tmp_path / name))

    return save_one


@pytest.mark.parametrize("shape", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n", "{}\n  \n", "\n{}\n"])
def test_urls_and_logins_are_read_from_files_as_people_save_them(save, shape):
    password = " p@ss/:%é# "
    texts = ["amqp://a/\r\namqps://b:1/v", "me", password, "postgresql://c/jobs", "me", password]
    for name, text in zip(FILES, texts, strict=True):
        save(name, shape.format(text).encode())

    urls = map(urlsplit, [*Settings.load().url.split(), store_location()])
    assert [(url.username, unquote(url.password), url.hostname) for url in urls] == [
        ("me", password, host) for host in "abc"
    ]


def test_a_file_fills_in_only_what_is_not_given(save, monkeypatch):
    save("URL", b"amqp://from-file/")
    save("PASSWORD", b"filed")
    save("STORE_PASSWORD", b"filed")
    monkeypatch.setenv("ACTORQ_URL", "amqp://me@a/ amqp://me:own@b/")
    assert Settings.load().url == "amqp://me:filed@a/ amqp://me:own@b/"
    assert store_location("a/folder") == "a/folder"


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("content", [None, b"\r\n", "s3cret".encode("utf-16")])
def test_a_file_that_is_missing_empty_or_not_utf8_is_named(save, name, content):
    save(name, content)
    with pytest.raises(ConfigError, match=f"/{name}, which ACTORQ_{name}_FILE names"):
        Settings.load(), store_location()


@pytest.mark.parametrize("written", ["me \n", " me", "me\t\r\n", "me\u00a0"])
def test_spaces_around_a_users_name_are_not_part_of_it(save, written):
    save("USER", written.encode())
    save("STORE_USER", written.encode())
    assert Settings.load("amqp://a/").url == "amqp://me@a/"
    assert store_location("postgresql://c/jobs") == "postgresql://me@c/jobs"


@pytest.mark.parametrize("name", ["USER", "PASSWORD", "STORE_USER", "STORE_PASSWORD"])
def test_a_login_file_with_several_lines_is_refused_without_quoting_it(save, name):
    save(name, b"# the login\ns3cret\n")
    with pytest.raises(ConfigError, match=f"ACTORQ_{name}_FILE names has several lines") as refusal:
        Settings.load(), store_location()
    assert "s3cret" not in str(refusal.value)
