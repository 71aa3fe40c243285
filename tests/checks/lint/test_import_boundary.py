import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.policy import Policy
from jobs.checks.lint.import_boundary import import_rules
from jobs.contracts.requirements import Document

PROJECT = {
    "tsconfig.json": '{"extends": "./base", // aliases\n}',
    "base.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"],}}}',
    "go.mod": "module example.org/shop\n",
    "src/lib.rs": "",
    "src/shop/__init__.py": "",
    **dict.fromkeys(("src/db/index.ts", "src/db/mod.rs", "src/db/db.go", "src/shop/db/__init__.py", "src/dbx.ts"), ""),
}
CROSSINGS = {
    "src/ui/relative.ts": 'export * from "../db";',
    "src/ui/alias.ts": 'const db = await import("@/db");',
    "src/ui/package.js": 'require("pg/lib");',
    "src/shop/ui/absolute.py": "from shop import db",
    "src/shop/ui/relative.py": "from ..db import query",
    "src/shop/ui/package.py": "import pg.pool as pool",
    "src/ui/a.go": 'package ui\nimport "example.org/shop/src/db"',
    "src/ui/used.rs": "use crate::{ui::Button, db::Pool};",
    "src/ui/inline.rs": "fn f() { super::super::db::open(); }",
}
ALLOWED = {"src/ui/near.ts": 'import "../dbx"; import "pgx"; f("../db");', "src/api/a.ts": 'import "../db";'}


def test_an_import_is_followed_however_it_is_written(check):
    boundary = {"from": ["src/ui/**", "src/shop/ui"], "deny": ["src/db/**", "src/shop/db/**", "pg"]}
    assert {finding.path for finding in check(PROJECT, CROSSINGS | ALLOWED, boundaries=[boundary]).findings} == set(
        CROSSINGS
    )


def test_a_file_that_is_moved_behind_a_boundary_must_respect_it(check):
    text = 'import "../db";\n'
    boundary = {"from": "src/ui", "deny": "src/db"}
    result = check(PROJECT | {"src/api/a.ts": text}, {"src/api/a.ts": None, "src/ui/a.ts": text}, boundaries=[boundary])
    assert [finding.path for finding in result.findings] == ["src/ui/a.ts"]


def stated(text):
    return import_rules(Policy(), [Document("AGENTS.md", text)])


@pytest.mark.parametrize(
    "text",
    [
        "1. Code in `src/ui/` **must NOT** import\n   from `src/db/` directly; use the API.",
        "+ IMPORTANT: src/ui/** may not import src/db/**.",
        "**src/ui** must not import **src/db**.",
        "Keep layers apart. Don't import from `src/db` in `src/ui`",
    ],
)
def test_a_plain_rule_is_read_however_it_is_marked_up(text):
    (rule,) = stated(text)
    assert rule.source[0].startswith("src/ui")
    assert rule.deny[0].startswith("src/db")


@pytest.mark.parametrize(
    "text",
    [
        "`src/ui` must not import from `src/db`, except for types.",
        "`src/ui` must not import from `src/db`. Types are fine.",
        "The UI should not know about the database.",
        "`src/ui` must import from `src/db`.",
        "```\n`src/ui` must not import from `src/db`.\n```",
        "~~`src/ui` must not import from `src/db`.~~",
        "| Bad rules |\n|---|\n| `src/ui` must not import from `src/db`. |",
        "<!-- `src/ui` must not import from `src/db`. -->",
    ],
)
def test_anything_less_plain_is_left_to_the_model(text):
    assert stated(text) == []


def test_the_stars_of_two_globs_are_not_read_as_emphasis():
    (rule,) = stated("src/*/ui must not import src/*/db.")
    assert (rule.source[0], rule.deny[0]) == ("src/*/ui", "src/*/db")


@given(st.text("ab/.*![]\\:", min_size=1, max_size=8))
def test_an_odd_path_name_does_not_lose_the_rest_of_the_rule(name):
    (rule,) = stated(f"`{name}` must not import `src/db`.")
    assert "src/db" in rule.deny
