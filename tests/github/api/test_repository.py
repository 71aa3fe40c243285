import pytest

from jobs.github.api.errors import ForbiddenError, NotFoundError, UnprocessableError
from jobs.github.api.models import Action, Annotation, CheckOutput, CheckRunUpdate, InlineComment


def test_pull_requests_and_issues_are_read_with_what_a_review_needs(github, shop, pull, client):
    fork = shop.open_pull({"b.py": ""}, fork=True, branch="main", draft=True, by="agent[bot]", body="Closes #3")
    issue = shop.open_issue("Task", "- [ ] works")
    github.page_size = 1

    own, theirs = client.pull(pull.number), client.pull(fork.number)
    assert (own.head_sha, own.base_ref, own.default_branch, own.body) == (pull.head, "main", "main", "")
    assert (own.is_fork, own.draft, own.author.is_bot, own.is_open) == (False, False, False, True)
    assert (theirs.is_fork, theirs.draft, theirs.author.is_bot) == (True, True, True)
    assert client.open_pulls_at(fork.head) == [theirs]
    fork.close()
    assert client.open_pulls_at(fork.head) == []
    assert (client.issue(issue.number).body, client.issue(issue.number).is_pull) == ("- [ ] works", False)
    assert client.issue(pull.number).is_pull
    with pytest.raises(NotFoundError):
        client.pull(issue.number)


def test_roles_come_as_permissions_and_a_login_cannot_steer_the_request(shop, client):
    shop.people |= {"lead": "maintain", "agent[bot]": "write"}
    logins = ["lead", "agent[bot]", "reader", "x/../maintainer", "maintainer/permission?"]
    assert [client.permission(login) for login in logins] == ["write", "write", "read", "none", "none"]
    with pytest.raises(NotFoundError):
        client.permission("..")


def test_a_check_run_goes_from_queued_to_concluded(github, shop, pull, client):
    note = Annotation(path="a.py", start_line=2, end_line=2, annotation_level="failure", message="Wrong")
    button = Action(label="Again", description="Review again", identifier="again")
    forged = shop.report_check(pull.head, "verdictbot", "success")

    run = client.create_check_run("verdictbot", pull.head, CheckRunUpdate(external_id="1", details_url=github.url))
    client.update_check_run(run.id, CheckRunUpdate(status="in_progress"))
    output = CheckOutput(title="Blocked", summary="Why", annotations=(note,))
    done = client.update_check_run(run.id, CheckRunUpdate(conclusion="failure", output=output, actions=(button,)))

    assert (done.conclusion, done.external_id, done.annotations_count) == ("failure", "1", 1)
    assert pull.check().statuses == ["queued", "in_progress", "completed"]
    assert pull.check().actions == [button.model_dump()]
    assert [check.id for check in client.check_runs(pull.head)] == [run.id, forged.id]
    assert client.check_runs(pull.head, name="verdictbot", app_id=github.app.id) == [done]


def test_comments_say_who_wrote_them_and_through_which_app(github, pull, client):
    command = pull.comment("/review")
    client.edit_comment(client.create_comment(pull.number, "First").id, "Second 🎉")
    client.react(command.id, "eyes")
    assert [(comment.author.login, comment.app_id, comment.body) for comment in client.comments(pull.number)] == [
        ("maintainer", None, "/review"),
        ("verdictbot[bot]", github.app.id, "Second 🎉"),
    ]
    assert command.reactions == ["eyes"]


def test_a_review_opens_threads_that_can_be_edited_answered_and_resolved(github, pull, client):
    github.app.permissions["contents"], github.page_size = "write", 1
    comments = [InlineComment(path="a.py", start_line=start, line=3, body="Look") for start in (1, 3)]
    client.create_review(pull.number, pull.head, "Two things", comments)
    assert [review.event for review in pull.reviews] == ["COMMENT"]

    first, second = client.review_comments(pull.number)
    client.edit_review_comment(first.id, "Fixed")
    client.react(client.reply(pull.number, first.id, "Thanks").id, "+1", in_review=True)
    client.resolve_thread(client.review_threads(pull.number)[0].id)

    assert [(comment.body, comment.reactions) for comment in pull.thread(first)] == [("Fixed", []), ("Thanks", ["+1"])]
    threads = client.review_threads(pull.number)
    assert [(thread.first_comment_id, thread.resolved) for thread in threads] == [(first.id, True), (second.id, False)]


def test_resolving_without_permission_to_write_contents_is_forbidden(pull, client):
    pull.comment_on_line("a.py", 2, "Why?")
    assert client.can_push() is False
    with pytest.raises(ForbiddenError):
        client.resolve_thread(client.review_threads(pull.number)[0].id)


def test_a_refusal_carries_githubs_reason_in_either_form(github, pull, client):
    with pytest.raises(UnprocessableError, match="Line could not be resolved"):
        client.create_review(pull.number, pull.head, "One", [InlineComment(path="a.py", line=99, body="Look")])
    with pytest.raises(UnprocessableError, match="too long"):
        client.create_comment(pull.number, "x" * 70_000)
    assert len(github.take_violations()) == 2
