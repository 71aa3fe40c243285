"""Sends requests through githubkit, with our own rules for credentials, retries and links."""

import os
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urljoin

import httpx
from githubkit import GitHubCore, UnauthAuthStrategy
from githubkit.cache import MemCacheStrategy
from githubkit.exception import RequestError, RequestFailed

from config.settings.github import GitHubSettings
from jobs.github.api import responses
from jobs.github.api.errors import GitHubError, NotFoundError, UnauthorizedError, UnavailableError
from jobs.github.api.models import RateLimit

Json = Mapping[str, Any]

_API_VERSION = "2022-11-28"  # the one that every supported Enterprise Server knows
_TIMEOUT = httpx.Timeout(20, connect=5)
_READ_RETRY_PAUSES = (0.1, 0.5)
_MAX_REDIRECTS = 3
_MAX_PAGES = 100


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
            raise responses.graphql_error(result["errors"], response.headers, time.time())
        return result["data"]

    def _send(self, method: str, url: str, body: Json | None, *, repeatable: bool) -> httpx.Response:
        pauses = list(_READ_RETRY_PAUSES if repeatable else ())
        renewed = False
        while True:
            token = self._credentials.token()
            try:
                return self._follow(method, url, body, token)
            except UnauthorizedError:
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
                raise responses.rest_error(
                    request, response.status_code, response.headers, _body(response), time.time()
                )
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
            self.rate_limit = responses.rate_limit(response.headers) or self.rate_limit
        return response

    def _own_url(self, current: str, link: str) -> str:
        url = urljoin(current, link) if link.startswith("/") else link
        if not responses.same_origin(url, self._api_url):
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
