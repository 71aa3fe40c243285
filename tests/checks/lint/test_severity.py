"""What is worth acting on, what is a nit, and what is nothing."""

import json

import pytest

from jobs.checks.lint.undeclared_dependency import find_undeclared

ANY = "from typing import Any\n"
HABIT = "".join(f"export function f{number}(a: any) {{}}\n" for number in range(5))

NEW_FILES = [
    ("a.py", "def f(a: Any): ...", "major"),
    ("a.py", "def f(a: Optional[Any]): ...", "major"),
    ("a.py", "def f(a: Box[Any]): ...", "nit"),
    ("a.py", "def __getattr__(name: str) -> Any: ...", "nit"),
    ("a.py", "def f(a: Any): ...  # noqa: ANN401", "nit"),
    ("a.pyi", "def f(a: Any): ...", "nit"),
    ("examples/a.py", "def f(a: Any): ...", "nit"),
    ("a.py", "a = b  # type: ignore", "major"),
    ("a.py", "a = b  # type: ignore  # TODO fix this", "major"),
    ("a.py", "a = b  # type: ignore[assignment]", "nit"),
    ("a.py", "a = b  # type: ignore  # the stubs are wrong", "nit"),
    ("a.py", "# The stubs are wrong.\na = b  # type: ignore", "nit"),
    ("a.py", "# mypy: ignore-errors", "major"),
    ("a.ts", "let a: any[];", "major"),
    ("a.ts", "/** Loads the user. */\nfunction f(a: any) {}", "major"),
    ("a.ts", "f(a as any);", "major"),
    ("a.ts", "f(<any>a);", "major"),
    ("a.ts", "function f<T extends Box<any>>(...rest: any[]) {}", "nit"),
    ("a.ts", "throw new Error((token as any).type);", "nit"),
    ("a.ts", "type F = (a: any) => void;", "nit"),
    ("a.ts", "// @ts-ignore\nf();", "major"),
    ("a.ts", "// @ts-expect-error not in the types yet\nf();", "nit"),
    ("a.ts", "// @ts-nocheck too many errors", "major"),
    ("a.py", "try: f()\nexcept Exception:\n    pass", "major"),
    ("a.py", "try: f()\nexcept Exception:  # pragma: no cover\n    pass", "major"),
    ("a.py", "try: f()\nexcept Exception:\n    pass  # a callback must not fail the order", None),
    ("a.py", "try: f()\nexcept Exception:\n    # best effort\n    pass", None),
    ("a.py", "try: f()\nfinally:\n    try: g()\n    except Exception:\n        pass", "nit"),
    ("a.js", "p.catch(() => {}); // already closed", None),
    ("a.test.js", "p.catch(() => {});", "nit"),
    ("A.java", "class A { void f() { try { g(); } catch (IOException ignored) {} } }", None),
    ("test_a.py", "def test_a():\n    a = 1\n    assert True", "blocker"),
    ("test_a.py", "def test_a():\n    parse('0')\n    assert True", None),
    ("test_a.py", "def test_a():\n    import app\n    assert True", None),
    ("test_a.py", "def test_a(started_app): pass", None),
    ("test_a.py", "@pytest.mark.parametrize('a', [1])\ndef test_a(a, tmp_path): pass", "blocker"),
]


def severities(result):
    return {finding.path: finding.severity for finding in result.findings}


def test_in_new_files(check):
    files = {f"p{index}/{path}": f"{text}\n" for index, (path, text, _) in enumerate(NEW_FILES)}
    found = severities(check({}, files, rules={"unused-export": "off", "todo": "off"}))
    assert [(*case[:2], found.get(path)) for path, case in zip(files, NEW_FILES, strict=True)] == NEW_FILES


def test_a_habit_excuses_a_new_any_but_not_the_loss_of_a_type(check):
    before = {"old.ts": HABIT, "lost.ts": "function g(a: number[]) {}\n", "wide.ts": "function h(a: unknown) {}\n"}
    after = {"new.ts": "let a: any;\n", "lost.ts": "function g(a: any[]) {}\n", "wide.ts": "function h(a: any) {}\n"}
    assert severities(check(before, after)) == {"new.ts": "nit", "lost.ts": "major", "wide.ts": "nit"}


def test_one_suppression_on_the_base_excuses_another_but_one_any_does_not(check):
    suppression = "// @ts-ignore\nf();\n"
    after = {"quiet.ts": f"{suppression}g();\n", "loose.ts": "let b: any;\n"}
    assert severities(check({"old.ts": f"{suppression}let a: any;\n"}, after)) == {
        "quiet.ts": "nit",
        "loose.ts": "major",
    }


