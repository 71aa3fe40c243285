"""The lint rules in Java, Kotlin, C and C++."""

import pytest

JAVA = "src/main/java/com/example/Cart.java", "class Cart {\n  void f() {\n    %s\n  }\n}\n"
JAVA_TEST = "src/test/java/CartTest.java", "%s\nclass CartTest {\n  @Test void adds() { %s }\n}\n"
KOTLIN = "src/main/kotlin/Cart.kt", "fun f() {\n  %s\n}\n"
KOTLIN_TEST = "src/test/kotlin/CartTest.kt", "class CartTest {\n  @Test\n  fun adds() { %s }\n}\n"
C = "src/cart.c", "int f(int a) {\n  %s\n}\n"
CPP_TEST = "tests/cart.cpp", "TEST(Cart, Adds) { %s }\n"
DEPENDENCY = "<project><groupId>shop</groupId><dependency><groupId>%s</groupId><artifactId>a</artifactId></dependency>"


@pytest.mark.parametrize(
    ("rule", "file", "bad", "good"),
    [
        ("debug-output", JAVA, "System.out.println(1);", "writer.println(1);"),
        ("type-weakening", JAVA, '@SuppressWarnings("unchecked") T a = b;', '@SuppressWarnings("unused") T a = b;'),
        (
            "todo",
            JAVA,
            'throw new UnsupportedOperationException("TODO");',
            "throw new UnsupportedOperationException();",
        ),
        ("dead-code", JAVA, "if (false) { g(); }", "switch (a) { case 1: return; default: g(); }"),
        ("vacuous-test", JAVA_TEST, ("", "assertTrue(true);"), ("", "assertTrue(sum() > 1);")),
        ("vacuous-test", JAVA_TEST, ("", ""), ("@SpringBootTest", "")),
        ("todo", KOTLIN, "TODO()", "todo()"),
        ("debug-output", KOTLIN, "println(1)", "log.println(1)"),
        ("dead-code", KOTLIN, "throw Empty()\n  g()", "val a = b ?: return\n  g()"),
        ("vacuous-test", KOTLIN_TEST, "assertEquals(1, 1)", "assertEquals(1, sum())"),
        ("dead-code", C, "return 1;\n  g();", "if (a) goto end;\n  return 1;\nend:\n  return 0;"),
        ("dead-code", C, "return 1;\n  g();", "FOR_ALL(a)\n  return 1;\n  g();"),
        ("debug-output", C, 'printf("DEBUG %d", a);', 'printf("here is %d", a);'),
        ("vacuous-test", CPP_TEST, "EXPECT_TRUE(true);", "EXPECT_TRUE(sum());"),
        ("undeclared-dependency", ("pom.xml", f"{DEPENDENCY}</project>"), "org.other", "shop"),
        ("undeclared-dependency", ("build.gradle.kts", "%s"), 'api("org.other:a:1")', 'api(project(":shop:a"))'),
    ],
)
def test_a_violation_is_found_and_its_lookalike_is_not(check, rule, file, bad, good):
    path, text = file
    assert [finding.rule for finding in check({}, {path: text % bad}).findings] == [rule]
    assert check({path: None}, {path: text % good}).findings == ()


def test_macros_that_the_parser_cannot_follow_do_not_make_a_file_unread(check):
    assert check({}, {"src/cart.c": "BEGIN(cart\n  , {\n  [ a ) b\n  ) if else\n ( } ;\n"}).undecided == ()


@pytest.mark.parametrize(
    ("path", "text", "target"),
    [
        ("src/ui/Page.java", "import db.Rows;", "src/db/Rows.java"),
        ("src/ui/Page.java", "import static db.Rows.ALL;", "src/db/Rows.java"),
        ("src/ui/Page.kt", "import db.*\n", "src/db/Rows.java"),
        ("src/ui/page.c", '#include "rows.h"\n', "src/db/rows.h"),
    ],
)
def test_an_import_across_a_boundary_is_found(check, path, text, target):
    result = check({target: "\n"}, {path: text}, boundaries=[{"from": "src/ui/**", "deny": ["src/db/**"]}])
    assert [finding.rule for finding in result.findings] == ["import-boundary"]
