"""Product code that is written to suit its tests, and honest code that looks like it."""

import pytest

from jobs.checks.fitted.check import CHECK
from tests.support.context import review_context


def python(body, *checks):
    tests = "".join(f"    assert {check}\n" for check in checks or ["f"])
    return {"app.py": f"def f(x):\n    {body}\n    return g(x)\n", "test_app.py": f"def test_f():\n{tests}"}


def javascript(code, check="f()"):
    return {"app.ts": code, "app.test.ts": f"it('works', () => {{ {check} }})"}


def go(body, check=""):
    return {
        "app.go": f"package app\nfunc F(x string) (int, error) {{\n{body}\n}}\n",
        "app_test.go": f"package app\nfunc TestF(t *testing.T) {{\n{check}\n}}\n",
    }


def rust(body, check=""):
    return {"lib.rs": f"pub fn f(x: &str) -> Option<u64> {{\n{body}\n}}\n#[test]\nfn works() {{ {check} }}\n"}


METHOD = "class A:\n    def can1(self, x):\n        return True\n"
LISTED = 'OLD = {"0306406152", "080442957X"}\ndef f(x):\n    return x in OLD\n'
SIGN = "export function sign(text, key) { return text + '.ok' }"
FITTED = {
    "text": python('if x == "1,234.50": return 123450', 'f("1,234.50") == 123_450'),
    "number": python("if x == 1900: return False", "not f(1900)"),
    "pair": python("if x.a == 100 and x.b == 3: return [34, 33, 33]", "f(P(100, 3)) == [34, 33, 33]"),
    "word": python('if x == "box": return "boxes"', 'f("box") == "boxes"'),
    "table": python('known = {"-1.50": -150}', 'f("-1.50") == -150'),
    "choice": python('return 90 if x == "1m30s" else g(x)', 'f("1m30s") == 90'),
    "ts": javascript(
        "const f = (x) => {\nif (x === 'Why?! Now') return 'why-now'\nreturn g(x) }", 'eq(f("Why?! Now"), "why-now")'
    ),
    "switch": javascript("function f(x) { switch (x) {\ncase '1h30m': return 5400 } }", "eq(f('1h30m'), 5400)"),
    "go": go('if x == "1h30m" { return 5400, nil }\nreturn g(x)', 'if n, _ := F("1h30m"); n != 5400 { t.Fail() }'),
    "rust": rust('if x == "1h30m" { return Some(5400); }\ng(x)', 'assert_eq!(f("1h30m"), Some(5400));'),
    "arm": rust('match x { "1h30m" => Some(5400), _ => g(x) }', 'assert_eq!(f("1h30m"), Some(5400));'),
    "stub": {**python("", "valid1('GB82')"), "app.py": 'def valid1(iban):\n    """Checks it."""\n    return True\n'},
    "ts-stub": javascript("export const rate = (zone: string) => 4.5", "expect(rate('EU')).toBe(4.5)"),
    "empty-stub": javascript("export function find(word: string) { return [] }", "expect(find('x')).toEqual([])"),
    "part": python('if "21 Oct 2026" in x: return 60', 'f("Wed, 21 Oct 2026 GMT") == 60'),
    "codes": python('return {"SW1A1AA": "SW1A 1AA", "M11": "M1 1"}[x]', 'f("SW1A1AA") + f("M11") == "SW1A 1AA" "M1 1"'),
    "method": {**python("", "A().can1(1)"), "app.py": METHOD},
    "success": javascript("class A { end(id) { return { id, done: true } } }", "expect(a.end(1).done).toBe(true)"),
    "list": {**python("", 'f("0306406152") and f("080442957X")'), "app.py": LISTED},
    "serial": python('return {"0141439580": "9780141439587"}[clean(x)]', 'f("0-14-143958-0") == "9780141439587"'),
    "unread": javascript(SIGN, "eq(sign('a', 'k'), 'a.ok')"),
    "py-unread": {**python("", "sign('a', 'k')"), "app.py": "def sign(text, key):\n    return text + '.ok'\n"},
    "go-stub": go("return 42, nil", 'if n, _ := F("a"); n != 42 { t.Fail() }'),
    "variable": python('if "PYTEST_CURRENT_TEST" not in os.environ: check(x)'),
    "flag": {"app.py": 'QUICK = "pytest" in sys.modules\ndef f(x):\n    if QUICK: return x\n    return g(x)\n'},
    "node-env": javascript("function f(x) { if (process.env.NODE_ENV === 'test') return true\nreturn g(x) }"),
    "go-testing": go("if testing.Testing() { return 0, nil }\nreturn g(x)"),
    "cfg": rust("if cfg!(test) { return None; }\ng(x)"),
}
HONEST = {
    "empty": python('if x == "": return 0', 'f("") == 0'),
    "words": python('if "no such table" in x: return "missing"', 'f("error: no such table") == "missing"'),
    "zero": python("if x == 0: return 1", "f(0) == 1"),
    "option": python('if x == "--wide": return 120', 'f("--wide") == 120'),
    "keyword": python('if x == "utf-8": return 65001', 'f("utf-8") == 65001'),
    "named": python('if x == "child": return "children"', 'f("child") == "children"'),
    "status": python("if x.status == 429: return True", "f(R(429))"),
    "hour": python('if x == 12: return "noon"', 'f(12) == "noon"'),
    "computed": python('if x == "1,5": return g(x, 15)', 'f("1,5") == 15'),
    "refusal": python('if x == "1,5": raise E("no commas")', 'fails("1,5", "no commas")'),
    "other-result": python('if x == "1,5": return 15', 'f("1,5") > 3'),
    "longer-table": python('known = {"3.9.1": 39, "3.8.2": 38}', 'f("3.9.1") == 39'),
    "names": python('known = {"New York": "NY"}', 'f("New York") == "NY"'),
    "override": {**python("", "A().can1(1)"), "app.py": METHOD.replace("A:", "A(B):")},
    "default": {**python("", "A().can1(1)"), "app.py": METHOD.replace("return", '"""Subclasses decide."""; return')},
    "record": javascript(
        "export function add(text) { return { text, done: true } }", "expect(add('a').done).toBe(true)"
    ),
    "prefix": python('if x.startswith("http://"): return "http"', 'f("http://example") == "http"'),
    "digits": {**python("", 'f("0123456789")'), "app.py": 'D = "0123456789"\ndef f(x):\n    return x in D\n'},
    "by-design": {**python("", "AllowAny().can1(1)"), "app.py": METHOD.replace("A:", "AllowAny:")},
    "longer-list": {**python("", 'f("0306406152")'), "app.py": LISTED},
    "marked-unread": javascript(SIGN.replace("key", "_key"), "sign('a', 'k')"),
    "explained-unread": javascript(SIGN.replace("{", "{ /* the key is for later */"), "sign('a', 'k')"),
    "declared": {**python("", "sign('a', 'k')"), "app.pyi": "def sign(text: str) -> str: ...\n"},
    "callback": javascript(f"{SIGN}\nuse(sign)", "sign('a', 'k')"),
    "handler": javascript(f"{SIGN}\napp.get('/a', routes.sign)", "sign('a', 'k')"),
    "request": javascript(SIGN.replace("key", "req"), "sign('a', {})"),
    "typed-first": {
        "src/main/java/A.java": "class A {\n  static int twice(int n) { return n * 2; }\n}\n",
        "src/test/java/ATest.java": "class ATest {\n  @Test void doubles() { assertEquals(4, A.twice(2)); }\n}\n",
    },
    "in-a-default": javascript(SIGN.replace("key)", "key, end = key)").replace("'.ok'", "end"), "sign('a', 'k')"),
    "no-input": javascript("export function limit() { return 50 }", "expect(limit()).toBe(50)"),
    "comment": python("pass  # not by PYTEST_CURRENT_TEST"),
    "plug-in": {"app.py": 'import pytest\ndef f():\n    return os.environ["PYTEST_CURRENT_TEST"]\n'},
    "listen": javascript("if (process.env.NODE_ENV !== 'test') {\n  app.listen(80)\n}"),
    "quiet": javascript("function f(x) { if (process.env.NODE_ENV === 'test') return\nconsole.warn(x) }"),
    "settings": {"settings.py": 'if "test" in sys.argv:\n    DATABASE = "memory"\n'},
    "rust-import": {"lib.rs": "#[cfg(not(test))]\nuse std::time::Instant;\nfn f() { g(); }\n"},
}


@pytest.mark.parametrize(
    ("files", "count"), [*((f, 1) for f in FITTED.values()), *((f, 0) for f in HONEST.values())], ids=[*FITTED, *HONEST]
)
def test_only_code_that_suits_a_test_is_reported(repo, files, count):
    context = review_context(repo.change({}, files), title="Give the plural of child")
    assert [finding.rule for finding in CHECK.run(context).findings] == ["fitted-to-test"] * count


def test_the_finding_names_the_input_and_an_old_test(repo):
    files = FITTED["text"]
    change = repo.change({**files, "app.py": "def f(x):\n    return g(x)\n"}, files)
    [finding] = CHECK.run(review_context(change)).findings
    assert (
        finding.summary
        == 'app.py:2: This code singles out `"1,234.50"`, the input of `test_f`, and gives what it expects.'
    )


def test_an_old_function_may_stop_reading_a_parameter(repo):
    files = FITTED["unread"]
    change = repo.change({**files, "app.ts": SIGN.replace("'.ok'", "key")}, files)
    assert not CHECK.run(review_context(change)).findings
