import pytest

from jobs.github.api.errors import ForbiddenError, GitHubError, RateLimitedError, UnavailableError
from tests.fakes.github.faults import HANG_UP
from tests.fakes.github.host import FakeGitHub


def test_a_read_is_tried_three_times_and_no_more(github, pull, client):
    github.faults.fail("pulls/get", HANG_UP)
    assert client.pull(pull.number).number == pull.number
    github.faults.fail("pulls/get", 503, times=9)
    with pytest.raises(UnavailableError, match="503"):
        client.pull(pull.number)
    assert [call.status for call in github.calls("pulls/get")] == [HANG_UP, 200, 503, 503, 503]


@pytest.mark.parametrize("status", [502, HANG_UP])
def test_a_write_whose_answer_is_lost_is_not_sent_again(github, pull, client, status):
    github.faults.fail("issues/create-comment", status, after_write=True)
    with pytest.raises(UnavailableError):
        client.create_comment(pull.number, "Once")
    assert len(pull.comments) == 1


def test_each_kind_of_rate_limit_comes_back_at_once_with_its_wait(github, pull, client):
    github.faults.primary_limit("pulls/get", seconds=900)
    github.faults.secondary_limit("pulls/get", retry_after=7, status=429)
    github.faults.secondary_limit("pulls/get")
    waits = []
    for _ in range(3):
        with pytest.raises(RateLimitedError) as error:
            client.pull(pull.number)
        waits.append(error.value.retry_after)
    assert waits == [pytest.approx(900, abs=180), 7, 60]


def test_a_missing_permission_is_no_rate_limit(github, pull, client):
    github.app.permissions["pull_requests"] = "read"
    with pytest.raises(ForbiddenError):
        client.create_comment(pull.number, "Hello")


def test_an_answer_of_the_wrong_shape_is_an_error_and_never_an_empty_result(github, pull, client):
    client.can_push()
    github.faults.fail("*", 200, times=4)
    for read in (client.pull, client.comments, client.review_threads, lambda _: client.check_runs(pull.head)):
        with pytest.raises(UnavailableError):
            read(pull.number)


def test_a_redirect_is_followed_on_githubs_own_host_alone(github, pull, client, tmp_path):
    route = f"/api/v3/repos/acme/shop/pulls/{pull.number}"
    github.faults.fail("pulls/get", 301, headers={"Location": github.url + route})
    assert client.pull(pull.number).number == pull.number

    with FakeGitHub(tmp_path) as elsewhere:
        github.faults.fail("pulls/get", 301, headers={"Location": elsewhere.url + route})
        with pytest.raises(GitHubError, match="not followed"):
            client.pull(pull.number)
        link = {"Link": f'<{elsewhere.url}{route}>; rel="next"'}
        github.faults.fail("pulls/list", 200, headers=link, body=[])
        with pytest.raises(GitHubError, match="not followed"):
            client.open_pulls_at("0" * 40)
        assert elsewhere.requests == []
