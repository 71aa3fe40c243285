"""Holds the key for Codex. Whatever runs beside Codex can read all that Codex can, so Codex gets only a ticket."""

import hmac
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from config.settings.plan import PlanSettings
from jobs.workspace.http_client import RequestFailedError, request_once

_MAX_BODY_BYTES = 16 * 1024 * 1024


class Relay(ThreadingHTTPServer):
    """Passes a limited number of requests to one address, and nothing else."""

    def __init__(self, settings: PlanSettings) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.settings = settings
        self.ticket = secrets.token_hex(16)
        self.allowance = threading.Semaphore(settings.codex_requests)
        self.fault: str | None = None


@contextmanager
def relaying(settings: PlanSettings) -> Iterator[Relay]:
    with Relay(settings) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,), name="codex-relay", daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    timeout = 60

    def log_message(self, *_: object) -> None:
        """Standard error is for progress."""

    def do_POST(self) -> None:
        relay, length = self.server, self.headers.get("content-length", "")
        is_known = hmac.compare_digest(
            self.headers.get("authorization", "").encode(), f"Bearer {relay.ticket}".encode()
        )
        if not (is_known and self.path == "/responses" and length.isdecimal() and int(length) <= _MAX_BODY_BYTES):
            self.send_error(403)
            return
        body = self.rfile.read(int(length))
        if not relay.allowance.acquire(blocking=False):
            self._refuse(400, f"it used all of its {relay.settings.codex_requests} requests")
            return
        try:
            self._pass_on(body)
        except RequestFailedError:
            self._refuse(502, "its API could not be reached, or broke off")

    def _pass_on(self, body: bytes) -> None:
        settings = self.server.settings
        assert settings.codex_api_key
        headers = {
            "Authorization": f"Bearer {settings.codex_api_key.get_secret_value()}",
            "Content-Type": "application/json",
        }
        url = f"{str(settings.codex_base_url).rstrip('/')}/responses"
        with request_once(url, headers, body, idle_seconds=settings.codex_timeout) as reply:
            if not reply.is_success:
                # The body stays here: what a server says about a bad key may repeat a part of it.
                self._refuse(max(reply.status_code, 400), f"its API answered {reply.status_code}")
                return
            self.server.fault = None
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for chunk in reply.iter_raw():
                self.wfile.write(chunk)

    def _refuse(self, status: int, fault: str) -> None:
        self.server.fault = fault
        with suppress(OSError):
            self.send_error(status)
