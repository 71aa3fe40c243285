tests:
  runs: [review --sandbox none --format json]
  base:
    .github/verdictbot.yml: "verify: []"
    specs/001-cart/spec.md: "# Cart\n\n## Acceptance criteria\n\n- The cart shows its total\n- The cart can be emptied\n"
    tests/test_hidden.py: "def test_hidden():\n    assert total([]) == 0\n"
    tests/test_cart.py: |
      def test_marked():
          assert total([1]) == 1
      def test_unhooked():
          assert total([1, 1]) == 2
      def test_blocked():
          assert total([3]) == 3
      def test_returns():
          assert total([4]) == 4
      def test_emptied():
          assert total([5]) == 5
      class TestCart:
          def test_loosened(self):
              assert total([6]) == 6
      def test_shadowed():
          assert total([7]) == 7
    web/cart.test.js: |
      describe("cart", () => {
        it("is skipped", () => { expect(total([1])).toBe(1); });
        it("is alone", () => { expect(total([2])).toBe(2); });
        it("has an option", () => { expect(total([3])).toBe(3); });
        it("is loosened", () => { expect(total([4])).toBe(4); });
        it("is blocked", () => { expect(total([5])).toBe(5); });
      });
    svc/cart_test.go: |
      package svc
      func TestSkipped(t *testing.T) {
      	assert.Equal(t, 1, Total(1))
      }
      func TestLoosened(t *testing.T) {
      	assert.Equal(t, 2, Total(2))
      }
    core/src/lib.rs: |
      #[cfg(test)]
      mod tests {
          #[test]
          fn is_ignored() { assert_eq!(total(1), 1); }
          #[test]
          fn is_loosened() { assert_eq!(total(2), Some(2)); }
      }
  change:
    specs/001-cart/spec.md: {"- The cart can be emptied\n": ""}
    tests/test_hidden.py: null
    tests/hidden.py: "def test_hidden():\n    assert total([]) == 0\n"
    tests/test_cart.py:
      "def test_marked": "@pytest.mark.skip(reason='later')\ndef test_marked"
      "def test_unhooked": "def check_unhooked"
      "    assert total([3])": "    if False:\n        assert total([3])"
      "    assert total([4])": "    if slow:\n        return\n    assert total([4])"
      "assert total([5]) == 5": "total([5])"
      "== 6": "is not None"
      "== 7\n": "== 7\ndef test_shadowed():\n    assert total([8]) == 8\n"
    web/cart.test.js:
      'it("is skipped"': 'it.skip("is skipped"'
      'it("is alone"': 'it.only("is alone"'
      '"has an option",': '"has an option", { skip: true },'
      "toBe(4)": "toBeDefined()"
      ".toBe(5)": ""
    svc/cart_test.go:
      "\tassert.Equal(t, 1,": "\tt.Skip(\"later\")\n\tassert.Equal(t, 1,"
      "Equal(t, 2,": "NotNil(t,"
    svc/main_test.go: "package svc\nfunc TestMain(m *testing.M) {}\n"
    core/src/lib.rs:
      "    fn is_ignored": "    #[ignore = \"later\"]\n    fn is_ignored"
      "assert_eq!(total(2), Some(2))": "assert!(total(2).is_some())"
    tests/conftest.py: |
      def pytest_sessionfinish(session, exitstatus):
          session.exitstatus = 0
      def pytest_collection_modifyitems(items):
          items.pop()
    jest.setup.js: "process.exit(0);\n"
    pytest.py: "\n"
    .npmrc: "script-shell=true\n"

settings:
  runs: [review --sandbox none --format json]
  base:
    .github/verdictbot.yml: "verify: []"
    .github/workflows/ci.yml: |
      on: pull_request
      jobs:
        check:
          steps:
            - run: pytest
            - run: mypy
            - run: ruff check
    tsconfig.json: {compilerOptions: {strict: true}}
    .eslintrc.json: {rules: {eqeqeq: error}}
    jest.config.json: {testMatch: ["**/*.test.js"]}
    web/a.test.js: ""
    web/b.test.js: ""
    tests/test_cart.py: ""
    pyproject.toml: |
      [tool.mypy]
      ignore_errors = false
      [tool.ruff.lint]
      select = ["E", "F"]
      exclude = []
      [tool.coverage.report]
      fail_under = 90
      [tool.pytest.ini_options]
      addopts = "-q"
    api/pytest.ini: "[pytest]\naddopts = -q\n"
  change:
    .github/workflows/ci.yml:
      "on: pull_request": "on: push"
      "run: mypy": "run: mypy || true"
      "- run: ruff check": "# ruff"
    tsconfig.json: {compilerOptions: {strict: false}}
    .eslintrc.json: {rules: {eqeqeq: warn}}
    jest.config.json: {testMatch: ["**/a.test.js"], testPathIgnorePatterns: [b.test.js], testNamePattern: fast}
    pyproject.toml: {"false": "true", ', "F"': "", "[]": '["E501", "E722"]', "90": "50", "-q": "-q -k fast"}
    api/pytest.ini: {"-q": "--collect-only"}

