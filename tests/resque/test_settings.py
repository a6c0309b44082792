import pytest

from actorq import ConfigError
from actorq.resque.settings import RedisSettings


@pytest.fixture(autouse=True)
def no_redis_variables(monkeypatch):
    monkeypatch.delenv("REDIS_URL", raising=False)
    monkeypatch.delenv("REDIS_PROVIDER", raising=False)


def test_the_defaults_are_goworkers_and_one_setting_leaves_the_others_alone():
    settings = RedisSettings()
    assert (settings.label, settings.namespace, settings.connections) == ("localhost:6379", "resque:", 2)
    settings = RedisSettings(namespace="shop:")
    assert (settings.label, settings.key("queue", "mail"), settings.connections) == (
        "localhost:6379",
        "shop:queue:mail",
        2,
    )


def test_the_provider_variable_beats_redis_url_and_an_argument_beats_both(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "redis://plain.invalid")
    assert RedisSettings().label == "plain.invalid:6379"
    monkeypatch.setenv("REDIS_PROVIDER", "HOSTED_URL")
    assert RedisSettings().label == "localhost:6379"
    monkeypatch.setenv("HOSTED_URL", "redis://hosted.invalid:7000")
    assert RedisSettings().label == "hosted.invalid:7000"
    assert RedisSettings("redis://given.invalid").label == "given.invalid:6379"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("redis://:s%40crets@db.invalid:7000/3", {"host": "db.invalid", "password": "s@crets", "db": 3}),
        ("rediss://jo:secrets@db.invalid", {"username": "jo", "db": 0, "ssl_cert_reqs": "required"}),
        ("unix://:secrets@/run/r.sock?db=2", {"path": "/run/r.sock", "password": "secrets", "db": 2}),
    ],
)
def test_a_url_gives_its_address_login_and_database_but_never_shows_the_password(url, expected):
    settings = RedisSettings(url)
    assert expected.items() <= settings.options.items()
    assert "crets" not in repr(settings)


@pytest.mark.parametrize(
    "url",
    [
        "http://:hunter2@db.invalid",
        "redis://:hunter2/x@db.invalid",
        "redis://:hunter2#@db.invalid",
        "redis://:hunter2@db.invalid/jobs",
        "redis://db.invalid?password=hunter2",
        "unix://hunter2/run/r.sock",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(ConfigError, match="Write it as") as error:
        RedisSettings(url)
    assert "hunter2" not in str(error.value)


def test_tls_settings_that_would_do_nothing_are_refused(tmp_path):
    with pytest.raises(ConfigError, match="rediss://"):
        RedisSettings("redis://db.invalid", insecure_tls=True)
    with pytest.raises(ConfigError, match="Cannot load the CA file"):
        RedisSettings("rediss://db.invalid", tls_cert=tmp_path / "missing.pem")
