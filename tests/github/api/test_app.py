import pytest

from config.errors import UsageError
from config.settings.github import GitHubSettings
from jobs.github.api.app import AppClient, open_repository
from jobs.github.api.errors import NotFoundError, UnauthorizedError
from jobs.workspace.git import GitError, run_git

TOKEN_REQUEST = "apps/create-installation-access-token"


def test_the_app_knows_itself_and_has_a_missed_delivery_sent_again(github, pull, app):
    assert (app.identity().login, app.identity().permissions["checks"]) == ("verdictbot[bot]", "write")
    [missed] = app.deliveries()
    assert (missed.event, missed.action, missed.acknowledged) == ("pull_request", "opened", False)

    app.redeliver(missed.id)
    github.wait_until(lambda: len(github.webhooks.attempts) == 2)
    github.page_size = 1
    assert [(delivery.guid, delivery.redelivery) for delivery in app.deliveries()] == [
        (missed.guid, True),
        (missed.guid, False),
    ]


def test_one_narrow_token_serves_many_calls_and_git_gets_a_weaker_one(github, pull, client, tmp_path):
    client.pull(pull.number)
    client.comments(pull.number)
    listing = run_git(["ls-remote", client.clone_url, pull.ref], cwd=tmp_path, config=client.git_config())

    api, git = github.tokens.values()
    assert api.repositories == git.repositories == ["shop"]
    assert git.permissions == {"metadata": "read", "contents": "read"}
    assert listing.split()[0].decode() == pull.head
    assert 0 < client.rate_limit.remaining < 5000


def test_a_token_near_its_end_is_renewed_before_github_refuses_it(github, pull, client):
    github.token_seconds = 60
    client.pull(pull.number)
    client.pull(pull.number)
    assert [call.status for call in github.calls()] == [201, 200, 201, 200]


def test_a_token_that_ends_early_is_replaced_and_the_write_happens_once(github, pull, client, tmp_path):
    client.pull(pull.number)
    client.git_token()
    github.expire_tokens()

    client.create_comment(pull.number, "Once")
    assert len(pull.comments) == 1
    with pytest.raises(GitError):
        run_git(["ls-remote", client.clone_url], cwd=tmp_path, config=client.git_config())


def test_a_second_refusal_is_final_and_shows_no_token(github, pull, client):
    github.faults.fail("pulls/get", 401, times=9)
    with pytest.raises(UnauthorizedError) as error:
        client.pull(pull.number)
    assert len(github.calls(TOKEN_REQUEST)) == 2
    assert "ghs_" not in str(error.value)


@pytest.mark.parametrize("removal", ["uninstall", "remove_from_installation"])
def test_a_repository_that_the_app_has_lost_is_not_found(shop, pull, client, removal):
    client.pull(pull.number)
    getattr(shop, removal)()
    with pytest.raises(NotFoundError):
        client.pull(pull.number)
    with pytest.raises(NotFoundError):
        client.git_token()


def test_a_public_repository_needs_no_account_and_a_private_one_a_token(github, shop, pull):
    settings = GitHubSettings(github_url=github.url)
    with open_repository(settings, "acme/shop", github.personal_token("reader")) as client:
        assert client.pull(pull.number).head_sha == pull.head
    with open_repository(settings, "acme/shop") as client:
        with pytest.raises(NotFoundError):
            client.pull(pull.number)
        shop.private = False
        assert client.pull(pull.number).head_sha == pull.head
        assert client.git_token() is None


def test_a_damaged_key_is_named_as_the_cause(github):
    key = "-----BEGIN RSA PRIVATE KEY-----\ndummy\n-----END RSA PRIVATE KEY-----"
    settings = GitHubSettings(github_url=github.url, app_id=1, private_key=key)
    with AppClient(settings) as app, pytest.raises(UsageError, match="private key is damaged"):
        app.identity()
