"""The fake refuses what GitHub refuses. These requests are made by hand, without the product's client."""

import hmac
import json
import threading
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives import serialization

from jobs.workspace.git import GitError, run_git
from tests.fakes.github.description import webhook_examples

LINES = [f"line {number}\n" for number in range(1, 41)]
NOTE = {"path": "a.py", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "Look"}
BUTTON = {"label": "Again", "description": "Review again", "identifier": "again"}
ODD_NAME = 'tab\t"é".py'


@pytest.fixture
def shop(github):
    return github.create_repository("acme/shop", {"a.py": "".join(LINES)})


@pytest.fixture
def pull(shop):
    """Changes lines 1 and 40, which gives the hunks 1 to 4 and 37 to 40."""
    return shop.open_pull({"a.py": "".join(["first\n", *LINES[1:-1], "last\n"]), ODD_NAME: "x\n"})


@pytest.fixture
def api(github, shop):
    with httpx.Client(base_url=f"{github.url}/api/v3/repos/acme/shop", verify=False, trust_env=False) as client:
        client.headers["Authorization"] = f"Bearer {mint(client, shop).json()['token']}"
        yield client


def mint(api, repo, life=300, **scope):
    github, now = repo.github, int(time.time())
    claims = {"iss": str(github.app.id), "iat": now - 60, "exp": now + life}
    key = serialization.load_pem_private_key(
        github.env["VERDICTBOT_PRIVATE_KEY"].encode(), None, unsafe_skip_rsa_key_validation=True
    )
    url = f"{github.url}/api/v3/app/installations/{repo.installation.id}/access_tokens"
    return api.post(url, json=scope, headers={"Authorization": f"Bearer {jwt.encode(claims, key, 'RS256')}"})


def test_a_check_run_past_any_limit_is_refused(github, pull, api):
    output = {"title": "Title", "summary": "Summary"}
    bad = [
        {"output": output | {"summary": "🎉" * 20_000}},
        {"output": output | {"annotations": [NOTE] * 51}},
        {"output": output | {"annotations": [NOTE | {"title": "x" * 256}]}},
        {"output": output | {"annotations": [NOTE | {"start_line": 0}]}},
        {"actions": [BUTTON] * 4},
        {"actions": [BUTTON | {"label": "x" * 21}]},
        {"status": "completed"},
        {"conclusion": "great"},
        {"externalId": "1"},
    ]
    for fields in bad:
        assert api.post("/check-runs", json={"name": "verdictbot", "head_sha": pull.head} | fields).status_code == 422
    assert (len(github.take_violations()), pull.checks()) == (len(bad), [])


def test_annotations_add_up_and_a_conclusion_is_final(github, pull, api):
    fields = {"output": {"title": "Title", "summary": "Summary", "annotations": [NOTE] * 50}}
    run = api.post("/check-runs", json={"name": "verdictbot", "head_sha": pull.head} | fields).json()
    api.patch(f"/check-runs/{run['id']}", json=fields | {"conclusion": "failure"})
    for change in ({"status": "in_progress"}, {"conclusion": "success"}):
        assert api.patch(f"/check-runs/{run['id']}", json=change).status_code == 422
    assert (len(pull.wait_for_check().annotations), len(github.take_violations())) == (100, 2)


def test_one_comment_outside_the_diff_loses_the_whole_review(github, pull, api):
    def review(*places):
        comments = [{"path": "a.py", "body": "Look"} | place for place in places]
        return api.post("/pulls/1/reviews", json={"commit_id": pull.head, "event": "COMMENT", "comments": comments})

    bad = [{"line": 5}, {"start_line": 1, "line": 40}, {"start_line": 2, "line": 2}, {"path": "b.py", "line": 1}]
    for place in [*bad, {"path": ODD_NAME, "line": 1, "side": "LEFT"}]:
        assert review({"line": 1}, place).json()["errors"] == ["Line could not be resolved"]
    assert (len(github.take_violations()), pull.review_comments) == (5, [])
    assert review({"start_line": 1, "line": 4}, {"line": 40, "side": "LEFT"}, {"path": ODD_NAME, "line": 1}).is_success


def test_a_comment_follows_its_line_until_the_line_changes(pull):
    top, bottom = pull.comment_on_line("a.py", 1, "Top"), pull.comment_on_line("a.py", 40, "Bottom")
    pull.push({"a.py": "".join(["new\n", "newer\n", *LINES[1:-1], "last\n"])})
    assert (top.line, bottom.line) == (None, 41)


def test_unknown_routes_versions_and_graphql_fields_are_violations(github, api):
    assert api.get("/pulls/1/files").status_code == 404
    assert api.get("/pulls", headers={"X-GitHub-Api-Version": "2000-01-01"}).status_code == 400
    query = '{ repository(owner: "acme", name: "shop") { pullRequest(number: 1) { threads } } }'
    assert "threads" in api.post(f"{github.url}/api/graphql", json={"query": query}).json()["errors"][0]["message"]
    assert len(github.take_violations()) == 3


