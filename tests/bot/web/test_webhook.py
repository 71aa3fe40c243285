"""The web process of a real service with no workers, so that whatever is queued stays to be seen."""

import hmac
import json
import subprocess
import sys
from http.client import HTTPConnection
from itertools import count
from urllib.parse import urlencode, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from bot.web.app import MAX_BODY_BYTES, is_signed
from bot.web.events import EVENTS, messages_for
from tests.fakes.github.access import private_key
from tests.fakes.github.description import webhook_examples
from tests.support.service import Service, redis_server

SECRET = "dummy-secret"

_numbers = count(1)


def app_env():
    return {"VERDICTBOT_APP_ID": "1", "VERDICTBOT_PRIVATE_KEY": private_key(), "VERDICTBOT_WEBHOOK_SECRET": SECRET}


def web_only(folder, **env):
    return Service(folder, app_env() | env, "serve", "--port", "0", "--workers", "0")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with web_only(tmp_path_factory.mktemp("web"), VERDICTBOT_ALLOWED_ACCOUNTS="Acme") as running:
        yield running


def opened(name="acme/shop", **changes):
    fields = {"installation": {"id": 1}, "repository": {"id": 7, "full_name": name}}
    return json.dumps({"action": "opened", "pull_request": {"number": next(_numbers)}, **fields, **changes}).encode()


def post(service, body, event="pull_request", secret=SECRET, sent=None, **headers):
    signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature} | headers
    connection = HTTPConnection(urlsplit(service.url).netloc)
    try:
        connection.request("POST", "/webhook", body if sent is None else sent, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_githubs_published_signature_is_accepted_and_its_near_misses_are_not():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    signatures = (f"sha256={digest}", digest, f"sha1={digest}", "", "sha256=\u00e9")
    accepted = [is_signed(b"Hello, World!", "It's a Secret to Everybody", signature) for signature in signatures]
    assert accepted == [True, False, False, False, False]


@pytest.mark.parametrize("encode", [bytes, lambda body: urlencode({"payload": body}).encode()], ids=["json", "form"])
def test_a_signed_delivery_is_queued(service, encode):
    body = opened()
    assert post(service, encode(body))[0] == 202
    assert f"7/pull/{json.loads(body)['pull_request']['number']}" in service.tasks()


@pytest.mark.parametrize(
    ("body", "options", "status", "cause"),
    [
        (opened(), {"secret": "wrong"}, 401, "Signature"),
        (opened(), {"X-Hub-Signature-256": ""}, 401, "Signature"),
        (opened(), {"event": ""}, 400, "X-GitHub-Event"),
        (b"{broken", {}, 400, "JSON"),
        (b"[]", {}, 400, "JSON"),
        (b"[" * 100_000, {}, 400, "JSON"),
        (b"payload=%ff\xff", {}, 400, "JSON"),
        (opened(installation=None), {}, 400, "installation"),
        (opened("acme/../x"), {}, 400, "full_name"),
        (opened("stranger/shop"), {}, 403, "ALLOWED_ACCOUNTS"),
        (b"", {"Content-Length": str(MAX_BODY_BYTES + 1)}, 413, "25 MiB"),
        (b"", {"sent": [b" " * (MAX_BODY_BYTES + 1)]}, 413, "25 MiB"),
        (opened(action="labeled"), {}, 200, "ignored"),
        (opened(action={}), {}, 200, "ignored"),
        (b'{"zen": "Keep it simple"}', {"event": "ping"}, 200, "ignored"),
    ],
    ids=lambda value: "" if isinstance(value, bytes | dict) else str(value),
)
def test_anything_else_is_answered_with_its_cause_and_queues_nothing(service, body, options, status, cause):
    before = service.tasks()
    response = post(service, body, **options)
    assert (response[0], cause in response[1]) == (status, True)
    assert service.tasks() == before


def test_with_redis_down_a_delivery_gets_503_and_the_service_is_alive_but_unready(tmp_path_factory):
    folder = tmp_path_factory.mktemp("down")
    with redis_server(folder) as url:
        service = web_only(folder, VERDICTBOT_REDIS_URL=url).start()
        ready = service.get("/readyz")[0]
    try:
        assert (ready, service.get("/readyz")[0], service.get("/healthz")[0]) == (200, 503, 200)
        assert post(service, opened())[0] == 503
    finally:
        service.stop()


def test_without_credentials_it_starts_refuses_webhooks_and_says_what_to_set(tmp_path):
    with Service(tmp_path, {}) as service:
        status, response = post(service, opened(), secret="")
        assert (status, service.get("/readyz")[0]) == (503, 503)
        assert "VERDICTBOT_APP_ID" in response
        assert "VERDICTBOT_WEBHOOK_SECRET" in service.log


@pytest.mark.parametrize("event", EVENTS)
def test_octokits_recorded_payloads_are_all_understood(event):
    examples = [{"installation": {"id": 1}} | example for example in webhook_examples(event)]
    wanted = [example for example in examples if example["action"] in EVENTS[event][1]]
    for example in wanted:
        messages = messages_for(event, example, "guid")
        assert all(message.delivery == "guid" for _, message in messages)
        assert messages or "comment" in event or event == "issues" or example["action"] == "requested_action"
    assert wanted


_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3), lambda inner: st.dictionaries(st.just("id"), inner)
)
_FIELDS = ("installation", "repository", "pull_request", "issue", "comment", "check_run", "merge_group", "sender")


@given(st.sampled_from(list(EVENTS)), st.dictionaries(st.sampled_from(_FIELDS), _JSON))
def test_a_payload_of_the_wrong_shape_is_invalid_and_never_a_crash(event, fields):
    try:
        messages = messages_for(event, {"action": EVENTS[event][1][0], **fields}, "guid")
    except ValidationError:
        messages = []
    assert messages == []


def test_the_web_process_imports_neither_sdk_nor_the_engine():
    modules = "bot.cli, bot.service.serve, bot.web.app, bot.web.run_page, bot.web.setup"
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-I", "-c", script], capture_output=True, text=True, check=True).stdout
    assert "bot.web.app" in loaded
    assert {"anthropic", "githubkit", "jobs.engine", "ast_grep_py"}.isdisjoint(loaded.split())
