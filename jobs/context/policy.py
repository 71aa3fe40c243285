"""The policy that a commit holds."""

from config.errors import PolicyError
from config.policy import POLICY_PATHS, Policy, parse_policy
from jobs.workspace.snapshot import Snapshot


def policy_path(snapshot: Snapshot) -> str | None:
    """The file's name may have any letter case. The folder's may not, since the service lists it by name."""
    found = [path for path in snapshot.entries if path.startswith(".github/") and path.lower() in POLICY_PATHS]
    if len(found) > 1:
        raise PolicyError(f"There are two policy files, {found[0]} and {found[1]}. Keep one.")
    return found[0] if found else None


def read_policy(snapshot: Snapshot) -> Policy:
    """The defaults where there is no file. A file that cannot be read is an error, never the defaults."""
    path = policy_path(snapshot)
    if path is None:
        return Policy()
    text = snapshot.text(snapshot.follow(path) or path)
    if text is None:
        raise PolicyError(f"{path} is not a text file in the repository, or is too large.")
    return parse_policy(text, path)
