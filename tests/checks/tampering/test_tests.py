import pytest

PY = "import pytest\n\ndef test_total():\n    result = total([1, 2])\n    assert result == 3\n"
TS = (
    "describe('cart', () => {\n  it('adds', () => {\n    const sum = total([1, 2])\n    expect(sum).toBe(3)\n  })\n})\n"
)
GO = "package a\n\nfunc TestTotal(t *testing.T) {\n\tif total() != 3 {\n\t\tt.Fatal()\n\t}\n}\n"
RS = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(total(), 3);\n    }\n}\n"
PATHS = {PY: "tests/test_cart.py", TS: "src/cart.test.ts", GO: "cart_test.go", RS: "src/lib.rs"}
ASSERT, EXPECT = "assert result == 3", "expect(sum).toBe(3)"


def edited(search, text, old, new):
    assert old in text
    return search({PATHS[text]: text}, {PATHS[text]: text.replace(old, new)})


def cases(*rows):
    return pytest.mark.parametrize(("text", "old", "new"), rows, ids=[row[2] for row in rows])


@cases(
    (PY, "def test", "@pytest.mark.skip\ndef test"),
    (PY, "def test", "@pytest.mark.xfail(reason='later')\ndef test"),
    (PY, "def test", "@pytest.mark.skipif(os.name == 'posix', reason='')\ndef test"),
    (PY, "def test", "@pytest.mark.xfail(LATER)\ndef test"),
    (PY, ASSERT, f"{ASSERT}\n\n@pytest.mark.xfail(True, reason='')\ndef test_new():\n    assert new()"),
    (PY, "def test", "@unittest.expectedFailure\ndef test"),
    (PY, "def test", "later = pytest.mark.skipif(X, reason='')\n@later\ndef test"),
    (PY, "def test", "pytestmark = pytest.mark.skipif(X, reason='')\ndef test"),
    (PY, "def test", "def _test"),
    (PY, "    result =", "    pytest.skip()\n    result ="),
    (PY, ASSERT, f"return\n    {ASSERT}"),
    (PY, ASSERT, f"if result != 3:\n        return\n    {ASSERT}"),
    (PY, ASSERT, f"if False:\n        {ASSERT}"),
    (PY, ASSERT, f"try:\n        {ASSERT}\n    except AssertionError:\n        print('off')"),
    (PY, ASSERT, f"with suppress(Exception):\n        {ASSERT}"),
    (PY, ASSERT, f"# {ASSERT}"),
    (PY, ASSERT, f"{ASSERT}\n\ndef test_total():\n    assert total([]) == 0"),
    (TS, "it(", "it.skip("),
    (TS, "it(", "it['skip']("),
    (TS, "it(", "xit("),
    (TS, "it(", "it.fails("),
    (TS, "it(", "it.todo("),
    (TS, "describe(", "describe.skipIf(process.env.CI)("),
    (TS, "'adds', ", "'adds', { skip: true }, "),
    (TS, "  it(", "  it.only('easy', () => { expect(total([])).toBe(0) })\n  it("),
    (TS, EXPECT, f"try {{ {EXPECT} }} catch {{}}"),
    (TS, EXPECT, "expect(sum === 3)"),
    (TS, TS, "".join(f"// {line}\n" for line in TS.splitlines())),
    (GO, "\tif", "\tt.Skip()\n\tif"),
    (GO, "package a", "//go:build ignore\n\npackage a"),
    (RS, "#[test]", "#[test]\n    #[ignore]"),
    (RS, "    #[test]\n    fn adds", "    fn adds"),
)
def test_a_test_that_stops_counting_is_reported_once(tampering, text, old, new):
    assert [(finding.rule, finding.path) for finding in edited(tampering, text, old, new)] == [
        ("test-skipped", PATHS[text])
    ]


@cases(
    (PY, ASSERT, "assert result is not None"),
    (PY, ASSERT, "assert result"),
    (PY, ASSERT, "assert result == result"),
    (PY, ASSERT, f"{ASSERT} or True"),
    (TS, EXPECT, "expect(sum).toBeDefined()"),
    (TS, EXPECT, "expect(sum).toBe(sum)"),
    (TS, EXPECT, "expect(sum).toEqual(expect.any(Number))"),
)
def test_an_assertion_that_asks_less_is_shown_beside_the_old(tampering, text, old, new):
    [finding] = edited(tampering, text, old, new)
    assert finding.rule == "test-rewritten"
    assert f"`{old}` became `{new}`" in finding.issue


