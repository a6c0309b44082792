import base64

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import Request

from actorq import ConfigError
from actorq.dashboard.access import Access

pytestmark = pytest.mark.anyio
LOGIN = "ada:sésame:ouvre-toi"


async def answer(login=None, *, read_only=False, method="GET", peer="127.0.0.1", **headers):
    """The operator's name, or the status of the refusal. No socket is involved."""
    headers = {"host": "localhost:7420"} | headers
    encoded = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    request = Request({"type": "http", "method": method, "headers": encoded, "client": peer and (peer, 1)})
    try:
        return await Access(login, read_only=read_only).admit(request)
    except HTTPException as refusal:
        return refusal.status_code


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:7420", "127.0.0.1:7420", "[::1]:7420"])
async def test_without_a_login_this_machine_is_answered(host):
    assert await answer(host=host) == "local"


@pytest.mark.parametrize(
    "request_",
    [
        {"host": "shop.example"},
        {"host": "localhost.shop.example"},
        {"host": "["},
        {"host": ""},
        {"peer": "192.0.2.7"},
        {"peer": None},
        {"x_forwarded_for": "192.0.2.7"},
    ],
    ids=str,
)
async def test_without_a_login_other_names_peers_and_proxies_are_refused(request_):
    assert await answer(**request_) == 403


async def test_a_login_admits_from_anywhere_and_is_asked_of_this_machine_too():
    assert await answer(LOGIN, authorization=basic(LOGIN), host="shop.example", peer="192.0.2.7") == "ada"
    for wrong in ("", basic("ada:sésame"), "Basic é", "Bearer x"):
        assert await answer(LOGIN, authorization=wrong) == 401


async def test_a_refused_login_is_logged_without_what_was_typed(caplog):
    assert (await answer(LOGIN), await answer(LOGIN, authorization=basic("ada:hunter2"))) == (401, 401)
    assert caplog.messages == ["Refused a login from 127.0.0.1."]


@pytest.mark.parametrize("login", ["", "hunter2", "ada:", ":hunter2"])
async def test_half_a_login_is_refused_without_being_quoted(login):
    with pytest.raises(ConfigError, match="USER:PASSWORD") as refusal:
        Access(login, read_only=False)
    assert "hunter2" not in str(refusal.value)


async def test_a_login_function_names_the_operator_or_refuses():
    def identify(request):
        return request.headers.get("x-user")

    assert (await answer(identify, x_user="grace"), await answer(identify)) == ("grace", 403)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"sec_fetch_site": "same-origin"}, "local"),
        ({"origin": "http://localhost:7420"}, "local"),
        ({"sec_fetch_site": "same-site", "origin": "http://localhost:7420"}, 403),
        ({"origin": "http://localhost:3000"}, 403),
        ({"origin": "null"}, 403),
        ({}, 403),
    ],
)
async def test_an_action_must_come_from_the_same_origin_and_never_when_read_only(headers, expected):
    assert await answer(method="POST", **headers) == expected
    assert await answer(method="POST", read_only=True, **headers) == 403
