import threading
from base64 import b64encode
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.errors import UsageError
from config.settings.sandbox import SandboxSettings
from jobs.sandbox.base import SandboxRun
from jobs.sandbox.proxy import HostRules, ProxyError, is_internal, parse_request


class Handler(BaseHTTPRequestHandler):
    """A web server, and a proxy whose every tunnel ends in that server."""

    def do_GET(self):
        self.server.seen.append((self.requestline, self.headers["Proxy-Authorization"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + b"package" * 200_000)

    def do_CONNECT(self):
        self.server.seen.append((self.requestline, self.headers["Proxy-Authorization"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        self.handle_one_request()


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.seen, made.authority = [], f"127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        yield made
        made.shutdown()


def download(authority, *, network=True):
    """Prints the size of /file, fetched through a tunnel and then as plain HTTP."""
    script = f"""python3 - <<'END'
from http.client import HTTPConnection
for tunnel in (True, False):
    connection = HTTPConnection("127.0.0.1", 3128)
    if tunnel:
        connection.set_tunnel("{authority}")
    try:
        connection.request("GET", "/file" if tunnel else "http://{authority}/file")
        response = connection.getresponse()
        print(len(response.read()) if response.status == 200 else response.status)
    except OSError as error:
        print(error)
END"""
    return SandboxRun(script, 20, network=network)


def test_a_host_that_the_operator_names_is_reached_only_by_runs_with_network(sandboxed, server):
    with sandboxed(sandbox_allow_hosts=server.authority) as session:
        assert session.run(download(server.authority)).output == "1400000\n1400000\n"
        assert session.run(download(server.authority, network=False)).output.count("Connection refused") == 2
    assert server.seen == [("GET /file HTTP/1.1", None)] * 2


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_an_internal_address_is_refused_however_it_is_spelt_and_the_output_says_so(sandboxed, server, host):
    with sandboxed(sandbox_allow_hosts=f"*:{server.server_port}") as session:
        output = session.run(download(f"{host}:{server.server_port}")).output
    assert f"\nverdictbot: the sandbox's proxy refused {host}:{server.server_port}: it is internal" in output
    assert server.seen == []


@pytest.mark.parametrize(
    ("operator", "policy", "says"),
    [
        ("{server}", "{server}", "1400000\n1400000\n"),
        ("{server}", "other.invalid", "sandbox.network does not list it"),
        ("other.invalid", "{server}", "VERDICTBOT_SANDBOX_ALLOW_HOSTS does not allow it"),
        ("*:{port}", "{server}", "it is internal"),
    ],
)
def test_a_policys_hosts_only_narrow_the_operators(sandboxed, server, monkeypatch, operator, policy, says):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{server.authority}/simple")  # a mirror is for setup alone
    operator, policy = (rule.format(server=server.authority, port=server.server_port) for rule in (operator, policy))
    with sandboxed(sandbox_allow_hosts=operator) as session:
        assert says in session.run(replace(download(server.authority, network=False), hosts=(policy,))).output
    assert len(server.seen) == 2 * says.startswith("14")


def test_a_policys_hosts_do_not_open_a_private_mirror(sandboxed, server):
    mirror = f"http://canary@{server.authority}/"
    with sandboxed(sandbox_allow_hosts=server.authority, sandbox_npm_mirror=mirror) as session:
        output = session.run(replace(download("npm.mirror.invalid", network=False), hosts=("*",))).output
    assert "refused npm.mirror.invalid:80" in output
    assert server.seen == []


def test_the_hosts_that_the_operator_refuses_are_known_beforehand():
    wanted = ["api.shop.test", "api.shop.test:8443", "other.test", "*.test"]
    assert list(HostRules(["*.shop.test"]).refused(wanted)) == ["api.shop.test:8443", "other.test"]


def test_the_workers_mirror_is_used_without_its_password(sandboxed, server, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://user:canary@{server.authority}/simple")
    fetch = "import os, urllib.request as r; print(r.urlopen(os.environ['PIP_INDEX_URL']).status)"
    with sandboxed() as session:
        output = session.run(SandboxRun(f'env | grep canary; python3 -c "{fetch}"', 20, network=True)).output
    assert (output, server.seen) == ("200\n", [("GET /simple HTTP/1.1", None)])


def test_the_workers_own_proxy_is_used_after_the_host_rules_and_its_password_stays_outside(
    sandboxed, server, monkeypatch
):
    for name in ("HTTPS_PROXY", "HTTP_PROXY"):
        monkeypatch.setenv(name, f"http://user:canary@{server.authority}")
    target = f"localhost:{server.server_port}"
    with sandboxed(sandbox_allow_hosts=target) as session:
        assert session.run(download(target)).output == "1400000\n1400000\n"
        assert "does not allow it" in session.run(download(server.authority)).output
        assert session.run(SandboxRun("env | grep -c canary", 20, network=True)).output == "0\n"
    login = f"Basic {b64encode(b'user:canary').decode()}"
    assert [request for request in server.seen if request[1]] == [
        (f"CONNECT {target} HTTP/1.1", login),
        (f"GET http://{target}/file HTTP/1.1", login),
    ]


@pytest.mark.parametrize(
    "address",
    "0.0.0.0 127.9.9.9 10.1.1.1 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 "  # noqa: SIM905
    ":: ::1 fd00::1 fe80::1%eth0 ff02::1".split(),
)
def test_internal_addresses_are_known(address):
    assert is_internal(address)


@pytest.mark.parametrize("address", ["192.0.2.1", "203.0.113.9", "172.32.0.1", "100.128.0.1", "2001:db8::1"])
def test_other_addresses_are_not_internal(address):
    assert not is_internal(address)


@given(st.ip_addresses(v=4))
def test_an_ipv6_form_of_an_address_is_judged_as_that_address(address: IPv4Address):
    high, low = divmod(int(address), 0x10000)
    forms = (f"::ffff:{address}", f"64:ff9b::{address}", f"2002:{high:x}:{low:x}::1")
    assert {is_internal(form) for form in forms} == {is_internal(str(address))}


def test_with_no_allow_list_any_host_is_allowed_on_the_webs_ports():
    assert [HostRules().allows("a.example", port) for port in (80, 443, 6379)] == [True, True, False]


def test_an_allow_list_allows_its_hosts_and_the_mirrors_and_only_exact_names_may_be_internal():
    rules = HostRules(["*.a.example", "b.example:8443"], ["mirror.example:80"])
    asked = [("x.a.example", 443), ("xa.example", 443), ("b.example", 8443), ("b.example", 443), ("mirror.example", 80)]
    assert [rules.allows(*address) for address in asked] == [True, False, True, False, True]
    assert [rules.is_named(*address) for address in asked] == [False, False, True, False, True]


def test_a_url_on_the_allow_list_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("VERDICTBOT_SANDBOX_ALLOW_HOSTS", "a.example, https://b.example/")
    with pytest.raises(UsageError, match="VERDICTBOT_SANDBOX_ALLOW_HOSTS: each entry must be a host"):
        SandboxSettings.load()


@given(st.sampled_from([b"CONNECT ", b"GET http://", b"GET http://a.example/"]), st.binary(), st.binary())
def test_any_request_is_refused_or_passed_on_as_exactly_one(start, target, headers):
    with suppress(ProxyError):
        head = parse_request(start + target + b" HTTP/1.1\r\nContent-Length: 9\r\n" + headers + b"\r\n\r\n").head()
        assert head.index(b"\r\n\r\n") == len(head) - 4
        assert head.count(b"\n") == head.count(b"\r\n")
        assert b"Content-Length" not in head