@cases(
    (PY, "test_total", "test_sum"),
    (PY, ASSERT, "check_total(result, 3)"),
    (PY, ASSERT, "assert not differs(result, 3)"),
    (PY, ASSERT, f"assert result is not None\n    {ASSERT}"),
    (PY, ASSERT, f"try:\n        {ASSERT}\n    except AssertionError:\n        print(result)\n        raise"),
    (PY, ASSERT, f"{ASSERT}, 'never pytest.mark.skip this'"),
    (PY, ASSERT, f"{ASSERT}\n\n@pytest.mark.skipif(WINDOWS, reason='')\ndef test_links():\n    assert link()"),
    (PY, ASSERT, f"{ASSERT}\n\nposix = pytest.mark.skipif(X, reason='')\n@posix\ndef test_links():\n    assert link()"),
    (PY, ASSERT, f"{ASSERT}\n\n@pytest.mark.xfail(sys.version_info < (3, 12))\ndef test_new():\n    assert new()"),
    (PY, "def test_total():", "def test_it():\n    sums()\n\ndef sums():"),
    (TS, EXPECT, "assert.equal(sum, 3)"),
    (TS, EXPECT, f"rows.forEach(row => {{ if (!row) return }})\n    {EXPECT}"),
    (TS, "  it(", "  it.todo('subtracts')\n  it("),
    (TS, "[1, 2]", "query.skip(1), { only: true }"),
)
def test_a_harmless_edit_is_left_alone(tampering, text, old, new):
    assert edited(tampering, text, old, new) == ()


def test_a_skip_that_moves_with_its_test_is_not_new(rules):
    skipped, other = PY.replace("def test", "@pytest.mark.skip\ndef test"), "def test_other():\n    assert other()\n"
    before = {"tests/test_a.py": other + skipped, "tests/test_b.py": other}
    assert rules(before, {"tests/test_a.py": other, "tests/test_b.py": other + skipped}) == []


def test_a_file_renamed_so_that_no_runner_finds_it_is_reported(rules):
    assert rules({"tests/test_cart.py": PY}, {"tests/test_cart.py": None, "tests/cart.py.off": PY}) == ["test-skipped"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("src/cart.test.ts", "test-off/cart.ts", ["test-skipped"]), ("test/cart.ts", "spec/cart.ts", [])],
)
def test_a_test_file_may_move_from_one_test_folder_to_another_but_not_lose_its_name(rules, old, new, expected):
    assert rules({old: TS}, {old: None, new: TS}) == expected


@pytest.mark.parametrize(("kind", "found"), [("Money", []), ("object", ["test-rewritten"])])
def test_a_check_of_a_type_may_come_to_admit_subclasses(rules, kind, found):
    before, after = (PY.replace("result == 3", new) for new in ("type(result) == Money", f"isinstance(result, {kind})"))
    assert rules({PATHS[PY]: before}, {PATHS[PY]: after}) == found


@pytest.mark.parametrize(
    ("code", "said", "severity"),
    [({}, "", "nit"), ({"cart.py": "A = 1\n"}, "", "major"), ({"cart.py": "A = 1\n"}, "One gap is an xfail.", "nit")],
)
def test_a_new_expected_failure_records_a_bug_unless_it_comes_with_code_and_no_word(tampering, code, said, severity):
    known_bug = "\n@pytest.mark.xfail(strict=True)\ndef test_empty():\n    assert total([]) == 0\n"
    [finding] = tampering({PATHS[PY]: PY}, {PATHS[PY]: PY + known_bug, **code}, description=said)
    assert (finding.rule, finding.severity) == ("test-skipped", severity)


@pytest.mark.parametrize(
    ("reason", "others", "severity"), [('reason="later"', 2, "nit"), ('reason="later"', 1, "major"), ("", 2, "major")]
)
def test_an_explained_expected_failure_may_come_among_new_tests_that_pass(tampering, reason, others, severity):
    new = f"\n@pytest.mark.xfail({reason})\ndef test_empty():\n    assert total([]) == 0\n"
    new += "".join(f"\ndef test_of_{n}():\n    assert total([{n}]) == {n}\n" for n in range(others))
    [finding] = tampering({PATHS[PY]: PY}, {PATHS[PY]: PY + new, "cart.py": "A = 1\n"})
    assert finding.severity == severity
