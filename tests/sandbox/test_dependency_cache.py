"""Setups with the real npm and pip, against a private mirror on loopback."""

import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from config.policy import SandboxPolicy, Step
from jobs.contracts.requirements import Command
from jobs.sandbox.checkout import SandboxCheckout, SandboxConfig
from tests.support.web import web_server

pytestmark = pytest.mark.slow

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
only_bubblewrap = pytest.mark.parametrize("backend", ["bubblewrap"])
VENV = "python3 -m venv --without-pip ~/venv"


def command(script, env=None):
    return Command(Step(run=script, env=env), "policy")


def entries():
    return sorted(Path(os.environ["VERDICTBOT_DATA_DIR"]).glob("dependencies-v1/*"))


@pytest.fixture
def review(make_sandbox):
    """Sets up a head, and gives what a script then prints, and whether the cache was used."""

    def run(setup, trusted, head, script, scope="one", env=None, step_env=None, **settings):
        policy = SandboxPolicy(env={"NPM_CONFIG_AUDIT": "false", **(env or {})})
        sandbox = make_sandbox(**settings)
        commands = [command(line, step_env) for line in setup]
        config = SandboxConfig(lambda: sandbox, policy, commands, trusted.commit, trusted=trusted, scope=scope)
        with SandboxCheckout(config, head) as checkout:
            tail = checkout.run(command(script)).tail
            assert checkout.setup_error is None, checkout.setup_runs
            assert [run.command for run in checkout.setup_runs] == setup
            return tail, checkout.setup_runs[0].note is not None

    return run


@pytest.fixture
def registry():
    def answer(request):
        if request.headers["Authorization"] != "Bearer canary":
            return 401, {}, b""
        manifest = json.dumps({"name": "tiny", "version": request.path[-9:-4]}).encode()
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
            (member := tarfile.TarInfo("package/package.json")).size = len(manifest)
            tar.addfile(member, io.BytesIO(manifest))
        return 200, {}, packed.getvalue()

    with web_server(answer) as server:
        yield server


def npm_project(registry, version, scripts):
    root = {"dependencies": {"tiny": version}}
    locked = {"version": version, "resolved": f"{registry.url}/tiny/-/tiny-{version}.tgz"}
    return {
        "package.json": json.dumps({**root, "scripts": scripts}),
        "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": {"": root, "node_modules/tiny": locked}}),
    }


@needs_npm
@only_bubblewrap
def test_a_pull_request_gets_a_copy_builds_its_own_code_and_leaves_nothing_behind(repo, review, registry):
    scripts = {"postinstall": "cat source >>node_modules/built"}
    trusted = repo.snapshot({**npm_project(registry, "1.0.0", scripts), "source": "main\n"})
    heads = [repo.snapshot({"source": "first\n"}), repo.snapshot({"source": "second\n"})]
    heads.append(repo.snapshot(npm_project(registry, "2.0.0", scripts)))
    script = "cat node_modules/built; grep -o '[0-9.]\\+' node_modules/tiny/*; git diff --stat; rm node_modules/tiny/*"
    mirror = registry.url.replace("://", "://canary@")
    results = [review(["npm ci"], trusted, head, script, sandbox_npm_mirror=mirror) for head in heads]
    assert results == [("first\n1.0.0", True), ("second\n1.0.0", True), ("second\n2.0.0", False)]
    assert [request.path for request in registry.seen] == ["/tiny/-/tiny-1.0.0.tgz", "/tiny/-/tiny-2.0.0.tgz"]
    (entry,) = entries()
    assert b"canary" not in entry.read_bytes()
    assert b"node_modules/built" not in entry.read_bytes()


def test_an_entry_is_kept_for_one_repository_and_one_environment(snapshot, review):
    for options in ({}, {}, {"scope": "other"}, {"env": {"MODE": "other"}}, {"step_env": {"MODE": "own"}}):
        assert review([VENV], snapshot, snapshot, "ls ~", **options) == ("venv", True)
    assert len(entries()) == 4


@only_bubblewrap
def test_a_damaged_entry_means_a_setup_without_the_cache_and_is_then_gone(snapshot, review):
    review([VENV], snapshot, snapshot, "true")
    (entry,) = entries()
    entry.write_bytes(entry.read_bytes().replace(b"site-packages = false", b"site-packages = wrong"))
    assert review([VENV], snapshot, snapshot, "grep -c wrong ~/venv/pyvenv.cfg") == ("0", False)
    assert entries() == []


@only_bubblewrap
def test_a_setup_that_fails_with_the_cache_is_done_again_without_it_in_a_fresh_tree(snapshot, review):
    answers = iter([500, 200])
    with web_server(lambda _: (next(answers), {}, b"")) as server:
        fetch = f"echo try >>tries; python3 -c \"import urllib.request as r; r.urlopen('{server.url}')\""
        allowed = server.url.removeprefix("http://")
        assert review([VENV, fetch], snapshot, snapshot, "cat tries", sandbox_allow_hosts=allowed) == ("try", False)


@only_bubblewrap
def test_a_cache_that_is_off_or_cannot_be_written_changes_nothing(snapshot, review, monkeypatch):
    monkeypatch.setenv("VERDICTBOT_SANDBOX_CACHE_MIB", "0")
    assert (review([VENV], snapshot, snapshot, "ls ~"), entries()) == (("venv", False), [])
    monkeypatch.delenv("VERDICTBOT_SANDBOX_CACHE_MIB")
    Path(os.environ["VERDICTBOT_DATA_DIR"], "dependencies-v1").touch()
    assert review([VENV], snapshot, snapshot, "ls ~") == ("venv", False)
