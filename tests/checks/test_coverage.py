import re
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.policy import Policy
from jobs.checks.coverage import marked_diff, measure
from jobs.checks.tests.claims import read_claims
from jobs.context.changed_code import changed_statements, edited_statements
from jobs.runners.trace import NO_TEST, Trace, read_trace
from tests.support.cli import POLICY

# With nothing run, exactly the lines that end in `!` are missed.
SAMPLES = {
    "app.py": '''
        """About."""
        import sys
        LIMIT = int("3")
        try:
            import orjson
        except ImportError:
            orjson = None
            warn_about("orjson")
        @cache
        def price(
            items: list[int],
        ) -> int:
            """Total."""
            total: int
            log.debug("pricing %s", items)
            if verbose:
                self._logger.info("many")
            if sys.platform == "win32":
                total = 1
            if not items:  #!
                raise ValueError(  #!
                    "empty"
                )
            elif len(items) > LIMIT:  #!
                pass
            else:
                total = 2  #!
            try:
                charge(total)  #!
            except OSError:
                raise
            match total:  #!
                case 1:
                    return 0  #!
            for item in items: total += item  #!
        def enable_colours():
            if os.name != "nt":
                return
            call_kernel()
        def dump(rows):
            if orjson is None:
                raise MissingExtra()
            return orjson.dumps(rows)
        class Shape:
            sides = 3
            def area(self): ...
            def grow(self):
                raise NotImplementedError
        register(price)  #!
        if __name__ == "__main__":
            price([])
    ''',
    "app.ts": """
        import { a } from "./a";
        export interface Item { price: number }
        export const LIMIT = 3;
        export const double = (n: number) => n * 2; //!
        export function price(items: Item[]) {
          let total: number;
          console.warn("pricing");
          if (process.platform === "win32") {
            total = 1;
          }
          if (!items.length) //!
            throw new Error("empty"); //!
          else if (a) { //!
            const first = items[0]; //!
          }
          switch (total) { //!
            case 1:
              return 0; //!
            case 2:
              throw new Error(`unknown: ${total satisfies never}`);
            default:
              const other: never = total;
              throw new Error(`unknown: ${other}`);
          }
          items.forEach((item) => { //!
            total += item.price; //!
          });
        }
        export class Shape {
          sides = 3;
          area() {
            return 1; //!
          }
        }
    """,
    "app.go": """
        package app
        import "log"
        type Item struct{ Price int }
        var limit = 3
        func Price(items []Item) (int, error) {
            var total int
            log.Printf("pricing")
            n, err := count(items) //!
            if err != nil { //!
                return 0, err
            }
            switch n { //!
            case 1:
                total++ //!
            }
            return total, nil //!
        }
    """,
    "src/lib.rs": """
        use std::fmt;
        pub struct Item { price: u32 }
        impl Item {
            pub fn double(&self) -> u32 {
                let price = self.price; //!
                debug!("doubling");
                price * 2 //!
            }
        }
        #[cfg(test)]
        mod tests {
            #[test]
            fn doubles() { assert!(true); }
        }
    """,
    "src/main/java/App.java": """
        package app;
        import java.util.List;
        class App {
            int limit = 3;
            int price(int n) {
                LOGGER.info("pricing");
                int total = n; //!
                return total; //!
            }
        }
    """,
}
ASIDE = ("typing_tests/a.py", "src/a.bench.py")
BEFORE = "def price(n):\n    return n\n"
AFTER = "def price(n):\n    if n < 0:\n        n = -n\n        n += 1\n    if n > 9:\n\n\n        n = 9\n    return n\n"


def ran(path, *lines):
    return Trace(frozenset({path}), lines={(path, line): frozenset({NO_TEST}) for line in lines})


def changed(repo, before, after, **policy):
    return changed_statements(repo.change(before, after), Policy(**policy))


@pytest.mark.parametrize("path", SAMPLES)
def test_only_logic_has_to_run(repo, path):
    text = dedent(SAMPLES[path]).lstrip()
    [missed] = measure(changed(repo, {"README.md": ""}, {path: text}), ran(path), 0).coverage.missed
    assert list(missed.lines) == [at for at, line in enumerate(text.split("\n"), 1) if re.search(r"(#|//)!$", line)]


def test_a_platform_branch_counts_once_this_machine_has_taken_it(repo):
    text = "NT = os.name == 'nt'\ndef f(n):\n    if NT:\n        return 0\n    if n:\n        g()\n    return n\n"
    [missed] = measure(changed(repo, {"README.md": ""}, {"a.py": text}), ran("a.py", 3, 5, 7), 0).coverage.missed
    assert missed.lines == (6,)


def test_a_constant_that_the_version_decides_makes_a_platform_branch(repo):
    text = "if sys.version_info > (4,):\n    KIND = 1\ndef f(n):\n    g()\n    if n == KIND:\n        h()\n"
    assert not measure(changed(repo, {"README.md": ""}, {"a.py": text}), ran("a.py", 1, 4, 5), 0).coverage.missed


