"""What may be installed ahead, and what the cache's files do."""

import io
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile

import pytest

from config.policy import Policy, Step
from jobs.contracts.requirements import Command
from jobs.discovery.find import find_commands
from jobs.sandbox.dependency_cache import CacheStore, plan_setup
from tests.support.repos import Repo

VENV = "python3 -m venv ~/venv"
GET_UV = "command -v uv || (python3 -m venv ~/.local && ~/.local/bin/pip install uv)"


def npm_project(folder, scripts=None, **packages):
    return {
        f"{folder}/package.json": json.dumps({"scripts": scripts or {}}),
        f"{folder}/package-lock.json": json.dumps({"packages": {"": {}, **packages}}),
    }


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with Repo(tmp_path_factory.mktemp("plans") / "repo") as repo:
        yield repo.snapshot(
            {
                "pyproject.toml": """
                    [project]
                    name = "My.App"
                    dependencies = ["web>=2", "sibling @ file:///sibling"]
                    optional-dependencies = {test = ["my-app[db,test]", "runner"], db = ["driver"], docs = ["site"]}
                """,
                "uv.lock": """
                    package = [{name = "my-app", source = {editable = "."}}, {name = "web", source = {registry = "r"}}]
                """,
                "deps/dev.txt": "\ufeff-r base.txt\r\nrunner==8 \\\r\n  --hash=sha256:00  # via a/b\r\n",
                "deps/base.txt": "web[fast]>=2; python_version > '3'\n-r dev.txt\n",
                "deps/self.txt": "-e .\n",
                "deps/wheel.txt": "vendored-1-py3-none-any.whl\n",
                **npm_project("plain"),
                **npm_project("hooks", {"prepare": "husky"}, **{"node_modules/a": {"hasInstallScript": True}}),
                **npm_project("packed", **{"node_modules/a": {"resolved": "file:a.tgz"}}),
                **npm_project("vendored"),
                "vendored/node_modules/a/index.js": "",
                "broken/package.json": "{",
                **dict.fromkeys(("api/go.mod", "api/go.sum", "api/main.go", "shared/go.mod"), ""),
            }
        )


def plan(project, *scripts, cwd="."):
    found = plan_setup([Command(Step(run=script, cwd=cwd), "policy") for script in scripts], project)
    return [command.step.run for command in found.ahead.commands], list(found.after), list(found.ahead.files)


def test_requirement_files_are_followed_and_leave_nothing_to_do(project):
    script = f"{VENV} && pip install -r deps/dev.txt"
    assert plan(project, GET_UV, script) == ([GET_UV, script], ["", ""], ["deps/base.txt", "deps/dev.txt"])


def test_a_python_project_is_never_installed_ahead_and_later_installs_keep_their_order(project):
    own, later = "pip install -e '.[test]' linter", "pip install web==2.1"
    ahead = f"{VENV} && pip install 'web>=2' driver runner linter"
    assert plan(project, f"{VENV} && {own}", later) == ([ahead, later], [own, later], [])


def test_uv_installs_all_but_local_packages_ahead(project):
    ahead, after, files = plan(project, "uv sync --locked --extra test")
    assert ahead == ["uv sync --extra test --frozen --no-install-package my-app"]
    assert (after, files) == (["uv sync --locked --extra test"], ["pyproject.toml", "uv.lock"])


def test_npms_scripts_are_left_for_the_real_tree(project):
    assert plan(project, "npm ci", cwd="plain")[:2] == (["npm ci --ignore-scripts"], [""])
    (after,) = plan(project, "npm ci", cwd="hooks")[1]
    assert after.startswith("npm rebuild && ")
    assert "npm run prepare" in after
    assert plan(project, "npm ci --ignore-scripts", cwd="hooks")[1] == ["npm rebuild --ignore-scripts"]


def test_go_compiles_ahead_with_every_modules_manifest_and_none_of_their_code(project):
    (ahead,), after, files = plan(project, "go mod download", cwd="api")
    assert ahead.startswith("go mod download && ")
    assert "go test" in ahead
    assert (after, files) == (["go mod download"], ["api/go.mod", "api/go.sum", "shared/go.mod"])


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "web", "tests/test_a.py": ""},
        {"pyproject.toml": "[project]", "uv.lock": "package = []", "tests/test_a.py": ""},
        {"package.json": '{"scripts": {"test": "jest"}, "dependencies": {"jest": "1"}}', "pnpm-lock.yaml": ""},
        {"go.mod": "", "a.go": ""},
    ],
)
def test_a_discovered_setup_is_cached_like_the_same_lines_in_a_policy(repo, files):
    snapshot = repo.snapshot(files)
    setup = find_commands(Policy(), snapshot, []).setup
    discovered = plan_setup(setup, snapshot)
    assert len(discovered.ahead.commands) == len(setup) > 0
    assert discovered == plan_setup([Command(command.step, command.source) for command in setup], snapshot)


def test_nothing_after_an_unknown_command_is_done_ahead(project):
    assert plan(project, f"{VENV} && make && pip install a", "pip install b") == ([VENV], ["make && pip install a"], [])


@pytest.mark.parametrize(
    ("script", "cwd"),
    [
        *(("npm ci", folder) for folder in ("packed", "vendored", "broken", "deps")),
        *((f"pip install -r deps/{name}.txt", ".") for name in ("self", "wheel", "absent", "../../outside")),
        *(
            (script, ".")
            for script in ("pip install $WHAT", "pip install a; make", "pip install --no-deps .", "uv run x")
        ),
        ("command -v app || pip install .", "."),
    ],
)
def test_an_install_that_may_depend_on_anything_else_is_not_cached(project, script, cwd):
    assert plan(project, script, cwd=cwd) == ([], [], [])


def add(store, key, data):
    with TemporaryFile() as archive:
        archive.write(data)
        archive.seek(0)
        return store.add(key, archive)


def test_the_store_drops_what_is_old_then_what_is_least_used_and_takes_nothing_too_large(tmp_path):
    store = CacheStore(tmp_path, max_bytes=350, days=7)
    for key, days in (("used", 3), ("idle", 2), ("old", 8)):
        add(store, key, b"x" * 100)
        os.utime(tmp_path / f"dependencies-v1/{key}.entry", (time.time() - days * 86400,) * 2)
    assert not store.has("old")
    assert store.copy_out("used", io.BytesIO())
    assert [add(store, "new", b"x" * 200), add(store, "huge", b"x" * 400)] == [True, False]
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["new.entry", "used.entry"]


def test_workers_that_write_and_read_one_entry_at_once_each_get_a_whole_one(tmp_path):
    def work(number):
        store, copy = CacheStore(tmp_path, max_bytes=2**30, days=7), io.BytesIO()
        return add(store, "key", bytes([number]) * 1_500_000) and store.copy_out("key", copy) and set(copy.getvalue())

    with ThreadPoolExecutor(4) as pool:
        assert [len(values) for values in pool.map(work, range(8))] == [1] * 8
