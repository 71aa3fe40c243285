"""Sends requests through githubkit and reads the responses, with our own rules for retries, errors and links."""

import os
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote, urljoin, urlsplit

import httpx
from githubkit import GitHubCore, UnauthAuthStrategy
from githubkit.cache import MemCacheStrategy
from githubkit.exception import RequestError, RequestFailed
from pydantic import BaseModel, ValidationError

from config.settings.github import GitHubSettings
from jobs.github.api import errors
from jobs.github.api.errors import GitHubError, NotFoundError, RateLimitedError, UnavailableError
from jobs.github.api.models import RateLimit

Json = Mapping[str, Any]

_API_VERSION = "2022-11-28"  # the one that every supported Enterprise Server knows
_TIMEOUT = httpx.Timeout(20, connect=5)
_READ_RETRY_PAUSES = (0.1, 0.5)
_MAX_REDIRECTS = 3
_MAX_PAGES = 100
ModelT = TypeVar("ModelT", bound=BaseModel)

_DEFAULT_WAIT_SECONDS = 60
_MESSAGE_CHARACTERS = 500
_BY_STATUS: dict[int, type[GitHubError]] = {
    401: errors.UnauthorizedError,
    403: errors.ForbiddenError,
    404: NotFoundError,
    408: UnavailableError,
    410: NotFoundError,
    422: errors.UnprocessableError,
}
_BY_GRAPHQL_TYPE: dict[str, type[GitHubError]] = {
    "FORBIDDEN": errors.ForbiddenError,
    "INSUFFICIENT_SCOPES": errors.ForbiddenError,
    "NOT_FOUND": NotFoundError,
    "UNPROCESSABLE": errors.UnprocessableError,
}


class Credentials:
    """A person's own token, or none at all. Subclasses obtain and renew the App's tokens."""

    def __init__(self, token: str | None = None) -> None:
        self._fixed_token = token.strip() if token else None

    def token(self) -> str | None:
        return self._fixed_token

    def permissions(self) -> dict[str, str]:
        """Such as {"contents": "read"}. Only an installation's are known."""
        return {}

    def discard(self) -> bool:
        """Forget a token that GitHub refused. True if a new one can be had."""
        return False


def path(*segments: str | int) -> str:
    """githubkit escapes nothing, so a name could otherwise steer a request to another endpoint."""
    if any(segment in ("", ".", "..") for segment in segments):
        raise NotFoundError(f"Nothing on GitHub is named {'/'.join(map(str, segments))!r}")
    return "".join(f"/{quote(str(segment), safe='')}" for segment in segments)


class GitHubConnection(GitHubCore[UnauthAuthStrategy]):
    """githubkit with one lasting HTTP client for each process, where it would open one for each request."""

    def __init__(self, settings: GitHubSettings) -> None:
        super().__init__(
            user_agent="verdictbot",
            timeout=_TIMEOUT,
            ssl_verify=httpx.create_ssl_context(),  # once, and not in each forked worker
            follow_redirects=False,
            http_cache=False,
            auto_retry=False,
            cache_strategy=MemCacheStrategy(),
        )
        self.settings = settings
        self._clients: dict[int, httpx.Client] = {}

    @contextmanager
    def get_sync_client(self) -> Generator[httpx.Client, None, None]:
        process = os.getpid()  # a forked worker must not write to its parent's sockets
        if process not in self._clients:
            self._clients[process] = self._create_sync_client()
        yield self._clients[process]

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            client.close()


