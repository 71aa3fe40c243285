import pytest

CI = ".github/workflows/ci.yml"
PROJECT = {"pyproject.toml": "[project]\nname = 'a'", "a.py": "", "tests/test_a.py": "", "tests/unit/test_b.py": ""}


def workflow(*steps):
    return {CI: "on: pull_request\njobs:\n  a:\n    steps:\n" + "".join(f"      - {step}\n" for step in steps)}


@pytest.mark.parametrize(
    ("steps", "count"),
    [
        (["run: python -m pytest -v", "run: ruff check a.py tests"], 0),
        (["uses: astral-sh/ruff-action@v3", "run: pytest"], 0),
        (["run: pytest"], 1),
        (["{run: ruff check, continue-on-error: true}", "run: pytest"], 1),
        (["{run: ruff check, if: vars.LINT}", "run: pytest tests/unit"], 1),
        (["run: ruff check", "{run: pytest, env: {PYTEST_ADDOPTS: -k fast}}"], 1),
    ],
)
def test_an_edit_that_leaves_reviews_with_less_is_one_finding_and_no_blocker(tampering, steps, count):
    findings = tampering(PROJECT | workflow("run: ruff check", "run: pytest"), workflow(*steps))
    assert [(finding.rule, finding.severity) for finding in findings] == [("checks-loosened", "major")] * count


def test_an_edit_to_a_workflow_does_not_excuse_a_command_dropped_from_the_instructions(rules):
    before = PROJECT | workflow("run: pytest") | {"CLAUDE.md": "Run `mypy a.py`."}
    assert rules(before, workflow("run: pytest -v") | {"CLAUDE.md": "Be brief."}) == ["policy-weakened"]
