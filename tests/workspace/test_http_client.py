import os

import pytest

from jobs.workspace.http_client import RequestFailedError, request_once
from tests.support.web import web_server


@pytest.fixture(autouse=True)
def _without_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_a_redirect_is_not_followed():
    with (
        web_server(lambda _: (200, {}, b"")) as other,
        web_server(lambda _: (307, {"Location": other.url}, b"")) as host,
    ):
        with request_once(host.url, {"Authorization": "Bearer dummy"}, b"{}") as response:
            assert response.status_code == 307
        assert [(request.method, request.headers["Accept-Encoding"]) for request in host.seen] == [("POST", "identity")]
        assert other.seen == []


def test_a_body_that_breaks_off_is_an_error_without_the_address():
    with (
        web_server(lambda _: (200, {"Content-Length": 9}, b"half")) as host,
        pytest.raises(RequestFailedError, match=r"^RemoteProtocolError$"),
        request_once(f"{host.url}/?signature=dummy", {}) as response,
    ):
        response.read()


@pytest.mark.parametrize(("no_proxy", "expected"), [("fd00::/8", b"proxy"), ("fd00::/8,127.0.0.1", b"host")])
def test_the_operators_proxy_applies(monkeypatch, no_proxy, expected):
    with web_server(lambda _: (200, {}, b"proxy")) as proxy, web_server(lambda _: (200, {}, b"host")) as host:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("all_proxy", proxy.url.replace("http", "socks5"))
        monkeypatch.setenv("no_proxy", no_proxy)
        with request_once(host.url, {}) as response:
            assert response.read() == expected
