"""What `doctor` says when something is wrong. The first-start test runs it on a healthy service."""

import os
from datetime import UTC, datetime

import pytest

from bot.doctor.checks import check_model, check_toolchains
from bot.doctor.service import check_app, check_deliveries, check_installations, check_queue, check_webhook
from config.settings.service import ServiceSettings
from jobs.github.api.app import Installation
from jobs.github.api.models import AppIdentity, Delivery
from jobs.sandbox.base import SandboxResult
from tests.fakes.model.replies import error, nothing_found, overloaded
from tests.support.service import redis_server


def by_name(outcomes):
    found = {outcome.check: outcome for outcome in outcomes}
    assert all(outcome.fix for outcome in found.values() if outcome.result in ("fail", "warn"))
    return found


@pytest.fixture
def app(github, monkeypatch):
    for name, value in github.env.items():
        monkeypatch.setenv(name, value)
    return github.app


def test_someone_who_only_reviews_locally_and_has_no_key_sees_no_failure(verdictbot):
    called = verdictbot("doctor")
    results = {words[1]: words[0] for line in called.out.splitlines() if len(words := line.split()) > 1}
    assert (called.exit, results["sandbox"], "python3 3." in called.out) == (0, "ok", True), called.out
    assert [results[name] for name in ("redis", "credentials", "model")] == ["skip"] * 3


def test_missing_programs_and_bad_settings_fail_each_with_its_fix(verdictbot, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("VERDICTBOT_APP_ID", "1")
    monkeypatch.setenv("VERDICTBOT_MODEL_RETRIES", "many")
    called = verdictbot("doctor", "--format", "json")
    fixes = {outcome["check"]: outcome["cure"] for outcome in called.json["checks"] if outcome["result"] == "fail"}
    assert (called.exit, called.json["ok"]) == (1, False)
    expected = {"git": "git", "redis": "redis-server", "credentials": "WEBHOOK_SECRET", "model": "MODEL_RETRIES"}
    assert all(word in fixes[check] for check, word in expected.items()), fixes
    assert fixes["sandbox"]


def test_a_redis_that_forgets_has_no_workers_or_is_down_is_named(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("VERDICTBOT_APP_ID", "1")
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        monkeypatch.setenv("VERDICTBOT_REDIS_URL", url)
        found = by_name(check_queue())
    assert ("appendonly" in found["redis"].fix, found["workers"].result) == (True, "fail")
    monkeypatch.setenv("VERDICTBOT_REDIS_URL", f"unix://:hush@{os.devnull}/socket")
    down = by_name(check_queue())["redis"]
    assert (down.result, "hush" in down.found) == ("fail", False)


def test_an_app_that_was_set_up_wrongly_has_each_mistake_named(github, app):
    app.permissions["checks"] = "read"
    app.events.remove("merge_group")
    found = by_name(check_app())
    assert [name for name, outcome in found.items() if outcome.result == "fail"] == [
        *("permissions", "events", "installations", "webhook")
    ]
    assert ("checks: write" in found["permissions"].found, "merge_group" in found["events"].found) == (True, True)
    github.create_repository().open_pull({"a": "1"})
    found = by_name(check_app())
    assert (found["installations"].found, found["deliveries"].result) == ("acme", "fail")


def test_a_key_of_another_app_is_told_from_an_outage(github, app):
    github.faults.fail("apps/get-authenticated", 401)
    assert "same App" in by_name(check_app())["credentials"].fix
    github.faults.fail("apps/get-authenticated", 502, times=3)
    assert "status page" in by_name(check_app())["credentials"].fix


def test_each_model_is_really_asked_each_time(fake_model):
    fake_model.on("Echo", nothing_found())
    assert [outcome.result for outcome in (*check_model(), *check_model())] == ["ok"] * 4
    assert len({request.item for request in fake_model.requests}) == 4
    assert len({request.model for request in fake_model.requests}) == 2


@pytest.mark.parametrize(("reply", "fix"), [(error(401), "the key"), (overloaded(), "status page")])
def test_a_model_that_does_not_answer_fails(fake_model, reply, fix):
    fake_model.on("Echo", reply)
    assert [(outcome.result, fix in outcome.fix) for outcome in check_model()] == [("fail", True)] * 2


@pytest.mark.parametrize(
    ("newest_first", "result", "fix"),
    [
        ([("a", 202), ("a", 0)], "ok", ""),
        ([("a", 401), ("b", 202)], "fail", "secret"),
        ([("a", 202), ("b", 502)], "warn", "proxy"),
        ([("ping", 503)], "warn", "Push"),
    ],
)
def test_deliveries_fail_only_while_the_latest_is_lost(newest_first, result, fix):
    now = datetime.now(UTC)
    recent = [
        Delivery(id=at, guid=name, event=name, status_code=status, delivered_at=now, redelivery=False)
        for at, (name, status) in enumerate(newest_first)
    ]
    found = check_deliveries(recent)
    assert (found.result, fix in found.fix) == (result, True)


def test_a_webhook_that_goes_elsewhere_is_shown_without_its_login():
    found = check_webhook("https://me:hush@old.example.com/webhook?key=hush", "https://bot.example.com")
    assert (found.result, "old.example.com" in found.found, "hush" in found.found) == ("warn", True, False)


def test_an_account_that_has_not_accepted_a_permission_or_has_suspended_the_app_fails_unless_it_is_not_allowed():
    app = AppIdentity(id=1, slug="bot", name="bot", html_url="", permissions={"checks": "write"}, events=())
    installations = [
        Installation(id=1, account="acme", html_url="", permissions={"checks": "read"}),
        Installation(id=2, account="widgets", html_url="", permissions=app.permissions, suspended_at="2026"),
        Installation(id=3, account="stranger", html_url="", permissions={}),
    ]
    found = check_installations(app, installations, ServiceSettings(allowed_accounts="acme,widgets"))
    assert [outcome.found for outcome in found] == [
        "acme has not accepted checks: write.",
        "The App is suspended for widgets.",
    ]


def test_a_toolchain_that_does_not_start_in_the_sandbox_is_named():
    found = check_toolchains(SandboxResult(0, "go 0 go version go1.22.1 linux/amd64\nnode 127 no such file\n", 1))
    assert (found.result, found.found) == ("warn", "On PATH, but failing in the sandbox: node. Working: go 1.22.1.")
