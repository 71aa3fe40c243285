import pytest

from jobs.ecosystems.registry import ECOSYSTEMS, call_of, ecosystem_of_path, ecosystems
from jobs.languages.registry import LANGUAGES
from jobs.projects.tracer import known_tools


def test_names_that_refer_to_other_registries_exist_there():
    assert [ecosystem.name for ecosystem in ecosystems()] == list(ECOSYSTEMS)
    assert {language for ecosystem in ecosystems() for language in ecosystem.languages} <= LANGUAGES.keys()
    assert {tool.ecosystem for tool in known_tools().values()} <= ECOSYSTEMS.keys()


def test_a_source_file_belongs_to_the_ecosystem_of_its_language():
    found = [ecosystem_of_path(path) for path in ("a.tsx", "a.vue", "a.pyi", "a.rs", "a.go", "a.md")]
    assert [ecosystem and ecosystem.name for ecosystem in found] == ["node", "node", "python", "cargo", "go", None]


@pytest.mark.parametrize(
    ("command", "program", "launchers"),
    [
        ("A=1 uv run --group dev python3.12 -m pytest -q", "pytest", ("uv", "python")),
        (".venv/bin/coverage run --source app -m pytest -q", "pytest", ("coverage",)),
        ("cross-env CI=1 npx c8 -r text ./node_modules/.bin/mocha -q", "mocha", ("npx", "c8")),
        ("./scripts/test -q", "./scripts/test", ()),
    ],
)
def test_the_program_is_found_behind_its_launchers(command, program, launchers):
    call = call_of(command)
    assert (call.program, call.arguments, call.launchers) == (program, ("-q",), launchers)
