# yaml-language-server: $schema=../docs/schemas/policy.json
version: 1
setup:
  - python3 -m venv ~/venv
  - pip install --no-deps --require-hashes -r requirements/run.txt -r requirements/dev.txt
  - pip install --no-deps --editable .
verify:
  - ruff check . && ruff format --check .
  - {run: mypy && lint-imports, paths: ["*.py", pyproject.toml]}
  # Tests that start a sandbox cannot run inside one, so CI runs the whole suite.
  - pytest tests/{checks/lint,config,formats,languages,model,plan,report,specs,verdict} --ignore tests/plan/test_codex.py
