"""A check run that GitHub has completed behind our back."""

from contextlib import suppress

from jobs.github.api.errors import GitHubError
from jobs.github.check_runs import CheckRunWriter
from jobs.github.check_views import plain_view


def test_a_run_that_a_late_write_has_made_green_is_not_taken_for_the_failure_that_came_next(github, pull, client):
    records = [None]
    writer = CheckRunWriter(client, github.app.id, pull.head, records.append)

    def show(state):
        with suppress(GitHubError):
            writer.publish(plain_view("verdictbot", state, "Title", "Why"), writer.confirm("verdictbot", records[-1]))

    show("in_progress")
    vars(pull.check()).update(status="completed", conclusion="success")
    show("failure")
    show("failure")

    assert github.take_violations()
    assert [check.conclusion for check in pull.checks()] == ["success", "failure"]
