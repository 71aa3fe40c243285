import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.github.api import transport
from jobs.github.api.errors import GitHubError, RateLimitedError, UnavailableError
from jobs.github.api.models import CheckRun, Comment, Pull
from tests.fakes.github.description import webhook_examples

LIMIT_HEADERS = st.dictionaries(
    st.sampled_from(["retry-after", "x-ratelimit-remaining", "x-ratelimit-reset"]), st.text() | st.integers().map(str)
)
JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["message", "errors", "field"]), inner),
    max_leaves=6,
)


@given(st.integers(300, 599), LIMIT_HEADERS, JSON)
def test_any_failure_becomes_a_short_error_and_only_a_server_error_leaves_a_write_unconfirmed(status, headers, body):
    error = transport.rest_error("GET /app", status, headers, body, now=1000)
    assert isinstance(error, GitHubError)
    assert len(str(error)) < 600
    assert isinstance(error, UnavailableError) == (status >= 500 or status == 408)


@given(LIMIT_HEADERS)
def test_a_rate_limit_always_asks_for_a_real_wait(headers):
    assert transport.rest_error("GET /app", 429, headers, None, now=1000).retry_after >= 1


def test_a_spent_graphql_rate_limit_waits_for_its_reset():
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1300"}
    error = transport.graphql_error([{"type": "RATE_LIMITED", "message": "spent"}], headers, now=1000)
    assert (type(error), error.retry_after) == (RateLimitedError, 300)


@pytest.mark.parametrize(
    "link", ["http://git.test/a", "https://git.test:444/", "https://git.test@other.test/", "//other.test", "https://["]
)
def test_another_scheme_port_or_host_is_another_origin(link):
    assert not transport.same_origin(link, "https://git.test/api/v3")


@pytest.mark.parametrize(
    ("event", "key", "model"),
    [
        ("pull_request", "pull_request", Pull),
        ("check_run", "check_run", CheckRun),
        ("issue_comment", "comment", Comment),
        ("pull_request_review_comment", "comment", Comment),
    ],
)
def test_payloads_recorded_from_github_are_read_and_survive_storage(event, key, model):
    values = [transport.parse(model, example[key]) for example in webhook_examples(event)]
    assert values
    assert [model.model_validate_json(value.model_dump_json()) for value in values] == values
