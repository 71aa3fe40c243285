"""Today's code starts on the data folder that the release left when it was killed in mid-work."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from redis import Redis

from tests.fakes.github.backup import restore_github
from tests.golden.service.record import ENV, PLAN_CHECK, TEAM_STATE_PATH, pull_titled, read_metrics, verdict_of
from tests.golden.service.redis_data import dump_redis, load_redis
from tests.support.pages import visit
from tests.support.scripted_model import scripted_model
from tests.support.service import Service, redis_server, wait_until

pytestmark = pytest.mark.slow

DOWNTIME_SECONDS = 600


def test_all_that_the_release_stored_still_works(released, github, tmp_path):
    released = restore(released, github, tmp_path / "data")
    comments = {pull: len(pull.bot_comments) for repo in github.repositories.values() for pull in repo.pulls}
    old_checks = {check for repo in github.repositories.values() for check in repo.check_runs}

    # The App's id, key and secret come from app.json alone.
    with scripted_model() as model, Service(tmp_path, ENV | model.env, "serve", "--port", "0") as service:
        github.webhooks.url = f"{service.url}/webhook"
        service.wait_until_idle()
        assert_decisions_hold(github, old_checks)
        assert_queued_work_is_done(github, service)
        assert_run_pages_open(released, service)
        assert_counters_go_on(released, service)

        # This model would pass the plan, so only the stored checkpoint can fail it.
        pull_titled(github, "failing plan").push({"README.md": "# Plans\n"})
        assert pull_titled(github, "failing plan").wait_for_check(PLAN_CHECK).conclusion == "failure"
        service.wait_until_idle()
        for title in ("waived", "overridden", "fork", "failing plan"):
            assert len(pull_titled(github, title).bot_comments) == comments[pull_titled(github, title)], title
        assert [len(pull_titled(github, title).threads) for title in ("waived", "failing plan")] == [2, 1]

        with Redis.from_url(service.redis_url) as redis:
            jobs = [key for key in released["redis"] if key.startswith("rq:job:")]
            wait_until(lambda: not redis.exists(*jobs), lambda: "RQ keeps only the jobs that failed", timeout=30)
            assert_records_are_kept_whole(released["redis"], dump_redis(redis))
            assert not redis.keys(f"verdictbot:1:record:{github.find('acme', 'old').id}/*")


def restore(released, github, data_dir):
    """All times are moved forward, as if the release had been killed ten minutes ago. Gives the moved recording."""
    shift = datetime.now(UTC) - datetime.fromisoformat(released["recorded_at"])
    shift = timedelta(seconds=int(shift.total_seconds()) - DOWNTIME_SECONDS)
    seconds = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
    moved = json.loads(
        seconds.sub(lambda at: (datetime.fromisoformat(at[0]) + shift).isoformat(), json.dumps(released))
    )

    restore_github(github, moved["github"])
    (folder := data_dir / "redis").mkdir(parents=True)
    app = moved["app.json"] | {"github_url": github.url, "private_key": github.env["VERDICTBOT_PRIVATE_KEY"]}
    (data_dir / "app.json").write_text(json.dumps(app))
    with redis_server(folder, "--appendonly", "yes", "--appendfsync", "always") as url, Redis.from_url(url) as redis:
        load_redis(redis, moved["redis"], shift=shift.total_seconds(), downtime=DOWNTIME_SECONDS)
    return moved


def assert_decisions_hold(github, old_checks):
    """Each of these pull requests is reviewed again: one for a queued button press, one for an edit of its issue."""
    waived, overridden = pull_titled(github, "waived").check(), pull_titled(github, "overridden").check()
    assert old_checks.isdisjoint({waived, overridden})
    assert (waived.conclusion, overridden.conclusion) == ("success", "success")
    (finding,), (criterion,) = verdict_of(waived)["findings"], verdict_of(waived)["acceptance_check"]
    assert (finding["waived"]["reason"], criterion["met"]) == ("The file is optional", True)
    assert verdict_of(overridden)["override"]["reason"] == "The till is down"
    assert [check["criterion"] for check in verdict_of(overridden)["acceptance_check"]] == ["The total is rounded"]


def assert_queued_work_is_done(github, service):
    shop, team = github.find("acme", "shop"), pull_titled(github, "team")
    interrupted, fork = pull_titled(github, "interrupted"), pull_titled(github, "fork")
    assert pull_titled(github, "queued").check().conclusion == "success"
    assert (interrupted.check().status, interrupted.check(PLAN_CHECK).status) == ("completed", "completed")
    assert verdict_of(interrupted.check())["verification"][0]["result"] == "pass"
    assert (fork.check().conclusion, verdict_of(fork.check())["override"]["reason"]) == ("success", "The fork is fine")
    assert pull_titled(github, "awaiting").check().conclusion == "failure"
    assert shop.check(shop.merge_queue[0].head_sha).conclusion == "success"
    assert json.loads(team.repository.read(team.head, TEAM_STATE_PATH))["tasks"][0]["review_result"] == "PASS"
    assert service.events("task given up") == []


def assert_run_pages_open(released, service):
    for path, answer in released["pages"].items():
        status, today = service.get(f"{path}.json")
        assert (status, sorted(leaves(answer, sentences=False) - leaves(today))) == (200, [])
    overridden, plan = (visit(service.url + path) for path in released["pages"])
    assert (overridden.status, plan.status) == (200, 200)
    assert all(text in overridden.text for text in ("the total is wrong", "The till is down", "Running sh check.sh"))
    assert "tsc --noEmit" in plan.text


def assert_counters_go_on(released, service):
    today = read_metrics(service)
    stored = re.compile(r"verdictbot_(verdicts|run_duration|model)")
    for series, value in released["metrics"].items():
        assert not stored.match(series) or today[series] >= value, series


def assert_records_are_kept_whole(before, after):
    """The state of each of these pull requests has been loaded and saved again."""
    lasting = ("acts", "criteria", "released", "obeyed", "wishes", "reply", "iterations")
    for key in (key for key in before.keys() & after.keys() if re.search(r"/pull/\d+:case$", key)):
        old, new = (records[key]["value"]["zlib"]["json"] for records in (before, after))
        kept = {name: old[name] for name in lasting if old[name] and not (name == "wishes" and is_new(old[name]))}
        for name in ("conversation", "plan_conversation"):
            kept[name] = {field: old[name][field] for field in ("summary_id", "threads") if old[name][field]}
        assert sorted(leaves(kept) - leaves(new)) == [], key


def is_new(plan_requests):
    return any(request["last"] == "new" for request in plan_requests)


def leaves(value, path="", *, sentences=True):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {leaf for key, item in items for leaf in leaves(item, f"{path}.{key}", sentences=sentences)}
    return {f"{path} = {value}"} if sentences or " " not in str(value) else set()