def test_missed_statements_are_one_finding_with_a_place_for_each_stretch(repo):
    result = measure(changed(repo, {"a.py": BEFORE}, {"a.py": AFTER}), ran("a.py", 2, 5, 9), 0)
    assert result.coverage.model_dump() == {"changed": 5, "run": 2, "missed": ({"path": "a.py", "lines": (3, 4, 8)},)}
    [finding] = result.findings
    assert (finding.rule, finding.severity, finding.line) == ("uncovered-change", "major", 3)
    assert [place.line for place in finding.locations] == [8]


@pytest.mark.parametrize(
    ("branch", "branches", "calls", "said", "severity"),
    [
        ("raise Bad(n)", 3, 3, "Add f", "nit"),
        ("ValueError(n)", 3, 3, "Add f", "nit"),
        ("return []", 3, 3, "Add f", "nit"),
        ("raise Bad(n)", 3, 0, "Tidy up", "major"),
        ("return n / 2", 3, 3, "Tidy up", "major"),
        ("return n / 2", 3, 25, "Add f", "nit"),
        ("return n / 2", 2, 3, "Add f", "nit"),
        ("return n / 2", 2, 3, "Add f\nAll tests pass.", "major"),
        ("return n / 2", 1, 0, "Add f", "major"),
        ("return n / 2", 1, 0, "Tidy up", "nit"),
        ("return n / 2", 1, 1, "Add f", "nit"),
    ],
)
def test_a_major_is_for_much_new_logic_or_most_of_what_is_announced(repo, branch, branches, calls, said, severity):
    text = "def f(n):\n" + f"    if n:\n        {branch}\n" * branches + "    g()\n" * calls
    trace = ran("a.py", *(at for at, line in enumerate(text.split("\n"), 1) if branch not in line))
    title, _, description = said.partition("\n")
    statements = changed(repo, {"README.md": ""}, {"a.py": text})
    [finding] = measure(statements, trace, 0, (), read_claims(title, description, [])).findings
    assert finding.severity == severity


@pytest.mark.parametrize(
    ("title", "new", "lines", "severity"),
    [
        ("Take a rate", "return fee(n, zone, rate)", [2], "nit"),
        ("Add rates", "return fee(n, zone, rate)", [2], "nit"),
        ("Add rates", "return fee(n, zone, rate)", [], "major"),
        ("Fix the fee", "return fee(n, zone, rate)", [2], "major"),
        ("Add rates", "return rate * weight(n)", [2], "major"),
        ("Weigh it", "return rate * weight(n)", [], "major"),
        ("Tidy up", "return rate * weight(n)", [], "nit"),
    ],
)
def test_a_missed_edit_matters_only_where_it_is_what_the_change_announces(repo, title, new, lines, severity):
    code = "def f(n):\n    if n > {}:\n        pass\n        {}\n"
    change = repo.change({"a.py": code.format(1, "return fee(n, zone)")}, {"a.py": code.format(2, new)})
    statements = changed_statements(change, Policy())
    edits, claims = edited_statements(change, statements), read_claims(title, "", [])
    [finding] = measure(statements, ran("a.py", *lines), 0, edits, claims).findings
    assert finding.severity == severity


@pytest.mark.parametrize(
    ("new", "description", "lines", "severity"),
    [
        ("g()", "", [], "nit"),
        ("g()", "", [2], "major"),
        ("g()", "All tests pass.", [], "major"),
        ("g()\n    h()\n    i()", "", [], "nit"),
        ("g()\n    h()\n    i()", "Adds retries.", [], "major"),
    ],
)
def test_a_fix_need_not_bring_the_first_test_of_a_file(repo, new, description, lines, severity):
    old = "def f():\n    return 1\ndef k():\n    j()\n"
    statements = changed(repo, {"a.py": old}, {"a.py": f"{old}    {new}\n"})
    [finding] = measure(statements, ran("a.py", 1, *lines), 0, (), read_claims("Fix k", description, [])).findings
    assert finding.severity == severity


@pytest.mark.parametrize(("mark", "severity"), [('skipIf(sys.maxsize, "tiny")', "nit"), ('skip("later")', "major")])
def test_missed_code_may_be_for_a_new_test_that_this_machine_skips(repo, review, mark, severity):
    tests = "import sys, unittest, a\nclass T(unittest.TestCase):\n    def test_1(self):\n        assert a.price(1)\n"
    repo.commit({POLICY: "verify: [python3 -m unittest]", "a.py": BEFORE, "test_a.py": tests})
    new = f"    @unittest.{mark}\n    def test_more(self):\n        assert a.price(-2) == 3\n"
    repo.write({"a.py": AFTER, "test_a.py": tests + new})
    findings = review().json["findings"]
    assert [item["severity"] for item in findings if item["rule"] == "uncovered-change"] == [severity]


