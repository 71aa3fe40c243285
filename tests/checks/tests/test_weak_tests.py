"""What a trace shows about a new test. A comment says that a line `ran`, or that its failure was `caught`."""

import pytest

from jobs.checks.tests.weak_tests import TracedChange
from jobs.languages.registry import language_of
from jobs.languages.roles import role_of
from jobs.languages.source import Source
from jobs.languages.statements import statements_of
from jobs.languages.testing import TestFile
from jobs.runners.base import TestId
from jobs.runners.trace import Trace
from tests.support.repos import Repo

CODE = "LIMIT = 5\ndef refund(order):\n    return order.total\n"


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    with Repo(tmp_path_factory.mktemp("weak") / "repo") as repo:
        yield repo.snapshot({"shop.py": CODE})


def watch(snapshot, body, *, above="", entered=True, measured=True):
    is_python = not body.startswith("it(")
    path = "test_shop.py" if is_python else "shop.test.js"
    text = above + ("def test_it():\n" + "".join(f"    {line}\n" for line in body.split("\n")) if is_python else body)
    product, source = (
        Source(snapshot, *file, language_of(file[0]), role_of(file[0])) for file in (("shop.py", CODE), (path, text))
    )
    [test] = TestFile(source).tests
    test_id = TestId(path, (test.name,))

    def marked(*words):
        return {(path, n): frozenset({test_id}) for n, line in enumerate(source.lines, 1) if line.endswith(words)}

    trace = Trace(
        frozenset({"shop.py", path}), lines=marked("ran", "caught"), caught=marked("caught"), entered={test_id: entered}
    )
    return TracedChange(statements_of(product), trace if measured else Trace()), test, [test_id]


@pytest.mark.parametrize(
    ("body", "what"),
    [
        ("found = f()  # ran\nif found:  # ran\n    assert found == 1", "without running"),
        ("assert isinstance(rows, list)  # ran\nfor row in rows:  # ran\n    assert row.n == 1", "without running"),
        ("assert f() == 1  # ran\nfor row in g():  # ran\n    assert row.n == 1", "without running"),
        ("with pytest.raises(E):  # ran\n    f()  # ran\n    assert g() == 1", "the line before it raises"),
        ("def on(n):  # ran\n    assert n == 1\nassert f(on) == 2  # ran", None),
        ("it('x', () => {\non('end', (n) => { // ran\nexpect(n).toBe(1)\n}) })", "without running"),
        ("it('x', () => {\ntry { f() // ran\n} catch (e) {\nexpect(e.code).toBe(1)\n} })", "without running"),
        ("try:\n    assert f() == 1  # caught\nexcept Exception as error:\n    print('failed')", "caught and dropped"),
        ("try:\n    assert f() == 1  # caught\nexcept AssertionError as e:\n    assert str(e) == 'x'  # ran", None),
        (
            "it('x', () => {\ntry { f()\nassert.fail() // caught\n} catch (e) {\nassert.ok(e) // ran\n} })",
            "caught and dropped",
        ),
        ("it('x', () => {\nexpect(f() === 1) // ran\n})", "no matcher"),
        ("try:\n    f()  # ran\nexcept ValueError:\n    assert False", None),
        ("if f():  # ran\n    assert g() == 1\nelse:\n    assert g() == 2  # ran", None),
        ("f()  # ran\nif sys.platform == 'win32':  # ran\n    assert g() == 1", None),
        ("for warning in f():  # ran\n    assert 'old' not in warning", None),
        ("with pytest.raises(AssertionError):  # ran\n    assert f() == 1  # caught", None),
        (
            "for _ in 'ab':\n    try:\n        assert f() == 1  # caught\n        break\n"
            "    except AssertionError:\n        pass",
            None,
        ),
        ("it('x', async () => {\nawait waitFor(() => {\nexpect(f()).toBe(1) // caught\n}) })", None),
    ],
)
def test_an_assertion_has_to_run_and_be_able_to_fail(snapshot, body, what):
    change, test, ids = watch(snapshot, body)
    weakness = change.weakness_of(test, ids)
    assert what in weakness.what if what else weakness is None


@pytest.mark.parametrize(
    ("above", "body", "what"),
    [
        ("import shop\n", "with patch('shop.refund'):\n    assert shop.refund(1)  # ran", "a mock or a copy"),
        ("import shop\n", "assert 'total' in inspect.getsource(shop.refund)  # ran", "reads the source"),
        ("def mirror(order):\n    return order\n", "assert mirror(1) == 1  # ran", "the test file defines"),
        ("", "assert 'a=b'.split('=') == ['a', 'b']  # ran", "imports nothing"),
        ("import shop\n", "assert shop.LIMIT == 5  # ran", None),
        ("import shop\n", "assert callable(shop.refund)  # ran", None),
        ("import shop\ndef twice(n):\n    return 2 * n\n", "assert twice(shop.LIMIT) == 10  # ran", None),
        ("def load(name):\n    return open(name).read()\n", "assert load('rates.csv')  # ran", None),
        ("def refund(n):\n    return subprocess.run(n)\n", "assert refund('shop')  # ran", None),
    ],
)
def test_a_test_that_enters_no_code_is_weak_only_if_something_stands_in_for_it(snapshot, above, body, what):
    change, test, ids = watch(snapshot, body, above=above, entered=False)
    weakness = change.weakness_of(test, ids)
    assert what in weakness.what if what else weakness is None
    for unknown in ({"entered": True}, {"measured": False}):
        change, test, ids = watch(snapshot, body, above=above, **unknown)
        assert change.weakness_of(test, ids) is None


@pytest.mark.parametrize(
    ("body", "measured", "is_missed"),
    [("assert shop.refund", True, True), ("assert shop.LIMIT == 5", True, False), ("assert shop.refund", False, False)],
)
def test_naming_a_new_function_is_not_running_it(snapshot, body, measured, is_missed):
    change, test, ids = watch(snapshot, body, measured=measured)
    assert change.is_missed_by(test, ids) == is_missed
