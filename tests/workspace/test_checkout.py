"""Submodules and LFS files: from the user's own clone, and from a host on loopback."""

import hashlib
import json
import subprocess
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.policy import Checkout, SandboxPolicy, Step
from jobs.contracts.requirements import Command
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig
from jobs.sandbox.unconfined import Unconfined
from jobs.workspace.host import Host, repository_named
from jobs.workspace.origin import Clone
from jobs.workspace.snapshot import Snapshot
from tests.support.repos import GIT_ENV, Repo
from tests.support.web import web_server

ALL = Checkout(submodules=True, lfs=True)
PICTURE = b"picture"
OID = hashlib.sha256(PICTURE).hexdigest()
POINTER = f"version https://lfs.example/spec/v1\noid sha256:{OID}\nsize {len(PICTURE)}\n"
LFS_FILES = {".gitattributes": "*.png filter=lfs -text\n", "art/a.png": POINTER, "sample.txt": POINTER}


def run(script, head, origin, trusted=None, checkout=ALL):
    config = SandboxConfig(
        Unconfined, SandboxPolicy(), (), head.commit, checkout=checkout, origin=origin, trusted=trusted
    )
    with SandboxCheckout(config, head) as checkout:
        return checkout.run(Command(Step(run=script), "policy")), checkout


def why_nothing_ran(*given):
    result, checkout = run("true", *given)
    assert (result.result, checkout.setup_error.code) == ("undecided", "missing-content")
    return checkout.setup_error.reason


def pin(repo, url, commit, name="lib"):
    repo.write({".gitmodules": f'\ufeff[submodule "{name}"]\r\n\tpath = lib\r\n\turl = {url}\r\n'})
    repo.git("add", ".gitmodules")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},lib")
    repo.git("commit", "--quiet", "--message", "Pin")
    return Snapshot(repo.repository, repo.git("rev-parse", "HEAD"))


def login(name):
    return f"Basic {b64encode(f'x-access-token:for {name}'.encode()).decode()}"


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def library(tmp_path):
    with Repo(tmp_path / "host/team/lib.git") as made:
        made.head = made.commit({"lib.txt": "library\n"})
        yield made


@pytest.fixture
def storage():
    with web_server(lambda _: (200, {}, PICTURE)) as server:
        yield server


@pytest.fixture
def server(tmp_path, storage):
    """git's own backend, and the LFS batch API. Each repository takes its own token alone."""

    def answer(asked):
        path, _, query = asked.path.partition("?")
        if path == "/object":
            return 302, {"Location": storage.url}, b""
        if path == "/picture":
            return 200, {}, made.picture
        if asked.headers["Authorization"] != login(path[1:].partition(".git")[0]):
            return 403, {}, b""
        if path.endswith("/info/lfs/objects/batch"):
            found = {"actions": {"download": {"href": made.url + made.href}}} if made.href else {"error": {"code": 404}}
            return 200, {}, json.dumps({"objects": [{"oid": OID, **found}]}).encode()
        env = {"GIT_PROJECT_ROOT": str(tmp_path / "host"), "GIT_HTTP_EXPORT_ALL": "1", "GIT_PROTOCOL": "version=2"}
        env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": asked.method}
        env |= {"CONTENT_TYPE": asked.headers.get_content_type(), **GIT_ENV}
        output = subprocess.run(["git", "http-backend"], input=asked.body, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body

    with web_server(answer) as made:
        made.href, made.picture = "/picture", PICTURE
        yield made


@pytest.fixture
def host(server, tmp_path):
    return Host(server.url, "team/app", lambda name: f"for {name}", tmp_path / "data", "scope")


def test_a_bumped_submodule_comes_from_the_host_with_those_inside_it_and_no_token(repo, library, host, tmp_path):
    with Repo(tmp_path / "host/team/inner.git") as inner:
        trusted = pin(repo, "../lib.git", pin(library, "../inner", inner.commit({"inner.txt": "inner\n"})).commit)
    (library.path / "lib").mkdir()
    head = pin(repo, "git@127.0.0.1:Team/lib", library.commit({"lib.txt": "newer\n"}))
    script = "cat lib/lib.txt lib/lib/inner.txt; git status --short; ! grep -ri -e authorization -e x-access-token ."
    result, checkout = run(script, head, host, trusted)
    assert (result.exit, result.tail, checkout.missing_content) == (0, "newer\ninner", None)


def test_a_url_that_the_default_branch_does_not_name_or_that_lies_elsewhere_is_never_asked(repo, host, server, storage):
    trusted = pin(repo, "../lib.git", "1" * 40)
    assert "does not name team/secrets" in why_nothing_ran(pin(repo, "../secrets.git", "1" * 40), host, trusted)
    elsewhere = pin(repo, f"{storage.url}/team/lib.git", "1" * 40)
    assert "nothing is fetched from elsewhere" in why_nothing_ran(elsewhere, host, elsewhere)
    assert server.seen == storage.seen == []


def test_a_commit_that_was_never_pushed_is_named(repo, library, host):
    head = pin(repo, "../lib.git", "1" * 40)
    assert "commit 111111111111 of the submodule `lib` could not be fetched" in why_nothing_ran(head, host, head)
    assert "cannot fetch" in why_nothing_ran(head, None, head)


def test_lfs_files_are_fetched_once_and_only_where_the_attributes_say(repo, host, server, storage):
    head = repo.snapshot({**LFS_FILES, ".lfsconfig": f"[lfs]\nurl = {storage.url}\n"})
    for _ in range(2):
        assert run("cat art/a.png; head -c 7 sample.txt; git status -s", head, host)[0].tail == "pictureversion"
    asked = [(request.path, request.headers["Authorization"]) for request in server.seen]
    assert asked == [("/team/app.git/info/lfs/objects/batch", login("team/app")), ("/picture", None)]
    assert storage.seen == []


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [({"href": None}, "does not have"), ({"picture": b"another"}, "another digest"), ({"href": "/object"}, "HTTPS")],
)
def test_an_lfs_file_that_is_absent_or_wrong_runs_nothing(repo, host, server, overrides, cause):
    vars(server).update(overrides)
    assert cause in why_nothing_ran(repo.snapshot(LFS_FILES), host)