class Transport:
    """Requests under one identity. Only reads are retried: a write that failed may have taken effect."""

    def __init__(self, connection: GitHubConnection, credentials: Credentials) -> None:
        self._connection = connection
        self._credentials = credentials
        self._api_url = connection.settings.api_url
        self.rate_limit: RateLimit | None = None

    def get(self, route: str) -> Any:
        return _json(self._send("GET", self._api_url + route, None, repeatable=True))

    def write(self, method: str, route: str, body: Json | None = None, *, repeatable: bool = False) -> Any:
        return _json(self._send(method, self._api_url + route, body, repeatable=repeatable))

    def items(self, route: str, query: Json | None = None, *, key: str | None = None) -> Iterator[Any]:
        """Every item of a listing, a page at a time. A listing that cannot be read to its end is an error."""
        url = str(httpx.URL(self._api_url + route, params={**(query or {}), "per_page": 100}))
        for _ in range(_MAX_PAGES):
            response = self._send("GET", url, None, repeatable=True)
            page = _json(response)
            items = page.get(key) if isinstance(page, dict) else page
            if not isinstance(items, list):
                raise UnavailableError(f"GitHub's answer to GET {route} is not a list")
            yield from items
            if "next" not in response.links:
                return
            url = self._own_url(url, response.links["next"]["url"])
        raise GitHubError(f"GET {route} has more than {_MAX_PAGES} pages")

    def graphql(self, document: str, variables: Json) -> Any:
        body = {"query": document, "variables": variables}
        url = self._connection.settings.graphql_url
        response = self._send("POST", url, body, repeatable=document.lstrip().startswith("query"))
        result = _json(response)
        if not isinstance(result, dict) or not (result.get("errors") or result.get("data")):
            raise UnavailableError("GitHub's answer to a GraphQL request is empty")
        if result.get("errors"):
            raise graphql_error(result["errors"], response.headers, time.time())
        return result["data"]

    def _send(self, method: str, url: str, body: Json | None, *, repeatable: bool) -> httpx.Response:
        pauses = list(_READ_RETRY_PAUSES if repeatable else ())
        renewed = False
        while True:
            token = self._credentials.token()
            try:
                return self._follow(method, url, body, token)
            except errors.UnauthorizedError:
                if renewed or not self._credentials.discard():
                    raise
                renewed = True
            except UnavailableError:
                if not pauses:
                    raise
                time.sleep(pauses.pop(0))

    def _follow(self, method: str, url: str, body: Json | None, token: str | None) -> httpx.Response:
        """A renamed repository redirects: reads with 301, and writes with 307."""
        for _ in range(_MAX_REDIRECTS + 1):
            response = self._exchange(method, url, body, token)
            if response.is_success:
                return response
            request = f"{method} {response.url.path}"
            if not (response.has_redirect_location and (method == "GET" or response.status_code in (307, 308))):
                raise rest_error(request, response.status_code, response.headers, _body(response), time.time())
            url = self._own_url(url, response.headers["location"])
        raise GitHubError(f"GitHub redirected {request} more than {_MAX_REDIRECTS} times")

    def _exchange(self, method: str, url: str, body: Json | None, token: str | None) -> httpx.Response:
        headers = {"X-GitHub-Api-Version": _API_VERSION} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            response = self._connection.request(method, url, json=body, headers=headers).raw_response
        except RequestFailed as error:
            response = error.response.raw_response
        except RequestError as error:
            # The cause is named by its type alone: its text can quote a header.
            cause = type(error.exc).__name__
            raise UnavailableError(f"GitHub did not answer {method} {httpx.URL(url).path} ({cause})") from None
        if response.headers.get("x-ratelimit-resource", "core") == "core":
            self.rate_limit = rate_limit(response.headers) or self.rate_limit
        return response

    def _own_url(self, current: str, link: str) -> str:
        url = urljoin(current, link) if link.startswith("/") else link
        if not same_origin(url, self._api_url):
            raise GitHubError(f"GitHub pointed away from {self._api_url}, and the link was not followed")
        return url


def _body(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _json(response: httpx.Response) -> Any:
    body = _body(response)
    if body is None and response.content:
        raise UnavailableError(f"GitHub's answer to {response.request.method} {response.url.path} is not JSON")
    return body


def parse(model: type[ModelT], data: object) -> ModelT:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # Only the fields are named: the values may hold a token.
        fields = ", ".join(".".join(map(str, problem["loc"])) or "the body" for problem in error.errors())
        raise UnavailableError(f"GitHub's answer is not a readable {model.__name__}: check {fields}") from None


def rate_limit(headers: Mapping[str, str]) -> RateLimit | None:
    remaining, reset = _number(headers, "x-ratelimit-remaining"), _number(headers, "x-ratelimit-reset")
    return None if remaining is None or reset is None else RateLimit(remaining=remaining, resets_at=reset)


def rest_error(request: str, status: int, headers: Mapping[str, str], body: object, now: float) -> GitHubError:
    detail = _error_text(body)
    message = f"GitHub answered {status} to {request}" + (f": {detail}" if detail else "")
    is_spent = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
    looks_rate_limited = is_spent or "rate limit" in detail.lower()
    # The limit on creating content can also come as a 422.
    if status == 429 or (status == 403 and looks_rate_limited) or (status == 422 and "submitted too quickly" in detail):
        return RateLimitedError(message, _seconds_to_wait(headers, now))
    return _BY_STATUS.get(status, UnavailableError if status >= 500 else GitHubError)(message)


def graphql_error(problems: list[dict[str, Any]], headers: Mapping[str, str], now: float) -> GitHubError:
    """GraphQL reports its errors under status 200."""
    message = f"GitHub refused a GraphQL request: {_error_text({'errors': problems})}"
    kind = str(problems[0].get("type"))
    if kind.startswith("RATE_LIMIT"):
        return RateLimitedError(message, _seconds_to_wait(headers, now))
    return _BY_GRAPHQL_TYPE.get(kind, UnavailableError)(message)


def same_origin(url: str, other: str) -> bool:
    try:
        first, second = urlsplit(url), urlsplit(other)
    except ValueError:
        return False
    return (first.scheme, first.netloc.lower()) == (second.scheme, second.netloc.lower())


def _seconds_to_wait(headers: Mapping[str, str], now: float) -> float:
    if (seconds := _number(headers, "retry-after")) is not None:
        return max(seconds, 1)
    # Every response has a reset time, but it says when to come back only if the hourly limit is what ran out.
    if (limit := rate_limit(headers)) and limit.remaining == 0:
        return max(limit.resets_at - now, 1)
    return _DEFAULT_WAIT_SECONDS


def _number(headers: Mapping[str, str], name: str) -> int | None:
    text = headers.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 12 else None


def _error_text(body: object) -> str:
    if not isinstance(body, dict):
        return ""
    problems = body.get("errors")
    details = [  # reviews list their errors as strings, and everything else as objects
        (item.get("message") or f"{item.get('field')} is {item.get('code')}") if isinstance(item, dict) else item
        for item in (problems if isinstance(problems, list) else ())
    ]
    return "; ".join(str(text) for text in [body.get("message"), *details] if text)[:_MESSAGE_CHARACTERS]
