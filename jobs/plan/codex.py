"""The Codex CLI as the critic: in the sandbox, started outside the repository, and without the key."""

import hmac
import json
import secrets
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pydantic import JsonValue, ValidationError

from config.json_schema import json_schema
from config.prompts.loader import prompt
from config.settings.plan import PlanSettings
from config.settings.sandbox import SandboxSettings
from config.text import shorten
from jobs.contracts.findings import Undecided
from jobs.model.fence import fence
from jobs.model.question import Question
from jobs.plan.design import Critique
from jobs.sandbox.base import SandboxError, SandboxRun, Session
from jobs.sandbox.bubblewrap import Bubblewrap
from jobs.sandbox.launch import INSIDE, PROXY_PORT
from jobs.workspace.http_client import RequestFailedError, request_once

_INNER_PORT = 3129
_MAX_BODY_BYTES = 16 * 1024 * 1024
_WHERE = f"The repository is in {INSIDE.tree}. Read it with shell commands. Its copy of the plan may be out of date."

# Runs inside. The sandbox's proxy passes no plain POST, so this gives Codex a port that tunnels to the relay.
_TUNNEL = f"""
import os, socket, sys, threading
def pump(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        pass
listener = socket.create_server(("127.0.0.1", {_INNER_PORT}))
if os.fork():
    sys.exit()
while True:
    near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", {PROXY_PORT}))
    far.sendall(f"CONNECT 127.0.0.1:{{sys.argv[1]}} HTTP/1.1\\r\\n\\r\\n".encode())
    head = b""
    while not head.endswith(b"\\r\\n\\r\\n") and (byte := far.recv(1)):
        head += byte
    for ends in ((near, far), (far, near)):
        threading.Thread(target=pump, args=ends).start()
"""

_CONFIG = f"""
model_provider = "relay"
web_search = "disabled"
project_doc_max_bytes = 0
check_for_update_on_startup = false
analytics.enabled = false
features = {{ apps = false, hooks = false, plugins = false, unbounded_connection_retries = false }}

[model_providers.relay]
name = "relay"
base_url = "http://127.0.0.1:{_INNER_PORT}"
env_key = "RELAY_TICKET"
wire_api = "responses"
"""


class CodexRelay(ThreadingHTTPServer):
    """Holds the API key, and forwards a limited number of requests to one address.

    Whatever runs beside Codex can read all that Codex can, so Codex gets only a token for this relay.
    """

    def __init__(self, settings: PlanSettings) -> None:
        super().__init__(("127.0.0.1", 0), _RelayHandler)
        self.settings = settings
        self.token = secrets.token_hex(16)
        self.requests_left = threading.Semaphore(settings.codex_requests)
        self.error: str | None = None


@contextmanager
def _run_relay(settings: PlanSettings) -> Iterator[CodexRelay]:
    with CodexRelay(settings) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,), name="codex-relay", daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


class _RelayHandler(BaseHTTPRequestHandler):
    server: CodexRelay
    timeout = 60

    def log_message(self, *_: object) -> None:
        """Standard error is for progress."""

    def do_POST(self) -> None:
        relay, length = self.server, self.headers.get("content-length", "")
        is_known = hmac.compare_digest(self.headers.get("authorization", "").encode(), f"Bearer {relay.token}".encode())
        if not (is_known and self.path == "/responses" and length.isdecimal() and int(length) <= _MAX_BODY_BYTES):
            self.send_error(403)
            return
        body = self.rfile.read(int(length))
        if not relay.requests_left.acquire(blocking=False):
            self._refuse(400, f"it used all of its {relay.settings.codex_requests} requests")
            return
        try:
            self._forward(body)
        except RequestFailedError:
            self._refuse(502, "its API could not be reached, or broke off")

    def _forward(self, body: bytes) -> None:
        settings = self.server.settings
        assert settings.codex_api_key
        key = settings.codex_api_key.get_secret_value()
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        url = f"{str(settings.codex_base_url).rstrip('/')}/responses"
        with request_once(url, headers, body, idle_seconds=settings.codex_timeout) as reply:
            if not reply.is_success:
                # The body stays here: what a server says about a bad key may repeat a part of it.
                self._refuse(max(reply.status_code, 400), f"its API answered {reply.status_code}")
                return
            self.server.error = None
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for chunk in reply.iter_raw():
                self.wfile.write(chunk)

    def _refuse(self, status: int, error: str) -> None:
        self.server.error = error
        with suppress(OSError):
            self.send_error(status)


