"""Signed deliveries, which a test can hold, drop, repeat and reorder."""

import hmac
import json
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from tests.fakes.github.records import Record

_ANSWER_WITHIN_SECONDS = 10


@dataclass(eq=False)
class Event:
    name: str
    payload: dict = field(repr=False)
    secret: str = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    @property
    def kind(self):
        return f"{self.name}.{self.payload.get('action')}"

    @property
    def body(self):
        return json.dumps(self.payload, ensure_ascii=False, separators=(",", ":")).encode()

    @property
    def headers(self):
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/fake",
            "X-GitHub-Event": self.name,
            "X-GitHub-Delivery": self.guid,
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secret.encode(), self.body, "sha256").hexdigest(),
        }


@dataclass(eq=False)
class Attempt(Record):
    event: Event
    status: int  # 0 where nothing answered
    redelivery: bool

    @property
    def acknowledged(self):
        return 200 <= self.status < 300


class Webhooks:
    """A person's action returns once its deliveries are answered. The App's own writes echo back in the background."""

    def __init__(self):
        self.secret = "dummy-webhook-secret"
        self.url = None  # while None, every delivery fails, as it does when the service is down
        self.events = []
        self.attempts = []
        self._thread = threading.local()

    def emit(self, name, payload):
        event = Event(name, payload, self.secret)
        self.events.append(event)
        self.queue(event)

    def queue(self, event):
        vars(self._thread).setdefault("unsent", []).append(event)

    def take_unsent(self):
        """What this thread has caused. It is sent once the state is unlocked, as the receiver may call the API."""
        return vars(self._thread).pop("unsent", [])

    @contextmanager
    def held(self):
        """Collects, and does not send, the events of the actions in the block."""
        self._thread.held = events = []
        try:
            yield events
        finally:
            del self._thread.held

    def dispatch(self, events):
        if hasattr(self._thread, "held"):
            self._thread.held += events
            return
        for event in events:
            self.send(event)

    def send(self, event):
        """Deliver the event, for the first time or again, and give the status of the answer."""
        return self._record(event, self._post(event) if self.url else 0)

    def drop(self, event):
        """Let a held event fail on the way, so that only the deliveries API knows of it."""
        self._record(event, 0)

    def _record(self, event, status):
        self.attempts.append(Attempt(event, status, any(attempt.event is event for attempt in self.attempts)))
        return status

    def _post(self, event):
        target = urlsplit(self.url)
        assert target.hostname in ("127.0.0.1", "localhost", "::1"), "Deliveries stay on loopback"
        connection = HTTPConnection(target.hostname, target.port, timeout=_ANSWER_WITHIN_SECONDS)
        try:
            connection.request("POST", target.path, event.body, event.headers)
            return connection.getresponse().status
        except (OSError, HTTPException):
            return 0
        finally:
            connection.close()
