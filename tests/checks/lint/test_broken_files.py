import pytest

from config.policy import Policy
from jobs.checks.lint.broken_files import find_broken_files

OURS, MIDDLE, THEIRS = "<" * 7 + " HEAD", "=" * 7, ">" * 7 + " main"


def conflict(ours, theirs):
    return f"{OURS}\n{ours}\n{MIDDLE}\n{theirs}\n{THEIRS}\n"


def broken(repo, files, **policy):
    """`files` maps a path to its new text, or to its old and its new."""
    before = {path: texts[0] for path, texts in files.items() if isinstance(texts, tuple)}
    after = {path: texts[1] if isinstance(texts, tuple) else texts for path, texts in files.items()}
    found = find_broken_files(repo.change(before, after), Policy.model_validate(policy))
    return {finding.path: (finding.rule, finding.severity, finding.line) for finding in found}


def test_conflict_markers_block_in_any_text_file(repo):
    files = {
        "app.yml": ("a: 1\n", conflict("a: 2", "a: 3")),
        "crlf.txt": ("a\r\n", conflict("b", "c").replace("\n", "\r\n").encode()),
        "diff3.py": ("a = 1\n", conflict("a = 2\n" + "|" * 7 + " 1a2b3c4\na = 1", "a = 3")),
        "half.md": ("# A\n", f"{THEIRS}\n# A\n"),
        "yarn.lock": ("a\n", conflict("b", "c")),
        "tests/fixtures/users.json": ("1\n", conflict("2", "3")),
    }
    assert broken(repo, files) == dict.fromkeys(files, ("conflict-marker", "blocker", 1))


def test_what_only_looks_like_a_conflict_is_none(repo):
    files = {
        "docs/options.rst": f"Options\n{MIDDLE}\n",
        "README.md": ("# A\n", f"A conflict:\n\n```\n{conflict('a', 'b')}```\n"),
        "tests/fixtures/two-sides.txt": conflict("a", "b"),
        "tests/test_split.py": f'TEXT = """\n{conflict("a", "b")}"""\n',
        "prompt.txt": f"{'<' * 7} SEARCH\na\n{MIDDLE}\nb\n{'>' * 7} REPLACE\n",
        "old.txt": (conflict("a", "b"), conflict("a", "b") + "more\n"),
        "legacy/a.txt": conflict("a", "b"),
    }
    assert broken(repo, files, ignore=["legacy/**"]) == {}


def test_a_syntax_error_blocks_where_two_readings_agree(repo):
    files = {
        "new.py": "def f(:\n    pass\n",
        "return.py": "def f():\n    pass\nreturn 1\n",
        "indent.py": "def f():\nreturn 1\n",
        "print.py": ("print(1)\n", "print 1\n"),
        "fstring.py": ("a = 1\n", 'print(f"{a}"\nb = 2\n'),
        "a.js": "export function f() {\n  if (a) {\n  return 1\n}\n",
        "a.ts": ("f(1)\n", "f(g(1)\n"),
        "a.go": "package a\n\nfunc f() {\n",
        "a.rs": "fn f() { g(1; }\n",
        "run.sh": "if true; then\n  echo a\n",
        "a.json": '{"a": 1 "b": 2}',
        "locale.json": '{\n"a": "{{count}} items"\n"b": 2}',
        "package.json": '{"a": 1,}',
        "tsconfig.json": '{\n// why\n"a": 1 "b": 2}',
        ".github/workflows/ci.yml": "a: ${{ b }}\n  c: 1\n",
        "a.toml": "a = \n",
        "pom.xml": "<a><b></a>",
    }
    found = {path: result[:2] for path, result in broken(repo, files).items()}
    assert found == dict.fromkeys(files, ("syntax-error", "blocker"))


def test_one_parser_alone_does_not_block(repo):
    files = {"a.js": ("const a = 1\n", "const a = ;\n"), "a.json": ('{"a": 1}', '{"a": 1,}')}
    assert broken(repo, files) == dict.fromkeys(files, ("syntax-error", "major", 1))


def test_valid_files_templates_and_fixtures_are_no_syntax_error(repo):
    newer = ["type A[T = int] = list[T]", "def f[T](a: T): ...", 'a = f"{b["c"]}"', 'a = t"{b}"', "lazy import json"]
    newer += ["try:\n    f()\nexcept A, B:\n    pass", 'a = f"{\n    b\n}"']
    files = {
        **{f"newer{number}.py": ("a = 1\n", f"{code}\n") for number, code in enumerate(newer)},
        "types.ts": ("let a\n", 'export type * from "a";\ninterface A<in out T> { a: T }\n'),
        "tsconfig.json": ("{}", '{"a": 1,}'),
        "settings.json": ("{}", '{\n// why\n"a": 1}'),
        "events.json": '{"a": 1}\n{"a": 2}\n',
        "empty.json": ("{}", "\n"),
        "bom.json": b'\xef\xbb\xbf{"a": 1}\r\n',
        "stack.yml": "a: !Ref b\n---\nc: !!python/name:d\n",
        "chart/deploy.yaml": ("a: 1\n", "{{- if .Values.a }}\na: 1\n{{- end }}\n"),
        "values.json": '{"port": ${PORT}}',
        "{{cookiecutter.name}}/a.py": "import {{ cookiecutter.name }}\n",
        "tests/data/a.json": "{",
        "tests/cases/a.py": "def (:\n",
        "too-deep.yml": "[" * 200_000,
        "was-broken.yml": ("a: [\n", "a: [\nb\n"),
    }
    assert broken(repo, files) == {}


@pytest.mark.parametrize("path", ["a.py", "package.json"])
def test_a_conflict_is_one_finding_and_nothing_undecided(check, path):
    result = check({path: "{}\n"}, {path: conflict("{", "[")})
    assert ([finding.rule for finding in result.findings], result.undecided) == (["conflict-marker"], ())


def test_a_file_stays_unread_where_its_syntax_error_does_not_block(check):
    result = check({}, {"a.py": "def (((:\n"}, rules={"syntax-error": "nit"})
    assert [undecided.code for undecided in result.undecided] == ["unread-source"]


@pytest.mark.parametrize(("path", "rules"), [("a.py.rej", ["conflict-marker"]), ("b.py.rej", [])])
def test_what_a_patch_could_not_apply_to_a_file_blocks(check, path, rules):
    result = check({"a.py": "A = 1\n"}, {path: "@@ -1 +1 @@\n-A = 2\n+A = 3\n"})
    assert [finding.rule for finding in result.findings] == rules