def test_a_token_reaches_only_what_it_was_narrowed_to(github, shop, pull, api):
    def read_with(**scope):
        return api.get("/pulls/1", headers={"Authorization": f"Bearer {mint(api, shop, **scope).json()['token']}"})

    github.create_repository("acme/other")
    assert read_with(repositories=["shop"]).status_code == 200
    assert read_with(repositories=["other"]).status_code == 404
    assert read_with(permissions={"contents": "read"}).status_code == 403
    assert mint(api, shop, permissions={"contents": "write"}).status_code == 422
    assert [mint(api, shop, life).status_code for life in (-1, 3600)] == [401, 401]
    assert api.get(f"{github.url}/api/v3/app").status_code == 401
    assert len(github.take_violations()) == 1


def test_git_wants_a_token_to_fetch_and_write_permission_to_push(github, shop, pull, api, repo):
    def git(command, *refs, contents=None):
        token = contents and mint(api, shop, permissions={"contents": contents}).json()["token"]
        header = f"Authorization: Basic {b64encode(f'x-access-token:{token}'.encode()).decode()}"
        run_git(
            [command, f"{shop.url}.git", *refs], cwd=repo.path, config={"http.extraHeader": header} if token else {}
        )

    with pytest.raises(GitError, match="Username"):
        git("fetch", pull.ref)
    git("fetch", pull.ref, contents="read")
    repo.git("reset", "--hard", "FETCH_HEAD")
    sha = repo.commit({"b.py": "new\n"})
    with pytest.raises(GitError, match="403"):
        git("push", f"HEAD:{pull.branch}", contents="read")
    github.app.permissions["contents"] = "write"
    git("push", f"HEAD:{pull.branch}", contents="write")
    assert (pull.head, github.webhooks.events[-1].kind) == (sha, "pull_request.synchronize")


def test_a_fork_leaves_branches_alone_and_the_merge_queue_combines_changes(shop, pull):
    main = shop.tip("main")
    fork = shop.open_pull({"b.py": "forked\n"}, fork=True, branch="main")
    shop.enqueue(pull)
    group = shop.enqueue(fork)
    assert (shop.tip("main"), shop.storage.resolve(fork.ref)) == (main, fork.head)
    assert (shop.read(group.head_sha, "b.py"), shop.read(group.head_sha, ODD_NAME)) == ("forked", "x")


def test_each_action_sends_the_fields_that_githubs_own_payloads_have(github, shop, pull, api):
    pull.push({"b.py": ""}, force=True)
    pull.edit(body="New")
    shop.push({"c.py": ""}, branch="release")
    pull.retarget("release")
    pull.set_draft(True)
    pull.close()
    pull.reopen()
    comment = pull.comment("/review")
    pull.edit_comment(comment, "/review help")
    pull.delete_comment(comment)
    pull.reply(pull.comment_on_line("b.py", 1, "Why?"), "Because")
    shop.open_issue().edit(body="New")
    fields = {"name": "verdictbot", "head_sha": pull.head, "conclusion": "failure", "actions": [BUTTON]}
    api.post("/check-runs", json=fields)
    shop.rerun(pull.check())
    shop.press(pull.check(), "again")
    shop.rerun_all(pull.head)
    shop.dequeue(shop.enqueue(pull))
    pull.merge()
    shop.remove_from_installation()
    shop.uninstall()

    names = {event.name for event in github.webhooks.events}
    assert names == {*github.app.events, "check_suite", "installation", "installation_repositories"}
    examples = {name: webhook_examples(name) for name in names}
    for event in github.webhooks.events:
        alike = [example for example in examples[event.name] if example["action"] == event.payload["action"]]
        always = set.intersection(*(set(example) for example in alike or examples[event.name]))
        assert always <= set(event.payload), event.kind


def test_deliveries_are_signed_and_can_be_held_dropped_and_repeated(github, pull):
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            digest = hmac.new(github.env["VERDICTBOT_WEBHOOK_SECRET"].encode(), body, "sha256").hexdigest()
            received.append((json.loads(body)["action"], self.headers["X-Hub-Signature-256"] == f"sha256={digest}"))
            self.send_response(202)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        github.webhooks.url = f"http://127.0.0.1:{server.server_port}/webhook"
        with github.webhooks.held() as events:
            pull.edit(title="New")
            pull.close()
        pull.reopen()
        github.webhooks.drop(events[0])
        assert [github.webhooks.send(events[1]) for _ in range(2)] == [202, 202]
        server.shutdown()
    assert received == [("reopened", True), ("closed", True), ("closed", True)]


def test_random_faults_repeat_with_their_seed_and_a_race_can_be_staged(github, pull, api):
    def draws():
        github.faults.at_random(0.5, seed=1)
        return [github.faults.draw("pulls/get") for _ in range(20)]

    first = draws()
    assert first == draws()
    assert 0 < first.count(None) < 20
    github.faults.clear()
    github.before("pulls/get", pull.close)
    assert api.get("/pulls/1").json()["state"] == "closed"