def ask_codex(settings: PlanSettings, question: Question[Critique]) -> Critique | Undecided:
    """As with any model, an answer that fails its check is sent back once."""
    assert settings.codex_path
    assert question.sources
    program = settings.codex_path.expanduser().resolve()
    if not program.is_file():
        return _failed("VERDICTBOT_CODEX_PATH names no file")
    task = "\n\n".join([prompt("model/ground-rules"), question.prompt, _WHERE, *question.context, question.item])
    try:
        with _run_relay(settings) as relay, _sandbox(program, relay).session(question.sources.head) as session:
            answer = _run(session, program, relay, task)
            if isinstance(answer, Critique) and (error := question.error_in(answer)):
                rejected = fence("answer", answer.model_dump_json())
                retry = [task, rejected, prompt("model/correction"), fence("faults", error)]
                answer = _run(session, program, relay, "\n\n".join(retry))
    except SandboxError as failure:
        return _failed(str(failure).rstrip("."))
    if isinstance(answer, Critique) and (error := question.error_in(answer)):
        return _failed(f"its answer did not hold up: {shorten(error, 300)}")
    return answer


def _run(session: Session, program: Path, relay: CodexRelay, task: str) -> Critique | Undecided:
    schema = json.dumps(_strict_schema(json_schema(Critique)))
    for name, text in {"brief": task, "schema.json": schema, "config.toml": _CONFIG, "tunnel.py": _TUNNEL}.items():
        session.put(name, text.encode(errors="replace"))
    script = _script(program, relay.settings.codex_model, relay.server_port)
    env = {"RELAY_TICKET": relay.token}
    outcome = session.run(SandboxRun(script, relay.settings.codex_timeout, env=env, network=True))
    answer = session.take("answer.json")
    if outcome.exit != 0:
        last_line = shorten(outcome.output.strip().rpartition("\n")[2], 200)
        return _failed(relay.error or outcome.stopped or f"it exited {outcome.exit}: {last_line}")
    try:
        return Critique.model_validate_json(answer or b"")
    except ValidationError:
        return _failed("its answer was not in the form that it was asked for")


def _script(program: Path, model: str | None, relay_port: int) -> str:
    """Codex reads settings, skills and AGENTS.md from the folder that it starts in, so that one is empty."""
    exchange = INSIDE.exchange
    command = [
        *(str(program), "exec", "--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral", "--color", "never"),
        *(("--model", model) if model else ()),
        *("--output-schema", f"{exchange}/schema.json", "--output-last-message", f"{exchange}/answer.json", "-"),
    ]
    return f"""set -e
PATH=$(echo "$PATH" | tr : '\\n' | grep -v '^{INSIDE.tree}/' | paste -sd :)
mkdir -p ~/.codex ~/empty && cd ~/empty
cat {exchange}/config.toml > ~/.codex/config.toml
python3 -I {exchange}/tunnel.py {relay_port} > /dev/null 2>&1
unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
exec {shlex.join(command)} < {exchange}/brief
"""


def _sandbox(program: Path, relay: CodexRelay) -> Bubblewrap:
    """The relay is the one host that is allowed."""
    settings = SandboxSettings.load()
    # The native program is in a package beside the one that starts it.
    installation = next((folder for folder in program.parents if folder.name == "@openai"), program)
    hosts, shown = (f"127.0.0.1:{relay.server_port}",), (*settings.sandbox_show, installation)
    return Bubblewrap(settings.model_copy(update={"sandbox_allow_hosts": hosts, "sandbox_show": shown}))


def _strict_schema(schema: JsonValue) -> JsonValue:
    """The API takes only objects that forbid other keys."""
    if not isinstance(schema, dict):
        return schema
    closed = {key: _strict_schema(value) for key, value in schema.items()}
    return closed | {"additionalProperties": False} if schema.get("type") == "object" else closed


def _failed(cause: str) -> Undecided:
    return Undecided(code="codex-failed", reason=f"Codex gave no review: {cause}.")
