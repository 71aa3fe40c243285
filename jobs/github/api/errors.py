"""The ways a call to GitHub fails, sorted by what the caller can do about it."""


class GitHubError(Exception):
    """The message names the request and what GitHub said. It never holds a token."""


class UnauthorizedError(GitHubError):
    """GitHub does not accept the credentials, fresh ones included."""


class ForbiddenError(GitHubError):
    """A permission is lacking, or the installation is suspended."""


class NotFoundError(GitHubError):
    """It does not exist, is gone, or is hidden from us, as a repository is once the App is uninstalled."""


class UnprocessableError(GitHubError):
    """GitHub refused the content and wrote nothing. The same request would be refused again."""


class RateLimitedError(GitHubError):
    """Nothing was written. Waiting is left to the caller, who can do it without holding a worker."""

    def __init__(self, message: str, retry_after: float = 60) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnavailableError(GitHubError):
    """A 5xx, a timeout or an unreadable response. A write may have taken effect: look before sending it again."""
