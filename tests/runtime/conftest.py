import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    """A value for ACTORQ_STORE, of each kind."""
    return str(tmp_path / "store") if request.param == "sqlite" else request.getfixturevalue("postgres_url")