@pytest.mark.parametrize(("types", "severity"), [(2, "major"), (8, "nit")])
def test_one_weak_type_among_many_new_ones_is_a_nit(check, types, severity):
    typed = "".join(f"let a{number}: string;\n" for number in range(types))
    after = {"a.ts": f"{typed}let b: any;\n"}
    assert severities(check({}, after)) == {"a.ts": severity}
    assert severities(check({}, {"b.ts": f"// @ts-nocheck\n{typed}"})) == {"b.ts": "major"}


@pytest.mark.parametrize(("before", "severity"), [("let a, b, c;\n", "nit"), ("let a, b;\n", "major")])
def test_one_weak_type_may_come_with_fewer_types_for_old_code(check, before, severity):
    after = "let a: string, b: string, c: string;\nf(a as any);\n"
    assert severities(check({"a.ts": before}, {"a.ts": after})) == {"a.ts": severity}


@pytest.mark.parametrize(("kept", "severity"), [("", "nit"), ("let a: any;\n", "major")])
def test_a_file_that_has_no_more_than_before_is_no_weaker(check, kept, severity):
    assert severities(check({"a.ts": "let a: any;\n"}, {"a.ts": f"{kept}f(b as any);\n"})) == {"a.ts": severity}


def test_a_change_cannot_bring_its_own_habit(check):
    assert severities(check({}, {"index.ts": HABIT})) == {"index.ts": "major"}


@pytest.mark.parametrize(("old", "severity"), [("list[int]", "major"), ("list", "nit")])
def test_a_type_argument_is_major_only_in_place_of_a_precise_one(check, old, severity):
    result = check({"a.py": f"{ANY}def _f(a: {old}): ...\n"}, {"a.py": f"{ANY}def _f(a: list[Any]): ...\n"})
    assert severities(result) == {"a.py": severity}


def test_any_weakens_nothing_where_there_were_no_types(check):
    before = {"a.py": "def _f(a, b=1): ...", "b.py": "def _g(c, d, e, f, g): ...", "c.py": "def _g(self, b): ..."}
    after = dict.fromkeys(before, f"{ANY}def _f(a: int, b: Any): ...\n")
    assert severities(check(before, after)) == {"a.py": "nit", "b.py": "nit", "c.py": "major"}


def test_a_file_that_logs_with_prints_may_print_more(check):
    logs = "console.log(1);\n" * 3
    result = check({"a.js": logs, "b.js": "f();\n"}, {"a.js": f"{logs}console.log(2);\n", "b.js": "console.log(2);\n"})
    assert severities(result) == {"b.js": "nit"}


def test_a_dependency_in_two_manifests_is_one_major(check):
    files = {"requirements.txt": "left_pad\n", "pyproject.toml": "[project]\ndependencies = ['left-pad']\n"}
    assert sorted(severities(check({}, files)).values()) == ["major", "nit"]


def test_only_a_dependency_that_users_install_is_major(check):
    files = {
        "package.json": json.dumps({"dependencies": {"a": "1", "@types/b": "1"}, "devDependencies": {"c": "1"}}),
        "pyproject.toml": "[project]\ndependencies = ['d']\noptional-dependencies = {fast = ['e'], docs = ['f']}\n"
        "[dependency-groups]\nwork = ['g']\n",
        "requirements.txt": "h\ntypes-i\np; python_version < '3.11'\n",
        "requirements-dev.txt": "j\n",
        "Cargo.toml": "[dependencies]\nk = '1'\n[dev-dependencies]\nl = '1'\n",
        "composer.json": json.dumps({"require": {"m/m": "1"}, "require-dev": {"n/n": "1"}}),
        "examples/requirements.txt": "o\n",
    }
    findings = check({}, files).findings
    assert len(findings) == 16
    majors = {finding.issue.split("`")[1] for finding in findings if finding.severity == "major"}
    assert majors == {"a", "d", "h", "k", "m/m"}


def test_a_requirement_that_an_extra_repeats_is_still_required(check):
    files = {"setup.py": "setup(install_requires=['a'], extras_require={'all': ['a', 'b']})\n"}
    found = {finding.issue.split("`")[1]: finding.severity for finding in check({}, files).findings}
    assert found == {"a": "major", "b": "nit"}


def test_a_dependency_is_named_by_a_function_of_it(repo):
    change = repo.change({}, {"requirements.txt": "wcmatch\n"})
    assert find_undeclared(change, change.files, "Use glob").findings
    assert not find_undeclared(change, change.files, "Use wcmatch.glob").findings
