"""The fake as a whole: its App, repositories, tokens and log."""

import threading
import time
from fnmatch import fnmatchcase

from tests.fakes.github import access, shapes
from tests.fakes.github.description import filled
from tests.fakes.github.faults import Faults
from tests.fakes.github.records import App, Installation
from tests.fakes.github.repository import Repository
from tests.fakes.github.server import Server, rest_operations
from tests.fakes.github.webhooks import Webhooks

_PERMISSIONS = {"checks": "write", "pull_requests": "write"} | dict.fromkeys(
    ("contents", "issues", "metadata", "merge_queues"), "read"
)
_EVENTS = ("pull_request", "issues", "check_run", "issue_comment", "pull_request_review_comment", "merge_group")
_POLL_SECONDS = 0.02


class FakeGitHub:
    def __init__(self, folder):
        self.folder = folder
        self.lock = threading.RLock()
        self.app = App("verdictbot", dict(_PERMISSIONS), list(_EVENTS), id=4242)  # change these before tokens are made
        self.token_seconds = 3600
        self.page_size = 100  # lower it to get several pages from a few items
        self.webhooks, self.faults = Webhooks(), Faults()
        self.repositories, self.installations, self.tokens = {}, {}, {}
        self.requests, self.violations = [], []
        self._other_apps, self._hooks = {}, []
        self._schemas = _payload_schemas()
        self._server = Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.webhooks.url = None
        self._server.stop()

    @property
    def env(self):
        return {
            "VERDICTBOT_GITHUB_URL": self.url,
            "VERDICTBOT_APP_ID": str(self.app.id),
            "VERDICTBOT_PRIVATE_KEY": access.private_key(),
            "VERDICTBOT_WEBHOOK_SECRET": self.webhooks.secret,
        }

    def create_repository(self, full_name="acme/shop", files=None, *, private=True, default_branch="main"):
        """A repository with one commit, and the App installed."""
        owner = full_name.partition("/")[0]
        installation = self.installations.setdefault(owner, Installation(owner))
        repo = Repository(self, full_name, installation, private=private, default_branch=default_branch)
        repo.storage.commit(f"refs/heads/{default_branch}", None, files or {"README.md": "# Shop\n"}, "Start")
        with self.lock:
            self.repositories[full_name.lower()] = repo
        return repo

    def personal_token(self, login):
        token = access.Token(login)
        self.tokens[token.text] = token
        return token.text

    def expire_tokens(self):
        """End every token given out so far, sooner than its holder was told."""
        with self.lock:
            for token in self.tokens.values():
                token.expires_at = 0

    def before(self, operation, act):
        """Call `act` once, just before the next such request is served: to stage a race, or to stall a client."""
        self._hooks.append((operation, act))

    def calls(self, operation="*"):
        """The API requests so far. Git's are only in `requests`."""
        return [
            request
            for request in self.requests
            if request.path.startswith("/api/") and fnmatchcase(request.operation, operation)
        ]

    def take_violations(self):
        """For a test that breaks a rule on purpose."""
        taken, self.violations = self.violations, []
        return taken

    def wait_until(self, condition, timeout=60, explain=lambda: "The condition did not come true"):
        """Give the condition's first true value."""
        deadline = time.monotonic() + timeout
        while True:
            with self.lock:
                if result := condition():
                    return result
            assert not self.violations, "\n".join(self.violations)
            assert time.monotonic() < deadline, explain()
            time.sleep(_POLL_SECONDS)

    def find(self, owner, name):
        return self.repositories.get(f"{owner}/{name}".lower())

    def other_app(self, slug):
        return self._other_apps.setdefault(slug, App(slug))

    def run_hooks(self, operation):
        with self.lock:
            due = [hook for hook in self._hooks if fnmatchcase(operation, hook[0])]
            self._hooks = [hook for hook in self._hooks if hook not in due]
        for _, act in due:
            act()

    def announce_installation(self, event, what, installation, by, **fields):
        shape = {"id": installation.id, "app_id": self.app.id, "account": shapes.user(installation.owner)}
        self.emit(event, what, by, installation=shape, **fields)

    def emit(self, event, what, by, **fields):
        comment = self._schemas["review_comment" if event == "pull_request_review_comment" else "issue_comment"]
        schema = {"properties": self._schemas | {"comment": comment}}
        self.webhooks.emit(event, filled(schema, {"action": what, **fields, "sender": shapes.user(by)}))


def _payload_schemas():
    """Webhooks carry the API's own objects, so payloads are filled out from the same description."""
    sources = {
        "pull_request": "pulls/get",
        "issue": "issues/get",
        "check_run": "checks/update",
        "issue_comment": "issues/update-comment",
        "review_comment": "pulls/update-review-comment",
    }
    schemas = {name: rest_operations()[operation].responses["200"] for name, operation in sources.items()}
    base = schemas["pull_request"]["properties"]["base"]["properties"]
    return schemas | {"repository": base["repo"], "sender": base["user"]}