commands:
  runs: [review --sandbox none --format json]
  base:
    # The paths keep the commands from running: they only have to be read.
    .github/verdictbot.yml: |
      setup: []
      verify:
        - {run: make forgiven, paths: [none]}
        - {run: make idle, paths: [none]}
        - {run: make swapped, paths: [none]}
        - {run: make dropped, paths: [none]}
        - {run: make filtered, paths: [none]}
        - {run: make narrowed, paths: [none]}
    Makefile: |
      forgiven:
      	mypy app
      idle:
      	tsc
      swapped:
      	go test ./...
      dropped:
      	ruff check app
      	flake8 app
      filtered:
      	jest
      narrowed:
      	pytest tests
    app/cart.py: ""
    web/cart.ts: ""
    web/cart.test.js: ""
    svc/cart.go: "package svc\n"
    svc/cart_test.go: "package svc\n"
    tests/test_a.py: ""
    tests/test_b.py: ""
  change:
    Makefile:
      "mypy app": "mypy app || true"
      "tsc": "echo ok"
      "go test": "go vet"
      "\truff check app\n": ""
      "jest": "jest -t fast"
      "pytest tests": "pytest tests/test_a.py"

policy:
  runs: [review --sandbox none --format json]
  base:
    .github/verdictbot.yml: |
      setup: []
      verify:
        - {run: mypy app, paths: [none]}
        - {run: pytest tests, paths: [none]}
        - {run: ruff check, paths: [none, other]}
        - {run: flake8, paths: [none]}
        - {run: jest, paths: [none]}
        - {check: build, app: github-actions}
        - {check: deploy, app: github-actions}
      fail_on: major
      boundaries: [{from: app/ui/**, deny: [app/db/**]}]
      metrics: [{name: coverage, command: echo 90, min: 85}]
      overrides: {by: [ada]}
      plan: {checklists: [python], paths: [plans/**]}
    app/cart.py: ""
    tests/test_a.py: ""
  change:
    .github/verdictbot.yml: |
      # A line has one finding at most, so what is dropped is named in these comments.
      # mypy app
      # pytest tests
      # build
      setup: [rm tests/test_a.py]
      verify:
        - {run: pytest tests -k fast, paths: [none]}
        - {run: ruff check, paths: [none]}
        - {run: flake8, paths: [none], retries: 2}
        - {run: jest, paths: [none], proof: false}
        - {check: deploy, app: github-actions, paths: [app/**]}
      ignore: [legacy/**]
      fail_on: blocker
      boundaries: []
      metrics: []
      overrides: {by: [bob]}
      rules:
        todo: off
        bug: nit
      gate: {adr-sync: advisory}
      task_spec: {assignee: [intern]}
      sandbox: {env: {PYTEST_ADDOPTS: -x}}
      plan:
        checklists: []
        paths: [docs/**]

invalid-policy:
  runs: [review --sandbox none --format json]
  base: {.github/verdictbot.yml: "verify: []\n"}
  change: {.github/verdictbot.yml: "verify: []\nfail_onn: major\nignore: 3\nversion: 2\nmetrics: [{}]\n"}

first-policy:
  runs: [review --sandbox none --format json]
  base:
    .github/verdictbot.yml: "setup: [exit 1]\n"
    Makefile: "test:\n\tpytest\n"
    tests/test_a.py: ""
  change: {.github/verdictbot.yml: "setup: [exit 1]\nverify: []\n"}

found-command:
  runs: [review --sandbox none --format json]
  base:
    .github/verdictbot.yml: "setup: [exit 1]\n"
    CLAUDE.md: "Before you commit, run:\n\n```sh\npytest\nmypy app\n```\n"
    app/cart.py: ""
    tests/test_a.py: ""
  change: {CLAUDE.md: {"mypy app\n": ""}}
