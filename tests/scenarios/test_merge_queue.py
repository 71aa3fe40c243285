"""Merge groups are verified as the combined commit."""

from tests.scenarios.shop import BROKEN, SLOW, verdict_of

CALLS_WHAT_EXISTS = {"check.sh": ". ./library.sh; for each in uses-*.sh; do . ./$each || exit 1; done\n"}
LIBRARY = CALLS_WHAT_EXISTS | {"library.sh": "total() { :; }\n", "uses-total.sh": "total\n"}
RENAME = {"library.sh": "sum_up() { :; }\n", "uses-total.sh": "sum_up\n"}


def test_a_rename_and_a_new_call_pass_alone_and_fail_together_despite_an_override(new_shop):
    shop = new_shop(files=LIBRARY)
    rename, call = shop.open_pull(RENAME), shop.open_pull({"uses-more.sh": "total\n"})
    check = call.wait_for_check()
    assert (rename.wait_for_check().conclusion, check.conclusion) == ("success", "success")
    call.comment("/review override In a hurry")
    call.wait_for_check(after=check)

    first, second = shop.enqueue(rename), shop.enqueue(call)
    assert (first.wait_for_check().conclusion, second.wait_for_check().conclusion) == ("success", "failure")
    assert verdict_of(second.wait_for_check())["head"] == second.head_sha


def test_an_override_is_carried_into_the_queue(shop):
    pull = shop.open_pull(BROKEN)
    check = pull.wait_for_check()
    pull.comment("/review override The suite is broken upstream")
    pull.wait_for_check(after=check)

    check = shop.enqueue(pull).wait_for_check()
    assert (check.conclusion, verdict_of(check)["override"]["by"]) == ("success", "maintainer")


def test_a_destroyed_group_is_cancelled(github, shop):
    with github.webhooks.held():
        pull = shop.open_pull(SLOW)
    group = shop.enqueue(pull)
    group.wait_for_check(status="in_progress")
    shop.dequeue(group)
    assert group.wait_for_check().conclusion == "cancelled"


def test_a_pull_request_that_is_behind_is_verified_as_merged(github, new_shop):
    shop = new_shop(files=LIBRARY)
    with github.webhooks.held() as events:
        call = shop.open_pull({"uses-more.sh": "total\n"})
        shop.push(RENAME)
    github.webhooks.send(events[0])
    check = call.wait_for_check()
    assert [finding["rule"] for finding in verdict_of(check)["findings"]] == ["fails-when-merged"]
    assert check.conclusion == "failure"
