import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.policy import Policy, Step
from jobs.discovery.find import find_commands
from jobs.discovery.setup import find_setup
from jobs.ecosystems.base import ProjectCommand
from jobs.ecosystems.files import ProjectFiles
from jobs.projects.graph import find_projects
from jobs.projects.tasks import expand
from jobs.projects.tracer import CommandTracer
from tests.support.repos import Repo

TOX_INI = """
[tox]
envlist = lint, docs, py3{10-12}-dj{4,5}, pypy3
[gh-actions]
python =
    3.10: py310
    3.12: py312
[testenv]
extras = test
deps =
    -r{toxinidir}/reqs.txt
    dj4: django<5
    dj5,pypy3: django>=5
setenv =
    MODE = {env:MODE:fast}
commands =
    -coverage erase
    {envpython} -m pytest \\
        !py312: --old \\
        {posargs:tests}
    diff-cover coverage.xml
[testenv:lint]
deps = black==24.1.0
commands = black .
[testenv:docs]
commands = sphinx-build docs out
[testenv:inner]
changedir = tests
commands = pytest -c {toxinidir}/tox.ini
[testenv:odd]
commands = pytest {distshare}
[testenv:loop]
commands = {[testenv:loop]commands} {[testenv:loop]commands}
[testenv:unit]
commands = python build.py
    pytest
[testenv:tests]
commands = python -m django test
"""
TOX_TOML = """
env_list = ["3.12", "3.11", "type"]
[env_run_base]
dependency_groups = ["test"]
commands = [["pytest", { replace = "posargs", default = ["-q"], extend = true }]]
[env.type]
commands = [["mypy", "{tox_root}"]]
"""
NOXFILE = """
import nox
FILES = ["app", "tests"]
nox.options.sessions = ["tests", "lint"]

def check(session, tool):
    session.run(tool, *FILES)

@nox.session(python=["3.11", "3.12"])
def tests(session):
    session.install("-e", ".[test]")
    args = ["-q"]
    if session.posargs:
        args += session.posargs
    session.run("pytest", *args)

@nox.session(name="lint")
def style(session):
    session.install("flake8")
    check(session, "flake8")

@nox.session
def types(session):
    if os.environ.get("STRICT"):
        check(session, "mypy")
"""
PYPROJECT = """
[project]
name = "app"
optional-dependencies = { test = ["pytest"], fast = ["ujson"], dev = ["ipython"] }
[build-system]
[dependency-groups]
lint = ["ruff"]
dev = ["pytest", "trio"]
[tool.hatch.envs.default]
features = ["test"]
scripts = { test = "pytest {args:tests}", cov = ["test --cov", "- coverage html"] }
[tool.hatch.envs.types]
extra-dependencies = ["mypy"]
scripts.check = "mypy {args:app}"
[tool.poe.tasks]
test = "pytest"
all = ["test", { cmd = "ruff check ." }]
"""
JUSTFILE = """
runner := env("RUNNER", "pytest")
alias t := test

all: (test "-q") lint
[windows]
lint:
    lint.bat
[unix]
lint:
    @ruff check \\
        .
install:
    pip install -e .
ci: install test
    uvx mypy@1.8.0 app
test *args:
    {{ runner }} {{args}}
"""
FILES = {
    "tox.ini": TOX_INI,
    "new/tox.toml": TOX_TOML,
    "broken/tox.ini": "commands",
    "noxfile.py": NOXFILE,
    "pyproject.toml": PYPROJECT,
    "justfile": JUSTFILE,
    "Makefile": "lint:\n\ttox -e lint\n",
    "reqs.txt": "attrs",
    "tests/test_a.py": "def test_a(): ...",
    "web/package.json": '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}',
    "web/package-lock.json": "{}",
}
VENV = "python3 -m venv ~/venv && pip install"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    with Repo(tmp_path_factory.mktemp("tasks") / "repo") as repo:
        yield ProjectFiles(repo.snapshot(FILES), ())


def expanded(files, command):
    return expand(files, CommandTracer(files), ProjectCommand(command, ".", "ci.yml"), {"python": "3.12"})


@pytest.mark.parametrize(
    ("command", "commands"),
    [
        ("tox", ["python -m pytest tests", "black . --check"]),
        ("TOXENV=py310-dj4 python -m tox -- -x", ["python -m pytest --old -x"]),
        ("uvx --with tox-uv tox run -e lint,inner", ["black . --check", "pytest -c ../tox.ini"]),
        ("tox -e unit", ["python build.py && pytest"]),
        ("tox -e tests", ["python -m django test"]),
        ("tox --notest", []),
        ("just ci", ["pytest", "mypy app"]),
        ("make lint", ["black . --check"]),
        ("cd new && tox", ["pytest -q", "mypy ."]),
        ("nox", ["pytest -q", "flake8 app tests"]),
        ("nox -s tests-3.12 -- -x", ["pytest -q -x"]),
        ("hatch run +py=3.12 cov", ["pytest --cov"]),
        ("hatch run types:check", ["mypy app"]),
        ("hatch test --cover --python 3.12", ["pytest tests"]),
        ("hatch fmt --check -f", ["ruff format --check --line-length 120 ."]),
        ("uv run --python 3.12 poe all", ["pytest", "ruff check ."]),
        ("uv run --with attrs coverage run -m pytest tests/*.py", ["coverage run -m pytest tests/*.py"]),
        ("uvx ruff@0.5.0 format .", ["ruff format . --check"]),
        ("npx prettier --write '**/*.js'", ["npx prettier '**/*.js' --check"]),
    ],
)
def test_a_task_runner_or_fixer_comes_down_to_plain_commands(files, command, commands):
    assert [plain.command for plain in expanded(files, command).commands] == commands


