"""What may be said of an error, in a log or in the open."""

import re
from pathlib import Path

from config.errors import UsageError
from jobs.github.api.errors import GitHubError
from jobs.queue.store import UnreadableError
from jobs.workspace.git import GitError

# Nothing names a secret on purpose. This is for what libraries and programs put in their complaints.
_SECRET = re.compile(
    r"\b(?:gh[pousr]_|github_pat_|sk-ant-|eyJ)[\w.-]{16,}"
    r"|(?<=Basic )[A-Za-z0-9+/]{20,}=*"
    r"|(?<=//)[^\s/@\"]{0,200}:[^\s/@\"]{1,600}(?=@)"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*"
)


def without_secrets(text: str) -> str:
    return _SECRET.sub("[secret]", text)


def public_reason(error: Exception, data_dir: Path) -> str:
    """For a check or a comment. An unexpected error's text may hold anything, so it goes to the log alone."""
    if not isinstance(error, GitHubError | GitError | UsageError | UnreadableError):
        return f"verdictbot failed with {type(error).__name__}. Its operator will find the details in the log."
    said = f"git failed: {error}" if isinstance(error, GitError) else str(error)
    return without_secrets(said.replace(str(data_dir), "<data folder>"))
