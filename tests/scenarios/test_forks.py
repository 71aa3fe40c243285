"""An outsider's code runs only once someone with write permission says so, for that commit."""

from tests.scenarios.shop import BROKEN, CLEAN, findings_of, swallowing, verdict_of


def test_an_outsiders_commit_waits_until_a_comment_approves_that_commit(model, service, new_shop):
    shop = new_shop(private=False)
    asked = len(model.requests)
    pull = shop.open_pull({"shop/files.py": swallowing("fork")}, fork=True, branch="main")
    check = pull.wait_for_check()
    assert (check.conclusion, verdict_of(check)["head"]) == ("action_required", pull.head)
    assert findings_of(check, "swallowed-error")

    pull.comment("/review", by="outsider")
    shop.rerun(check)
    service.wait_until_idle()
    check = pull.check()
    assert check.conclusion == "action_required"
    assert all(run["exit"] is None for run in verdict_of(check)["verification"])
    assert len(model.requests) == asked

    pull.comment("/review")
    assert pull.wait_for_check(after=check).conclusion == "success"

    pull.push(BROKEN)
    check = pull.wait_for_check()
    assert check.conclusion == "action_required"
    shop.press(check, "review")
    assert pull.wait_for_check(after=check).conclusion == "failure"


def test_a_push_just_after_the_comment_is_not_approved_by_it(github, service, shop):
    pull = shop.open_pull(CLEAN, fork=True)
    pull.wait_for_check()
    with github.webhooks.held() as events:
        pull.comment("/review")
        pull.push(BROKEN)
    for event in events:
        github.webhooks.send(event)
    service.wait_until_idle()

    assert [check.conclusion for check in pull.checks()] == ["action_required"]


def test_a_writers_fork_runs_at_once_and_so_does_any_under_forks_run(shop, new_shop):
    pulls = shop.open_pull(BROKEN, fork=True, by="contributor"), new_shop("forks: run\n").open_pull(BROKEN, fork=True)
    assert [pull.wait_for_check().conclusion for pull in pulls] == ["failure", "failure"]
