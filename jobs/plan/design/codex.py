"""The Codex CLI as the critic: in the sandbox, started outside the repository, and without the key."""

import json
import shlex
from dataclasses import dataclass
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
from jobs.plan.design.critic import Critique
from jobs.plan.design.relay import Relay, relaying
from jobs.sandbox.base import Run, SandboxError, Session
from jobs.sandbox.bubblewrap import Bubblewrap
from jobs.sandbox.environment import PROXY_PORT
from jobs.sandbox.view import INSIDE

_INNER_PORT = 3129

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


@dataclass(frozen=True)
class Codex:
    settings: PlanSettings

    def ask(self, question: Question[Critique]) -> Critique | Undecided:
        """As with any model, an answer that does not hold up goes back once."""
        assert self.settings.codex_path
        assert question.sources
        program = self.settings.codex_path.expanduser().resolve()
        if not program.is_file():
            return _failed("VERDICTBOT_CODEX_PATH names no file")
        where = (
            f"The repository is in {INSIDE.tree}. Read it with shell commands. Its copy of the plan may be out of date."
        )
        brief = "\n\n".join([prompt("model/ground-rules"), question.prompt, where, *question.context, question.item])
        try:
            with relaying(self.settings) as relay, _sandbox(program, relay).session(question.sources.head) as session:
                answer = self._run(session, program, relay, brief)
                if isinstance(answer, Critique) and (fault := question.error_in(answer)):
                    retry = [
                        brief,
                        fence("answer", answer.model_dump_json()),
                        prompt("model/correction"),
                        fence("faults", fault),
                    ]
                    answer = self._run(session, program, relay, "\n\n".join(retry))
        except SandboxError as error:
            return _failed(str(error).rstrip("."))
        if isinstance(answer, Critique) and (fault := question.error_in(answer)):
            return _failed(f"its answer did not hold up: {shorten(fault, 300)}")
        return answer

    def _run(self, session: Session, program: Path, relay: Relay, brief: str) -> Critique | Undecided:
        schema = json.dumps(_closed(json_schema(Critique)))
        for name, text in {"brief": brief, "schema.json": schema, "config.toml": _CONFIG, "tunnel.py": _TUNNEL}.items():
            session.put(name, text.encode(errors="replace"))
        script = _script(program, self.settings.codex_model, relay.server_port)
        outcome = session.run(
            Run(script, self.settings.codex_timeout, env={"RELAY_TICKET": relay.ticket}, network=True)
        )
        answer = session.take("answer.json")
        if outcome.exit != 0:
            said = shorten(outcome.output.strip().rpartition("\n")[2], 200)
            return _failed(relay.fault or outcome.stopped or f"it exited {outcome.exit}: {said}")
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


def _sandbox(program: Path, relay: Relay) -> Bubblewrap:
    """The relay is the one host that is allowed."""
    usual = SandboxSettings.load()
    # npm puts the native program in a package beside the one that starts it.
    installation = next((each for each in program.parents if each.name == "@openai"), program)
    own = {
        "sandbox_allow_hosts": (f"127.0.0.1:{relay.server_port}",),
        "sandbox_show": (*usual.sandbox_show, installation),
    }
    return Bubblewrap(usual.model_copy(update=own))


def _closed(schema: JsonValue) -> JsonValue:
    """The API takes only objects that forbid other keys."""
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    return closed | {"additionalProperties": False} if schema.get("type") == "object" else closed


def _failed(cause: str) -> Undecided:
    return Undecided(code="codex-failed", reason=f"Codex gave no review: {cause}.")