@pytest.mark.parametrize("command", ["pytest", "uv run pytest", "ruff check .", "pytest --snapshot-update", "just all"])
def test_any_other_command_stays_as_it_is(files, command):
    assert expanded(files, command) is None


def test_an_environment_brings_its_variables_and_dependencies(files):
    (command,) = expanded(files, "tox -e py312-dj5").commands
    assert command.env == (("MODE", "fast"),)
    assert command.installs == ("pip install '.[test]' -r./reqs.txt 'django>=5'",)


@pytest.mark.parametrize(
    ("command", "left_out", "reason"),
    [
        ("tox", "tox -e docs", "no test, lint or type check"),
        ("tox", "diff-cover coverage.xml", "no test, lint or type check"),
        ("tox", "tox -e py312-dj5", "repeats `tox -e py312-dj4`"),
        ("tox -e odd", "tox -e odd", "{distshare}"),
        ("tox -e loop", "tox -e loop", "to follow"),
        ("tox -c broken", "tox -c broken", "broken/tox.ini could not be parsed"),
        ("nox -s types", "nox -s types", "line 23"),
        ("hatch run absent:x", "hatch run absent:x", "no environment `absent`"),
    ],
)
def test_what_cannot_run_is_named_with_its_reason(files, command, left_out, reason):
    assert reason in {item.command: why for item, why in expanded(files, command).left_out}[left_out]


class EditedFiles(ProjectFiles):
    def __init__(self, files, texts):
        super().__init__(files.trusted, ())
        self.texts = texts

    def text(self, path):
        return self.texts.get(path) or super().text(path)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_damaged_settings_give_commands_or_reasons_and_never_an_error(files, data):
    calls = {"tox.ini": "tox -e ALL", "new/tox.toml": "tox -c new", "noxfile.py": "nox", "justfile": "just ci"}
    path, command = data.draw(st.sampled_from([*calls.items(), ("pyproject.toml", "hatch run cov")]))
    text = FILES[path]
    start = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.text("{}[]:,=\\'\n -*", max_size=3))
    edited = EditedFiles(files, {path: text[:start] + damage + text[start + data.draw(st.integers(0, 20)) :]})
    expansion = expanded(edited, command)
    assert expansion or path == "justfile"
    assert not expansion or all(why for _, why in expansion.left_out)


def test_just_is_followed_through_aliases_dependencies_and_arguments(files):
    tracer = CommandTracer(files)
    calls = [
        (run.tool, *run.call.arguments) for script in ("just", "just t -x") for run in tracer.trace(script, ".").runs
    ]
    assert calls == [("pytest", "-q"), ("ruff", "check", "."), ("pytest", "-x")]
    assert tracer.trace("just absent", ".").skip_reason


def setup_for(files, *commands):
    origins = [ProjectCommand(run, folder, "ci.yml", installs=tuple(installs)) for run, folder, *installs in commands]
    steps = [Step(run=origin.command, cwd=origin.folder) for origin in origins]
    return [
        found.step.run for found in find_setup(files, find_projects(files), CommandTracer(files), steps, "", origins)
    ]


def test_setup_installs_what_ci_does_and_the_linters_apart(files):
    assert setup_for(
        files,
        (
            "pytest --cov",
            ".",
            "python -m pip install -U pip tox",
            "pip install -e .[fast] -r reqs.txt 'pytest<9' pytest-cov",
        ),
        ("mypy .", ".", "pip install -i https://example.test/simple mypy==1.8.0 git+https://example.test/a $TOOL"),
        ("ruff check", "."),
    ) == [
        f"{VENV} -e '.[fast]' -r reqs.txt 'pytest<9' pytest-cov",
        "pip install mypy==1.8.0",
        "pip install -U pip && pip install --group lint",
    ]


def test_setup_takes_npms_flags_and_global_tools(files):
    assert setup_for(files, ("npm test", "web", "npm i -g npm@10 c8", "npm ci --legacy-peer-deps")) == [
        "npm ci --legacy-peer-deps",
        "npm install -g --prefix ~/.local c8",
    ]


def test_uv_brings_the_dev_group_unasked(files):
    assert setup_for(files, ("pytest", ".", "uv sync")) == [f"{VENV} -U pip && pip install -e . --group dev"]


def test_setup_installs_just(files):
    assert "rust-just" in setup_for(files, ("just test", "."))[-1]


@pytest.mark.parametrize(
    ("others", "verify"),
    [
        ({"tox.ini": "[testenv:types]\ncommands = mypy ."}, ["mypy .", "python -m pytest"]),
        (
            {"CLAUDE.md": "See [`bin/check`](bin/check), and run `bin/test.md`.", "bin/test.md": "a"},
            ["python -m pytest"],
        ),
        ({"tox.ini": "[testenv]\ndeps = attrs\ncommands = pytest tests"}, ["pytest tests"]),
        ({"CLAUDE.md": "Run `python -m unittest -k one`."}, ["python -m pytest"]),
        ({"Makefile": "test:\n\tchmod +x run\n\tpytest\n", "CLAUDE.md": "Run `make test`."}, ["make test"]),
    ],
)
def test_what_is_selected(repo, others, verify):
    found = find_commands(Policy(), repo.snapshot({"tests/test_a.py": "def test_a(): ..."} | others), [])
    assert [command.step.run for command in found.verify] == verify