def test_locally_content_comes_from_the_clone_whose_configuration_is_not_read(repo, library):
    repo.commit(LFS_FILES)
    head, clone = pin(repo, "https://elsewhere.example/lib", library.head), Clone(repo.path)
    assert "git lfs fetch" in why_nothing_ran(head, clone)
    repo.write({f".git/lfs/objects/{OID[:2]}/{OID[2:4]}/{OID}": PICTURE})
    assert "git submodule update" in why_nothing_ran(head, clone)
    repo.git("clone", "--quiet", "--bare", str(library.path), ".git/modules/lib")
    repo.write({".git/modules/lib/config": "[unreadable"})
    assert run("cat lib/lib.txt art/a.png", head, clone)[0].tail == "library\npicture"
    assert "lacks commit" in why_nothing_ran(pin(repo, "../x", library.head, name=library.path / ".git"), clone)


def test_content_that_the_policy_leaves_out_is_known_with_its_fix(repo):
    repo.commit(LFS_FILES)
    result, checkout = run("cat lib/lib.txt", pin(repo, "../lib", "1" * 40), None, checkout=Checkout())
    assert (result.result, checkout.setup_error) == ("fail", None)
    assert "`checkout: {lfs: true, submodules: true}`" in checkout.missing_content.reason


@pytest.mark.parametrize(
    ("url", "name"),
    [
        *((url, "team/lib") for url in ("../lib", "https://me@Git.example/Team/lib.git/", "git@git.example:team/lib")),
        ("../../other/lib.git", "other/lib"),
        *((url, None) for url in ("../../../x/lib", "https://git.example@other.example/team/lib", "/team/lib", "")),
        *((url, None) for url in ("https://git.example:8443/team/lib", "file://git.example/team/lib", "ext::a/b")),
    ],
)
def test_a_url_means_a_repository_on_the_host_or_nothing(url, name):
    assert repository_named(url, "https://git.example", "team/app") == name


@given(st.sampled_from(["../", "https://git.example/", "git@git.example:"]), st.text("a./:@%?#\\[ ", max_size=8))
def test_any_url_gives_at_most_two_plain_names(start, rest):
    if name := repository_named(start + rest, "https://git.example", "team/app"):
        assert [bool(part) and part not in (".", "..") for part in name.split("/")] == [True, True]
        assert not set(name) & set(":@%?#\\[ ")