@pytest.mark.parametrize(("body", "severity"), [("return 'um'", "nit"), ("return f'{n} um'", "major")])
def test_a_function_that_only_returns_a_text_needs_no_test(repo, body, severity):
    statements = changed(repo, {"README.md": ""}, {"de.py": f"def f():\n    g()\ndef at(n):\n    {body}\n"})
    [finding] = measure(statements, ran("de.py", 2), 0, (), read_claims("Add German", "", [])).findings
    assert finding.severity == severity


def test_it_blocks_exactly_below_the_minimum(repo):
    statements = changed(repo, {"a.py": BEFORE}, {"a.py": AFTER})

    @given(st.sets(st.sampled_from([2, 3, 4, 5, 8])), st.sampled_from([0, 20, 40.5, 60, 99, 100]))
    def holds(lines, minimum):
        findings = measure(statements, ran("a.py", *lines), minimum).findings
        expected = [] if len(lines) == 5 else [len(lines) * 20 < minimum]
        assert [finding.severity == "blocker" for finding in findings] == expected

    holds()


@pytest.mark.parametrize("trace", [Trace(), Trace(frozenset({"a.py"}), {"a.py": "it ran as a compiled copy"})])
def test_what_was_not_measured_is_never_missed_and_never_meets_a_minimum(repo, trace):
    statements = changed(repo, {"a.py": BEFORE}, {"a.py": AFTER})
    result = measure(statements, trace, 0)
    assert (result.coverage, result.findings, result.undecided) == (None, (), ())
    assert "not measured for `a.py`" in result.notes[0]
    assert [undecided.code for undecided in measure(statements, trace, 50).undecided] == ["coverage-not-measured"]


@pytest.mark.parametrize(
    "after",
    [
        {"a.py": 'def f(n: int) -> int:\n    total: int = g(\n        n, "x",\n    )  # why\n    return total\n'},
        {"a.py": "", "b.py": "import os\ndef f(n):\n    total = g(n, 'x')\n    return total\n"},
    ],
    ids=["reformatted", "moved"],
)
def test_code_that_is_only_moved_or_reformatted_is_not_changed_logic(repo, after):
    statements = changed(repo, {"a.py": "def f(n):\n    total = g(n, 'x')\n    return total\n"}, after)
    assert not [statement.line for statement in statements if statement.is_logic]


@pytest.mark.parametrize(
    ("before", "after", "is_changed"),
    [
        ("a + b", "(\n        a + b\n    )", False),
        ("'%s' % (g(a))", "'%s' % g(a)", False),
        ("g('one ' 'two')", 'g("one two")', False),
        ("'%s: %r' % (a, g(b))", 'f"{a}: {g(b)!r}"', False),
        ("cast(str, a).lower()", "typing.cast('str', a).lower()", False),
        ("'%s: %s' % (a, b)", "f'{b}: {a}'", True),
        ("'%r' % a", "f'{a}'", True),
        ("f'{a:.2f}'", "f'{a:.1f}'", True),
        ("cast(str, a)", "cast(str, b)", True),
        ("(a + b) * c", "a + b * c", True),
        ("g('one', 'two')", "g('one' 'two')", True),
    ],
)
def test_a_formatters_brackets_and_joined_strings_change_nothing(repo, before, after, is_changed):
    files = ({"a.py": f"def f():\n    return {value}\n"} for value in (before, after))
    assert bool(changed(repo, *files)) == is_changed


def test_only_an_exclusion_that_the_base_has_counts(repo):
    text = "def f():  # pragma: no cover\n    return 1\n"
    statements = changed(repo, {"a.py": text}, {"a.py": text.replace("1", "2"), "b.py": text.replace("1", "3")})
    assert [statement.path for statement in statements if statement.is_logic] == ["b.py"]


def test_tests_scripts_and_ignored_files_are_not_product_code(repo):
    files = dict.fromkeys(
        ("tests/test_a.py", "testing/data/a.py", "scripts/a.py", "examples/a.py", "legacy/a.py", *ASIDE), AFTER
    )
    assert changed(repo, {"README.md": ""}, files, ignore=["legacy/**"]) == ()


def test_the_diff_marks_the_added_lines_that_count(repo):
    change = repo.change({"a.py": BEFORE}, {"a.py": AFTER})
    [diff] = marked_diff(change, changed_statements(change, Policy()), ran("a.py", 2, 5, 9))
    marks = {line.number: line.ran for line in diff.lines if line.ran is not None}
    assert marks == {2: True, 3: False, 4: False, 5: True, 8: False}


@given(
    st.lists(st.sampled_from([b'{"watched": ["a"]}', b'{"file": "a", "lines": [1, "x"], "test": 3}', b"[", b"\xff"]))
)
def test_a_damaged_trace_gives_what_can_be_read(lines):
    trace = read_trace(b"\n".join(lines))
    assert trace.measures("a") == any(b"watched" in line for line in lines)
    assert bool(trace.tests_at("a", [1])) == any(b"lines" in line for line in lines)
