"""Codex as the critic. A script stands in for the CLI; the sandbox, the tunnel and the relay are real."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.plan.support import PATH, SOUND

KEY = "dummy-codex-key"
PROGRAM = """#!/usr/bin/env python3
import json, os, re, sys, urllib.request
base = re.search('base_url = "(.*)"', open(os.path.expanduser("~/.codex/config.toml")).read())[1]
seen = {"arguments": sys.argv, "environment": dict(os.environ), "beside": os.listdir(), "brief": sys.stdin.read()}
headers = {"Authorization": "Bearer " + os.environ["RELAY_TICKET"]}
answer = urllib.request.urlopen(urllib.request.Request(base + "/responses", json.dumps(seen).encode(), headers)).read()
open(sys.argv[sys.argv.index("--output-last-message") + 1], "wb").write(answer)
"""


class Api(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.seen.append((self.headers["authorization"], self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(self.server.status)
        self.end_headers()
        at = {"path": PATH, "line": 1, "quote": "# Export orders"}
        finding = {"severity": "Suggestion", "issue": "From Codex.", "proposal": "", "files": [], "at": at}
        self.wfile.write(json.dumps({"objections": [finding], "liberties": []}).encode())


@pytest.fixture
def api(tmp_path, monkeypatch):
    program = tmp_path / "codex"
    program.write_text(PROGRAM)
    program.chmod(0o755)
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.seen, server.status = [], 200
        for name, value in {
            "PATH": program,
            "API_KEY": KEY,
            "BASE_URL": f"http://127.0.0.1:{server.server_port}",
        }.items():
            monkeypatch.setenv(f"VERDICTBOT_CODEX_{name}", str(value))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_codex_criticises_from_an_empty_folder_and_never_holds_the_key(plans, model, api):
    review = plans.submit(SOUND, {".codex/config.toml": "model = 'theirs'\n"}).review(policy={"critic": "codex"})
    assert (review.result, review.design.critic, review.design.findings[0].issue) == ("pass", "codex", "From Codex.")
    [(authorization, body)] = api.seen
    inside = json.loads(body)
    assert (authorization, inside["beside"], model.asked("Critique")) == (f"Bearer {KEY}", [], [])
    assert inside["arguments"][1:4] == ["exec", "--sandbox", "read-only"]
    assert "exportOrders" in inside["brief"]
    assert KEY.encode() not in body
    assert model.env["ANTHROPIC_API_KEY"].encode() not in body


def test_a_codex_that_fails_is_inconclusive(plans, model, api):
    api.status = 401
    review = plans.submit(SOUND).review(policy={"critic": "codex"})
    assert (review.result, review.undecided[0].reason) == (
        "inconclusive",
        "Codex gave no review: its API answered 401.",
    )


def test_a_policy_alone_cannot_switch_codex_on(plans, model):
    review = plans.submit(SOUND).review(policy={"critic": "codex"})
    assert (review.design.critic, len(model.asked("Critique"))) == ("anthropic", 1)
    assert "has not enabled it" in review.notes[0]
