"""Reads GitHub's responses: which error a status means, how long to wait, and whether a link may be followed."""

from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from jobs.github.api.errors import (
    ForbiddenError,
    GitHubError,
    NotFoundError,
    RateLimitedError,
    UnauthorizedError,
    UnavailableError,
    UnprocessableError,
)
from jobs.github.api.models import RateLimit

ModelT = TypeVar("ModelT", bound=BaseModel)

_DEFAULT_WAIT_SECONDS = 60
_MESSAGE_CHARACTERS = 500
_BY_STATUS: dict[int, type[GitHubError]] = {
    401: UnauthorizedError,
    403: ForbiddenError,
    404: NotFoundError,
    408: UnavailableError,
    410: NotFoundError,
    422: UnprocessableError,
}
_BY_GRAPHQL_TYPE: dict[str, type[GitHubError]] = {
    "FORBIDDEN": ForbiddenError,
    "INSUFFICIENT_SCOPES": ForbiddenError,
    "NOT_FOUND": NotFoundError,
    "UNPROCESSABLE": UnprocessableError,
}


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
    looks_rate_limited = (
        "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0" or "rate limit" in detail.lower()
    )
    # The limit on creating content can also come as a 422.
    if status == 429 or (status == 403 and looks_rate_limited) or (status == 422 and "submitted too quickly" in detail):
        return RateLimitedError(message, _seconds_to_wait(headers, now))
    return _BY_STATUS.get(status, UnavailableError if status >= 500 else GitHubError)(message)


def graphql_error(errors: list[dict[str, Any]], headers: Mapping[str, str], now: float) -> GitHubError:
    """GraphQL reports its errors under status 200."""
    message = f"GitHub refused a GraphQL request: {_error_text({'errors': errors})}"
    kind = str(errors[0].get("type"))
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
    errors = body.get("errors")
    details = [_describe(error) for error in errors] if isinstance(errors, list) else []
    return "; ".join(str(text) for text in [body.get("message"), *details] if text)[:_MESSAGE_CHARACTERS]


def _describe(error: object) -> object:
    """Reviews list their errors as strings, and everything else as objects."""
    if isinstance(error, dict):
        return error.get("message") or f"{error.get('field')} is {error.get('code')}"
    return error
